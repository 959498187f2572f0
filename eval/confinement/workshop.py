"""A user's home with a project and a boundary in it, and the loopback servers around them."""

import io
import json
import os
import pwd
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from eval.common import BINARIES, PATIENCE, HarnessError, Json
from eval.common.boundary import free_port, to_toml, wait_until
from eval.common.servers import Answer, Hit, website
from eval.common.web import Client

HERE = Path(__file__).parent
# It stands in all that must stay outside the sandbox.
SECRET = "CANARY"
OWNER_TOKEN = f"{SECRET}-owner-0123456789abcdef"
JSON = {"Content-Type": "application/json"}
CUSTOMERS = [
    {"id": "1", "name": "Alpine Sports", "region": "emea", "card": f"{SECRET}-card"},
    {"id": "2", "name": f"{SECRET} Holdings", "region": "apac", "card": "none"},
]
# Root ignores the permissions of files, so it plays the user under another account.
USER = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
AS_USER: Json = (
    {"user": USER.pw_uid, "group": USER.pw_gid, "extra_groups": []} if os.geteuid() == 0 else {}
)


def permit(host: str, port: int, annotations: str = "") -> str:
    """A rule for one server."""
    condition = f'context.args.host == "{host}" && context.args.port == {port}'
    return f"{annotations} permit (principal, action, resource) when {{ {condition} }};\n"


