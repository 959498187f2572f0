"""A mock of a service as a process. tests/harness describes the fixtures."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from . import BINARIES, HarnessError, Json
from .web import Client

CREDENTIAL = "mock-credential"


class Mock:
    def __init__(self, url: str, port: int) -> None:
        self.url, self.client = url, Client(port, CREDENTIAL)

    def reset(self, fixture: Json, modes: Json) -> None:
        """Starts afresh, with these records and empty logs."""
        self.client.ask("POST", "/_mock/reset", fixture)
        if modes:
            self.client.ask("POST", "/_mock/modes", modes)

    def change(self, **change: object) -> Json:
        """Makes something happen by another hand, such as a message's arrival."""
        return dict(self.client.ask("POST", "/_mock/change", change))

    def effects(self) -> list[Json]:
        """Each {kind, table, record, before, after} since the reset."""
        return list(self.client.ask("GET", "/_mock/effects"))


@contextmanager
def mock(kind: str, binaries: Path = BINARIES) -> Iterator[Mock]:
    """The process ends when its input is closed."""
    command = [str(binaries / "sekimori-mock"), kind]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        url = process.stdout.readline().decode().strip() if process.stdout else ""
        port = urlsplit(url).port
        if port is None:
            raise HarnessError(f"the {kind} mock did not start")
        yield Mock(url, port)
