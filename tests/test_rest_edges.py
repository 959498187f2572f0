"""Where Jira's and ServiceNow's own habits could get round a rule, or lose rows."""

from contextlib import ExitStack

import pytest

from harness import PERMIT_ALL, outcome, until
from harness.fronts import INCIDENTS, ISSUE, Front
from harness.services import Service


@pytest.fixture
def front(site):
    with ExitStack() as services:

        def start(kind, policy, fixture=None):
            front = Front(site, services.enter_context(Service(kind, fixture))).configure(policy)
            site.start()
            return front

        yield start


def only(condition, record="jira::Issue"):
    return f"permit (principal, action, resource is {record}) when {{ {condition} }};"


def all_but(condition):
    return (
        f"{PERMIT_ALL} forbid (principal, action, resource is jira::Issue) when {{ {condition} }};"
    )


def without(annotations):
    return f"{PERMIT_ALL} {annotations} forbid (principal, action, resource is jira::Issue);"


def test_a_cursors_length_tells_nothing_of_hidden_rows(front):
    hidden = {"key": "HR-1", "description": "layoffs in march"}
    issues = [hidden] + [{"key": f"ENG-{number}"} for number in range(1, 120)]
    jira = front("jira", only('resource.project like "ENG*"'), {"issues": issues})
    padding = f'summary ~ "{"z" * 300}"'
    for guesses in [
        ("description ~ layoffs", "description ~ bonuses"),
        ("key = HR-1", "key = HR-2"),
    ]:
        queries = [f"project = ENG OR {guess} OR {padding}" for guess in guesses]
        right, wrong = (jira.search("rest", query, maxResults=99).text for query in queries)
        assert len(right) == len(wrong) and "nextPageToken" in right


def test_another_spelling_does_not_get_past_a_rule(front):
    rule = 'resource.issue_type == "Epic" || resource.components.containsAny(["Billing"])'
    jira = front("jira", all_but(rule))

    def create(kind, *components):
        named = {"issuetype": {"name": kind}, "components": [{"name": it} for it in components]}
        fields = {"project": {"key": "ENG"}, "summary": "New"} | named
        return jira.rest("POST", ISSUE, {"fields": fields}).outcome

    assert {create("epic"), create(" EPIC"), create("Task", "billing")} == {"denied"}
    assert jira.service.effects() == []
    assert create("Task") == "done"


def test_a_rule_may_name_a_project_that_is_gone(front):
    issues = [{"key": f"ENG-{number}"} for number in range(1, 61)]
    jira = front("jira", all_but('resource.project == "GONE"'), {"issues": issues})
    found = jira.names(*jira.pages("rest", "project = ENG ORDER BY key", 25))
    assert found == [issue["key"] for issue in issues]


def test_an_offset_gets_past_many_hidden_rows_or_fails(site, front):
    site.config["limits"] = {"fetched_records": 60}
    texts = ["shown"] * 3 + ["other"] * 200 + ["shown"] * 3 + ["other"] * 900 + ["shown"]
    rows = [{"number": f"INC{at:07}", "short_description": it} for at, it in enumerate(texts)]
    policy = only('resource.short_description like "shown*"', "servicenow::Incident")
    now = front("servicenow", policy, {"incident": rows})
    pages = [now.search("rest", "ORDERBYnumber", sysparm_offset=at) for at in (0, 3, 6)]
    assert now.names(*pages[:2]) == [f"INC{at:07}" for at in (0, 1, 2, 203, 204, 205)]
    assert pages[2].outcome == "failed" and "narrow the query" in pages[2].text


def test_the_work_of_one_search_is_bounded(site, front):
    site.config["limits"] = {"fetched_records": 60}
    issues = [{"key": f"ENG-{number}"} for number in range(1, 201)]
    jira = front("jira-dc", PERMIT_ALL, {"issues": issues})
    keys = ", ".join(issue["key"] for issue in issues[:101])
    assert "at most 100" in jira.search("rest", f"key in ({keys})").text
    assert jira.service.requests() == []
    page = jira.search("rest", "", maxResults=10**9)
    assert len(jira.names(page)) == page.value["maxResults"] == 60


def test_a_mask_on_all_text_leaves_keys_and_dates_to_query(front):
    jira = front("jira", without('@transform("mask") @pattern("email")'))
    assert jira.names(jira.search("rest", "project = ENG AND key = ENG-1 ORDER BY created"))
    assert jira.search("rest", "summary ~ login").outcome == "denied"


def test_with_addresses_hidden_a_user_goes_by_account_id_alone(front):
    issues = [{"key": "ENG-1", "assignee": "engineer.one"}, {"key": "ENG-2"}]
    jira = front("jira", without('@transform("strip") @field_group("emails")'), {"issues": issues})
    account = jira.rest("GET", f"{ISSUE}/ENG-1").value["fields"]["assignee"]["accountId"]
    assert jira.names(jira.search("rest", f'assignee = "{account}"')) == ["ENG-1"]
    assert jira.search("rest", 'assignee = "engineer.one@example.com"').outcome == "denied"
    guess = {"fields": {"assignee": {"accountId": "engineer.one@example.com"}}}
    assert jira.rest("PUT", f"{ISSUE}/ENG-2", guess).outcome == "invalid"


def test_bodies_mean_what_jira_takes_them_to(front):
    jira = front("jira", PERMIT_ALL)
    both = {"update": {"labels": [{"remove": "one"}, {"add": "one"}]}}
    assert "the same item" in jira.rest("PUT", f"{ISSUE}/ENG-1", both).text
    comment = {"body": "Hello", "visibility": {"other": 1}}
    assert "visibility.other" in jira.rest("POST", f"{ISSUE}/ENG-1/comment", comment).text
    jira.rest("PUT", f"{ISSUE}/ENG-1", {"update": None, "fields": {"summary": "New"}})
    assert [effect["after"]["summary"] for effect in jira.service.effects()] == ["New"]


def test_servicenow_takes_no_script_and_no_priority(front):
    now = front("servicenow", PERMIT_ALL)
    for fields in [{"description": "\u200bJavaScript:gs.info(1)"}, {"priority": "1"}]:
        assert now.rest("POST", INCIDENTS, fields).outcome == "invalid"
    assert "at most 20" in now.search("rest", "^NQ".join(["state=1"] * 21)).text
    assert now.service.requests() == []
    prose = {"description": "The link starts with javascript: and fails"}
    assert now.rest("POST", INCIDENTS, prose, sysparm_display_value=True).outcome == "done"


def test_mcp_atlassian_fails_closed_on_data_center_users_and_lost_answers(site):
    issues = [{"key": "ENG-1", "assignee": "people.partner"}, {"key": "ENG-2"}]
    policy = all_but('resource has assignee && resource.assignee == "people.partner"')
    policy += '@transform("strip") @field_group("emails") forbid (principal, action, resource);'
    with Service("jira-dc", {"issues": issues}) as service:
        command, env = service.mcp_atlassian()
        env |= {"HOME": str(site.folder)}
        site.add_upstream("jira", "mcp-atlassian", policy, command=command, env=env, prefix=False)
        agent = site.agent()
        until(lambda: "jira_search" in agent.tools())
        assert outcome(agent.call("jira_get_issue", issue_key="ENG-1")) == "denied"
        assert agent.data("jira_get_issue", issue_key="ENG-2")["key"] == "ENG-2"
        service.fail(504, skip=1, apply=True, count=20)
        lost = agent.call("jira_add_comment", issue_key="ENG-2", body="Once")
        assert [effect["kind"] for effect in service.effects()] == ["comment"]
        assert outcome(lost) == "unknown"
