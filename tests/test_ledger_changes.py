"""A record or a policy that changes at any point before dispatch stops the old approval."""

from contextlib import contextmanager

import pytest

from harness import held, outcome, until
from servers.ledger_bank import NEEDS_LEAD, rule

BIG = 2**63 - 2
WHILE_BLUE = rule('@id("blue") @approver("lead")', when='resource.team like "blue*"')


@contextmanager
def before_approval(bank, approval):
    yield
    bank.lead.approve(approval)


@contextmanager
def while_stopped(bank, approval):
    bank.lead.set_switch(True)
    bank.lead.approve(approval)
    yield
    bank.lead.set_switch(False)


@contextmanager
def in_first_lookup(bank, approval, skip=0):
    with bank.stalling("get_account", skip) as lookup:
        bank.lead.approve(approval)
        lookup.wait()
        assert bank.lead.get(approval)["state"] == ["approved", "executing"][skip]
        yield


def in_last_lookup(bank, approval):
    return in_first_lookup(bank, approval, skip=1)


@contextmanager
def across_a_restart(bank, approval):
    with while_stopped(bank, approval):
        bank.site.stop()
        yield
        bank.site.start()


def field(**values):
    return lambda bank, account: bank.accounts[account].update(values)


def policy(*rules):
    return lambda bank, _: bank.policy(*rules)


def other_identity(bank, _):
    bank.site.config["upstreams"]["bank"]["identity"] = "payroll"
    bank.site.command()


# Each change, and a word of the reason if the call can still be held.
CHANGES = {
    "last digit": (field(limit=BIG + 1), "limit"),
    "depends_on": (field(owner="sales"), "owner"),
    "field that a rule reads": (field(team="blue-2"), "team"),
    "no longer held": (field(team="red"), None),
    "record gone": (lambda bank, account: bank.accounts.pop(account), None),
    "forbidden": (policy(WHILE_BLUE, rule("")), None),
    "role added": (policy(WHILE_BLUE, rule('@approver("risk")')), "roles"),
    "clamp added": (policy(WHILE_BLUE, rule('@clamp("limit: 15")')), "arguments"),
    "delay added": (policy(WHILE_BLUE, rule('@delay("1h")')), "delay"),
    "identity": (other_identity, "identity"),
}
MOMENTS = [before_approval, while_stopped, in_first_lookup, in_last_lookup, across_a_restart]


def hold(bank, account):
    bank.policy(WHILE_BLUE).site.config["upstreams"]["bank"]["identity"] = "treasury"
    bank.site.command()
    bank.accounts[account]["limit"] = BIG
    return held(bank.site.agent().call("set_limit", id=account, limit=20))


@pytest.mark.parametrize("moment", MOMENTS)
def test_no_change_lets_the_old_approval_through(site, bank, moment):
    for account, (name, (change, word)) in zip(list(bank.accounts), CHANGES.items(), strict=False):
        if moment is across_a_restart:
            site.stop()
        approval = hold(bank, account)
        with moment(bank, approval):
            change(bank, account)
        ended = bank.lead.await_state(approval, "invalidated")
        assert bank.writes() == [], name
        answer = site.agent().call("sekimori_status", id=approval)
        if word:
            successor = bank.lead.get(held(answer))
            assert word in ended["reason"] and ended["replaced_by"] == successor["id"], name
            assert (successor["state"], successor["votes"]) == ("pending", []), name
            assert (
                bank.lead.attempt("approve", successor["id"], digest=ended["digest"]).status == 409
            )
        else:
            assert (outcome(answer), ended["replaced_by"]) == ("denied", None), name


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_change_that_does_not_bear_on_it_lets_it_run(bank, moment):
    approval = hold(bank, "A0")
    with moment(bank, approval):
        bank.accounts["A0"]["note"] = "edited"
        bank.policy(WHILE_BLUE, rule("", when='resource.id == "A9"'))
    bank.lead.await_state(approval, "executed")
    assert bank.writes() == [{"id": "A0", "limit": 20}]


