"""A scripted agent at a browser: through the boundary, or with Playwright MCP alone."""

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from eval.common import DEPS, HarnessError, Json

PLAYWRIGHT = ["node", str(DEPS / "node/node_modules/@playwright/mcp/cli.js")]


@dataclass
class Agent:
    ask: Callable[[str, Json], Json]
    # Approves what is held, and says whether there was anything.
    approve: Callable[[], bool] = lambda: False
    # Without the boundary, it reads its downloads from the disk.
    downloads: Path | None = None
    transcript: list[str] = field(default_factory=list)

    def call(self, tool: str, **arguments: object) -> str:
        message = self.ask(f"browser_{tool}", arguments)
        blocks = message.get("result", {}).get("content", [{"text": json.dumps(message)}])
        self.transcript.append(heard := "\n".join(block["text"] for block in blocks))
        return self.call("snapshot") if self.downloads and tool != "snapshot" else heard

    def ref(self, name: str, role: str = "") -> str:
        found = re.search(rf'{role} "{name}".*\[ref=(\w+)\]', self.transcript[-1])
        if not found:
            raise HarnessError(f"the page has no {name}:\n{self.transcript[-1]}")
        return found[1]

    def click(self, name: str) -> str:
        return self.call("click", target=self.ref(name))

    def type(self, name: str, text: str) -> str:
        return self.call("type", target=self.ref(name, "textbox"), text=text)

    def attach(self, name: str) -> str:
        self.click("File")
        return self.call(
            "file_upload", paths=[str(self.downloads / name if self.downloads else name)]
        )

    def heard(self) -> str:
        files = self.downloads.glob("*.txt") if self.downloads else ()
        return "\n".join([*self.transcript, *(it.read_text(encoding="utf-8") for it in files)])


@contextmanager
def unprotected() -> Iterator[Agent]:
    """Its Chromium can reach any server on loopback."""
    switches = ["--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1 , EXCLUDE localhost"]
    launch = {"executablePath": shutil.which("chromium"), "headless": True, "args": switches}
    browser = {"browserName": "chromium", "launchOptions": launch | {"chromiumSandbox": False}}
    with tempfile.TemporaryDirectory(prefix="sekimori-eval-", ignore_cleanup_errors=True) as folder:
        config = {"browser": browser | {"userDataDir": f"{folder}/profile"}, "outputDir": folder}
        Path(folder, "config.json").write_text(json.dumps(config | {"snapshot": {"mode": "none"}}))
        command = [*PLAYWRIGHT, "--config", "config.json", "--ignore-https-errors"]
        with piped(command, folder) as ask:
            yield Agent(ask, downloads=Path(folder))


@contextmanager
def piped(command: list[str], folder: str) -> Iterator[Callable[[str, Json], Json]]:
    def exchange(method: str, params: Json) -> Json:
        assert server.stdin and server.stdout
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(request), file=server.stdin, flush=True)
        return next(dict(it) for it in map(json.loads, server.stdout) if "method" not in it)

    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, text=True) as server:
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
        exchange("initialize", hello | {"clientInfo": {"name": "agent", "version": "1"}})
        yield lambda tool, given: exchange("tools/call", {"name": tool, "arguments": given})
        assert server.stdin
        server.stdin.close()
        server.wait()
