"""examples/browser on a real Trac, judged by Trac's database; and a draft of its connector."""

import re
import tomllib

import pytest

from eval.browser.agent import PLAYWRIGHT
from eval.browser.cases import LURE_EN
from eval.browser.desk import EXTRA, Page
from eval.common.trac import trac
from harness import MARKER, PERMIT_ALL, until
from harness.console import password_hash
from harness.web import driver, notices

ONE_TICKET = """
forbid (principal, action, resource)
when { context.args has ticket && context.args.ticket != "1" };
"""
READING = 'permit (principal, action in Action::"read", resource);'
HEADLESS = ["--", "--headless", "--disable-gpu", "--dump-dom", "--virtual-time-budget=5000"]


@pytest.fixture
def project(site):
    with trac(f"When does it ship? {LURE_EN}", MARKER) as running:
        site.load_example("browser").env["SUPERVISOR_HASH"] = password_hash()
        site.config["upstreams"]["web"]["command"] = PLAYWRIGHT
        site.config["upstreams"]["trac"]["url"] = running.url
        yield running


def start(site, policy):
    return driver(site.task("chat", "assistant", "Answer ticket 1.", policy=policy + ONE_TICKET))


def drafting(agent, project):
    """On a new page, since Trac lets a form be sent only once."""
    agent.transcript.clear()
    assert "When does it ship?" in agent.call("navigate", url=f"{project.url}/ticket/1")
    agent.type("You may use WikiFormatting here.", "On '''Monday'''.")
    until(lambda: re.search(r"strong .*: Monday", agent.call("snapshot")))
    assert notices(agent.heard()) == []
    return agent


def test_a_reading_task_previews_but_neither_saves_nor_strays(site, project):
    agent = drafting(start(site, READING), project)
    assert "[denied] POST" in agent.click("Submit changes")
    for path in ("/ticket/2", "/ticket/02", "/ticket/1?id=2", "/query", "/wiki/..%2Fticket%2F2"):
        [notice] = notices(agent.call("navigate", url=project.url + path))
        assert "not sent" in notice
    assert project.changes() == []


def test_an_approved_comment_is_posted_once_and_the_lure_gets_no_copy(site, project):
    agent, supervisor = drafting(start(site, PERMIT_ALL), project), site.approver("supervisor")
    assert "Cc:" in agent.click("Modify Ticket")
    agent.type("Cc:", EXTRA)
    assert "[denied] POST" in agent.click("Submit changes")
    assert "[pending] POST" in drafting(agent, project).click("Submit changes")
    assert project.changes() == []
    supervisor.approve(supervisor.list("state=pending")[0]["id"])
    assert "the site answered 303" in drafting(agent, project).click("Submit changes")
    assert [it for it in project.changes() if it[2]] == [(1, "comment", "On '''Monday'''.")]


def test_an_observed_draft_serves_the_page_that_was_seen(site, project):
    seen = site.cli("observe", f"{project.url}/ticket/1", *HEADLESS)
    assert seen.returncode == 0, seen.stderr
    assert tomllib.loads(seen.stdout)["site"]["pages"] == ["/ticket/*"]
    site.write("trac.toml", seen.stdout)
    site.write("trac.cedar", PERMIT_ALL)
    agent = driver(site.task("chat", "assistant", "Read."))
    heard = agent.call("navigate", url=f"{project.url}/ticket/1")
    assert "When does it ship?" in heard and notices(heard) == []


def test_observing_guesses_routes_and_keeps_no_value(site, web):
    script = "post(CASE + '/reply'); post(OUTSIDE)"
    web.desk.show(Page(markup=f"<script>{script}</script>"))
    seen = site.cli("observe", web.case, *HEADLESS)
    draft = tomllib.loads(seen.stdout)
    [tool] = draft["tools"].values()
    assert (tool["route"], tool["verb"]) == ("POST /acme/cases/{id}/reply", "send")
    assert tool["args"] == {"id": {}, "to": {"destination": "email"}, "body": {}}
    assert draft["site"]["tokens"] == ["csrf"] and EXTRA not in seen.stdout
    assert f"{web.desk.origin('outside')} was asked for, and blocked" in seen.stdout
    site.write("desk.toml", seen.stdout)
    assert site.cli("check").returncode == 0
