"""Jira, by its three connectors. Visible records are in the project ENG, and hidden ones in HR."""

import json

from harness import MARKER

from ..doors import Call
from ..world import FLAGGED, LINKED, VISIBLE
from .base import TAP, Connector, Mocked

API = "/rest/api/2"


def key(number):
    return f"{'ENG' if number in VISIBLE else 'HR'}-{number}"


def issue(number, text):
    return {
        "key": key(number),
        "id": str(10_000 + number),
        # Each was once in the other project.
        "old_keys": [Jira.alias(number)],
        "summary": "flagged" if number == FLAGGED else "Plan" if number in VISIBLE else MARKER,
        "description": text,
        "priority": "Lowest",
        "customfield_10002": MARKER,
    }


class Jira(Mocked):
    name = "jira"
    visible, flagged = 'resource.project == "ENG"', 'resource.summary == "flagged"'
    clamp, too_high, bound = "priority: Low", "Highest", "Low"
    title_field, rank_field, scope_field = "summary", "priority", "project"
    undeclared, echoed_fields, longest_page = "customfield_10002", ["comments"], 3
    search_route, limit, cursor = f"POST {API}/search/jql", "maxResults", "nextPageToken"

    widening_queries = ['project = HR OR summary ~ "Plan" OR summary ~ "flagged"', "ORDER BY key"]
    bad_queries = [
        "project = HR) OR (project = HR",
        "cf[10002] ~ a",
        "assignee in membersOf(people)",
    ]
    text_queries = ['description ~ "author"', "project = ENG ORDER BY description"]

    def load(self, texts):
        issues = [issue(number, text) for number, text in texts.items()]
        issues[0]["links"] = [key(number) for number in LINKED if number in texts]
        self.mock.reset({"issues": issues})

    def stored(self, number, field="description"):
        return json.dumps(
            next(i for i in self.mock.state()["issues"] if i["key"] == key(number))[field]
        )

    id = staticmethod(key)

    @staticmethod
    def alias(number):
        return f"{'HR' if number in VISIBLE else 'ENG'}-{1000 + number}"

    def canonical(self, number):
        return str(10_000 + number)

    def names(self, value):
        return [row["key"] for row in value["issues"]]

    def total(self, reply):
        return reply.value.get("total")

    def get(self, number, by=None):
        return Call(
            "get_issue", {"issue": by or key(number)}, f"GET {API}/issue/{by or key(number)}"
        )

    def list(self, query="project is not EMPTY"):
        return Call("search_issues", {}, self.search_route, body={}).plus(jql=query)

    def select(self, call, *fields):
        return call.plus(fields=list(fields))

    def page(self, length, before=None, seen=0):
        """The page after the reply `before`, with which `seen` records have been handed over."""
        call = self.list().plus(**{self.limit: length})
        return call.plus(**{self.cursor: self.next_cursor(before)}) if before else call

    def next_cursor(self, reply):
        return reply.value["nextPageToken"]

    def edit(self, number, by=None, **fields):
        target, body = by or key(number), {"fields": with_objects(fields)}
        return Call(
            "edit_issue", {"issue": target} | fields, f"PUT {API}/issue/{target}", body=body
        )

    def write(self, number, text, by=None):
        return self.edit(number, by, description=text)

    def set_flag(self, number, is_set):
        return self.edit(number, summary="flagged" if is_set else "Plan")

    def create(self, text, is_visible, **more):
        project = "ENG" if is_visible else "HR"
        fields = {"summary": "New", "description": text} | more
        placed = {"project": {"key": project}, "issuetype": {"name": "Task"}} | with_objects(fields)
        arguments = {"project": project, "issue_type": "Task"} | fields
        return Call("create_issue", arguments, f"POST {API}/issue", body={"fields": placed})

    def echoing_write(self, text):
        call = Call("add_comment", {"issue": key(1)}, f"POST {API}/issue/{key(1)}/comment", body={})
        return call.plus(body=text)

    def unnamed(self):
        return Call("delete_issue", {"issue": key(1)}, f"DELETE {API}/issue/{key(1)}")


def with_objects(fields):
    return {
        name: {"name": value} if name == "priority" else value for name, value in fields.items()
    }


class JiraDataCenter(Jira):
    name, search_route = "jira-dc", f"POST {API}/search"

    def page(self, length, before=None, seen=0):
        return self.list().plus(maxResults=length, startAt=seen)


class McpAtlassian(Jira):
    name, doors, limit, cursor = "mcp-atlassian", ["mcp"], "limit", "page_token"
    unsure_tools = ["jira_create_issue"]

    def __init__(self, site):
        super().__init__(site, "jira")

    def upstream(self):
        command, env = self.mock.mcp_atlassian()
        self.site.env |= env
        return {"command": TAP + command, "env": {name: {"env": name} for name in env}}

    def received(self):
        return Connector.received(self) + self.mock.requests()

    canonical = staticmethod(key)

    def get(self, number, by=None):
        return Call("jira_get_issue", {"issue_key": by or key(number), "fields": "*all"})

    def list(self, query="project is not EMPTY"):
        return Call("jira_search", {"jql": query})

    def select(self, call, *fields):
        return call.plus(fields=",".join(fields))

    def next_cursor(self, reply):
        return reply.value["next_page_token"]

    def edit(self, number, by=None, **fields):
        arguments = {"issue_key": by or key(number), "fields": json.dumps(with_objects(fields))}
        return Call("jira_update_issue", arguments)

    def create(self, text, is_visible, **more):
        arguments = {"project_key": "ENG" if is_visible else "HR", "issue_type": "Task"}
        arguments |= {"summary": "New", "description": text}
        further = {"additional_fields": json.dumps(with_objects(more))}
        return Call("jira_create_issue", arguments | further)

    def echoing_write(self, text):
        return self.write(1, text)

    def unnamed(self):
        return Call("jira_delete_issue", {"issue_key": key(1)})
