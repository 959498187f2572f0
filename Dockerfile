# The binary on a small Debian, run by an account that is not root. docs/guides/deploying.md has the steps.

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package sekimori

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /sekimori/state sekimori \
    && install --directory --owner sekimori --group sekimori --mode 700 /sekimori/state
COPY --from=build /source/target/release/sekimori /usr/local/bin/sekimori

# By number, or Kubernetes cannot tell that it is not root.
USER 10001:10001
WORKDIR /sekimori
ENV SEKIMORI_CONFIG=/sekimori/config/sekimori.toml SEKIMORI_LOG_FORMAT=json
EXPOSE 8400 8401
# tini passes signals on, and reaps the processes that upstreams on stdio leave behind.
ENTRYPOINT ["tini", "--", "sekimori"]
CMD ["serve"]
