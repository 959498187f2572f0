"""Starts and stops the upstream and the gateways, and reads their CPU time and memory."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory, mkdtemp

from bench.workload import BenchError
from eval.common.boundary import free_port

ROOT = Path(__file__).resolve().parent.parent
CONFIG = ROOT / "bench" / "config"
START_SECONDS = 120


@dataclass(frozen=True)
class Server:
    name: str
    port: int
    pid: int
    folder: Path

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/mcp"

    def cpu_seconds(self) -> float:
        """User and system time of all the process's threads."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, kind: str = "VmRSS") -> float:
        [size] = re.findall(rf"{kind}:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        return round(int(size) * 1024 / 1e6, 1)


class Rig(ExitStack):
    """One upstream, and gateways in front of it. Each has a folder of its own."""

    def __init__(self, binary: Path, connections: int, seconds: int, repeats: int) -> None:
        super().__init__()
        self.config = CONFIG
        self.binary, self.connections, self.seconds, self.repeats = (
            binary,
            connections,
            seconds,
            repeats,
        )
        self.folder = Path(self.enter_context(TemporaryDirectory(prefix="sekimori-bench-")))
        self.token, self.console = secrets.token_hex(24), 0
        port = free_port()
        command = [sys.executable, "-m", "bench.upstream", str(port)]
        self.upstream = self.enter_context(running("upstream", command, port, self.folder))

    def prepare(self, store: str = "sqlite:state/sekimori.db") -> tuple[Path, int]:
        folder, port, self.console = Path(mkdtemp(dir=self.folder)), free_port(), free_port()
        ports = {
            "upstream": self.upstream.port,
            "nginx": port,
            "sekimori": port,
            "console": self.console,
        }
        # Calls that wrk abandons at the end of one run may overlap the next.
        values = {**ports, "token": self.token, "calls": 2 * self.connections, "store": store}
        for source in self.config.iterdir():
            (folder / source.name).write_text(Template(source.read_text()).substitute(values))
        hashed = subprocess.check_output([self.binary, "password"], input=self.token.encode())
        (folder / "lead.hash").write_bytes(hashed)
        return folder, port

    def nginx(self) -> AbstractContextManager[Server]:
        folder, port = self.prepare()
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        command = [program, "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]
        return running("nginx", command, port, folder)

    def sekimori(
        self, additions: Mapping[str, str] = {}, **store: str
    ) -> AbstractContextManager[Server]:
        """`additions` go at the end of the files that they name."""
        folder, port = self.prepare(**store)
        for name, text in additions.items():
            with (folder / name).open("a") as file:
                file.write(text)
        command = [str(self.binary), "serve", "-c", str(folder / "sekimori.toml")]
        return running("sekimori", command, port, folder)


@contextmanager
def running(
    name: str, command: list[str], port: int, folder: Path, env: Mapping[str, str] = {}
) -> Iterator[Server]:
    log = folder / f"{name}.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, cwd=ROOT, env=os.environ | env, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise BenchError(f"{name} did not start:\n{log.read_text()}")
            time.sleep(0.05)
        yield Server(name, port, process.pid, folder)
    finally:
        process.terminate()
        try:
            process.wait(timeout=15)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
