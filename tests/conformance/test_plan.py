"""What an agent is offered, and what its queries may ask."""

import json
from dataclasses import replace

import jsonschema

from harness import MARKER

from .doors import UPSTREAM
from .scopes import obligation
from .world import VISIBLE, words


@obligation("P1", "all")
def test_a_tool_that_can_never_be_permitted_does_not_exist(case):
    call = case.up.write(1, case.text)
    assert f"{UPSTREAM}_{call.tool}" in case.agent("plain").client.tools()
    assert f"{UPSTREAM}_{call.tool}" not in case.agent("reader").client.tools()
    outcome = "absent" if case.door == "mcp" else "denied"
    unknown = case.refused("reader", replace(call, tool="nothing", route="PUT /nothing"), outcome)
    for attempt in (call, call.plus(smuggled="1")):
        assert case.refused("reader", attempt, outcome).raw == unknown.raw
    assert case.up.received() == []


@obligation("P2", "trackers")
def test_the_row_condition_is_joined_to_the_whole_query(case):
    for query in case.up.widening_queries:
        assert case.listed("plain", case.up.select(case.up.list(query), "description")) == VISIBLE
    answers = json.dumps([request["answer"] for request in case.up.mock.requests()])
    assert words(1) in answers
    assert MARKER not in answers


@obligation("P3", "searches")
def test_a_field_that_may_be_hidden_cannot_be_queried(case):
    for agent in ("stripped", "kept", "redacted", "masked", "shy"):
        for query in case.up.text_queries:
            case.refused(agent, case.up.list(query))
    assert case.up.received() == []
    assert case.listed("plain", case.up.list(case.up.text_queries[0])) == VISIBLE


@obligation("P4", "trackers", careless=True)
def test_a_selector_neither_blinds_the_rules_nor_widens_the_reply(case):
    reply = case.done("shy", case.up.select(case.up.list(), "description"))
    assert sorted(case.up.numbers(reply)) == VISIBLE
    assert [number for number in VISIBLE if words(number) not in reply.raw] == [6]
    assert "flagged" not in reply.raw
    assert f'"{case.up.scope_field}"' not in reply.raw


@obligation("P5", "tools")
def test_a_tools_definition_warns_of_policy_and_fits_its_replies(case):
    for agent in ("plain", "stripped", "redacted", "kept"):
        tools = case.agent(agent).client.tools()
        for call in (case.up.get(1), case.up.list()):
            tool = tools[f"{UPSTREAM}_{call.tool}"]
            assert "policy may limit" in tool["description"].lower()
            jsonschema.validate(case.done(agent, call).value, tool["outputSchema"])
