"""A fault of a service or of its connector never passes for an empty or a whole answer."""

from contextlib import ExitStack

import pytest
from jira import JIRA

from harness import PERMIT_ALL, token, until
from harness.fronts import DOORS, INCIDENTS, ISSUE, Front
from harness.services import Service

MISFIT = "a record does not fit its connector"


@pytest.fixture
def front(site):
    with ExitStack() as services:

        def start(kind, policy=PERMIT_ALL, fixture=None, **keys):
            service = services.enter_context(Service(kind, fixture))
            front = Front(site, service).configure(policy, **keys)
            site.start()
            return front

        yield start


def logged(site, *words):
    return [line for line in site.stderr().splitlines() if all(word in line for word in words)]


def test_an_expired_token_fails_every_call_and_is_logged(site, front):
    jira = front("jira")
    jira.service.modes(expired_credential=True)
    new = {"project": "ENG", "issue_type": "Task", "summary": "New"}
    answers = [jira.search(door, "project = ENG") for door in DOORS] + [
        jira.mcp("get_issue", issue="ENG-1"),
        jira.mcp("edit_issue", issue="ENG-1", summary="New"),
        jira.mcp("create_issue", **new),
    ]
    assert [answer.outcome for answer in answers] == ["failed"] * 5
    assert {request["status"] for request in jira.service.requests()} == {200, 400, 404}
    assert len(logged(site, "the credential was not accepted")) == 1

    # A site may let visitors create issues.
    jira.service.modes()
    anonymous = {"X-Seraph-LoginReason": "OUT, AUTHENTICATED_FAILED"}
    jira.service.fail(201, headers=anonymous, body={"id": "1", "key": "ENG-9"})
    assert jira.mcp("create_issue", **new).outcome == "unknown"
    jira.service.fail(200, headers={"X-Seraph-LoginReason": "OK"}, body={"issues": []})
    assert jira.search("rest", "").outcome == "done"


def test_a_refusal_that_must_pass_for_a_denial_is_logged(site, front):
    jira, cause = front("jira"), "the upstream answered with an error"
    assert "Not found" in jira.mcp("get_issue", issue="ENG-99").text
    assert logged(site, cause) == []
    jira.service.fail(403, count=3)
    for _ in range(2):
        assert "Denied" in jira.mcp("get_issue", issue="ENG-1").text
    assert jira.mcp("edit_issue", issue="ENG-1", summary="New").outcome == "denied"
    assert len(logged(site, cause)) == 2
    until(lambda: sum(cause in (entry.get("reason") or "") for entry in site.audit()) == 3)


def test_a_renamed_priority_is_reported_once_without_its_value(site, front):
    rule = """forbid (principal, action == Action::"jira.edit_issue", resource)
        when { resource.priority == "Highest" };"""
    jira = front("jira", PERMIT_ALL + rule, {"issues": [{"key": "ENG-1", "priority": "Blocker"}]})
    for _ in range(2):
        issue = jira.mcp("get_issue", issue="ENG-1").value
        assert issue["_sekimori"]["unreadable"] == ["priority"]
        assert jira.mcp("edit_issue", issue="ENG-1", summary="New").outcome == "denied"
    cause = "`Issue.priority` has a value that is not in its `order`"
    assert [len(logged(site, f"jira.{tool}", cause)) for tool in ("get_issue", "edit_issue")] == [
        1,
        1,
    ]
    until(lambda: [entry.get("reason") for entry in site.audit()].count(MISFIT) == 4)
    assert "Blocker" not in site.stderr() + str(site.audit())


def test_a_write_whose_reply_is_not_its_record_is_unknown(site, front):
    now = front("servicenow")
    for body in [{"error": "try later"}, {"result": {"status": "queued"}}, {"result": None}]:
        now.service.fail(201, body=body)
        assert now.rest("POST", INCIDENTS, {"short_description": "New"}).outcome == "unknown"
    assert now.service.effects() == []
    assert logged(site, "servicenow.create_incident", "check the `returns`")


def test_servicenow_loses_no_row_to_a_lowered_limit_or_a_shifting_order(front):
    rows = [{"number": f"INC{at:07}", "_hidden": at % 7 in (0, 1, 2)} for at in range(30)]
    now = front("servicenow", fixture={"incident": rows})
    now.service.modes(max_page=3, unstable_order=True)
    expected = [row["number"] for row in rows if not row["_hidden"]]
    pages = [now.search("direct", "", sysparm_offset=at) for at in range(0, 30, 3)]
    assert sorted(now.names(*pages)) != expected
    for door, query in zip(DOORS, ["", "ORDERBYstate"], strict=True):
        assert now.names(*now.pages(door, query, 8)) == expected


def test_comments_on_a_service_desk(front):
    restricted = {"body": "For administrators", "visibility": {"type": "role", "value": "Admins"}}
    issues = [
        {"key": "DESK-1", "comments": [restricted]},
        {"key": "DESK-2", "comments": [f"Reply {number}" for number in range(120)]},
    ]
    jira = front("jira", fixture={"issues": issues})
    client = JIRA(jira.url, token_auth=token("agent"))
    client.add_comment("DESK-1", "By default")
    client.add_comment("DESK-1", "A note", is_internal=True)
    client.transition_issue("DESK-1", "31", comment="With a transition")
    jira.mcp("add_comment", issue="DESK-1", body="To the customer", internal=False)
    shown = [(comment.body, comment.jsdPublic) for comment in client.comments("DESK-1")]
    client.close()
    assert shown == [
        ("By default", False),
        ("A note", False),
        ("With a transition", False),
        ("To the customer", True),
    ]

    long = jira.rest("GET", f"{ISSUE}/DESK-2")
    embedded = long.value["fields"]["comment"]
    assert len(embedded["comments"]) == 100 < embedded["total"]
    assert long.headers["sekimori-shortened"] == "comments"
    assert len(jira.mcp("list_comments", issue="DESK-2", maxResults=200).value["comments"]) == 120


def test_data_center_shows_an_issue_that_has_no_security_field(front):
    rule = "forbid (principal, action, resource is jira::Issue) when { resource has security };"
    issues = [{"key": "ENG-1"}, {"key": "ENG-2", "security": "Restricted"}]
    jira = front("jira-dc", PERMIT_ALL + rule, {"issues": issues})
    assert "security" not in jira.service.call("GET", f"{ISSUE}/ENG-1").json()["fields"]
    assert jira.names(jira.search("rest", "")) == ["ENG-1"]
    outcomes = [jira.mcp("edit_issue", issue=it["key"], summary="New").outcome for it in issues]
    assert outcomes == ["done", "denied"]


def test_a_cursor_opens_only_for_the_user_who_got_it(site, front):
    site.config["agents"]["agent"]["user"] = "blue"
    jira = front("jira")
    following = {"maxResults": 1}
    following["nextPageToken"] = jira.search("mcp", "", **following).value["nextPageToken"]
    assert jira.search("mcp", "", **following).outcome == "done"
    site.config["agents"]["agent"]["user"] = "red"
    assert site.reload()
    assert jira.search("mcp", "", **following).outcome == "invalid"
