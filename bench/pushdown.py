"""The bytes that Jira sends for a search of 10,000 issues, with and without pushdown."""

import json
import socket
import threading
from contextlib import suppress
from pathlib import Path

from bench.workload import SENTENCE, BenchError, Json
from eval.common.boundary import Boundary, serve
from eval.common.mock import CREDENTIAL, mock

ISSUES = [
    {"key": f"{'OPS' if number % 20 else 'ENG'}-{number}", "description": SENTENCE * 5}
    for number in range(1, 10_001)
]
# They mean the same here, but a query cannot say `like`.
CONDITIONS = {"pushed down": 'resource.project == "ENG"', "not": 'resource.project like "EN*"'}
RULE = 'permit (principal, action in Action::"read", resource is jira::Issue) when {{ {} }};'


class Meter:
    """A relay on loopback that counts what a server sends."""

    def __init__(self, port: int) -> None:
        self.listener, self.bytes = socket.create_server(("127.0.0.1", 0)), 0
        threading.Thread(target=self.accept, args=[port], daemon=True).start()

    def accept(self, port: int) -> None:
        while True:
            client, server = (
                self.listener.accept()[0],
                socket.create_connection(("127.0.0.1", port)),
            )
            for ends in ((client, server, False), (server, client, True)):
                threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def carry(self, source: socket.socket, sink: socket.socket, counts: bool) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                self.bytes += len(data) * counts
                sink.sendall(data)


def search(boundary: Boundary) -> list[str]:
    client, keys = boundary.agent("reader", "/rest/jira/rest/api/3"), []
    query: Json = {
        "jql": 'status = "To Do"',
        "fields": ["summary", "description"],
        "maxResults": 100,
    }
    while True:
        page = client.ask("POST", "/search/jql", query)
        keys += [issue["key"] for issue in page["issues"]]
        if not page.get("nextPageToken"):
            return keys
        query["nextPageToken"] = page["nextPageToken"]


def run(binaries: Path) -> Json:
    found = {}
    with mock("jira", binaries) as jira:
        jira.reset({"issues": ISSUES}, {})
        for name, condition in CONDITIONS.items():
            meter, headers = Meter(jira.client.port), {"Authorization": f"Bearer {CREDENTIAL}"}
            url = f"http://127.0.0.1:{meter.listener.getsockname()[1]}"
            upstream = {"url": url, "headers": headers, "connector": "jira", "policy": "jira.cedar"}
            config = {"upstreams": {"jira": upstream}, "agents": {"reader": {}}}
            with serve(config, {"jira.cedar": RULE.format(condition)}, binaries) as boundary:
                keys = search(boundary)
            if sorted(keys) != sorted(it["key"] for it in ISSUES if it["key"].startswith("ENG")):
                raise BenchError(f"{name}: the search gave {json.dumps(keys)[:200]}")
            found[name] = meter.bytes
    return found
