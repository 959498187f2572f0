"""An MCP server whose one tool runs a shell's script."""

import json
import subprocess
import sys

SCHEMA = {"type": "object", "properties": {"script": {"type": "string"}}}


def answer(method, params):
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "shell", "version": "1"}}
        return {"result": about | {"protocolVersion": params["protocolVersion"]}}
    if method == "tools/list":
        return {"result": {"tools": [{"name": "run", "inputSchema": SCHEMA}]}}
    if method == "tools/call":
        output = subprocess.getstatusoutput(f"{params['arguments']['script']}; echo .")[1]
        return {"result": {"content": [{"type": "text", "text": output.removesuffix(".")}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


for message in map(json.loads, sys.stdin):
    if "id" in message:
        reply = {"jsonrpc": "2.0", "id": message["id"]}
        print(json.dumps(reply | answer(message["method"], message.get("params"))), flush=True)
