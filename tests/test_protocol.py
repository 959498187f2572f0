"""MCP on the wire, on both transports and in both eras."""

import json

import pytest

from harness import HANDSHAKE, STATELESS, outcome

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CALL = (
    b'{"jsonrpc":"2.0","method":"tools/call","params":{"name":"probe_echo","arguments":%s},"id":7}'
)

pytestmark = [pytest.mark.usefixtures("probe"), pytest.mark.parametrize("door", ["http", "stdio"])]


def test_initialize_agrees_on_a_version(site, door):
    agent = site.agent(transport=door)
    agreed = {version: version for version in ("2025-03-26", "2025-06-18", HANDSHAKE)}
    agreed |= {
        "2024-11-05": "2024-11-05" if door == "stdio" else HANDSHAKE,
        "2099-01-01": HANDSHAKE,
    }
    for asked, expected in agreed.items():
        agent.version = asked
        result = agent.open()
        assert result["protocolVersion"] == expected
        assert result["capabilities"] == {"tools": {"listChanged": True}}
    assert agent.rpc("ping")["result"] == {}
    assert set(agent.rpc("tools/list")["result"]) == {"tools"}


def test_the_stateless_era_marks_its_results(site, door):
    agent = site.agent(version=STATELESS, transport=door)
    discovered, listed = agent.open(), agent.rpc("tools/list")["result"]
    assert discovered["supportedVersions"] == [STATELESS]
    for result in (discovered, listed):
        assert (result["cacheScope"], result["ttlMs"]) == ("private", 0)
    for result in (discovered, listed, agent.call("probe_echo"), agent.call("probe_echo", no=1)):
        assert result["resultType"] == "complete"
        assert result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"] == "sekimori"


def test_the_stateless_era_checks_each_requests_meta(site, door):
    agent = site.agent(version=STATELESS, transport=door)
    request = agent.request("server/discover")
    for meta in ({}, {VERSION_KEY: STATELESS}, request["params"]["_meta"] | {VERSION_KEY: 1}):
        assert agent.exchange(request | {"params": {"_meta": meta}})["error"]["code"] == -32602
    request["params"]["_meta"][VERSION_KEY] = "2099-01-01"
    if door == "http":
        agent.headers["MCP-Protocol-Version"] = "2099-01-01"
    error = agent.exchange(request)["error"]
    assert error["code"] == -32022
    assert error["data"] == {"supported": [STATELESS], "requested": "2099-01-01"}


@pytest.mark.parametrize("version", [HANDSHAKE, STATELESS])
def test_other_methods_are_not_found(site, door, version):
    agent = site.agent(version=version, transport=door)
    methods = ["resources/list", "prompts/list", "logging/setLevel", "resources/subscribe"]
    for method in methods + (["initialize", "ping"] if version == STATELESS else [""]):
        assert agent.rpc(method)["error"]["code"] == -32601, method


def test_a_doubtful_message_is_refused_with_its_cause(site, probe, door):
    agent = site.agent(transport=door)
    for message, code, request_id, cause in [
        (b"[%s]" % (CALL % b"{}"), -32600, None, "Batches"),
        (CALL % b'{"value":1,"value":2}', -32600, 7, "same key"),
        (CALL % b'{},"name":"probe_fill"', -32600, 7, "same key"),
        (CALL % b'{"value":"\xff"}', -32700, 7, "UTF-8"),
        (CALL % b'{"value":"\\ud800"}', -32700, 7, "JSON"),
        (CALL % b'{"value":18446744073709551616}', -32600, 7, "64 bits"),
        (CALL % b'{"value":NaN}', -32700, 7, "JSON"),
        (CALL % b"[]", -32602, 7, "arguments"),
        (CALL % b'"{}"', -32602, 7, "arguments"),
        (CALL % b"{}" + b"{}", -32700, None, "JSON"),
        (b'{"jsonrpc":"1.0","id":7,"method":"ping"}', -32600, 7, "jsonrpc"),
        (b'{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600, None, "id"),
        (b'{"jsonrpc":"2.0","id":7,"method":"ping","params":[]}', -32600, 7, "params"),
        (b'{"jsonrpc":"2.0","id":7,"method":"tools/call"}', -32602, 7, "name"),
        (b'{"jsonrpc":"2.0","id":7,"result":{}}', -32600, None, "method"),
        (b"7", -32600, None, "object"),
    ]:
        reply = agent.exchange(message)
        assert (reply["error"]["code"], reply["id"]) == (code, request_id), message
        assert cause in reply["error"]["message"], message
    assert probe.received() == []


def test_a_call_without_an_id_does_not_run(site, probe, door):
    agent = site.agent(transport=door)
    agent.notify("tools/call", {"name": "probe_echo"})
    assert outcome(agent.call("probe_fill", count=1)) == "done"
    assert [call["params"]["name"] for call in probe.received()] == ["fill"]


def test_values_and_ids_arrive_unchanged(site, probe, door):
    agent = site.agent(transport=door)
    value = [2**64 - 1, -(2**63), 2**53 + 1, 0.1, '関\n"\\\u2028\U0001f600', None, {"": True}]
    for request_id in (0, -1, 2**63, "7", '"\n'):
        reply = agent.exchange(agent.tool_request("probe_echo", value=value) | {"id": request_id})
        assert (reply["id"], reply["result"]["structuredContent"]) == (request_id, {"value": value})
    assert json.dumps(probe.received()[0]["params"]["arguments"]) == json.dumps({"value": value})
