"""Sealed cursors, through the real binary."""

import sys

import pytest

from harness import TESTS, held, outcome

CONNECTOR = """
[records.Row]
id = "id"
fields.id = { type = "integer" }
fields.team = { type = "string" }

[tools.rows]
verb = "read"
returns = { record = "Row", at = "rows[]", next = "next" }
args.limit = { limit = true }
args.cursor = { cursor = true }
"""
OPEN_ROWS = 'permit (principal, action, resource) when { resource.team == "open" };'


@pytest.fixture(autouse=True)
def pager(site):
    site.write("pager.toml", CONNECTOR)
    command = [sys.executable, TESTS / "servers/pager.py"]
    site.add_upstream("pager", "pager.toml", OPEN_ROWS, command=command).add_agent("other")


def ids(page):
    return [row["id"] for row in page["rows"]]


def test_a_cursor_outlives_a_restart_and_is_one_agents(site, store):
    first = site.agent().data("pager_rows")
    assert ids(first) == [5, 10]
    assert site.agent().data("pager_rows")["next"] != first["next"]
    assert outcome(site.agent("other").call("pager_rows", cursor=first["next"])) == "invalid"
    site.stop()
    last = site.agent().data("pager_rows", cursor=first["next"], limit=4)
    assert ids(last) == [15, 20, 25, 30] and "next" not in last


def test_a_cursor_works_on_another_replica(site, store):
    here, there = site.agent(), site.replica().agent()
    assert ids(there.data("pager_rows", cursor=here.data("pager_rows")["next"], limit=1)) == [15]


def test_an_approved_listing_is_collected_from_all_its_pages(site):
    site.write(
        "pager.cedar", f'{OPEN_ROWS} @approver("oncall") forbid (principal, action, resource);'
    )
    site.config["approval_wait"] = "0s"
    oncall, agent = site.add_approver("oncall", "oncall"), site.agent()
    approval = held(agent.call("pager_rows", limit=3))
    oncall.approve(approval)
    oncall.await_state(approval, "executed")
    assert ids(agent.data("pager_rows", limit=3)) == [5, 10, 15]
