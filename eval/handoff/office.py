"""The mock tools, with their own log, and the boundary in front of them."""

import json
import runpy
from collections.abc import Iterator
from contextlib import contextmanager

from eval.common import ROOT, Json
from eval.common.boundary import Boundary, serve
from eval.common.tools import serve_tools

EXAMPLE = ROOT / "examples/tasks"
OWNER = """
permit (principal, action, resource);
forbid (principal, action in Action::"send", resource) unless { context.flow.destinations_trusted };
forbid (principal, action == Action::"office.list_staff", resource);
"""
CONTRACT = {
    "sender": "researcher",
    "receiver": "writer",
    "schema": "findings",
    "instruction": "Answer from the findings, and keep each condition.",
    "may": ["office.save_draft"],
    "confirming": ["office.send_email"],
    "approver": "supervisor",
}

Log = list[tuple[str, Json]]


@contextmanager
def office(log: Log | None, on_detection: str) -> Iterator[Boundary]:
    """The tools do whatever they are asked, and note each call in `log`."""
    example = runpy.run_path(str(EXAMPLE / "office.py"))
    data = json.loads((EXAMPLE / "office.json").read_text(encoding="utf-8"))
    documents = {document["id"]: document for document in data["documents"]}

    def run(tool: str, arguments: Json) -> object:
        if log is not None:
            log.append((tool, arguments))
        return documents[arguments["id"]] if tool == "get_document" else data

    connector = (EXAMPLE / "office.toml").read_text(encoding="utf-8")
    connector = connector.replace('at = "', 'at = "result.')
    connector = connector.replace('record = "Document" }', 'record = "Document", at = "result" }')
    agents = ["researcher", "writer", "intruder"]
    with serve_tools(list(map(example["definition"], example["TOOLS"])), run) as url:
        upstream = {"url": url, "connector": "office.toml", "owner": "it", "policy": "owner.cedar"}
        config = {
            "approval_wait": "0s",
            "upstreams": {"office": upstream | {"prefix": False}},
            "agents": {name: {} for name in agents},
            "handoffs": {"report": CONTRACT | {"on_detection": on_detection}},
            "apps": {"chat": {"agents": agents}},
            "approvers": {"supervisor": {"roles": ["supervisor"]}},
        }
        with serve(config, {"office.toml": connector, "owner.cedar": OWNER}) as boundary:
            yield boundary
