"""`test` runs a user's cases offline, and says what the gateway would."""

import json

import pytest

from eval.common.boundary import to_toml
from harness import outcome
from servers.ledger_bank import NEEDS_LEAD, Bank, rule

ONLY_BLUE = rule('@id("only-blue")', "", 'resource.team != "blue"')
CLAMP = rule('@clamp("limit: 50")', '== Action::"bank.set_limit"')


@pytest.fixture
def bank(site):
    bank = Bank(site).policy(ONLY_BLUE, CLAMP, rule('@approver("lead")', '== Action::"bank.pay"'))
    bank.accounts = {
        name: bank.accounts[name] | {"team": team} for name, team in [("A1", "blue"), ("A2", "red")]
    }
    assert site.cli("check").returncode == 0
    return bank


def run(site, bank, *cases, words=()):
    records = {"bank": {"Account": list(bank.accounts.values())}}
    tables = ",\n".join(
        to_toml({"name": f"case {n}", "agent": "agent"} | case) for n, case in enumerate(cases)
    )
    accounts = ", ".join(map(to_toml, records["bank"]["Account"]))
    site.write("tests/cases.toml", f"records.bank.Account = [{accounts}]\ncase = [\n{tables}\n]\n")
    return site.cli("test", *words)


def test_a_case_gives_what_the_gateway_gives_and_asks_no_upstream(site, bank):
    calls = [
        ("list_accounts", {}, "done"),
        ("get_account", {"id": "A1"}, "done"),
        ("get_account", {"id": "A2"}, "denied"),
        ("get_account", {"id": 1}, "invalid"),
        ("pay", {"id": "A1", "amount": 5}, "pending"),
        ("set_limit", {"id": "A1", "limit": 99}, "done"),
    ]
    cases = [{"tool": t, "args": a, "expect": e} for t, a, e in calls]
    cases[-1]["reply"] = bank.accounts["A1"] | {"limit": 50}
    done = run(site, bank, *cases, words=["--json"])
    assert done.returncode == 0 and bank.calls == [], done
    found, agent = [json.loads(line)["found"] for line in done.stdout.splitlines()], site.agent()
    for (tool, arguments, _), offline in zip(calls, found, strict=True):
        value = agent.call(tool, **arguments).get("structuredContent")
        if value:
            value.pop("_sekimori", None)
        assert value == offline["result"]
    assert found[-1]["sent"] == bank.writes()[0] == {"id": "A1", "limit": 50}


@pytest.mark.parametrize(
    "wrong",
    [
        {"expect": "denied"},
        {"result": {"id": "A1"}},
        {"sent": {"id": "A2"}},
        {"roles": ["lead"]},
        {"rules": ["only-blue"]},
    ],
    ids=lambda it: next(iter(it)),
)
def test_each_expectation_can_fail(site, bank, wrong):
    right = {"tool": "get_account", "args": {"id": "A1"}, "expect": "done"}
    done = run(site, bank, right, right | wrong)
    assert done.returncode == 1 and "1 of 2 cases failed" in done.stderr
    assert "FAILED  case 1 (" in done.stdout and "cases.toml:4" in done.stdout


def test_a_case_sets_the_time_and_the_user(site, bank):
    late = 'context.now.hour >= 18 && !(context has user && context.user.groups.contains("night"))'
    bank.policy(rule("", "", late))
    call, evening = {"tool": "get_account", "args": {"id": "A1"}}, {"now": "2027-01-31T19:00"}
    user = {"user": {"name": "someone", "groups": ["night"]}}
    cases = [
        {"expect": "done"},
        evening | {"expect": "denied"},
        evening | user | {"expect": "done"},
    ]
    assert run(site, bank, *(call | case for case in cases)).returncode == 0


def test_the_candidate_is_tested_only_on_request(site, bank):
    site.config["upstreams"]["bank"]["shadow_policy"] = site.write(
        "next.cedar", site.read("bank.cedar") + NEEDS_LEAD
    )
    case = {"tool": "set_limit", "args": {"id": "A1", "limit": 1}, "expect": "pending"}
    assert [run(site, bank, case, words=words).returncode for words in ([], ["--shadow"])] == [1, 0]


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        ({"tool": "get_acount"}, "get_acount"),
        ({"agent": "agnet"}, "agnet"),
        ({"reslut": 1}, "reslut"),
    ],
)
def test_a_slip_of_the_pen_does_not_pass_as_a_denial(site, bank, slip, cause):
    done = run(site, bank, {"tool": "get_account", "args": {"id": "A2"}, "expect": "denied"} | slip)
    assert done.returncode == 1 and cause in done.stdout + done.stderr


def test_no_cases_is_a_failure(site, bank):
    assert run(site, bank).returncode == 1


def test_cases_in_a_subfolder_run_too(site, bank):
    case = {"tool": "get_account", "args": {"id": "A1"}, "expect": "done"}
    assert run(site, bank, case).returncode == 0
    site.write("tests/more/deny.toml", site.read("tests/cases.toml").replace('"done"', '"denied"'))
    assert "1 of 2 cases failed" in site.cli("test").stderr


def test_a_read_that_refers_to_a_hidden_record_is_denied_offline_and_live(site, bank):
    refers = site.read("bank.toml").replace('{ equals = "team" }', '{ refers = "Account" }')
    site.write("bank.toml", refers)
    expected = {"A1": "done", "A2": "denied", "A3": "denied"}
    cases = [
        {"tool": "list_accounts", "args": {"team": name}, "expect": it}
        for name, it in expected.items()
    ]
    assert run(site, bank, *cases).returncode == 0
    agent = site.agent()
    assert {it: outcome(agent.call("list_accounts", team=it)) for it in expected} == expected
    assert [given for tool, given in bank.calls if tool == "list_accounts"] == [{"team": "A1"}]
