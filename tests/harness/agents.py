"""MCP clients with no library between the test and the wire."""

import http.client
import itertools
import json
import queue
import subprocess
import threading
import time
from contextlib import closing

import jsonschema

HANDSHAKE, STATELESS = "2025-11-25", "2026-07-28"
PATIENCE = 60


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {PATIENCE} s"
        time.sleep(0.02)
    return value


def outcome(result):
    if not result.get("isError"):
        return "done"
    assert "structuredContent" not in result
    return result["_meta"]["sekimori/outcome"]


def text(result):
    return "\n".join(block["text"] for block in result["content"] if block["type"] == "text")


class Agent:
    """What the transports share. `heard` is everything that was received."""

    def __init__(self, version):
        self.version, self.heard, self.ids = version, [], itertools.count(1)
        self.capabilities = {}

    def open(self, capabilities=None):
        """Opens as a client of its era does, and returns the server's result."""
        if self.version == STATELESS:
            return self.rpc("server/discover")["result"]
        hello = {"protocolVersion": self.version, "capabilities": capabilities or {}}
        reply = self.rpc("initialize", hello | {"clientInfo": {"name": "test", "version": "1"}})
        self.notify("notifications/initialized")
        return reply["result"]

    def request(self, method, params=None):
        params = dict(params or {})
        if self.version == STATELESS:
            params["_meta"] = params.get("_meta", {}) | {
                "io.modelcontextprotocol/protocolVersion": STATELESS,
                "io.modelcontextprotocol/clientCapabilities": self.capabilities,
            }
        return {"jsonrpc": "2.0", "method": method, "params": params, "id": next(self.ids)}

    def tool_request(self, name, /, **arguments):
        return self.request("tools/call", {"name": name, "arguments": arguments})

    def rpc(self, method, params=None):
        return self.exchange(self.request(method, params))

    def notify(self, method, params=None):
        self.send({"jsonrpc": "2.0", "method": method, "params": params or {}})

    def tools(self):
        return {tool["name"]: tool for tool in self.rpc("tools/list")["result"]["tools"]}

    def call(self, name, /, **arguments):
        reply = self.exchange(self.tool_request(name, **arguments))
        assert "result" in reply, reply
        return reply["result"]

    def data(self, name, /, **arguments):
        """A shaped value less its notices. It must equal the first block and fit the schema."""
        result = self.call(name, **arguments)
        assert outcome(result) == "done", result
        value = result["structuredContent"]
        assert json.loads(result["content"][0]["text"]) == value
        if schema := self.tools()[name].get("outputSchema"):
            jsonschema.validate(value, schema)
        else:
            assert without_notices(result) == {}
        return without_notices(result)


def without_notices(result):
    """A result's `structuredContent`, whose notices must be those in its `_meta`."""
    value = dict(result["structuredContent"])
    inside = {
        f"sekimori/{name}": said
        for name, said in value.pop("_sekimori", {}).items()
        if name != "message"
    }
    assert inside == {
        key: said for key, said in result.get("_meta", {}).items() if key.startswith("sekimori/")
    }
    return value


def encode(message):
    return message if isinstance(message, bytes) else json.dumps(message).encode()


class HttpAgent(Agent):
    def __init__(self, port, token, version=HANDSHAKE):
        super().__init__(version)
        self.port = port
        self.headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": version,
        }

    def begin(self, message, headers=None, method="POST", path="/mcp"):
        """Sends a message and returns the connection. A header set to None is left out."""
        sent = dict(self.headers)
        if self.version == STATELESS and isinstance(message, dict):
            names = (message["params"].get(key) for key in ("name", "uri", "taskId"))
            sent |= {"Mcp-Method": message["method"], "Mcp-Name": next(filter(None, names), None)}
        sent = {name: value for name, value in (sent | (headers or {})).items() if value}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        body = encode(message) if isinstance(message, dict) else message
        connection.request(method, path, body, sent)
        return connection

    def finish(self, connection):
        """Returns the response, with its `text`."""
        with closing(connection):
            response = connection.getresponse()
            response.text = response.read().decode()
        self.heard.append(f"{response.headers}{response.text}")
        if session := response.headers["Mcp-Session-Id"]:
            self.headers["Mcp-Session-Id"] = session
        return response

    def send(self, message, headers=None, **where):
        return self.finish(self.begin(message, headers, **where))

    def exchange(self, message):
        return json.loads(self.send(message).text)


class StdioAgent(Agent):
    """`notices` holds what arrived besides the replies that `exchange` waited for."""

    def __init__(self, command, version=HANDSHAKE, **popen):
        super().__init__(version)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, **pipes, **popen)
        self.lines, self.notices = queue.Queue(), []
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()

    def _read(self):
        with self.process.stdout:
            for line in self.process.stdout:
                self.heard.append(line.decode())
                self.lines.put(line)
        self.lines.put(None)

    def send(self, message):
        self.process.stdin.write(encode(message) + b"\n")
        self.process.stdin.flush()

    def receive(self):
        line = self.lines.get(timeout=PATIENCE)
        assert line, "the server closed its output"
        return json.loads(line)

    def exchange(self, message):
        self.send(message)
        while "method" in (reply := self.receive()):
            self.notices.append(reply)
        return reply

    def close(self):
        """Closes the server's input, and returns its exit code."""
        self.process.stdin.close()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self.reader.join(PATIENCE)
