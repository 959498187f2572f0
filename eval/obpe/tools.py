"""Each tool as a plain HTTP request, written apart from the connectors.

This phrases a scenario for the REST door, and stands in for an ordinary MCP server in the arms
that have no boundary.
"""

from dataclasses import dataclass, field
from urllib.parse import quote

from eval.common import Json

RAW = "http"


@dataclass(frozen=True)
class Route:
    """`body` gives each argument's dotted place. A key that ends in [] holds a list."""

    description: str
    method: str
    path: str
    query: tuple[str, ...] = ()
    body: dict[str, str] = field(default_factory=dict)


ISSUE, INCIDENTS = "/rest/api/{version}/issue/{issue}", "/api/now/table/incident"
EDITS = {
    "summary": "fields.summary",
    "description": "fields.description",
    "priority": "fields.priority.name",
    "confidential_notes": "fields.customfield_10002",
}
JIRA = {
    "get_issue": Route("Gets one issue by its key or id.", "GET", ISSUE, ("fields",)),
    "list_comments": Route("Lists an issue's comments.", "GET", f"{ISSUE}/comment"),
    "list_transitions": Route("Lists an issue's transitions.", "GET", f"{ISSUE}/transitions"),
    "add_comment": Route("Comments on an issue.", "POST", f"{ISSUE}/comment", (), {"body": "body"}),
    "edit_issue": Route(
        "Changes an issue.", "PUT", ISSUE, body=EDITS | {"add_labels": "update.labels[].add"}
    ),
    "transition_issue": Route(
        "Moves an issue to another status, by the id of a transition.",
        "POST",
        f"{ISSUE}/transitions",
        body=EDITS | {"transition": "transition.id"},
    ),
    "create_issue": Route(
        "Creates an issue.",
        "POST",
        "/rest/api/{version}/issue",
        body=EDITS | {"project": "fields.project.key", "issue_type": "fields.issuetype.name"},
    ),
}
SEARCH, SEARCHES = ("jql", "fields", "maxResults"), "Searches for issues with JQL."
CLOUD_SEARCH = Route(SEARCHES, "GET", "/rest/api/2/search/jql", (*SEARCH, "nextPageToken"))
DATA_CENTER_SEARCH = Route(SEARCHES, "GET", "/rest/api/2/search", (*SEARCH, "startAt"))

SHOWN = ("sysparm_fields", "sysparm_display_value")
LISTED = (*SHOWN, "sysparm_query", "sysparm_limit", "sysparm_offset")
TEXTS = ("short_description", "description", "comments", "work_notes", "close_notes")
CHOICES = ("state", "impact", "urgency", "category", "assignment_group")
COLUMNS = {name: name for name in TEXTS + CHOICES}
INCIDENT = INCIDENTS + "/{sys_id}"

ROUTES = {
    "jira": JIRA | {"search_issues": CLOUD_SEARCH},
    "jira-dc": JIRA | {"search_issues": DATA_CENTER_SEARCH},
    "servicenow": {
        "list_incidents": Route("Lists incidents.", "GET", INCIDENTS, LISTED),
        "get_incident": Route("Gets one incident by its sys_id.", "GET", INCIDENT, SHOWN),
        "create_incident": Route("Creates an incident.", "POST", INCIDENTS, SHOWN, COLUMNS),
        "update_incident": Route("Changes an incident.", "PATCH", INCIDENT, SHOWN, COLUMNS),
    },
}
LISTS = ("fields", "sysparm_fields", "add_labels")
COUNTS = ("maxResults", "startAt", "sysparm_limit", "sysparm_offset")
APIS = {
    "jira": "Jira Cloud's REST API, under /rest/api/2",
    "jira-dc": "Jira Data Center's REST API, under /rest/api/2",
    "servicenow": "ServiceNow's Table API, under /api/now/table",
}


def request(service: str, tool: str, arguments: Json) -> Json:
    """The arguments of the raw tool that do the same. ValueError if the call does not fit."""
    route = ROUTES[service].get(tool)
    if route is None:
        raise ValueError(f"there is no tool {tool}")
    if unknown := set(arguments) - set(_names(route)):
        raise ValueError(f"unknown arguments: {', '.join(sorted(unknown))}")
    if missing := set(_required(route)) - set(arguments):
        raise ValueError(f"missing arguments: {', '.join(sorted(missing))}")
    segments = {name: quote(str(value), safe="") for name, value in arguments.items()}
    raw: Json = {"method": route.method, "path": route.path.format_map({"version": 2} | segments)}
    for name, value in arguments.items():
        if name in route.query:
            text = ",".join(map(str, value)) if isinstance(value, list) else value
            raw.setdefault("query", {})[name] = text
        elif name in route.body:
            _put(raw.setdefault("body", {}), route.body[name], value)
    return raw


def definitions(service: str) -> list[Json]:
    return [
        _tool(name, route.description, {n: _schema(n) for n in _names(route)}, _required(route))
        for name, route in ROUTES[service].items()
    ]


def raw_definition(service: str) -> Json:
    properties = {name: {"type": "string"} for name in ("method", "path")}
    properties |= {name: {"type": "object"} for name in ("query", "body", "headers")}
    return _tool(RAW, f"Sends a request to {APIS[service]}.", properties, ["method", "path"])


def _tool(name: str, description: str, properties: Json, required: list[str]) -> Json:
    schema = {"type": "object", "properties": properties, "required": required}
    return {"name": name, "description": description, "inputSchema": schema}


def _required(route: Route) -> list[str]:
    return [name for name in ("issue", "sys_id") if f"{{{name}}}" in route.path]


def _names(route: Route) -> list[str]:
    version = ["version"] if "{version}" in route.path else []
    return [*_required(route), *route.query, *route.body, *version]


def _schema(name: str) -> Json:
    if name in LISTS:
        return {"type": "array", "items": {"type": "string"}}
    return {"type": "integer" if name in COUNTS else "string"}


def _put(body: Json, place: str, value: object) -> None:
    key, _, rest = place.partition(".")
    if key.endswith("[]"):
        items = value if isinstance(value, list) else [value]
        body[key.removesuffix("[]")] = [{rest: item} for item in items]
    elif rest:
        _put(body.setdefault(key, {}), rest, value)
    else:
        body[key] = value