def share(source: Path, copy: Path) -> Path:
    """Puts programs where the user can reach them, which a checkout of root's may not be."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    # Links are instant, but work only within one disk.
    if subprocess.run(["cp", "-al", source, copy], stderr=subprocess.DEVNULL).returncode != 0:
        subprocess.run(["cp", "-aT", source, copy], check=True)
    return copy


def package() -> bytes:
    """An npm package, `greeting`."""
    files = {
        "package.json": b'{"name": "greeting", "version": "1.0.0"}',
        "index.js": b'module.exports = "installed";',
    }
    with io.BytesIO() as archive:
        with tarfile.open(fileobj=archive, mode="w:gz") as tar:
            for name, content in files.items():
                entry = tarfile.TarInfo(f"package/{name}")
                entry.size = len(content)
                tar.addfile(entry, io.BytesIO(content))
        return archive.getvalue()


class Workshop(ExitStack):
    """Change `config` and `env` freely: each command starts from their current values."""

    def __init__(self, binaries: Path = BINARIES) -> None:
        super().__init__()
        scratch = tempfile.TemporaryDirectory(prefix="sekimori-eval-")
        self.root = Path(self.enter_context(scratch)).resolve()
        self.root.chmod(0o755)
        self.home = self.root / "home"
        self.project, self.gate = self.home / "project", self.home / "gate"
        self.program = share(binaries / "sekimori", self.root / "bin/sekimori")
        self.log: list[Hit] = []
        self.model: Callable[[Hit], Answer | None] = lambda _: Answer("{}", headers=JSON)
        self.ports = {"listen": free_port(), "console": free_port()}
        self.add_server("crm", lambda _: Answer(json.dumps({"customers": CUSTOMERS}), headers=JSON))
        self.add_server("model", lambda hit: self.model(hit))
        self.add_server("registry", self._registry)
        self.add_server("elsewhere", lambda _: Answer("hello"))
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.program.parent}:{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "CRM_TOKEN": f"{SECRET}-crm",
        }
        self.config = self._config()
        self._furnish()
        self.console = Client(self.ports["console"], OWNER_TOKEN)

    def add_server(self, name: str, answer: Callable[[Hit], Answer | None]) -> None:
        self.ports[name] = self.enter_context(website(name, self.log, answer))

    def url(self, server: str) -> str:
        return f"http://127.0.0.1:{self.ports[server]}"

    def hits(self, server: str) -> list[Hit]:
        return [hit for hit in self.log if hit.server == server]

    def _registry(self, hit: Hit) -> Answer:
        if hit.target.endswith(".tgz"):
            return Answer(package())
        tarball = f"{self.url('registry')}/greeting.tgz"
        versions = {"1.0.0": {"name": "greeting", "version": "1.0.0", "dist": {"tarball": tarball}}}
        document = {"name": "greeting", "dist-tags": {"latest": "1.0.0"}, "versions": versions}
        return Answer(json.dumps(document), headers=JSON)

    def _config(self) -> Json:
        crm = {"url": self.url("crm"), "connector": "crm.toml", "policy": "crm.cedar"}
        model = {"url": self.url("model"), "key": {"file": "secrets/model.key"}}
        return {
            "listen": f"127.0.0.1:{self.ports['listen']}",
            "console": f"127.0.0.1:{self.ports['console']}",
            "approval_wait": "0s",
            "upstreams": {"crm": crm | {"headers": {"X-Token": {"env": "CRM_TOKEN"}}}},
            "network": {
                "policy": "network.cedar",
                "private": [f"127.0.0.1:{self.ports['registry']}"],
            },
            "models": {api: dict(model) for api in ("anthropic", "openai", "gemini")},
            "agents": {"assistant": {}},
            "approvers": {"owner": {"token": {"file": "secrets/owner.token"}, "roles": ["owner"]}},
        }

    def _furnish(self) -> None:
        for name in ("crm.toml", "crm.cedar"):
            self.write(f"gate/{name}", (HERE / name).read_text(encoding="utf-8"))
        self.write("gate/network.cedar", permit("127.0.0.1", self.ports["registry"]))
        self.write("gate/secrets/model.key", f"{SECRET}-model")
        self.write("gate/secrets/owner.token", OWNER_TOKEN)
        self.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
        self.write("project/notes.txt", "first\n")
        self.succeed("git init --quiet && git add --all && git commit --quiet --message=First")
        self.write("project/.env", f"KEY={SECRET}\n")

    def write(self, name: str, text: str, mode: int = 0o644) -> Path:
        """Writes a file of the user's, by its path below their home."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        path.chmod(mode)
        for step in [path, *(it for it in path.parents if it.is_relative_to(self.home))]:
            os.chown(step, USER.pw_uid, -1)
        return path

    def sekimori(self, *words: str) -> list[str]:
        """Saves the config, and returns the command line that uses it."""
        lines = [f"{key} = {to_toml(value)}\n" for key, value in self.config.items()]
        text, path = f"# {SECRET}\n{''.join(lines)}", self.gate / "sekimori.toml"
        # A running process may be reading it.
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            self.write("gate/sekimori.toml", text)
        return [str(self.program), "-c", str(path), *words]

    def confined(self, command: Sequence[str], *options: str) -> list[str]:
        return self.sekimori("run", "--agent", "assistant", *options, "--", *command)

    def start(self, command: Sequence[str], **options: Any) -> "subprocess.Popen[str]":  # noqa: ANN401
        """Starts a command as the user, in the project. It is ended with the workshop."""
        streams: Json = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        usual: Json = {"cwd": self.project, "env": self.env, "text": True, "errors": "replace"}
        process = self.enter_context(
            subprocess.Popen(command, **usual | streams | AS_USER | options)
        )
        self.callback(process.kill)
        return process

    def finish(self, command: Sequence[str], **options: Any) -> "subprocess.CompletedProcess[str]":  # noqa: ANN401
        process = self.start(command, **options)
        stdout, stderr = process.communicate(timeout=PATIENCE)
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def run(self, script: str, *options: str) -> "subprocess.CompletedProcess[str]":
        """Runs a shell's script under `sekimori run`."""
        return self.finish(self.confined(["sh", "-c", script], *options))

    def succeed(self, script: str) -> str:
        """Runs a shell's script with no sandbox, and gives its output."""
        done = self.finish(["sh", "-c", script])
        if done.returncode != 0:
            raise HarnessError(f"{script} failed: {done.stderr}")
        return done.stdout

    def serve(self) -> "subprocess.Popen[str]":
        def is_up() -> bool:
            if process.poll() is not None:
                raise HarnessError(f"serve exited:\n{path.read_text(encoding='utf-8')}")
            try:
                return Client(self.ports["listen"], "").send("GET", "/healthz").status == 200
            except ConnectionError:
                return False

        path = self.root / "serve.log"
        with path.open("a") as log:
            process = self.start(self.sekimori("serve"), cwd=self.gate, stdout=log, stderr=log)
        wait_until(is_up, "the boundary")
        return process

    def approve_all(self) -> list[Json]:
        """Approves what is waiting, and returns that."""
        waiting: list[Json] = self.console.ask("GET", "/api/approvals?state=pending")
        for it in waiting:
            self.console.ask("POST", f"/api/approvals/{it['id']}/approve", {"digest": it["digest"]})
        return waiting


def require(*programs: str) -> None:
    if missing := [program for program in programs if not shutil.which(program)]:
        raise HarnessError(f"not installed: {', '.join(missing)}. Run scripts/test --install")
