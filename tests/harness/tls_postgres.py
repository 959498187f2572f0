"""A PostgreSQL server on loopback that takes only TLS and a password."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509

from eval.common.authority import issue
from eval.common.boundary import free_port

from .paths import ROOT

PASSWORD = "CANARY-password"
ADMITTED = "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n"


@contextmanager
def tls_postgres(certified_address):
    """Gives its port, and the certificate of its authority."""
    # The server may run under another account, which could not enter pytest's folder.
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder, port = Path(name), free_port()
        authority, key = issue(folder, x509.IPAddress(ip_address(certified_address)))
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
