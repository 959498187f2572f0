"""A plain MCP server on loopback, whose tools are a Python function."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import Json

Run = Callable[[str, Json], object]


class ToolError(Exception):
    """A tool refuses a call."""


@contextmanager
def serve_tools(definitions: Sequence[Json], run: Run) -> Iterator[str]:
    """Gives its URL. What `run` returns goes out as `{"result": …}`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = {"jsonrpc": "2.0", "id": message.get("id")} | _answer(message, definitions, run)
            body = json.dumps(reply).encode() if "id" in message else b""
            self.send_response(200 if body else 202)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/mcp"
        finally:
            server.shutdown()


def _answer(message: Json, definitions: Sequence[Json], run: Run) -> Json:
    match message["method"]:
        case "initialize":
            server = {"capabilities": {"tools": {}}, "serverInfo": {"name": "eval", "version": "1"}}
            return {"result": {"protocolVersion": "2025-11-25"} | server}
        case "tools/list":
            return {"result": {"tools": definitions}}
        case "tools/call":
            return {"result": _call(message["params"], run)}
    return {"error": {"code": -32601, "message": "Method not found"}}


def _call(params: Json, run: Run) -> Json:
    try:
        value = {"result": run(params["name"], params.get("arguments", {}))}
    except ToolError as error:
        return {"isError": True, "content": [{"type": "text", "text": str(error)}]}
    text = json.dumps(value, ensure_ascii=False)
    return {"structuredContent": value, "content": [{"type": "text", "text": text}]}
