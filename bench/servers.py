"""Starts and stops the upstream and the two gateways, and reads their CPU time and memory."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import Template

from bench.workload import BenchError

ROOT = Path(__file__).resolve().parent.parent
CONFIG = ROOT / "bench" / "config"
START_SECONDS = 30


@dataclass(frozen=True)
class Server:
    name: str
    port: int
    process: subprocess.Popen[bytes]

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/mcp"

    def cpu_seconds(self) -> float:
        """User and system time of all the process's threads."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def resident_megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


@contextmanager
def gateways(
    binary: Path, nginx: str, folder: Path, token: str, connections: int
) -> Iterator[tuple[Server, Server]]:
    """nginx and Sekimori, in that order, in front of one upstream."""
    ports = free_ports("upstream", "nginx", "sekimori", "console")
    # Calls that wrk abandons at the end of one run may overlap the next.
    values = ports | {"token": token, "calls": 2 * connections}
    for source in CONFIG.iterdir():
        (folder / source.name).write_text(Template(source.read_text()).substitute(values))
    commands = {
        "upstream": [sys.executable, "-m", "bench.upstream", str(ports["upstream"])],
        "nginx": [nginx, "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"],
        "sekimori": [str(binary), "serve", "-c", str(folder / "sekimori.toml")],
    }
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(running(name, command, ports[name], folder))
            for name, command in commands.items()
        }
        yield servers["nginx"], servers["sekimori"]


def free_ports(*names: str) -> dict[str, int]:
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
        return {name: each.getsockname()[1] for name, each in zip(names, held, strict=True)}


@contextmanager
def running(name: str, command: list[str], port: int, folder: Path) -> Iterator[Server]:
    log = folder / f"{name}.log"
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=ROOT, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise BenchError(f"{name} did not start:\n{log.read_text()}")
            time.sleep(0.05)
        yield Server(name, port, process)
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
