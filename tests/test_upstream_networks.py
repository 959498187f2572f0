"""Servers as companies run them: behind proxies, compressed, mounted, or on the older transport."""

import pytest
from cryptography import x509

from eval.common.authority import issue
from harness import outcome, text
from servers.company_proxy import PASSWORD, CompanyProxy
from servers.upstream_backend import Backend
from test_upstreams import complaint, echoes, pinned

# Only the proxy can resolve this name.
HOST = "tools.corp.test"


def behind_the_proxy(site, scheme):
    authority, certificate = issue(site.folder, x509.DNSName(HOST))
    options = ["--host", HOST] + ["--certificate", certificate] * (scheme == "https")
    backend = Backend(site, "json", "stateless", options=options)
    site.config["upstreams"]["backend"]["url"] = f"{scheme}://{HOST}:{backend.port}/mcp"
    return CompanyProxy(site.env, site.cleanup), backend, authority


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])
def test_https_goes_through_the_proxy_to_a_private_authority(site, variable):
    proxy, backend, authority = behind_the_proxy(site, "https")
    site.env[variable] = str(authority)
    assert echoes(pinned(site))
    assert set(proxy.asked) == {f"CONNECT {HOST}:{backend.port}"}


def test_plain_http_goes_through_the_proxy(site):
    proxy, backend, _ = behind_the_proxy(site, "http")
    assert echoes(pinned(site))
    assert f"POST http://{HOST}:{backend.port}/mcp" in proxy.asked


def test_a_proxy_that_refuses_is_named_and_its_password_is_not(site):
    proxy, _, _ = behind_the_proxy(site, "https")
    site.env["HTTPS_PROXY"] = proxy.url.replace(PASSWORD, f"wrong-{PASSWORD}")
    assert "check the proxy's password" in complaint(site)


def test_a_child_inherits_the_way_to_the_network_and_no_other_variable(site):
    way = {"HTTPS_PROXY": "http://proxy.test:1", "no_proxy": ".test", "PIP_CERT": "/ca.pem"}
    site.env |= way | {"CLOUD_KEY": "CANARY"}
    Backend(site, "stdio", "handshake", options=["--lively"])
    agent = pinned(site)
    for name, value in (way | {"CLOUD_KEY": "unset"}).items():
        assert text(agent.call("backend_variable", name=name)) == value


@pytest.mark.parametrize("front", ["sse", "gzip", "mounted"])
def test_a_write_runs_once_on_each_kind_of_server(site, front):
    backend = Backend(site, "json", "handshake", options=["--front", front])
    assert echoes(pinned(site), words="関守")
    assert len(backend.events("echo")) == 1


def test_a_compressed_reply_is_limited_by_its_full_size(site):
    site.config["limits"] = {"response_bytes": "64 KiB"}
    Backend(site, "json", "stateless", options=["--front", "gzip"])
    agent = pinned(site)
    assert outcome(agent.call("backend_large", size=1_000_000)) == "unknown"
    assert text(agent.call("backend_large", size=1000)) == "x" * 1000


def test_a_server_gets_the_roots_of_the_config(site):
    folder = site.write("my project/a.txt", "").parent
    Backend(site, "stdio", "handshake", options=["--lively"], roots=["my project"])
    assert text(pinned(site).call("backend_roots")).rstrip("/") == folder.as_uri()
