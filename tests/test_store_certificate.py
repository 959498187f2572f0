"""Off loopback, PostgreSQL's certificate is verified unless the URL says otherwise."""

from ipaddress import ip_address

import pytest
from cryptography import x509

from eval.common.authority import issue
from harness.tls_postgres import PASSWORD, tls_postgres

# Linux leads this address to loopback, but it is no loopback address. So it stands for another
# machine, and the server need not listen on the network.
ELSEWHERE = "0.0.0.0"


@pytest.fixture(scope="module")
def server():
    with tls_postgres(ELSEWHERE) as started:
        yield started


def use_store(site, server, host, query=""):
    site.env = {key: value for key, value in site.env.items() if not key.startswith("PG")}
    site.env["STORE"] = f"postgres://sekimori:{PASSWORD}@{host}:{server[0]}/postgres{query}"
    site.config["store"] = {"env": "STORE"}
    done = site.cli("resume")
    assert PASSWORD not in done.stdout + done.stderr
    return done.returncode, " ".join(done.stderr.split())


@pytest.mark.parametrize(("host", "query"), [(ELSEWHERE, ""), ("localhost", f"?host={ELSEWHERE}")])
def test_an_unknown_authority_is_refused_and_the_mode_is_named(site, server, host, query):
    status, error = use_store(site, server, host, query)
    assert status == 1 and "invalid peer certificate" in error and "sslmode=verify-full" in error


def test_the_servers_own_authority_is_enough_and_another_is_not(site, server):
    assert use_store(site, server, ELSEWHERE, f"?sslrootcert={server[1]}")[0] == 0
    other, _ = issue(site.folder, x509.IPAddress(ip_address(ELSEWHERE)))
    status, error = use_store(site, server, ELSEWHERE, f"?sslrootcert={other}")
    assert status == 1 and "invalid peer certificate" in error


@pytest.mark.parametrize(
    ("host", "query"), [("127.0.0.1", ""), ("localhost", ""), (ELSEWHERE, "?sslmode=require")]
)
def test_loopback_or_a_stated_mode_takes_any_certificate(site, server, host, query):
    status, error = use_store(site, server, host, query)
    assert status == 0, error
