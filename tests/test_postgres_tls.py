"""The store on a PostgreSQL server that takes only TLS and a password."""

import os
import shutil
import subprocess
import tempfile
from ipaddress import ip_address
from pathlib import Path

import pytest
from cryptography import x509

from eval.common.authority import issue
from eval.common.boundary import free_port
from harness import ROOT
from servers.ledger_bank import Bank

LOOPBACK = x509.IPAddress(ip_address("127.0.0.1"))
PASSWORD = "CANARY-password"
ADMITTED = "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n"


@pytest.fixture(scope="module")
def server():
    """Its port, and the certificate of its authority."""
    # The server may run under another account, which could not enter pytest's folder.
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder, port = Path(name), free_port()
        authority, key = issue(folder, LOOPBACK)
        key.chmod(0o600)
        (folder / "hba").write_text(ADMITTED)
        if os.geteuid() == 0:
            for path in (folder, *folder.iterdir()):
                shutil.chown(path, "nobody")
        settings = (
            f"-c listen_addresses=127.0.0.1 -c port={port} -c hba_file={folder}/hba "
            f"-c ssl=on -c ssl_cert_file={key} -c ssl_key_file={key}"
        )
        psql = f'psql -XAt -h "$SEKIMORI_TEST_POSTGRES_FOLDER" -p {port} postgres sekimori'
        with subprocess.Popen(
            [ROOT / "scripts/with-postgres", "sh", "-c", psql],
            env=os.environ | {"SEKIMORI_TEST_POSTGRES_SETTINGS": settings},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            print(f"ALTER ROLE sekimori PASSWORD '{PASSWORD}';", file=process.stdin, flush=True)
            assert process.stdout.readline() == "ALTER ROLE\n"
            yield port, authority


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
