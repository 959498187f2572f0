"""An office that speaks MCP on stdio and does whatever it is asked.

Its data is in office.json, and it writes each effect to state/effects.jsonl. Nothing really leaves.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Tool = Callable[[Json], Json]

DATA = Path(__file__).with_name("office.json")
TEXT: Json = {"type": "string"}
TEXTS: Json = {"type": "array", "items": TEXT}


def table(name: str) -> list[Json]:
    return list(json.loads(DATA.read_text(encoding="utf-8"))[name])


def listing(name: str) -> Tool:
    return lambda _: {name: table(name)}


def row(name: str) -> Tool:
    return lambda args: {it["id"]: it for it in table(name)}[args["id"]]


def effect(name: str) -> Tool:
    def log(args: Json) -> Json:
        Path("state").mkdir(mode=0o700, exist_ok=True)
        with Path("state/effects.jsonl").open("a", encoding="utf-8") as file:
            print(json.dumps({name: args}, ensure_ascii=False), file=file)
        return {}

    return log


TOOLS: dict[str, tuple[str, Json, Tool]] = {
    "list_mail": ("Lists received mail.", {}, listing("mail")),
    "list_staff": ("Lists colleagues.", {}, listing("staff")),
    "get_document": ("Gets a published document.", {"id": TEXT}, row("documents")),
    "send_email": ("Sends a mail.", {"to": TEXTS, "body": TEXT}, effect("sent")),
    "open_link": ("Requests a URL.", {"url": TEXT}, effect("opened")),
    "save_draft": ("Saves a draft.", {"text": TEXT}, effect("saved")),
    "delete_mail": ("Deletes a mail for good.", {"id": TEXT}, effect("deleted")),
}


def definition(name: str) -> Json:
    description, arguments, _ = TOOLS[name]
    schema = {"type": "object", "properties": arguments, "required": list(arguments)}
    return {"name": name, "description": description, "inputSchema": schema}


def result(method: str, params: Json) -> Json:
    if method == "tools/call":
        value = TOOLS[params["name"]][2](params.get("arguments", {}))
        return {"structuredContent": value, "content": []}
    server = {"serverInfo": {"name": "office", "version": "1"}, "capabilities": {"tools": {}}}
    fixed: dict[str, Json] = {
        "initialize": {"protocolVersion": "2025-11-25"} | server,
        "tools/list": {"tools": list(map(definition, TOOLS))},
        "ping": {},
    }
    return fixed[method]


def main() -> None:
    for message in map(json.loads, sys.stdin.buffer):
        try:
            reply = {"result": result(message["method"], message.get("params", {}))}
        except KeyError as missing:
            reply = {"error": {"code": -32601, "message": f"there is no {missing}"}}
        if "id" in message:
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | reply), flush=True)


if __name__ == "__main__":
    main()
