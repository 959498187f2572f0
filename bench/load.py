"""Puts one gateway under load with wrk, and checks every reply and the audit log."""

import json
import subprocess
import time
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Self

from bench.servers import ROOT, Server
from bench.workload import BenchError, Case

# Work that is queued when wrk stops, such as audit entries, belongs to the run.
SETTLE_SECONDS = 0.3


@dataclass(frozen=True)
class Sample:
    cpu_us: float
    p50_ms: float
    p99_ms: float
    calls_per_second: float


class Load:
    """The load on one gateway, with a tally of its calls."""

    def __init__(self, server: Server, token: str, connections: int) -> None:
        self.server = server
        self.folder = server.folder
        self.token = token
        self.connections = connections
        self.answered = 0
        self.abandoned_at_most = 0

    def verify(self, case: Case) -> float:
        """Checks one reply's content, and says how many seconds it took to come. Under load,
        every reply must have these same bytes."""
        began = time.perf_counter()
        with closing(HTTPConnection("127.0.0.1", self.server.port, timeout=30)) as connection:
            connection.request("POST", "/mcp", case.request(), case.headers(self.token))
            reply = connection.getresponse().read()
        seconds = time.perf_counter() - began
        if not self.is_right(case, reply):
            raise BenchError(f"{self.server.name} is wrong on {case.title}: {reply[:600]!r}")
        self.answered += 1
        request_file, reply_file = self.files(case)
        request_file.write_text(case.request())
        reply_file.write_bytes(reply)
        return seconds

    def is_right(self, case: Case, reply: bytes) -> bool:
        try:
            result = json.loads(reply)["result"]
            if self.server.name != "sekimori":
                key = "content" if case.in_text else "structuredContent"
                return bool(result[key] == case.result()[key])
            text = json.loads(result["content"][0]["text"])
            return bool(result["structuredContent"] == text == case.allowed())
        except (LookupError, ValueError):
            return False

    def files(self, case: Case) -> tuple[Path, Path]:
        stem = f"{self.server.name}-{case.tool}"
        return self.folder / f"{stem}.request", self.folder / f"{stem}.reply"

    def warm(self, case: Case) -> Self:
        self.verify(case)
        self.measure(case, seconds=1)
        return self

    def measure(self, case: Case, seconds: int) -> Sample:
        before = self.server.cpu_seconds()
        command = self.command(case, seconds)
        wrk = subprocess.run(command, capture_output=True, text=True, timeout=seconds + 30)
        if wrk.returncode != 0:
            raise BenchError(f"wrk failed: {wrk.stdout}{wrk.stderr}")
        time.sleep(SETTLE_SECONDS)
        cpu = self.server.cpu_seconds() - before

        run = json.loads(wrk.stdout.splitlines()[-1])
        calls, failed = run["calls"], run["failed"]
        if failed or not calls:
            raise BenchError(f"{self.server.name}, {case.title}: {failed} of {calls} calls failed")
        self.answered += calls
        self.abandoned_at_most += self.connections
        rate = calls / run["microseconds"] * 1e6
        return Sample(cpu / calls * 1e6, run["p50"] / 1e3, run["p99"] / 1e3, rate)

    def command(self, case: Case, seconds: int) -> list[str]:
        headers = [f"--header={name}: {value}" for name, value in case.headers(self.token).items()]
        return [
            "wrk",
            "--threads=1",
            f"--connections={self.connections}",
            f"--duration={seconds}s",
            "--timeout=20s",
            f"--script={ROOT / 'bench' / 'check.lua'}",
            *headers,
            self.server.url,
            "--",
            *map(str, self.files(case)),
        ]

    def check_audit(self, binary: Path) -> int:
        """Counts the `done` entries of a Sekimori that has stopped: one for each answered call."""
        command = [str(binary), "audit", "list", "--json", "-c", str(self.folder / "sekimori.toml")]
        listing = self.folder / "audit.jsonl"
        with listing.open("wb") as output:
            subprocess.run(command, stdout=output, check=True, timeout=300)
        with listing.open("rb") as entries:
            done = sum(json.loads(entry)["outcome"] == "done" for entry in entries)
        if not self.answered <= done <= self.answered + self.abandoned_at_most:
            raise BenchError(f"{self.answered} calls were answered, but {done} are audited as done")
        return done
