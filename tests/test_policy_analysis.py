"""What `check` and `diff` find, with cvc5 and without. The gateway confirms `diff`'s examples."""

import shutil

import pytest

from harness import PERMIT_ALL, outcome
from servers.ledger_bank import NEEDS_LEAD, Bank, rule

READS = 'in Action::"read"'
SCOPE = "(principal, action, resource is bank::Account)"


@pytest.fixture
def bank(site):
    assert shutil.which("cvc5"), "cvc5 is not on PATH: run scripts/test"
    bank = Bank(site).policy()
    assert site.cli("check", "--strict").returncode == 0
    return bank


def over(limit):
    return rule("", '== Action::"bank.set_limit"', f"context.args.limit > {limit}")


def warnings(site):
    return "\n".join(line["message"] for line in site.lines("check") if line["kind"] == "warning")


FLAWS = {
    "is contradicted": (
        f"permit {SCOPE} when {{ resource.limit > 5 && resource.limit < 3 }};" + PERMIT_ALL,
        None,
    ),
    "already permit": (PERMIT_ALL + f'permit {SCOPE} when {{ resource.team == "blue" }};', None),
    "denied anyway": (PERMIT_ALL + over(10) + over(100), None),
    "already take away": (
        PERMIT_ALL + rule('@cap_limit("5")', READS) + rule('@cap_limit("9")', READS),
        None,
    ),
    "restricts no call": (
        PERMIT_ALL + over(10) + over(100).replace("forbid", '@approver("lead") forbid'),
        None,
    ),
    "agent `agent` can do nothing": (
        f'permit {SCOPE} when {{ resource.team == "blue" }};',
        f'permit {SCOPE} when {{ resource.team == "red" }};',
    ),
}


@pytest.mark.parametrize("finding", FLAWS)
def test_check_finds(site, bank, finding):
    owners, agents = FLAWS[finding]
    site.add_agent("agent", agents).write("bank.cedar", owners)
    assert finding in warnings(site)
    assert site.cli("check", "--strict").returncode == 1


def test_check_leaves_rules_alone_that_each_do_something(site, bank):
    bank.policy(over(100), over(10).replace("forbid", '@approver("lead") forbid'))
    assert warnings(site) == ""


def test_check_says_what_it_could_not_decide(site, bank):
    site.env["CVC5"] = str(site.folder / "absent")
    bank.policy(over(10), over(100))
    assert [line for line in site.lines("check") if line["kind"] == "undecided"]
    assert warnings(site) == ""


def keep_as_old(site):
    site.command()
    return shutil.copytree(site.folder, site.folder.parent / "old")


def diff(site, old, new=None):
    *changes, verdict = site.lines("diff", old, new or site.folder)
    return changes, {name for name, holds in verdict.items() if holds is True}


def test_the_example_of_a_widening_is_a_call_that_only_the_new_policy_permits(site, bank):
    bank.policy(over(10))
    old, agent = keep_as_old(site), site.agent()
    bank.policy(over(11))
    [change], verdict = diff(site, old)
    assert (verdict, change["actions"]) == ({"widens"}, ["bank.set_limit"])
    arguments = {"id": "A1"} | change["example"]["args"]
    assert outcome(agent.call("set_limit", **arguments)) == "denied"
    assert site.reload()
    assert outcome(agent.call("set_limit", **arguments)) == "done"
    assert site.cli("diff", old, site.folder, "--deny-widening").returncode == 1
    assert site.cli("diff", site.folder, old, "--deny-widening").returncode == 0


def test_the_same_policy_in_other_words_is_no_change(site, bank):
    bank.policy(over(10))
    old = keep_as_old(site)
    bank.policy(rule("", '== Action::"bank.set_limit"', "!(context.args.limit < 11)"))
    assert diff(site, old) == ([], set())
    assert "no analysis checks intent" in site.cli("diff", old, site.folder).stdout

    site.env["CVC5"] = str(site.folder / "absent")
    changes, verdict = diff(site, old)
    assert verdict == {"may_widen", "may_narrow"} and "cvc5" in changes[0]["undecided"]
    assert site.cli("diff", old, site.folder, "--deny-widening").returncode == 1


NOTE = '@field_group("note")'
LOOSENINGS = {
    "strip": (rule(f'@transform("strip") {NOTE}', READS), ""),
    "redact to mask": (
        rule(f'@transform("redact") {NOTE}', READS),
        rule(f'@transform("mask") @pattern("email") {NOTE}', READS),
    ),
    "cap": (rule('@cap_limit("5")', READS), rule('@cap_limit("50")', READS)),
    "clamp": tuple(rule(f'@clamp("limit: {n}")', '== Action::"bank.set_limit"') for n in (5, 50)),
    "approver": (NEEDS_LEAD, rule('@approver("lead")', when="resource.limit > 100")),
    "delay": (rule('@delay("1h")'), rule('@delay("1m")')),
    "budget": (rule('@id("b") @budget("1 per 1h")'), rule('@id("b") @budget("9 per 1h")')),
}


@pytest.mark.parametrize("name", LOOSENINGS)
def test_a_looser_annotation_widens_and_the_way_back_narrows(site, bank, name):
    bank.policy(LOOSENINGS[name][0])
    old = keep_as_old(site)
    bank.policy(LOOSENINGS[name][1])
    changes, verdict = diff(site, old)
    assert verdict == {"widens"} and all(change["example"] for change in changes)
    assert diff(site, site.folder, old)[1] == {"narrows"}


EDITS = {
    "a new field": ("pin = {", 'iban = { type = "string" }\npin = {', "widens"),
    "an argument less": ("args.memo = {}", "", "narrows"),
    "a write declared a read": ('verb = "send"', 'verb = "read"', "widens"),
    "a field from elsewhere": ("note = {", 'note = { path = "secret",', "may_widen"),
}


@pytest.mark.parametrize("name", EDITS)
def test_a_connectors_change_is_seen(site, bank, name):
    bank.policy(NEEDS_LEAD)
    old, (before, after, expected) = keep_as_old(site), EDITS[name]
    site.write("bank.toml", site.read("bank.toml").replace(before, after))
    assert expected in diff(site, old)[1]


@pytest.mark.parametrize("keys", ['send = "fixed"', 'destination = "email"'])
def test_taking_out_an_argument_that_the_boundary_uses_may_widen(site, bank, keys):
    plain = site.read("bank.toml")
    site.write("bank.toml", plain.replace("args.memo = {}", f"args.memo = {{ {keys} }}"))
    old = keep_as_old(site)
    site.write("bank.toml", plain.replace("args.memo = {}", ""))
    assert "may_widen" in diff(site, old)[1]


def test_a_budget_under_another_name_starts_afresh_and_so_widens(site, bank):
    bank.policy(rule('@id("a") @budget("1 per target")'))
    old = keep_as_old(site)
    bank.policy(rule('@id("b") @budget("1 per target")'))
    assert "widens" in diff(site, old)[1]


def test_a_pin_that_is_taken_out_may_widen(site, bank):
    old = keep_as_old(site)
    site.write("sekimori.lock", '{"version": 1, "upstreams": {}}')
    assert "may_widen" in diff(site, old)[1]


def test_a_new_agent_widens(site, bank):
    old = keep_as_old(site)
    changes, verdict = diff(site.add_agent("late"), old)
    assert verdict == {"widens"} and {change["agent"] for change in changes} == {"late"}
