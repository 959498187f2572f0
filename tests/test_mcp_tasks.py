"""A client that declares MCP's tasks extension gets a task for a held call."""

import pytest

from harness import STATELESS, held, outcome
from servers.ledger_bank import Bank

TASKS = {"extensions": {"io.modelcontextprotocol/tasks": {}}}


@pytest.fixture
def bank(site):
    return Bank(site)


def client(site, name="agent", transport="http"):
    agent = site.agent(name, STATELESS, transport)
    agent.capabilities = TASKS
    return agent


def start(agent):
    task = agent.call("set_limit", id="A1", limit=5)
    assert (task["resultType"], task["status"]) == ("task", "working")
    return task["taskId"]


def ask(agent, verb, task):
    reply = agent.rpc(f"tasks/{verb}", {"taskId": task})
    return reply.get("result") or reply["error"]


@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_the_task_comes_at_once_and_ends_with_the_shaped_result(site, bank, transport):
    site.config["approval_wait"] = "10m"
    agent = client(site.start(), transport=transport)
    assert agent.call("get_account", id="A1")["resultType"] == "complete"
    task = start(agent)
    assert start(agent) == task and ask(agent, "get", task)["status"] == "working"
    bank.lead.approve(task)
    bank.lead.await_state(task, "executed")
    first, again = ask(agent, "get", task), ask(agent, "get", task)
    assert first == again and first["status"] == "completed"
    assert first["result"]["structuredContent"]["limit"] == 5 and bank.written() == ["A1"]


def test_a_rejection_is_a_plain_denial(site, bank):
    agent = client(site)
    bank.lead.decide("reject", task := start(agent))
    ended = ask(agent, "get", task)
    assert (ended["status"], outcome(ended["result"])) == ("completed", "denied")


def test_cancelling_withdraws_the_approval_and_its_replacement(site, bank):
    agent = client(site)
    task = start(agent)
    replacement = bank.lead.decide("correct", task, args={"id": "A1", "limit": 4})["id"]
    assert ask(agent, "cancel", task)["resultType"] == "complete"
    assert ask(agent, "get", task)["status"] == "cancelled"
    assert bank.lead.attempt("approve", replacement).status == 409
    assert start(agent) not in (task, replacement) and bank.writes() == []


def test_another_agents_task_looks_like_none(site, bank):
    site.add_agent("other")
    task, other = start(client(site)), client(site, "other")
    for verb in ("get", "update", "cancel"):
        assert ask(other, verb, task) == ask(other, verb, "0" * 24) == ask(other, verb, "no id")
    assert bank.lead.get(task)["state"] == "pending"


def test_a_client_that_does_not_declare_it_gets_no_task(site, bank):
    agent = site.agent(version=STATELESS)
    approval = held(agent.call("set_limit", id="A1", limit=5))
    assert ask(agent, "get", approval)["data"] == {"requiredCapabilities": TASKS}
