"""Three replicas on one PostgreSQL behind nginx, and the ways in which they are broken."""

import secrets
import shutil
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path
from string import Template

from eval.common import ROOT, HarnessError
from eval.common.boundary import Boundary, free_port, wait_until
from eval.common.web import Client

from .backend import TIMEOUT_SECONDS

REPLICAS = 3
FILES = Path(__file__).with_name("files")


class Cluster(ExitStack):
    def __init__(self, binary: Path, folder: Path, agents: list[str]) -> None:
        super().__init__()
        self.binary, self.folder, self.agents = binary, folder, agents
        tokens = {name: secrets.token_hex(16) for name in [*agents, "lead"]}
        self.front = Boundary(free_port(), free_port(), tokens)
        self.ports = [(free_port(), free_port()) for _ in range(REPLICAS)]
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.callback(self.stop)

    def start(self, backend: int, budget: int) -> None:
        for name, token in self.front.tokens.items():
            (self.folder / f"{name}.token").write_text(token)
        self.fill("bank.toml")
        self.fill("bank.cedar", budget=budget)
        agents = "\n".join(f'{name}.token.file = "{name}.token"' for name in self.agents)
        shared = {"backend": backend, "agents": agents, "timeout": TIMEOUT_SECONDS}
        for number, (port, console) in enumerate(self.ports):
            self.fill("sekimori.toml", f"{number}.toml", port=port, console=console, **shared)
            self.start_replica(number)
        ports, consoles = (
            " ".join(f"server 127.0.0.1:{port} max_fails=0;" for port in side)
            for side in zip(*self.ports, strict=True)
        )
        own = {"port": str(self.front.port), "console": str(self.front.console_port)}
        self.fill("nginx.conf", ports=ports, consoles=consoles, **own)
        nginx = shutil.which("nginx") or "/usr/sbin/nginx"
        self.launch("nginx", [nginx, "-p", str(self.folder), "-c", "nginx.conf", "-e", "stderr"])
        self.await_ready("nginx", self.front.port)

    def fill(self, source: str, target: object = None, **values: object) -> None:
        text = Template((FILES / source).read_text()).substitute(values)
        (self.folder / str(target or source)).write_text(text)

    def launch(self, name: str, command: list[str]) -> None:
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(command, cwd=self.folder, stderr=log)

    def start_replica(self, number: int) -> None:
        self.launch(str(number), [str(self.binary), "-c", f"{number}.toml", "serve"])
        self.await_ready(str(number), self.ports[number][0])

    def await_ready(self, name: str, port: int) -> None:
        def is_ready() -> bool:
            if self.processes[name].poll() is not None:
                raise HarnessError(f"{name} exited:\n{(self.folder / f'{name}.log').read_text()}")
            try:
                return Client(port, "").send("GET", "/readyz").status == 200
            except ConnectionError:
                return False

        wait_until(is_ready, name)

    def signal_replica(self, number: int, sent: signal.Signals) -> None:
        self.await_ready(str(number), self.ports[number][0])
        process = self.processes[str(number)]
        process.send_signal(sent)
        if sent != signal.SIGHUP:
            process.wait(60)
            self.start_replica(number)

    def crash_database(self) -> None:
        subprocess.run([ROOT / "scripts/with-postgres", "--crash"], check=True)
        for number, (port, _) in enumerate(self.ports):
            self.await_ready(str(number), port)

    def stop(self) -> None:
        for process in self.processes.values():
            process.terminate()
        for process in self.processes.values():
            try:
                process.wait(60)
            finally:
                process.kill()

    def run(self, *words: str) -> subprocess.CompletedProcess[str]:
        command = [str(self.binary), "-c", "0.toml", *words]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
