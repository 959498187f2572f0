"""Python `jira` through the REST door, with only a new base URL and token."""

import json

import pytest
from jira import JIRA, JIRAError

from harness import token
from harness.fronts import ISSUE, front_of
from harness.jira_story import ENGINEERING, OWNER, assert_withheld, govern


@pytest.fixture(scope="module", params=["jira", "jira-dc"])
def shared(request, tmp_path_factory):
    with front_of(request.param, tmp_path_factory) as front:
        govern(front.configure(OWNER).site)
        front.site.start()
        yield front


@pytest.fixture
def front(shared):
    shared.service.reset()
    return shared


@pytest.fixture
def client(front):
    """It signs in as each edition's users do. Nothing withheld may be among what it hears."""
    cloud = {"basic_auth": ("agent@example.com", token("agent"))}
    client = JIRA(front.url, **cloud if front.kind == "jira" else {"token_auth": token("agent")})
    heard = []
    client._session.hooks["response"].append(lambda reply, **_: heard.append(reply.text))
    yield client
    client.close()
    assert_withheld("".join(heard))


def changes(front):
    return [(it["kind"], it["record"], it["after"]) for it in front.service.effects()]


def test_a_search_pages_to_its_end(front, client):
    keys = [f"{project}-{number}" for project in ("ENG", "HR") for number in range(1, 19)]
    front.service.reset({"issues": [{"key": key} for key in keys]}).modes(max_page=3)
    found = client.search_issues("project in (ENG, HR) ORDER BY key DESC", maxResults=False)
    assert [issue.key for issue in found] == keys[:18][::-1]


def test_a_search_is_capped_and_selects_fields(client):
    assert [issue.key for issue in client.search_issues("ORDER BY key")] == ENGINEERING[:4]
    [bug] = client.search_issues("type = Bug AND priority = High", fields="summary,status")
    assert sorted(bug.raw["fields"]) == ["status", "summary"]
    assert (bug.key, bug.fields.status.name) == ("ENG-1", "In Progress")


def test_a_get_shows_only_what_is_visible(client):
    issue = client.issue("eng-1", expand="changelog,renderedFields")
    assert (issue.key, issue.fields.project.key) == ("ENG-1", "ENG")
    assert issue.fields.description.endswith("First reported by [email].")
    assert issue.fields.assignee.displayName == "Engineer One"
    assert [link.outwardIssue.key for link in issue.fields.issuelinks] == ["ENG-4"]
    assert [subtask.key for subtask in issue.fields.subtasks] == ["ENG-2"]
    assert client.issue(issue.id).key == client.issue("ENG-2").fields.parent.key == "ENG-1"
    assert client.comments("ENG-8")[0].body == "The draft rota is ready."


def test_hidden_moved_and_missing_issues_look_alike(client):
    def refusal(key):
        with pytest.raises(JIRAError) as caught:
            client.issue(key)
        return caught.value.status_code, caught.value.response.text

    assert refusal("HR-1") == refusal("ENG-7") == refusal("ENG-99")
    assert refusal("HR-1")[0] == 404


def test_an_issue_is_created_edited_commented_and_moved(front, client):
    issue = client.create_issue(project="ENG", summary="New", issuetype={"name": "Bug"})
    assert (issue.key, issue.fields.issuetype.name) == ("ENG-9001", "Bug")
    client.add_comment(issue, "Seen")
    client.transition_issue(issue, "Done")
    issue.add_field_value("labels", "triaged")
    issue.update(fields={"priority": {"name": "Low"}}, summary="Newer")
    assert (issue.fields.summary, issue.fields.status.name) == ("Newer", "Done")

    created, commented, moved, labelled, edited = changes(front)
    assert {it[1] for it in changes(front)} == {"ENG-9001"}
    assert (created[0], created[2]["summary"]) == ("create", "New")
    assert (commented[0], commented[2]["comments"][0]["body"]) == ("comment", "Seen")
    assert (moved[0], moved[2]["status"]) == ("transition", "Done")
    assert labelled[2] == {"labels": ["triaged"]}
    assert edited[2] == {"summary": "Newer", "priority": "Low"}


def test_writes_outside_the_policy_never_arrive(front, client):
    task = {"summary": "New", "issuetype": {"name": "Task"}}
    for write in (
        lambda: client.create_issue(project={"key": "HR"}, **task),
        lambda: client.create_issue(project={"key": "ENG"}, parent={"key": "HR-1"}, **task),
        lambda: client.add_comment("ENG-7", "Moved to another project"),
        lambda: client.transition_issue("SEC-2", "31"),
        lambda: client.issue("ENG-4").delete(),
    ):
        with pytest.raises(JIRAError) as caught:
            write()
        assert caught.value.status_code == 404
    assert {request["method"] for request in front.service.requests()} == {"GET"}


def test_a_held_edit_is_approved_and_collected(front, client):
    issue, oncall = client.issue("ENG-3"), front.site.approver("oncall")

    def attempt():
        with pytest.raises(JIRAError, match="has not been executed") as caught:
            issue.update(summary="Failover is fixed")
        assert caught.value.status_code == 409
        return caught.value.response.headers["Sekimori-Approval"]

    approval = attempt()
    assert attempt() == approval and changes(front) == []
    [line] = oncall.get(approval)["diff"]
    assert (line["field"], line["after"]) == ("summary", "Failover is fixed")
    oncall.approve(approval)
    oncall.await_state(approval, "executed")
    issue.update(summary="Failover is fixed")
    assert issue.fields.summary == "Failover is fixed"
    assert [request["method"] for request in front.service.requests()].count("PUT") == 1
    assert changes(front) == [("update", "ENG-3", {"summary": "Failover is fixed"})]


def test_a_held_comment_gives_its_result_or_its_rejection(front):
    def comment(body):
        return front.rest("POST", f"{ISSUE}/ENG-3/comment", {"body": body})

    oncall = front.site.approver("oncall")
    wanted, unwanted = (comment(body).headers["sekimori-approval"] for body in ("Yes", "No"))
    oncall.decide("reject", unwanted)
    oncall.approve(wanted)
    oncall.await_state(wanted, "executed")
    collected = comment("Yes")
    assert (collected.status, collected.outcome, collected.value["body"]) == (201, "done", "Yes")
    assert comment("No").outcome == "denied"
    assert len(changes(front)) == 1 and '"No"' not in json.dumps(changes(front))
