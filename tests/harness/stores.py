"""A new, empty store of either kind, and a way to look into it."""

import os
import sqlite3
import subprocess
import uuid
from contextlib import closing

POSTGRES = "SEKIMORI_TEST_POSTGRES"


class Sqlite:
    url = "sqlite:state/sekimori.db"

    def __init__(self, folder):
        self.path = folder / "state/sekimori.db"

    def column(self, query):
        with closing(sqlite3.connect(self.path, isolation_level=None)) as database:
            return [str(row[0]) for row in database.execute(query)]

    def dump(self):
        """Every byte of the database's files."""
        return b"".join(path.read_bytes() for path in self.path.parent.glob("sekimori.db*"))


def run(*command):
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def psql(url, query):
    return run("psql", "--no-psqlrc", "--no-align", "--tuples-only", f"--command={query}", url)


class Postgres:
    """A database of its own on the server that scripts/test started."""

    def __init__(self):
        assert POSTGRES in os.environ, f"{POSTGRES} is not set: run scripts/test"
        self.server, self.name = os.environ[POSTGRES], f"test_{uuid.uuid4().hex}"
        self.url = f"{self.server.rpartition('/')[0]}/{self.name}"
        psql(self.server, f"CREATE DATABASE {self.name}")

    def drop(self):
        psql(self.server, f"DROP DATABASE {self.name} WITH (FORCE)")

    def set_reachable(self, reachable):
        """Closes every connection to this database, and admits or refuses new ones."""
        psql(self.server, f"ALTER DATABASE {self.name} ALLOW_CONNECTIONS {reachable}")
        if not reachable:
            ours = f"pg_stat_activity WHERE datname = '{self.name}'"
            psql(self.server, f"SELECT pg_terminate_backend(pid, 10000) FROM {ours}")

    def column(self, query):
        return psql(self.url, query).splitlines()

    def dump(self):
        """Every live row."""
        return run("pg_dump", self.url).encode()
