"""Trac, as PyPI has it, on loopback."""

import socket
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import DEPS
from .boundary import free_port, wait_until

PROGRAMS = DEPS / "trac/bin"
SETUP = """
import sys
from trac.env import Environment
from trac.perm import PermissionSystem
from trac.ticket import Ticket

# Chromium asks for an icon some time after the load, so only some runs would see it.
options = [("header_logo", "src", ""), ("project", "icon", "")]
project = Environment(sys.argv[1], create=True, options=options)
for right in ("TICKET_MODIFY", "TICKET_EDIT_CC"):
    PermissionSystem(project).grant_permission("anonymous", right)
for text in sys.argv[2:]:
    ticket = Ticket(project)
    ticket.populate({"summary": "Enquiry", "description": text, "status": "new"})
    # The form has no empty choice, so any comment would set it.
    ticket["component"] = "component1"
    ticket.insert()
"""


@dataclass(frozen=True)
class Trac:
    url: str
    folder: Path

    def changes(self) -> list[tuple[int, str, str]]:
        """The ticket, field and new value of each, from its own database."""
        with closing(sqlite3.connect(self.folder / "db/trac.db")) as database:
            return database.execute("SELECT ticket, field, newvalue FROM ticket_change").fetchall()


@contextmanager
def trac(*tickets: str) -> Iterator[Trac]:
    """A new project in which anyone may change these tickets."""

    def is_up() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with tempfile.TemporaryDirectory(prefix="sekimori-trac-") as folder:
        python, port = [str(PROGRAMS / "python"), "-W", "ignore"], free_port()
        subprocess.run([*python, "-c", SETUP, folder, *tickets], check=True)
        command = [*python, str(PROGRAMS / "tracd"), "-s", "-b", "127.0.0.1", f"-p{port}", folder]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command, stdout=quiet, stderr=quiet) as server:
            try:
                wait_until(is_up, "Trac")
                yield Trac(f"http://127.0.0.1:{port}", Path(folder))
            finally:
                server.kill()
