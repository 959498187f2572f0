"""The store on a PostgreSQL server that takes only TLS and a password."""

from ipaddress import ip_address

import pytest
from cryptography import x509

from eval.common.authority import issue
from harness.tls_postgres import PASSWORD, tls_postgres
from servers.ledger_bank import Bank

LOOPBACK = x509.IPAddress(ip_address("127.0.0.1"))


@pytest.fixture(scope="module")
def server():
    with tls_postgres("127.0.0.1") as started:
        yield started


def point(site, server, *, host="127.0.0.1", password=PASSWORD, mode="verify-full", authority=None):
    port, own = server
    site.config["store"] = {"env": "STORE"}
    site.env["STORE"] = (
        f"postgres://sekimori:{password}@{host}:{port}/postgres"
        f"?sslmode={mode}&sslrootcert={authority or own}"
    )
    return Bank(site).policy()


def test_a_verified_server_keeps_the_log(site, server):
    bank = point(site, server)
    site.agent().data("pay", id="A1", amount=1)
    site.stop()
    assert bank.written() == ["A1"]
    assert [entry["outcome"] for entry in site.audit()] == ["started", "done"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda folder: {"authority": issue(folder, LOOPBACK)[0]}, "invalid peer certificate"),
        (lambda folder: {"authority": folder / "absent.pem"}, "cannot read its `sslrootcert`"),
        (lambda _: {"host": "localhost"}, "not valid for name"),
        (lambda _: {"mode": "require"}, "`sslrootcert` would be ignored"),
        (lambda _: {"password": PASSWORD + "2"}, "password authentication failed"),
    ],
)
def test_a_refusal_names_its_cause_and_not_the_password(site, server, change, cause):
    point(site, server, **change(site.folder))
    done = site.cli("stop")
    assert done.returncode == 1 and cause in " ".join(done.stderr.split())
    assert PASSWORD not in done.stdout + done.stderr
