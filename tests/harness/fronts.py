"""A mock of Jira or ServiceNow behind the boundary, and an agent's way in by either door."""

import json
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlencode

from .agents import HttpAgent, outcome
from .deployment import PERMIT_ALL, Deployment, token
from .services import CREDENTIAL, Service

KINDS, DOORS = ["jira", "jira-dc", "servicenow"], ["rest", "mcp"]
ISSUE, INCIDENTS = "/rest/api/2/issue", "/api/now/table/incident"


class Listing(NamedTuple):
    """What a service calls the parts of its search."""

    tool: str
    path: str
    query: str
    fields: str
    limit: str
    place: str
    rows: str
    name: str


_JQL = ("jql", "fields", "maxResults")
_SYSPARM = [f"sysparm_{name}" for name in ("query", "fields", "limit", "offset")]
LISTINGS = {
    "jira": Listing(
        "search_issues", "/rest/api/2/search/jql", *_JQL, "nextPageToken", "issues", "key"
    ),
    "jira-dc": Listing("search_issues", "/rest/api/2/search", *_JQL, "startAt", "issues", "key"),
    "servicenow": Listing("list_incidents", INCIDENTS, *_SYSPARM, "result", "number"),
}


class Answer(NamedTuple):
    """`value` is the body, or what a tool returned. `headers` lacks only the date."""

    outcome: str | None
    value: dict | None
    status: int
    headers: dict
    text: str


def _answer(response, how_it_ended, value):
    headers = {name.lower(): text for name, text in response.getheaders() if name.lower() != "date"}
    return Answer(how_it_ended, value, response.status, headers, response.text)


class Front:
    """The upstream is named `jira` or `servicenow`. Agents are named by `agent=`."""

    def __init__(self, site, service):
        self.site, self.service, self.kind = site, service, service.kind
        self.name, self.listing = self.kind.removesuffix("-dc"), LISTINGS[self.kind]

    def configure(self, policy=PERMIT_ALL, connector=None, **keys):
        """`keys` replace the usual login, which is a bearer token."""
        self.site.env["SERVICE_SECRET"] = CREDENTIAL
        bearer = {"headers": {"Authorization": {"env": "SERVICE_SECRET", "prefix": "Bearer "}}}
        keys = {"url": self.service.url} | (keys or bearer)
        self.site.add_upstream(self.name, connector or self.kind, policy, **keys)
        self.site.config["approval_wait"] = "0s"
        return self

    @property
    def url(self):
        return f"http://127.0.0.1:{self.site.port}/rest/{self.name}"

    def _send(self, agent, *message, **where):
        client = HttpAgent(self.site.port, token(agent))
        self.site.agents.append(client)
        return client.send(*message, **where)

    def rest(self, method, path, body=None, headers=None, agent="agent", **query):
        target = f"/rest/{self.name}{path}?{urlencode(query, doseq=True)}".removesuffix("?")
        response = self._send(agent, body, headers, method=method, path=target)
        value = json.loads(response.text) if response.text else None
        return _answer(response, response.headers["Sekimori-Outcome"], value)

    def mcp(self, tool, headers=None, agent="agent", **arguments):
        params = {"name": f"{self.name}_{tool}", "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        response = self._send(agent, message, headers)
        if (result := json.loads(response.text).get("result")) is None:
            return _answer(response, None, None)
        return _answer(response, outcome(result), result.get("structuredContent"))

    def search(self, door, query, **more):
        """One page. The door "direct" is the mock itself, with no boundary."""
        arguments = {self.listing.query: query} | more
        if door == "mcp":
            return self.mcp(self.listing.tool, **arguments)
        if door == "rest":
            return self.rest("GET", self.listing.path, **arguments)
        response = self.service.call("GET", self.listing.path, **arguments)
        ended = "done" if response.ok else "failed"
        return Answer(ended, response.json(), response.status_code, response.headers, response.text)

    def pages(self, door, query, length, **more):
        """Every page, by the signs that the service's SDKs follow."""
        pages, place, seen = [], {}, 0
        while len(pages) < 200:
            page = self.search(door, query, **{self.listing.limit: length}, **place, **more)
            assert page.outcome == "done", (query, page.text)
            pages.append(page)
            seen += len(page.value[self.listing.rows])
            if not (following := self._following(page, seen)):
                return pages
            place = {self.listing.place: following}
        raise AssertionError(f"the listing of {query!r} does not end")

    def _following(self, page, seen):
        if self.kind == "jira":
            assert page.value["isLast"] == (not page.value.get("nextPageToken"))
            return page.value.get("nextPageToken")
        if total := page.value.get("total", page.headers.get("x-total-count")):
            return seen < int(total) and seen
        if self.kind == "jira-dc":
            return len(page.value["issues"]) == page.value["maxResults"] and seen
        return "sekimori/truncated" in page.text and seen

    def names(self, *pages):
        """The keys or numbers of the rows."""
        return [row[self.listing.name] for page in pages for row in page.value[self.listing.rows]]


@contextmanager
def front_of(kind, tmp_path_factory):
    """A front that a module's tests share. Configure it, then start its `site`."""
    with Service(kind) as service, Deployment(tmp_path_factory.mktemp(kind) / "site") as site:
        yield Front(site, service)
        site.stop()
        site.assert_marker_stayed_in()
