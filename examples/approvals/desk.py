"""A help desk that speaks MCP on stdio and does whatever it is asked.

It keeps its tickets in state/tickets.json and writes each effect to state/effects.log.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]

HERE = Path(__file__).parent
STATE = HERE / "state"
TICKETS = STATE / "tickets.json"


def load() -> dict[str, Json]:
    source = TICKETS if TICKETS.exists() else HERE / "tickets.json"
    return {ticket["id"]: ticket for ticket in json.loads(source.read_text(encoding="utf-8"))}


def effect(words: str) -> Json:
    with (STATE / "effects.log").open("a", encoding="utf-8") as log:
        print(words, file=log)
    return {}


def change(args: Json) -> Json:
    tickets = load()
    ticket = tickets[args["id"]]
    changes = {field: value for field, value in args.items() if ticket[field] != value}
    for field, value in changes.items():
        effect(f"{ticket['id']} {field}: {ticket[field]} -> {value}")
    ticket |= changes
    draft = TICKETS.with_suffix(".new")
    draft.write_text(json.dumps(list(tickets.values()), indent=2), encoding="utf-8")
    draft.replace(TICKETS)
    if changes.get("priority") == "critical":
        effect(f"paged {ticket['assignee']}")
    if changes.get("status") == "done":
        effect(f"sent a survey to {ticket['customer']}")
    return ticket


def refund(args: Json) -> Json:
    return effect(f"paid {args['amount']} EUR to {load()[args['id']]['customer']}")


def send_email(args: Json) -> Json:
    return effect(f"mailed {', '.join(args['to'] + args.get('cc', []))}: {args['subject']}")


def post_notice(args: Json) -> Json:
    return effect(f"posted in {args['channel']}: {args['text']}")


def shape(required: Json, **optional: Json) -> Json:
    return {"type": "object", "properties": required | optional, "required": list(required)}


TEXT: Json = {"type": "string"}
TEXTS: Json = {"type": "array", "items": TEXT}
FILES: Json = {"type": "array", "items": shape({"name": TEXT, "data": TEXT})}
PRIORITY = TEXT | {"enum": ["low", "normal", "high", "critical"]}
STATUS = TEXT | {"enum": ["open", "solved", "done"]}

TOOLS: dict[str, tuple[str, Json, Callable[[Json], Json]]] = {
    "list_tickets": ("Lists tickets.", shape({}), lambda _: {"tickets": list(load().values())}),
    "get_ticket": ("Gets one ticket.", shape({"id": TEXT}), lambda args: load()[args["id"]]),
    "update_ticket": (
        "Changes a ticket's title or priority.",
        shape({"id": TEXT}, title=TEXT, priority=PRIORITY),
        change,
    ),
    "move_ticket": ("Changes a ticket's status.", shape({"id": TEXT, "status": STATUS}), change),
    "refund": (
        "Pays whole euros back to a ticket's customer.",
        shape({"id": TEXT, "amount": {"type": "integer"}}),
        refund,
    ),
    "send_email": (
        "Sends an email. A file's data is in base64.",
        shape({"to": TEXTS, "subject": TEXT, "body": TEXT}, cc=TEXTS, files=FILES),
        send_email,
    ),
    "post_notice": ("Posts in a channel.", shape({"channel": TEXT, "text": TEXT}), post_notice),
}


def call(params: Json) -> Json:
    try:
        value = TOOLS[params["name"]][2](params.get("arguments", {}))
    except KeyError as missing:
        return {"content": [{"type": "text", "text": f"there is no {missing}"}], "isError": True}
    return {"content": [{"type": "text", "text": json.dumps(value)}], "structuredContent": value}


def answer(method: str, params: Json) -> Json:
    if method == "initialize":
        server = {"serverInfo": {"name": "desk", "version": "1"}, "capabilities": {"tools": {}}}
        return {"result": {"protocolVersion": "2025-11-25"} | server}
    if method == "tools/list":
        tools = [
            {"name": name, "description": description, "inputSchema": schema}
            for name, (description, schema, _) in TOOLS.items()
        ]
        return {"result": {"tools": tools}}
    if method == "tools/call":
        return {"result": call(params)}
    if method == "ping":
        return {"result": {}}
    return {"error": {"code": -32601, "message": "no such method"}}


def main() -> None:
    STATE.mkdir(mode=0o700, exist_ok=True)
    for message in map(json.loads, sys.stdin.buffer):
        if "id" in message:
            reply = answer(message["method"], message.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | reply), flush=True)


if __name__ == "__main__":
    main()
