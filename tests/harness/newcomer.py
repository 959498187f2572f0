"""Someone with a home folder and the binary, and no deployment of ours."""

import json
import os
import subprocess
import sys
import tomllib
from contextlib import ExitStack

from eval.common.servers import Answer, website

from .agents import PATIENCE, HttpAgent, StdioAgent, until
from .deployment import MARKER, free_port
from .paths import BINARY, NODE_MODULES, SEARCH_PATH, TESTS

# With these, `init` would find the clients of whoever runs the tests.
OTHER_HOMES = ("XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR")


def tool(name, *arguments, **hints):
    schema = {"type": "object", "properties": {it: {"type": "string"} for it in arguments}}
    return {"name": name, "inputSchema": schema} | ({"annotations": hints} if hints else {})


TOOLS = [tool("look", readOnlyHint=True), tool("peek", readOnlyHint=True), tool("drop")]


def as_mcp_server(hit):
    """Answers as a server on Streamable HTTP that has `TOOLS`."""
    about = {"name": "remote", "version": "1"}
    results = {
        "initialize": {
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": about,
        },
        "tools/list": {"tools": TOOLS},
        "tools/call": {"content": []},
    }
    if "id" not in hit.fields:
        return Answer("", status=202 if hit.method == "POST" else 405)
    result = results.get(hit.fields["method"])
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "Not found"}}
    body = json.dumps({"jsonrpc": "2.0", "id": hit.fields["id"]} | reply)
    return Answer(body, headers={"Content-Type": "application/json"})


class Newcomer(ExitStack):
    def __init__(self, home, program=(BINARY,)):
        super().__init__()
        self.home, self.folder, self.program = home, home / "gate", [*map(str, program)]
        self.env = os.environ | {"HOME": str(home), "PATH": f"{BINARY.parent}:{SEARCH_PATH}"}
        for name in OTHER_HOMES:
            self.env.pop(name, None)
        self.hits = []
        self.port, self.console_port = free_port(), free_port()
        self.ports = [
            "--listen",
            f"127.0.0.1:{self.port}",
            "--console",
            f"127.0.0.1:{self.console_port}",
        ]
        self.folder.mkdir(parents=True)
        # There `npx` finds the pinned servers.
        (home / "node_modules").symlink_to(NODE_MODULES)
        self.write("files/notes.txt", "Ask ops@example.com\n")

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def three_servers(self):
        """As the servers' own READMEs have them."""
        subprocess.run(["git", "init", "--quiet", self.home / "repo"], check=True)
        files = ["-y", "@modelcontextprotocol/server-filesystem", str(self.home / "files")]
        memory = {"MEMORY_FILE_PATH": str(self.home / "graph.jsonl"), "API_KEY": MARKER}
        git = ["-m", "mcp_server_git", "--repository", str(self.home / "repo")]
        return {
            "filesystem": {"command": "npx", "args": files},
            "memory": {
                "command": "npx",
                "args": ["-y", "@modelcontextprotocol/server-memory"],
                "env": memory,
            },
            "git": {"command": "python", "args": git},
        }

    def remote(self):
        """The URL of a new server that has `TOOLS`. Its requests are added to `hits`."""
        port = self.enter_context(website("remote", self.hits, as_mcp_server))
        return f"http://127.0.0.1:{port}/mcp"

    def scripted(self, name, tools=TOOLS):
        """The entry of a server on stdio that has these tools."""
        folder = self.write(f"servers/{name}/tools.json", json.dumps(tools)).parent
        return {
            "command": sys.executable,
            "args": [str(TESTS / "servers/scripted.py")],
            "cwd": str(folder),
        }

    def config(self):
        return tomllib.loads((self.folder / "sekimori.toml").read_text())

    def offered(self):
        """The actions that each agent has."""
        lines = [json.loads(line) for line in self.run("check", "--json").stdout.splitlines()]
        return {
            agent: {it["action"] for it in lines if it["kind"] == "tool" and agent in it["agents"]}
            for agent in self.config()["agents"]
        }

    def serve_without_waiting(self):
        """A held call then answers at once."""
        config = self.folder / "sekimori.toml"
        config.write_text('approval_wait = "0s"\n' + config.read_text())
        self.serve()

    def run(self, *words, stdin=""):
        options = {"capture_output": True, "encoding": "utf-8", "timeout": 3 * PATIENCE}
        command = [*self.program, *words]
        return subprocess.run(command, cwd=self.folder, env=self.env, input=stdin, **options)

    def succeeds(self, *words):
        done = self.run(*words)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def serve(self, *words):
        log = self.enter_context((self.home / "serve.log").open("w"))
        command = [*self.program, *(words or ["serve"])]
        process = self.enter_context(
            subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=log, stderr=log)
        )
        self.callback(process.terminate)

        def is_up():
            assert process.poll() is None, (self.home / "serve.log").read_text()
            try:
                return HttpAgent(self.port, "").send(None, method="GET", path="/healthz")
            except ConnectionError:
                return None

        until(is_up)

    def launch(self, client_file):
        """Starts the one server of a client's file, as the client would."""
        [entry] = json.loads(client_file.read_text())["mcpServers"].values()
        agent = StdioAgent([entry["command"], *entry["args"]], cwd="/", env={})
        self.callback(agent.close)
        agent.open()
        return agent
