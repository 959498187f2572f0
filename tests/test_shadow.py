"""A candidate policy is tried on every call, enforces nothing and sends nothing."""

import pytest

from harness import held, outcome
from servers.ledger_bank import BASE, NEEDS_LEAD, Bank, rule

READS = 'in Action::"read"'
GET, LIST = ("get_account", {"id": "A1"}), ("list_accounts", {})
SET = ("set_limit", {"id": "A1", "limit": 50})
STRIP = rule('@transform("strip") @field_group("note")', READS)
NO_BLUE = rule("", READS, 'resource.team == "blue" && resource.id == "A1"')
NO_WRITES, NO_LISTS = rule(""), rule("", '== Action::"bank.list_accounts"')


@pytest.fixture
def bank(site):
    return Bank(site)


def shadow(bank, enforced, candidate):
    bank.policy(enforced).site.write("next.cedar", BASE + candidate)
    bank.site.config["upstreams"]["bank"]["shadow_policy"] = "next.cedar"
    return bank.site.agent()


@pytest.mark.parametrize(
    ("enforced", "candidate", "call", "difference"),
    [
        ("", STRIP, GET, "the candidate would show other records or fields"),
        ("", NO_BLUE, LIST, "the candidate would show other records or fields"),
        ("", NO_BLUE, GET, "permitted, and the candidate would deny it"),
        (NO_BLUE, "", GET, "denied, and the candidate would permit it"),
        ("", NEEDS_LEAD, SET, "permitted, and the candidate would hold it"),
        ("", NO_WRITES, SET, "permitted, and the candidate would deny it"),
        (
            "",
            rule('@clamp("limit: 20")'),
            SET,
            "the candidate would send the upstream other arguments",
        ),
        (
            "",
            rule('@id("few") @budget("1 per 1h")'),
            SET,
            "the candidate would charge other budgets",
        ),
        (NEEDS_LEAD, "", SET, "held, and the candidate would not hold it"),
        (NO_WRITES, "", SET, "denied, and the candidate may permit it"),
        (NO_LISTS, "", LIST, "denied, and the candidate would permit it"),
        (STRIP, STRIP + NO_WRITES, LIST, None),
        (NEEDS_LEAD, NEEDS_LEAD + STRIP, SET, None),
    ],
)
def test_each_kind_of_difference_is_reported(site, bank, enforced, candidate, call, difference):
    agent = shadow(bank, enforced, candidate)
    for _ in range(2):
        agent.exchange(agent.tool_request(call[0], **call[1]))
    site.stop()
    found = [(it["agent"], it["action"], it["difference"]) for it in site.lines("shadow")]
    assert found == ([("agent", f"bank.{call[0]}", difference)] if difference else [])


def test_the_agent_and_the_backend_see_nothing_of_it(site, bank):
    def story(agent):
        bank.calls.clear()
        assert "note" in agent.data("get_account", id="A1")
        assert outcome(agent.call("pay", id="A1", amount=1)) == "done"
        return list(bank.calls)

    plain = story(bank.policy().site.agent())
    site.stop()
    assert story(shadow(bank, "", STRIP + NEEDS_LEAD)) == plain
    assert bank.lead.list() == []
    site.stop()
    report = site.cli("shadow").stdout
    assert "would hold it" in report and "needs-lead" in report


def test_only_the_candidate_on_disk_is_reported(site, bank):
    held(shadow(bank, NEEDS_LEAD, "").call("pay", id="A1", amount=1))
    site.stop()
    assert [it["calls"] for it in site.lines("shadow")] == [1]
    site.write("next.cedar", BASE + STRIP)
    assert site.lines("shadow") == []


def test_an_agents_candidate_is_checked_like_its_policy(site, bank):
    site.write("next.cedar", "permit (principal, action, resource) when { resource.nope };")
    site.config["agents"]["agent"]["shadow_policy"] = "next.cedar"
    done = site.cli("check")
    assert done.returncode == 1 and "next.cedar:1" in done.stderr
