"""What is particular to the HTTP door."""

import json

import pytest

from harness import HANDSHAKE, STATELESS, HttpAgent, outcome, token, until

pytestmark = pytest.mark.usefixtures("probe")


def test_a_wrong_token_is_refused_before_the_body_comes(site):
    agent = site.agent()
    for credential in (None, "Bearer wrong", f"Basic {token('agent')}"):
        response = agent.send(None, {"Authorization": credential, "Content-Length": "100"})
        assert response.status == 401
        assert response.headers["WWW-Authenticate"].startswith("Bearer")


def test_a_reply_says_that_it_closes_exactly_if_the_body_went_unread(site):
    site.add_approver("lead", "lead")
    agent, console = site.agent(), HttpAgent(site.console_port, "wrong")
    unsent = {"Authorization": None, "Content-Length": "100"}
    assert agent.send(None, unsent).headers["Connection"] == "close"
    assert console.send(None, unsent, path="/api/approvals").headers["Connection"] == "close"
    chunked = iter([json.dumps(agent.request("ping")).encode()])
    for body, status in [(agent.request("ping"), 200), (chunked, 200), (b"{", 400)]:
        response = agent.send(body)
        assert (response.status, response.headers["Connection"]) == (status, None)
    assert agent.send(None, method="DELETE").headers["Connection"] is None


def test_a_session_id_grants_nothing(site):
    only_fill = 'permit (principal, action == Action::"probe.fill", resource);'
    narrow, wide = site.add_agent("narrow", only_fill).agent("narrow"), site.agent()
    narrow.headers["Mcp-Session-Id"] = wide.headers["Mcp-Session-Id"]
    assert set(narrow.tools()) == {"probe_fill"}
    assert wide.send(wide.request("ping"), {"Authorization": None}).status == 401


def test_host_and_origin_are_checked(site):
    site.config |= {"allowed_hosts": ["gate.example"], "allowed_origins": ["https://app.example"]}
    agent = site.agent()
    for headers, status in [
        ({"Host": "localhost"}, 200),
        ({"Host": "gate.example:443", "Origin": "https://app.example"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
    ]:
        assert agent.send(agent.request("ping"), headers).status == status, headers
        # A probe comes by a pod's address, but never from a web page.
        probed = agent.send(None, headers, method="GET", path="/healthz")
        assert probed.status == (status if "Origin" in headers else 200), headers


def test_statuses(site):
    agent, modern = site.agent(), site.agent(version=STATELESS)
    for method in ("GET", "DELETE", "PUT"):
        response = agent.send(None, {"Accept": "application/json"}, method=method)
        assert (response.status, response.headers["Allow"]) == (405, "POST")
    assert agent.send({"jsonrpc": "2.0", "method": "notifications/initialized"}).status == 202
    assert agent.send(b"{").status == 400
    ping = agent.request("ping")
    assert agent.send(ping, {"Content-Type": "text/plain"}).status == 415
    assert agent.send(ping, {"Content-Type": "application/json; charset=utf-8"}).status == 200
    assert agent.send(ping, {"MCP-Protocol-Version": None, "Mcp-Session-Id": None}).status == 200
    assert agent.send(ping, {"MCP-Protocol-Version": "1999-01-01"}).status == 400
    assert agent.send(agent.request("prompts/list")).status == 200
    assert modern.send(modern.request("prompts/list")).status == 404
    assert "Mcp-Session-Id" not in modern.headers


@pytest.mark.parametrize("version", [HANDSHAKE, STATELESS])
def test_headers_must_match_the_body(site, probe, version):
    agent = site.agent(version=version)
    wrong = [{"Mcp-Method": "tools/list"}, {"Mcp-Name": "probe_fill"}, {"Mcp-Name": "=?base64?!?="}]
    if version == STATELESS:
        wrong += [{name: None} for name in ("Mcp-Method", "Mcp-Name", "MCP-Protocol-Version")]
        wrong += [{"MCP-Protocol-Version": HANDSHAKE}, {"mcp-name": "probe_echo"}]
    for headers in wrong:
        request = agent.tool_request("probe_echo")
        response = agent.send(request, headers)
        assert (response.status, json.loads(response.text)["error"]["code"]) == (400, -32020)
    assert probe.received() == []
    encoded = agent.send(request, {"Mcp-Name": "=?base64?cHJvYmVfZWNobw==?="})
    assert outcome(json.loads(encoded.text)["result"]) == "done"


def test_a_call_in_progress_is_answered_before_the_gateway_stops(site, probe):
    site.config["upstreams"]["probe"]["timeout"] = "2s"
    agent = site.agent()
    connection = agent.begin(agent.tool_request("probe_wait"))
    probe.await_calls(1)
    site.process.terminate()
    assert outcome(json.loads(agent.finish(connection).text)["result"]) == "unknown"
    until(lambda: site.process.poll() == 0)
