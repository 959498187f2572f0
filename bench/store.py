"""Durable writes a second, statements a call on PostgreSQL, and the start of `stdio`."""

import os
import re
import secrets
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from bench.load import Load
from bench.report import Figure
from bench.servers import Rig
from bench.workload import SMALL, WRITE, BenchError, Json
from eval.common.mcp import McpClient
from eval.common.web import Client

CALLS = 50
# Longer than an audit entry waits for others, so that each call pays for its own commit.
APART_SECONDS = 0.06


def run(rig: Rig) -> tuple[list[Figure], Json]:
    if "SEKIMORI_TEST_POSTGRES" not in os.environ:
        raise BenchError("this needs a database: run it under scripts/with-postgres")
    url = os.environ["SEKIMORI_TEST_POSTGRES"]
    configure(url, fsync="on")
    figures = [*writes(rig, "SQLite"), *writes(rig, "PostgreSQL", store=url), start_up(rig)]
    configure(url, log_statement="all")
    return figures, {"statements and commits": statements(rig, url)}


def configure(url: str, **settings: str) -> None:
    commands = [f"--command=ALTER SYSTEM SET {name} = '{it}'" for name, it in settings.items()]
    subprocess.run(
        ["psql", "-X", url, *commands, "--command=SELECT pg_reload_conf()"],
        check=True,
        capture_output=True,
    )


def new_database(url: str) -> str:
    """An empty database on the same server, which waits for the disk."""
    name = f"bench_{secrets.token_hex(6)}"
    create = ["psql", "-X", url, f"--command=CREATE DATABASE {name}"]
    subprocess.run(create, check=True, capture_output=True)
    configure(url, fsync="on")
    return f"{url.rpartition('/')[0]}/{name}"


def writes(rig: Rig, name: str, **store: str) -> list[Figure]:
    figures = []
    with rig.sekimori({}, **store) as server:
        for connections in (1, rig.connections):
            load = Load(server, rig.token, connections).warm(WRITE)
            rates = [load.measure(WRITE, rig.seconds).calls_per_second for _ in range(rig.repeats)]
            figures.append(Figure(f"Durable writes, {name}, {connections} at once", rates, "/s"))
    return figures


def start_up(rig: Rig) -> Figure:
    """From launching it, with its upstream pinned, until it has answered one call and exited."""
    config = str(rig.prepare()[0] / "sekimori.toml")
    command, times = [str(rig.binary), "-c", config, "stdio", "--agent", "reader"], []
    for _ in range(1 + 3 * rig.repeats):
        began = time.perf_counter()
        reply = subprocess.check_output(command, input=f"{SMALL.request()}\n".encode())
        times.append((time.perf_counter() - began) * 1000)
        if b"[email]" not in reply:
            raise BenchError(f"stdio is wrong: {reply!r}")
    return Figure("stdio, from launch to exit with one call", times[1:], " ms")


def statements(rig: Rig, url: str) -> Json:
    """Counted in the database's own log, less what an idle process does in the same time."""
    log = Path(os.environ["SEKIMORI_TEST_POSTGRES_FOLDER"], "log")

    def count(work: Callable[[int], object]) -> tuple[float, int, int]:
        began, start = time.monotonic(), log.stat().st_size
        for number in range(CALLS):
            work(number)
            time.sleep(APART_SECONDS)
        found = re.findall(rb"LOG:  (?:statement|execute [^:]*): (\w+)", log.read_bytes()[start:])
        return time.monotonic() - began, len(found), found.count(b"COMMIT")

    def approved(number: int) -> None:
        approval = agent.call("touch", {"n": number})["result"]["_meta"]["sekimori/approval"]
        path = f"/api/approvals/{approval}"
        lead.ask("POST", f"{path}/approve", {"digest": lead.ask("GET", path)["digest"]})
        time.sleep(APART_SECONDS)
        agent.call("sekimori_status", {"id": approval})

    with rig.sekimori({}, store=url) as server:
        load, agent = Load(server, rig.token, 1), McpClient(Client(server.port, rig.token))
        lead = Client(rig.console, f"lead-{rig.token}")
        load.verify(SMALL)
        seconds, *idle = count(lambda _: None)
        found = {"idle, a second": [round(it / seconds, 1) for it in idle]}
        for name, work in (
            ("read", lambda _: load.verify(SMALL)),
            ("write", lambda _: load.verify(WRITE)),
            ("approved write", approved),
        ):
            took, *counts = count(work)
            found[name] = [
                round((it - rest * took / seconds) / CALLS, 1)
                for it, rest in zip(counts, idle, strict=True)
            ]
        before = log.stat().st_size
        busy = Load(server, rig.token, rig.connections).warm(SMALL)
        found["read, under load"] = [
            round(log.read_bytes()[before:].count(it) / busy.answered, 3)
            for it in (b"LOG: ", b": COMMIT")
        ]
    return found
