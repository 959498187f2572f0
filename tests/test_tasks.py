"""Apps start and end tasks, and a task only ever narrows its agent."""

import pytest

from harness import HttpAgent, StdioAgent, held, outcome, token, until
from harness.office import CUSTOMER, STRANGER, send

READS = 'permit (principal, action in Action::"read", resource);'


def start(client, **terms):
    return client.send("POST", "/api/tasks", {"agent": "assistant", "request": "Help."} | terms)


def status(agent):
    return agent.send(agent.request("tools/list")).status


def test_a_task_is_started_inspected_and_ended(store, office):
    agent = office.task()
    path = f"/api/tasks/{agent.task}"
    agent.data("list_mail")
    shown = office.app.ask("GET", path)
    assert (shown["state"], shown["labels"], shown["steps"]) == ("active", ["untrusted"], 1)
    assert "token" not in shown and agent.token.encode() not in store.dump()
    assert office.app.ask("GET", "/api/tasks") == [shown]
    assert office.app.ask("POST", f"{path}/end")["state"] == "ended"
    assert status(agent) == 401
    office.site.stop()
    entries = [(it["action"], it.get("app")) for it in office.site.audit() if it["task"]]
    assert entries == [
        ("sekimori.task.start", "chat"),
        ("office.list_mail", None),
        ("sekimori.task.end", "chat"),
    ]
    assert CUSTOMER not in str(office.site.audit())


def test_an_app_has_only_its_own_agents_and_tasks(site, office):
    other = site.add_agent("other").add_app("portal", "other")
    agent = office.task()
    assert start(other).status == start(other, agent="nobody").status == 403
    assert other.ask("GET", "/api/tasks") == []
    for method, tail in [("GET", ""), ("GET", "/timeline"), ("POST", "/end")]:
        assert other.send(method, f"/api/tasks/{agent.task}{tail}").status == 404
    assert status(agent) == 200


def test_each_credential_opens_one_door(site, office):
    agent = office.task()
    assert start(office.supervisor).status == 401
    assert office.app.send("GET", "/api/approvals").status == 401
    assert status(HttpAgent(site.port, token("chat"))) == 401
    office.app.token = agent.token
    assert start(office.app).status == 401


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"request": " "}, "`request` is empty"),
        ({"request": "x" * 70_000}, "64 KiB"),
        ({"ttl": "soon"}, "`ttl`"),
        ({"ttl": "31d"}, "30 days"),
        ({"polcy": READS}, "polcy"),
        ({"policy": "forbid (principal, action, resource);"}, "permit"),
        ({"policy": READS + '\npermit (principal, action == Action::"x", resource);'}, "task:2"),
        ({"policy": f'@approver("nobody") {READS}'}, "nobody"),
    ],
)
def test_bad_terms_are_refused_with_their_cause(site, office, terms, cause):
    site.start()
    response = start(office.app, **terms)
    assert response.status == 400 and cause in response.json["error"], response.text
    assert office.app.ask("GET", "/api/tasks") == []


def test_a_tasks_policy_narrows_and_cannot_widen(office):
    office.add_rules('forbid (principal, action == Action::"office.list_staff", resource);')
    reader, free = office.task(policy=READS), office.task()
    assert set(reader.tools()) == {"list_mail", "get_document"}
    refused = reader.exchange(reader.tool_request("send_email", to=[CUSTOMER], body=""))
    assert refused["error"]["code"] == -32602
    assert outcome(send(free, CUSTOMER)) == "done" and office.recipients() == [CUSTOMER]


def test_a_tasks_policy_may_not_read_what_the_owner_hides(site, office):
    office.add_rules(
        '@transform("strip") @field_group("team") '
        "forbid (principal, action, resource is office::Colleague);"
    )
    site.start()
    probe = 'permit (principal, action, resource is office::Colleague) when {resource.team == "A"};'
    response = start(office.app, policy=probe)
    assert response.status == 400 and "team" in response.json["error"]


def test_a_new_task_resets_no_budget(store, office):
    limit = (
        '@id("mails") @budget("{} per 1h") permit (principal, action in Action::"send", resource);'
    )
    office.add_rules(limit.format(3))
    tasks = [office.task(policy=limit.format(2)) for _ in range(2)] + [office.task()] * 2
    got = [outcome(send(agent, CUSTOMER)) for agent in [tasks[0], *tasks]]
    assert got == ["done", "done", "denied", "done", "denied"]
    assert office.recipients() == [CUSTOMER] * 3


@pytest.mark.parametrize("ending", ["end", "expiry"])
def test_approvals_end_with_their_task(store, office, ending):
    other = office.task()
    agent = office.task(ttl=5 if ending == "expiry" else "1h")
    approval, others = held(send(agent, STRANGER)), held(send(other, STRANGER))
    assert approval != others
    assert outcome(other.call("sekimori_status", id=approval)) == "denied"
    if ending == "end":
        office.supervisor.ask("POST", f"/api/tasks/{agent.task}/end")
    until(lambda: office.supervisor.get(approval)["state"] == "invalidated")
    assert office.supervisor.attempt("approve", approval).status == 409
    assert status(agent) == 401 and office.effects() == []
    assert office.supervisor.get(others)["state"] == "pending"


def test_stdio_runs_under_a_task_and_only_so(site, office):
    task = office.task()
    assert "only through tasks" in site.cli("stdio", "--agent", "assistant").stderr
    env = site.env | {"SEKIMORI_TASK_TOKEN": task.token}
    agent = StdioAgent(site.command("stdio", "--agent", "assistant"), env=env, stderr=site.log)
    site.agents.append(agent)
    agent.open()
    assert [outcome(send(agent, to)) for to in (CUSTOMER, STRANGER)] == ["done", "pending"]
    office.app.ask("POST", f"/api/tasks/{task.task}/end")
    assert outcome(send(agent, CUSTOMER)) == "denied" and office.recipients() == [CUSTOMER]


def test_explain_judges_within_a_task(site, office):
    call = ["explain", "--agent", "assistant", "send_email", f'{{"to":["{CUSTOMER}"],"body":""}}']
    assert "done" in site.cli(*call, "--task", office.task().task).stdout
    assert "pending" in site.cli(*call).stdout and office.effects() == []


def test_retention_erases_the_request_and_what_was_read(store, site, office):
    site.config["retention"] = {"tasks": "1s"}
    agent = office.task("Find the needle")
    agent.data("list_mail")
    assert b"needle" in store.dump() and b"order 4410" in store.dump()
    office.app.ask("POST", f"/api/tasks/{agent.task}/end")
    until(lambda: b"needle" not in (dump := store.dump()) and b"order 4410" not in dump)
    shown = office.app.ask("GET", f"/api/tasks/{agent.task}")
    assert (shown["erased"], shown["request"], shown["labels"]) == (True, None, ["untrusted"])
