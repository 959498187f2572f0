"""The results that the upstream returns, and what the policies in `config/` must make of them."""

import json
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

REVISION = "2026-07-28"
TEAMS = ["support", "sales", "billing", "platform"]
SENTENCE = "The export stops at row 4,096 and the page shows a blank report instead. "


class BenchError(Exception):
    """The run cannot give a figure that deserves trust."""


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def record(number: int) -> Json:
    """About 1 KB. The owner hides one record in 20, and the agent's policy another."""
    return {
        "id": f"T-{number}",
        "team": "hr" if number % 20 == 7 else TEAMS[number % len(TEAMS)],
        "status": "archived" if number % 20 == 13 else "open",
        "title": f"Export {number} is incomplete",
        "body": f"{SENTENCE * 5}Write to user{number}@example.com for the file. {SENTENCE * 5}",
        "notes": "Internal: the account is due for renewal, so answer this one first.",
        "customer": {"name": f"Customer {number}", "email": f"user{number}@example.com"},
    }


def shaped(ticket: Json) -> Json:
    kept = {name: ticket[name] for name in ("id", "team", "status", "title")}
    body = ticket["body"].replace(ticket["customer"]["email"], "[email]")
    return kept | {"body": body, "customer": {"name": ticket["customer"]["name"]}}


@dataclass(frozen=True)
class Case:
    tool: str
    title: str
    count: int
    in_text: bool = False
    revision: str = REVISION

    def records(self) -> list[Json]:
        return [record(number) for number in range(self.count)]

    def result(self) -> Json:
        """What the upstream returns."""
        value = {"tickets": self.records(), "total": self.count}
        if self.in_text:
            return {"resultType": "complete", "content": [{"type": "text", "text": compact(value)}]}
        return {"resultType": "complete", "content": [], "structuredContent": value}

    def allowed(self) -> Json:
        """What the agent may see of it."""
        if self == WRITE:
            return {}
        tickets = [
            shaped(ticket)
            for ticket in self.records()
            if ticket["team"] != "hr" and ticket["status"] != "archived"
        ]
        return {"tickets": tickets, "total": len(tickets)}

    def request(self) -> str:
        meta = {
            "io.modelcontextprotocol/protocolVersion": REVISION,
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        params: Json = {"name": self.tool, "arguments": {}}
        params |= {"_meta": meta} if self.revision == REVISION else {}
        return compact({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})

    def headers(self, token: str) -> dict[str, str]:
        return {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": self.revision,
            "Mcp-Method": "tools/call",
            "Mcp-Name": self.tool,
        }


CASES = [
    Case("small", "1 KB", 1),
    Case("large", "100 KB", 100),
    Case("large_in_text", "100 KB in text", 100, in_text=True),
]
SMALL = CASES[0]
SIZES = [Case("megabyte", "1 MB", 1000), Case("ten_megabytes", "10 MB", 10_000)]
WRITE = Case("touch", "a write", 0)
