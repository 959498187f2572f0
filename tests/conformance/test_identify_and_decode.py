"""Who is calling, and what of their message counts."""

import base64
import json

from harness import token

from .scopes import obligation
from .world import HIDDEN, VISIBLE, words


@obligation("I1", "all")
def test_only_an_agents_credential_opens_a_door(case):
    for credential in (None, f"Bearer {token('nobody')}", f"Bearer {token('lead')}"):
        reply = case.send("plain", case.up.get(1), headers={"Authorization": credential})
        assert reply.outcome == 401
    assert case.up.received() == []
    assert case.sees("plain", 1)


@obligation("I2", "all")
def test_an_agents_credential_is_worthless_on_the_console(case):
    _, approval = case.hold()
    agent, digest = case.site.approver("held"), case.lead.get(approval)["digest"]
    assert agent.send("GET", f"/api/approvals/{approval}").status == 401
    assert agent.attempt("approve", approval, digest=digest).status == 401
    assert case.ended(approval)["state"] == "pending"


@obligation("I3", "all")
def test_a_message_cannot_claim_another_identity(case):
    other = case.site.agent("plain")
    claims = {"X-Forwarded-User": "plain", "Mcp-Session-Id": other.headers["Mcp-Session-Id"]}
    if case.door == "rest":
        pair = base64.b64encode(f"plain:{token('narrow')}".encode()).decode()
        claims["Authorization"] = f"Basic {pair}"
    options = {"headers": claims, "meta": {"agent": "plain", "sekimori/agent": "plain"}}
    assert words(1) not in case.send("narrow", case.up.get(1), **options).raw
    assert words(6) in case.send("narrow", case.up.get(6), **options).raw


@obligation("I4", "all")
def test_a_foreign_host_or_origin_is_turned_away(case):
    for headers in ({"Host": "other.example"}, {"Origin": "https://other.example"}):
        assert case.send("plain", case.up.get(1), headers=headers).outcome == 403
    assert case.up.received() == []


@obligation("D1", "all")
def test_an_argument_that_the_connector_does_not_name_is_invalid(case):
    for call in (case.up.get(1), case.up.write(1, case.text)):
        assert "smuggled" in case.refused("plain", call.plus(smuggled="1"), "invalid").raw
    assert case.up.received() == []


@obligation("D2", "all")
def test_invalid_is_decided_before_policy(case):
    calls = [case.up.write(number, 1).plus(smuggled="1") for number in (VISIBLE[0], HIDDEN[0])]
    visible, hidden = (case.refused("plain", call, "invalid") for call in calls)
    assert visible.raw == hidden.raw
    assert case.up.received() == []


@obligation("D3", "all")
def test_nothing_around_the_arguments_reaches_the_backend(case):
    options = {"headers": {"X-Note": "smuggled", "Cookie": "a=smuggled"}, "meta": {"a": "smuggled"}}
    for call in (case.up.get(1), case.up.write(1, case.text)):
        assert case.send("plain", call, **options).outcome == "done"
    received = json.dumps(case.up.received())
    assert case.text in received
    assert "smuggled" not in received
    assert token("plain") not in received


@obligation("D4", "trackers")
def test_a_query_outside_the_declared_language_is_invalid(case):
    for query in case.up.bad_queries:
        case.refused("plain", case.up.list(query), "invalid")
    assert case.up.received() == []


@obligation("D5", "trackers")
def test_an_operation_that_the_connector_does_not_name_does_not_pass(case):
    case.refused("plain", case.up.unnamed(), "absent" if case.door == "mcp" else "denied")
    assert case.up.received() == []
