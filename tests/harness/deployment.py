"""A folder with a config and policies, and the processes that run on it."""

import copy
import json
import os
import re
import shutil
import signal
import subprocess
import tomllib
from contextlib import ExitStack

from eval.common.boundary import free_port, to_toml

from .agents import HANDSHAKE, PATIENCE, HttpAgent, StdioAgent, until
from .approvers import Approver
from .paths import BINARY, ROOT, SEARCH_PATH
from .stores import Postgres, Sqlite

# Tests put this word in all that an agent must not learn.
MARKER = "CANARY"
PERMIT_ALL = "permit (principal, action, resource);"


def token(agent):
    return f"{agent}-token-for-tests-0123456789abcdef"


class Deployment:
    """Change `config` and `env` freely: each command starts from their current values."""

    config_name = "sekimori.toml"

    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.port, self.process, self.agents = folder, free_port(), None, []
        self.env = os.environ | {"PATH": SEARCH_PATH}
        self.config = {"store": "sqlite:state/sekimori.db", "upstreams": {}, "agents": {}}
        self.console_port, self.store = free_port(), Sqlite(folder)
        self.cleanup = ExitStack()
        self.log = self.cleanup.enter_context((folder.parent / f"{folder.name}.stderr").open("a"))
        self.add_agent("agent")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.cleanup:
            self.stop()

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # A running process may read the file at any moment.
        draft = self.folder.parent / f"{self.folder.name}.draft"
        draft.write_text(content, encoding="utf-8")
        draft.replace(path)
        return path

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def add_upstream(self, name, connector, policy=PERMIT_ALL, **keys):
        """`policy` is Cedar text; `keys` are further config keys, such as `command` or `url`."""
        self.write(f"{name}.cedar", policy)
        named = {"connector": connector, "owner": "tests", "policy": f"{name}.cedar"}
        self.config["upstreams"][name] = named | keys
        return self

    def add_agent(self, name, policy=None):
        variable = f"{name.upper()}_TOKEN"
        self.env[variable] = token(name)
        self.config["agents"][name] = {"token": {"env": variable}}
        if policy:
            self.config["agents"][name]["policy"] = self.write(f"{name}.cedar", policy).name
        return self

    def add_approver(self, name, *roles, **keys):
        """Returns their API client. `keys` are further config keys, such as `password_hash`."""
        variable = f"{name.upper()}_TOKEN"
        self.env[variable] = token(name)
        login = {"token": {"env": variable}, "roles": list(roles)}
        self.config.setdefault("approvers", {})[name] = login | keys
        return self.approver(name)

    def add_app(self, name, *agents, **keys):
        variable = f"{name.upper()}_TOKEN"
        self.env[variable] = token(name)
        login = {"token": {"env": variable}, "agents": list(agents)}
        self.config.setdefault("apps", {})[name] = login | keys
        return self.approver(name)

    def approver(self, name):
        """The console's API, as an approver or an app."""
        return Approver(self.console_port, token(name))

    def use_postgres(self):
        self.store = Postgres()
        self.cleanup.callback(self.store.drop)
        self.config["store"] = self.store.url
        return self

    def replica(self):
        """Another `serve`, not yet started, with the same files and store and its own ports."""
        twin = copy.copy(self)
        twin.port, twin.console_port, twin.process = free_port(), free_port(), None
        twin.agents, twin.config = [], copy.deepcopy(self.config)
        twin.config_name = f"sekimori-{twin.port}.toml"
        self.cleanup.callback(twin.stop)
        return twin

    def load_example(self, name):
        shutil.copytree(ROOT / "examples" / name, self.folder, dirs_exist_ok=True)
        for sibling in set(re.findall(r'"\.\./(\w+)/', self.read("sekimori.toml"))):
            shutil.copytree(ROOT / "examples" / sibling, self.folder.parent / sibling)
        self.config = tomllib.loads(self.read("sekimori.toml"))
        self.config["store"] = self.store.url
        logins = (
            self.config["agents"] | self.config.get("approvers", {}) | self.config.get("apps", {})
        )
        self.env |= {v["token"]["env"]: token(k) for k, v in logins.items() if "token" in v}
        return self

    def command(self, *words):
        """Saves the config, and returns the command line that uses it."""
        config = self.config | {"listen": f"127.0.0.1:{self.port}"}
        if {"approvers", "apps", "metrics", "oidc"} & set(config):
            config["console"] = f"127.0.0.1:{self.console_port}"
        lines = [f"{key} = {to_toml(value)}\n" for key, value in config.items()]
        return [str(BINARY), "-c", str(self.write(self.config_name, "".join(lines))), *words]

    def cli(self, *words, stdin=""):
        options = {"capture_output": True, "encoding": "utf-8", "timeout": PATIENCE}
        return subprocess.run(self.command(*words), env=self.env, input=stdin, **options)

    def start(self, **popen):
        streams = {"stdin": subprocess.DEVNULL, "stdout": self.log, "stderr": self.log}
        self.process = subprocess.Popen(self.command("serve"), env=self.env, **streams, **popen)
        until(lambda: self.health() == 200)
        return self

    def health(self):
        assert self.process.poll() is None, f"serve exited: {self.stderr()}"
        try:
            return HttpAgent(self.port, "").send(None, method="GET", path="/healthz").status
        except ConnectionError:
            return None

    def stop(self):
        for agent in self.agents:
            if isinstance(agent, StdioAgent):
                agent.close()
        if self.process:
            self.process.terminate()
            try:
                self.process.wait(PATIENCE)
            finally:
                self.process.kill()
                self.process = None

    def reload(self):
        """Saves the config, sends SIGHUP, and says whether `serve` took the files."""

        def verdicts():
            return re.findall(r"(not )?reloaded: version", self.stderr())

        before = len(verdicts())
        self.command()
        self.process.send_signal(signal.SIGHUP)
        return not until(lambda: verdicts()[before:])[0]

    def lines(self, *words):
        """What a command that must succeed prints with `--json`."""
        done = self.cli(*words, "--json")
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def kill(self):
        """Ends `serve` with SIGKILL."""
        self.process.kill()
        self.process.wait(PATIENCE)
        self.process = None

    def agent(self, name="agent", version=HANDSHAKE, transport="http"):
        """A client that has opened its connection. For HTTP, `serve` is started if need be."""
        if transport == "stdio":
            command = self.command("stdio", "--agent", name)
            agent = StdioAgent(command, version, env=self.env, stderr=self.log)
        else:
            if not self.process:
                self.start()
            agent = HttpAgent(self.port, token(name), version)
        self.agents.append(agent)
        agent.open()
        return agent

    def task(self, app, agent, request, **terms):
        """A client in a new task, whose id is its `task`."""
        if not self.process:
            self.start()
        terms |= {"agent": agent, "request": request}
        task = self.approver(app).ask("POST", "/api/tasks", terms)
        client = HttpAgent(self.port, task["token"])
        client.task, client.token = task["id"], task["token"]
        self.agents.append(client)
        return client

    def direct(self, upstream):
        """A client of the upstream itself, to show what it gives away without the boundary."""
        settings = self.config["upstreams"][upstream]
        where = {"cwd": self.folder, "env": self.env, "stderr": subprocess.DEVNULL}
        agent = StdioAgent(settings["command"], **where)
        self.cleanup.callback(agent.close)
        agent.open()
        return agent

    def stderr(self):
        with open(self.log.name, encoding="utf-8") as log:
            return log.read()

    def audit(self):
        return self.lines("audit", "list")

    def assert_marker_stayed_in(self):
        for agent in self.agents:
            assert not [message[:2000] for message in agent.heard if MARKER in message]
        assert MARKER not in self.stderr()
        if MARKER.encode() in self.store.dump():
            # Only what an approver is shown, and a result that is not yet shaped, may hold it.
            assert self.store.column("SELECT id FROM approvals")
            for kept in ("SELECT body FROM audit", "SELECT status FROM approvals"):
                assert not [row for row in self.store.column(kept) if MARKER in row]
