"""What a repeat, a renewal or a correction must not bring back or double."""

from harness import held, outcome, until
from servers.ledger_bank import NEEDS_LEAD, rule

PAYMENT = {"id": "A0", "amount": 80}


def test_an_agent_that_repeats_its_call_hears_a_persons_no(site, bank):
    agent = bank.policy(rule('@delay("1h")')).site.agent()
    first = held(agent.call("pay", **PAYMENT))
    bank.lead.decide("cancel", first)
    assert outcome(agent.call("pay", **PAYMENT)) == "denied"
    assert held(agent.call("pay", **PAYMENT)) != first


def test_a_correction_cannot_become_another_open_approval(site, bank):
    agent = site.agent()
    one, two = (held(agent.call("pay", id="A0", amount=amount)) for amount in (1, 2))
    assert bank.lead.attempt("correct", one, args={"id": "A0", "amount": 2}).status == 409
    assert [bank.lead.get(it)["state"] for it in (one, two)] == ["pending", "pending"]


def test_a_call_that_was_made_again_is_not_renewed(site, bank):
    agent = bank.policy(rule('@approver("lead") @defer_timeout("1s")')).site.agent()
    first = held(agent.call("pay", **PAYMENT))
    bank.lead.await_state(first, "expired")
    bank.lead.await_state(held(agent.call("pay", **PAYMENT)), "expired")
    assert bank.lead.attempt("renew", first).status == 409


def unknown_payment(site, bank):
    approval = held(site.agent().call("pay", **PAYMENT))
    with bank.stalling("pay"):
        bank.lead.approve(approval)
        bank.lead.await_state(approval, "unknown")
    return approval


def test_an_unknown_write_is_not_repeated_when_its_rule_is_removed(site, bank):
    site.config["upstreams"]["bank"]["timeout"] = "2s"
    unknown_payment(site, bank)
    site.stop()
    assert outcome(bank.policy().site.agent().call("pay", **PAYMENT)) == "unknown"
    assert bank.writes() == [PAYMENT]


def test_a_settled_approval_is_not_joined_past_retention(site, bank):
    site.config["upstreams"]["bank"]["timeout"] = "2s"
    site.config["retention"] = {"results": "1s", "diffs": "1s"}
    approval = unknown_payment(site, bank)
    bank.lead.decide("settle", approval, outcome="executed")
    until(lambda: bank.lead.get(approval)["erased"])
    assert held(site.agent().call("pay", **PAYMENT)) != approval


def test_a_call_that_fails_the_last_check_has_cost_nothing(site, bank):
    agent = bank.policy(NEEDS_LEAD, rule('@id("once") @budget("1 per target")')).site.agent()
    first = held(agent.call("set_limit", id="A0", limit=5))
    with bank.stalling("get_account", skip=1) as lookup:
        bank.lead.approve(first)
        lookup.wait()
        bank.accounts["A0"]["limit"] = 11
    second = bank.lead.await_state(first, "invalidated")["replaced_by"]
    bank.lead.approve(second)
    bank.lead.await_state(second, "executed")


def test_a_result_is_paid_for_once(site, bank):
    listing = '== Action::"bank.list_accounts"'
    budget = rule('@id("reads") @budget("1 per 1h")', listing, 'resource.team == "blue"')
    agent = bank.policy(rule('@approver("lead")', listing), budget).site.agent()
    approval = held(agent.call("list_accounts"))
    bank.lead.approve(approval)
    bank.lead.await_state(approval, "executed")
    assert [outcome(agent.call("sekimori_status", id=approval)) for _ in range(3)] == ["done"] * 3
