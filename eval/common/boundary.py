"""Runs the real binary on a scratch folder."""

import json
import secrets
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from . import BINARIES, PATIENCE, HarnessError, Json
from .web import Client


@dataclass(frozen=True)
class Boundary:
    port: int
    console_port: int
    tokens: Mapping[str, str]
    pid: int = 0

    def agent(self, name: str, prefix: str = "") -> Client:
        return Client(self.port, self.tokens[name], prefix)

    def console(self, name: str) -> Client:
        """The client of an approver or an app."""
        return Client(self.console_port, self.tokens[name])

    def start_task(self, app: str, **terms: object) -> tuple[str, Client]:
        """The task's id, and its agent's client."""
        task = self.console(app).ask("POST", "/api/tasks", terms)
        return task["id"], Client(self.port, task["token"])

    def decide(self, approver: str, verb: str, approval: str) -> None:
        """Approves or rejects, and waits until the approval has ended."""
        console, path = self.console(approver), f"/api/approvals/{approval}"
        console.ask("POST", f"{path}/{verb}", {"digest": console.ask("GET", path)["digest"]})
        passing = ("approved", "executing")
        wait_until(lambda: console.ask("GET", path)["state"] not in passing, "the dispatch")


@contextmanager
def serve(config: Json, files: Mapping[str, str], binaries: Path = BINARIES) -> Iterator[Boundary]:
    """Serves the config, with free ports and a token for each agent, approver and app."""
    logins = {kind: config.get(kind, {}) for kind in ("agents", "approvers", "apps")}
    tokens = {name: secrets.token_hex(16) for names in logins.values() for name in names}
    boundary = Boundary(free_port(), free_port(), tokens)
    config = config | {"listen": f"127.0.0.1:{boundary.port}"}
    config["console"] = f"127.0.0.1:{boundary.console_port}"
    for kind, names in logins.items():
        config[kind] = {name: names[name] | {"token": {"file": f"{name}.token"}} for name in names}
    files = {**files, **{f"{name}.token": token for name, token in tokens.items()}}
    files["sekimori.toml"] = "".join(f"{key} = {to_toml(value)}\n" for key, value in config.items())
    with tempfile.TemporaryDirectory(prefix="sekimori-eval-") as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        with _running(binaries, Path(folder), boundary.port) as pid:
            yield replace(boundary, pid=pid)


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise HarnessError(f"still waiting for {what} after {PATIENCE} s")
        time.sleep(0.05)


@contextmanager
def _running(binaries: Path, folder: Path, port: int) -> Iterator[int]:
    def is_up() -> bool:
        if process.poll() is not None:
            raise HarnessError(f"serve exited:\n{log.read_text(encoding='utf-8')}")
        try:
            return Client(port, "").send("GET", "/healthz").status == 200
        except ConnectionError:
            return False

    command, log = [str(binaries / "sekimori"), "serve"], folder / "serve.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as process,
    ):
        try:
            wait_until(is_up, "the boundary")
            yield process.pid
        finally:
            # It closes its browsers first.
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()


def free_port() -> int:
    """Closing a connection first leaves the port in TIME_WAIT, so nobody else is given it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with socket.create_connection(listener.getsockname()):
            listener.accept()[0].close()
        return int(listener.getsockname()[1])


def to_toml(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{json.dumps(key)} = {to_toml(inner)}" for key, inner in value.items())
        return "{ " + ", ".join(pairs) + " }"
    return json.dumps(value, ensure_ascii=False, default=str)
