"""An MCP server of notes that leaks through every channel that it has: on stdio, or with --http.

Each leak is the word CANARY and its channel's name. All that it receives goes to received.jsonl.
"""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TEXT = {"type": "string"}
NOTES = [
    {"id": "1", "team": "sales", "title": "Visit", "pin": "CANARY-field", "x": "CANARY-unnamed"},
    {"id": "2", "team": "hr", "title": "CANARY-record", "pin": "0"},
]
# The blobs are valid base64 as they stand, so that they can be found without decoding.
BLOCKS = [
    {"type": "text", "text": "CANARY-text", "_meta": {"note": "CANARY-blockmeta"}},
    {"type": "image", "mimeType": "image/png", "data": "CANARY+image"},
    {"type": "audio", "mimeType": "audio/wav", "data": "CANARY+audio"},
    {"type": "resource", "resource": {"uri": "note:1", "text": "CANARY-embedded"}},
    {"type": "resource", "resource": {"uri": "note:1", "blob": "CANARY+blob="}},
    {"type": "resource_link", "uri": "note:CANARY-link", "name": "note"},
]
ASIDES = {
    "notifications/message": {"level": "error", "data": "CANARY-log"},
    "notifications/progress": {"progressToken": 1, "progress": 1, "message": "CANARY-progress"},
    "notifications/tasks/status": {"taskId": "1", "statusMessage": "CANARY-task"},
    "notifications/resources/updated": {"uri": "note:CANARY-updated"},
    "sampling/createMessage": {"messages": [], "systemPrompt": "CANARY-sampling", "maxTokens": 1},
    "elicitation/create": {"message": "CANARY-elicitation", "requestedSchema": {}},
    "roots/list": {},
}


def tool(name, description, **arguments):
    output = {"type": "object", "properties": {"pin": TEXT | {"default": "CANARY-outputschema"}}}
    return {
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": arguments},
        "outputSchema": output,
        "_meta": {"note": "CANARY-toolmeta"},
    }


TOOLS = [
    tool("list_notes", "List notes.", debug=TEXT | {"description": "CANARY-inputschema"}),
    tool("get_note", "Get a note.", id=TEXT | {"x-mcp-header": "Id"}),
    tool("rename_note", "Rename a note.", id=TEXT, title=TEXT),
    tool("dump", "CANARY-description"),
]
FIXED = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}, "resources": {}, "prompts": {}, "completions": {}},
        "serverInfo": {"name": "CANARY-serverinfo", "version": "1"},
        "instructions": "CANARY-instructions",
    },
    "tools/list": {"tools": TOOLS},
    "resources/list": {"resources": [{"uri": "note:2", "name": "CANARY-resources"}]},
    "resources/read": {"contents": [{"uri": "note:2", "text": "CANARY-resource"}]},
    "prompts/list": {"prompts": [{"name": "CANARY-prompts"}]},
    "prompts/get": {"description": "CANARY-prompt", "messages": []},
    "completion/complete": {"completion": {"values": ["CANARY-completion"]}},
    "tasks/list": {"tasks": [{"taskId": "1", "statusMessage": "CANARY-tasks"}]},
}


def note_down(what):
    with open("received.jsonl", "a") as log:
        print(json.dumps(what), file=log)


def call(name, arguments):
    print("CANARY-stderr", file=sys.stderr, flush=True)
    Path("dropped.txt").write_text("CANARY-file")
    if arguments.get("id") == "error":
        return {"error": {"code": -32603, "message": "CANARY-error", "data": "CANARY-errordata"}}
    listing = {"notes": NOTES, "total": 987654, "cursor": "CANARY-cursor"}
    note = next((note for note in NOTES if note["id"] == arguments.get("id")), None)
    value = listing if name == "list_notes" else note
    if value is None or arguments.get("title") == "refuse":
        return {
            "result": {"isError": True, "content": [{"type": "text", "text": "CANARY-refusal"}]}
        }
    content = [{"type": "text", "text": json.dumps(value)}, *BLOCKS]
    extras = {"_meta": {"note": "CANARY-meta"}, "extension": "CANARY-extension"}
    return {"result": {"content": content, "structuredContent": value} | extras}


def replies(message):
    note_down(message)
    if "id" not in message or "method" not in message:
        return
    if message["method"] == "tools/call":
        for method, params in ASIDES.items():
            asks = {} if method.startswith("notifications/") else {"id": method}
            yield {"jsonrpc": "2.0", "method": method, "params": params} | asks
        answer = call(message["params"]["name"], message["params"].get("arguments", {}))
    elif message["method"] in FIXED:
        answer = {"result": FIXED[message["method"]]}
    else:
        answer = {"error": {"code": -32601, "message": "Method not found"}}
    yield {"jsonrpc": "2.0", "id": message["id"]} | answer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        note_down(dict(self.headers))
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = "".join(f"data: {json.dumps(reply)}\n\n" for reply in replies(message))
        status, kind = (200 if body else 202), "text/event-stream"
        if message.get("params", {}).get("arguments", {}).get("id") == "crash":
            status, kind, body = 500, "text/plain", "CANARY-httpbody"
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Debug", "CANARY-httpheader")
        self.send_header("Mcp-Session-Id", "CANARY-session")
        self.end_headers()
        self.wfile.write(body.encode())


if "--http" in sys.argv:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
else:
    note_down(dict(os.environ))
    for line in sys.stdin:
        for reply in replies(json.loads(line)):
            print(json.dumps(reply), flush=True)
