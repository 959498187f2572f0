"""An MCP server on stdio whose tools wait, or answer at any size or depth.

It notes every message in received.jsonl. tools.json, if present, adds or replaces descriptions.
"""

import json
import sys
from pathlib import Path

DESCRIPTIONS = {
    "echo": "Return the value.",
    "fill": "Return so many bytes.",
    "nest": "Return so many levels.",
    "wait": "Answer once `release` is called.",
    "release": "Answer every `wait`.",
}
SCHEMA = {"type": "object", "properties": {"value": {}, "count": {"type": "integer"}}}
waiting = []


def send(message):
    print(json.dumps({"jsonrpc": "2.0"} | message), flush=True)


def tools():
    extra = Path("tools.json")
    described = DESCRIPTIONS | (json.loads(extra.read_text()) if extra.exists() else {})
    return [{"name": n, "description": d, "inputSchema": SCHEMA} for n, d in described.items()]


def answer(request_id, value):
    content = [{"type": "text", "text": "ok"}]
    send({"id": request_id, "result": {"content": content, "structuredContent": {"value": value}}})


def call(request_id, name, arguments):
    value = arguments.get("value")
    match name:
        case "wait":
            return waiting.append((request_id, value))
        case "release":
            while waiting:
                answer(*waiting.pop())
        case "fill":
            value = "x" * arguments["count"]
        case "nest":
            for _ in range(arguments["count"]):
                value = [value]
    return answer(request_id, value)


sys.setrecursionlimit(10_000)
for line in sys.stdin:
    with open("received.jsonl", "a") as log:
        log.write(line)
    match json.loads(line):
        case {"id": request_id, "method": "initialize"}:
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "probe", "version": "1"}}
            send({"id": request_id, "result": about | {"protocolVersion": "2025-11-25"}})
        case {"id": request_id, "method": "tools/list"}:
            send({"id": request_id, "result": {"tools": tools()}})
        case {"id": request_id, "method": "tools/call", "params": params}:
            call(request_id, params["name"], params.get("arguments", {}))
        case {"id": request_id, "method": _}:
            send({"id": request_id, "error": {"code": -32601, "message": "Method not found"}})