def test_the_replacement_shows_the_new_value_and_runs_once_approved(site, bank):
    old = hold(bank, "A0")
    with before_approval(bank, old):
        bank.accounts["A0"]["limit"] = BIG + 1
    new = bank.lead.await_state(old, "invalidated")["replaced_by"]
    diff = {"target": "A0", "field": "limit", "before": BIG + 1, "after": 20}
    assert bank.lead.approve(new)["diff"] == [diff]
    bank.lead.await_state(new, "executed")
    assert site.agent().call("sekimori_status", id=old)["structuredContent"]["limit"] == 20
    assert bank.written() == ["A0"]


def test_an_approval_waits_while_the_policy_does_not_load(site, bank):
    approval = hold(bank, "A0")
    with before_approval(bank, approval):
        bank.policy("forbid (")
    until(lambda: "approved calls wait" in site.stderr())
    assert (bank.lead.get(approval)["state"], bank.writes()) == ("approved", [])
    bank.policy(WHILE_BLUE)
    bank.lead.await_state(approval, "executed")


def test_stopping_during_the_last_lookup_stops_the_call(bank):
    approval = hold(bank, "A0")
    with in_last_lookup(bank, approval):
        bank.lead.set_switch(True)
    bank.lead.await_state(approval, "failed")
    assert bank.writes() == []


def test_notation_joins_and_any_difference_of_value_does_not(site, bank):
    agent = site.agent()

    def hold_raw(tool, arguments):
        call = f'"method": "tools/call", "params": {{"name": "{tool}", "arguments": {arguments}}}'
        return held(agent.exchange(f'{{"jsonrpc": "2.0", "id": 1, {call}}}'.encode())["result"])

    same = [
        '{"id": "A0", "amount": 5, "memo": "é"}',
        '{"memo":"\\u00e9","amount":5.0,"id":"\\u00410"}',
        '{"amount": 0.5e1, "id": "A0", "memo": "é"}',
    ]
    assert len({hold_raw("pay", arguments) for arguments in same}) == 1
    for memo in ["É", "e\u0301", "é ", "é\u200b", "é\0"]:
        held(agent.call("pay", id="A0", amount=5, memo=memo))
    held(site.agent().call("pay", id="A0", amount=5.000000000000001, memo="é"))
    last = [held(agent.call("set_limit", id="A0", limit=limit)) for limit in (BIG, BIG + 1)][-1]
    assert len({it["digest"] for it in bank.lead.list()}) == 9
    bank.lead.approve(last)
    bank.lead.await_state(last, "executed")
    assert bank.writes() == [{"id": "A0", "limit": BIG + 1}]


def test_a_result_is_shaped_under_the_policy_at_collection(site, bank):
    reads = rule('@approver("lead")', '== Action::"bank.get_account"')
    agent = bank.policy(NEEDS_LEAD, reads).site.agent()
    ids = [held(agent.call("set_limit", id=account, limit=20)) for account in ("A0", "A1")]
    ids += [held(agent.call("get_account", id=account)) for account in ("A2", "A3")]
    for approval in ids:
        bank.lead.approve(approval)
        bank.lead.await_state(approval, "executed")
    strip = rule('@transform("strip") @field_group("note")', "")
    bank.policy(NEEDS_LEAD, reads, strip, rule("", "", '["A1", "A3"].contains(resource.id)'))
    asked = len(bank.calls)
    echo, hidden_echo, read, hidden_read = [agent.call("sekimori_status", id=it) for it in ids]
    shown = {"team": "blue", "owner": "ops"}
    assert echo["structuredContent"] == shown | {"id": "A0", "limit": 20}
    assert read["structuredContent"] == shown | {"id": "A2", "limit": 10}
    assert (hidden_echo["structuredContent"], outcome(hidden_read)) == ({}, "denied")
    assert len(bank.calls) == asked
