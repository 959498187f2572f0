"""The routes, each a connector and a door, and the sets of them to which obligations apply."""

import pytest

JIRA = ["jira/mcp", "jira/rest", "jira-dc/mcp", "jira-dc/rest"]
SERVICENOW = ["servicenow/mcp", "servicenow/rest"]
ISSUES = [*JIRA, "mcp-atlassian/mcp"]
TRACKERS = ISSUES + SERVICENOW
RECORDS = [*TRACKERS, "memory/mcp", "filesystem/mcp"]
ALL = [*RECORDS, "gmail/mcp", "git/mcp", "opaque/mcp"]

SCOPES = {
    "all": ALL,
    "records": RECORDS,
    "tools": [route for route in RECORDS if route.endswith("/mcp")],
    "searches": [*TRACKERS, "memory/mcp"],
    "trackers": TRACKERS,
    "http": JIRA + SERVICENOW,
    "issues": ISSUES,
    "links": [*ISSUES, "memory/mcp"],
    "aliases": [*ISSUES, "filesystem/mcp"],
    "cursors": ["jira/mcp", "jira/rest", "mcp-atlassian/mcp"],
}


def obligation(name, scope, careless=False):
    """Runs a test on each route of the scope, which it gets as its `case`.

    With `careless`, it runs again on each mock in the mode that ignores filters and limits.
    """
    variants = [(route, False) for route in SCOPES[scope]]
    variants += [(route, True) for route in SCOPES[scope] if careless and route in TRACKERS]
    cases = [
        pytest.param(
            (route, is_careless),
            id=f"{name}-{route}{'-careless' * is_careless}",
            # One worker takes all of a connector's cases, so that its boundary starts once.
            marks=pytest.mark.xdist_group(route.split("/")[0]),
        )
        for route, is_careless in variants
    ]

    def decorate(test):
        test.obligation = (name, scope, careless)
        return pytest.mark.parametrize("case", cases, indirect=True)(test)

    return decorate
