"""A real Dovecot 2.3 on loopback, at which any user signs in with PASSWORD."""

import grp
import itertools
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from . import HarnessError
from .boundary import free_port, wait_until

PASSWORD = "mailbox-password"
CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = /dev/stderr
protocols = imap
listen = 127.0.0.1
{tls}
disable_plaintext_auth = no
auth_failure_delay = 0
mail_fsync = never
mail_location = maildir:{folder}/mail/%u
first_valid_uid = 1
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


class Dovecot:
    """With a certificate, `port` offers STARTTLS and `tls_port` speaks TLS."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.port, self.tls_port = folder, free_port(), free_port()
        # Dovecot refuses to handle mail as root.
        self.account = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        self.serials = itertools.count()

    def maildir(self, user: str) -> Path:
        top = self.folder / "mail" / user
        for folder in (top.parent, top, top / "new", top / "cur", top / "tmp"):
            folder.mkdir(exist_ok=True)
            os.chown(folder, self.account.pw_uid, self.account.pw_gid)
        return top

    def deliver(self, user: str, mails: Iterable[bytes], at: float | None = None) -> None:
        """As a delivery agent does. `at` is the time of arrival."""
        top = self.maildir(user)
        for raw in mails:
            path = top / "tmp" / f"{1_000_000_000 + next(self.serials)}.mail"
            path.write_bytes(raw)
            os.chown(path, self.account.pw_uid, self.account.pw_gid)
            os.utime(path, None if at is None else (at, at))
            path.rename(top / "new" / path.name)

    def config(self, certificate: Path | None) -> str:
        tls = f"ssl_cert = <{certificate}\nssl_key = <{certificate}" if certificate else "ssl = no"
        names = {"user": self.account.pw_name, "group": grp.getgrgid(self.account.pw_gid).gr_name}
        ports = {"port": self.port, "tls_port": self.tls_port if certificate else 0}
        return CONFIG.format(folder=self.folder, tls=tls, password=PASSWORD, **names, **ports)


@contextmanager
def dovecot(certificate: Path | None = None) -> Iterator[Dovecot]:
    """`certificate` holds the server's key too."""
    program = shutil.which("dovecot") or shutil.which("dovecot", path="/usr/sbin")
    if not program:
        raise HarnessError("dovecot is not installed: run scripts/test --install")
    # Not under TMPDIR: a socket's path must be short, and another user may have to reach it.
    with tempfile.TemporaryDirectory(prefix="sekimori-imap.", dir="/tmp") as name:
        server, config, log = Dovecot(Path(name)), Path(name, "dovecot.conf"), Path(name, "log")
        server.folder.chmod(0o755)
        config.write_text(server.config(certificate))
        command = [program, "-F", "-c", str(config)]
        with log.open("wb") as output, subprocess.Popen(command, stderr=output) as process:

            def is_up() -> bool:
                if process.poll() is not None:
                    raise HarnessError(f"dovecot exited:\n{log.read_text()}")
                with socket.socket() as probe:
                    return probe.connect_ex(("127.0.0.1", server.port)) == 0

            try:
                wait_until(is_up, "dovecot")
                yield server
            finally:
                process.terminate()
