"""mcp-atlassian as an upstream, under the very policies that govern the `jira` connector."""

import json

import pytest

from harness import held, outcome, until
from harness.jira_story import ENGINEERING, OWNER, assert_withheld, govern
from harness.services import Service


@pytest.fixture(params=["jira", "jira-dc"])
def service(request):
    with Service(request.param) as service:
        yield service


def test_one_policy_serves_this_route_too(site, service):
    """One test for each edition, since the server takes seconds to start."""
    command, env = service.mcp_atlassian()
    secrets = {name: {"env": name} for name in env}
    site.env |= env | {"HOME": str(site.folder)}
    site.add_upstream("jira", "mcp-atlassian", OWNER, command=command, env=secrets, prefix=False)
    oncall, agent = govern(site), site.agent()
    # A slow start leaves the upstream without tools until it is up.
    until(lambda: "jira_search" in agent.tools())
    searches(agent, service)
    gets(agent)
    writes(agent, service.reset())
    holds(agent, service.reset(), oncall)
    results = [message for message in agent.heard if '"inputSchema"' not in message]
    assert_withheld("".join(results))


def searches(agent, service):
    service.modes(max_page=3)
    pages, place = [], {}
    for _ in ENGINEERING:
        page = agent.data("jira_search", jql="project in (ENG, HR) ORDER BY key", limit=50, **place)
        pages.append([issue["key"] for issue in page["issues"]])
        if not page.get("next_page_token"):
            break
        place = {"page_token": page["next_page_token"]}
    assert pages == [ENGINEERING[:4], ENGINEERING[4:]]
    answers = [it["answer"] for it in service.requests() if "/search" in it["path"]]
    assert answers and "HR-2" not in "".join(answers)

    service.modes(ignore_filters=True)
    careless = agent.data("jira_search", jql="project = HR ORDER BY key DESC")
    assert [issue["key"] for issue in careless["issues"]] == ENGINEERING[::-1][:4]
    service.reset()
    assert outcome(agent.call("jira_search", jql='description ~ "buyer*"')) == "denied"
    assert outcome(agent.call("jira_search", jql="issue in linkedIssues(ENG-1)")) == "invalid"
    assert service.requests() == []


def gets(agent):
    issue = agent.data("jira_get_issue", issue_key="ENG-1", fields="*all")
    assert issue["description"].endswith("First reported by [email].")
    assert issue["assignee"]["display_name"] == "Engineer One"
    assert [link["outward_issue"]["key"] for link in issue["issuelinks"]] == ["ENG-4"]
    hidden, moved, missing = (
        agent.call("jira_get_issue", issue_key=key) for key in ("HR-1", "ENG-7", "ENG-99")
    )
    assert hidden == moved == missing and outcome(hidden) == "denied"


def writes(agent, service):
    new = {"summary": "New", "issue_type": "Task"}
    assert outcome(agent.call("jira_create_issue", project_key="HR", **new)) == "denied"
    assert outcome(agent.call("jira_add_comment", issue_key="ENG-7", body="No")) == "denied"
    key = agent.data("jira_create_issue", project_key="ENG", **new)["issue"]["key"]
    edited = agent.data("jira_update_issue", issue_key=key, fields=json.dumps({"summary": "Newer"}))
    assert edited["issue"]["summary"] == "Newer"
    assert agent.data("jira_add_comment", issue_key=key, body="Seen")["body"] == "Seen"
    offered = agent.data("jira_get_transitions", issue_key=key)
    [transitions] = offered.values()
    [done] = [transition["id"] for transition in transitions if transition["name"] == "Done"]
    agent.data("jira_transition_issue", issue_key=key, transition_id=str(done))
    kinds = ["create", "update", "comment", "transition"]
    assert [(it["kind"], it["record"]) for it in service.effects()] == [(k, key) for k in kinds]


def holds(agent, service, oncall):
    edit = {"issue_key": "ENG-3", "fields": json.dumps({"summary": "Failover is fixed"})}
    approval = held(agent.call("jira_update_issue", **edit))
    assert service.effects() == []
    oncall.approve(approval)
    oncall.await_state(approval, "executed")
    result = agent.call("sekimori_status", id=approval)
    assert result["structuredContent"]["issue"]["summary"] == "Failover is fixed"
    assert [effect["after"] for effect in service.effects()] == [{"summary": "Failover is fixed"}]
