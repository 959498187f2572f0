"""Every form of `@budget`, judged by what reaches the backend."""

import time
from concurrent.futures import ThreadPoolExecutor

from harness import held, outcome, until
from servers.ledger_bank import NEEDS_LEAD, rule


def budget(text, *scope):
    return rule(f'@id("spend") @budget("{text}")', *scope)


def pay(agent, amount=1, account="A0"):
    return outcome(agent.call("pay", id=account, amount=amount))


def amounts(bank):
    return [write["amount"] for write in bank.writes()]


def test_calls_are_counted_for_each_agent_across_a_kill_and_an_edit(site, bank):
    agent = bank.policy(budget("2 per 1h")).site.add_agent("other").agent()
    assert [pay(agent, account="missing"), pay(agent), pay(agent)] == ["denied", "done", "done"]
    assert agent.call("pay", id="A0", amount=1) == agent.call("get_account", id="missing")
    assert pay(site.agent("other")) == "done"
    site.kill()
    agent = bank.policy(budget("3 per 1h")).site.agent()
    assert [pay(agent), pay(agent)] == ["done", "denied"]
    assert len(bank.writes()) == 4


def test_a_running_total_is_exact_and_cannot_be_refunded(site, bank):
    agent = bank.policy(budget("amount: 100 per 1h")).site.agent()
    for amount in [101, 2**63 - 1, 60, -60, 41, 39.7, 0.1, 0.2, 0.00001, 0]:
        pay(agent, amount)
    assert amounts(bank) == [60, 39.7, 0.1, 0.2, 0]


def test_the_shaped_value_is_what_is_charged(site, bank):
    agent = bank.policy(budget("limit: 30 per 1h"), rule('@clamp("limit: 15")')).site.agent()
    calls = [agent.call("set_limit", id=f"A{n}", limit=1000) for n in range(3)]
    assert [outcome(call) for call in calls] == ["done", "done", "denied"]
    assert [write["limit"] for write in bank.writes()] == [15, 15]


def test_a_total_for_each_target(site, bank):
    agent = bank.policy(budget("1 per target")).site.agent()
    assert [pay(agent, 1, it) for it in ("A0", "A1", "A0")] == ["done", "done", "denied"]
    assert outcome(agent.call("set_limit", id="A1", limit=5)) == "denied"
    assert bank.written() == ["A0", "A1"]


def test_a_call_that_one_budget_refuses_costs_no_other(site, bank):
    own = "permit (principal, action, resource);" + budget("amount: 10 per 1h")
    agent = bank.policy(budget("2 per 1h")).site.add_agent("agent", own).agent()
    for amount in (8, 8, 1, 1):
        pay(agent, amount)
    assert amounts(bank) == [8, 1]


def test_a_window_slides(site, bank):
    agent = bank.policy(budget("1 per 2s")).site.agent()
    start = time.time()
    assert pay(agent) == "done"
    until(lambda: pay(agent) == "done")
    assert time.time() - start >= 1.999 and len(bank.writes()) == 2


def test_a_read_pays_only_for_records_that_are_handed_over(site, bank):
    reds = budget("2 per 1h", 'in Action::"read"', 'resource.team like "red*"')
    agent = bank.policy(reds, rule("", "", 'resource.id == "A1"')).site.agent()
    bank.accounts["A0"]["team"], bank.accounts["A1"]["team"] = "red", "red-hidden"
    for _ in range(3):
        assert outcome(agent.call("get_account", id="A1")) == "denied"
        assert agent.data("list_accounts", team="red-hidden") == {"accounts": []}
        assert agent.data("get_account", id="A2")
    assert agent.data("get_account", id="A0") and agent.data("list_accounts", team="red")
    assert outcome(agent.call("get_account", id="A0")) == "denied"
    assert outcome(agent.call("list_accounts", team="red")) == "denied"
    assert agent.data("list_accounts", team="blue")


def test_a_held_call_is_charged_at_dispatch(site, bank):
    agent = bank.policy(NEEDS_LEAD, budget("amount: 100 per 1h")).site.agent()
    ids = [held(agent.call("pay", id="A0", amount=amount)) for amount in (90, 60, 50, 40)]
    bank.lead.decide("reject", ids[0])
    for approval, state in zip(ids[1:], ["executed", "invalidated", "executed"], strict=True):
        bank.lead.approve(approval)
        bank.lead.await_state(approval, state)
    assert "budget" in bank.lead.get(ids[2])["reason"]
    assert amounts(bank) == [60, 40]


def test_two_processes_never_overspend(site, bank):
    bank.policy(budget("amount: 100 per 1h"))
    sites = [site.start(), site.replica().start()]
    with ThreadPoolExecutor(12) as pool:
        outcomes = list(pool.map(lambda agent: pay(agent, 7), [it.agent() for it in sites * 20]))
    assert sorted(outcomes) == ["denied"] * 26 + ["done"] * 14
    assert amounts(bank) == [7] * 14


def test_two_processes_never_overspend_on_approvals(site, bank):
    agent, lead = bank.policy(NEEDS_LEAD, budget("amount: 100 per 1h")).site.agent(), bank.lead
    site.replica().start()
    lead.set_switch(True)
    for number in range(20):
        lead.approve(held(agent.call("pay", id=f"A{number}", amount=15)))
    lead.set_switch(False)
    until(lambda: {it["state"] for it in lead.list()} == {"executed", "invalidated"})
    assert len(lead.list("state=executed")) == 6 and amounts(bank) == [15] * 6
