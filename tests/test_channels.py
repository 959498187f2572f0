"""A marker, planted in every channel by servers/careless.py, crosses the boundary in neither
direction. Each test first shows that it crosses without the boundary."""

import json
import re
import subprocess
import sys

import pytest

from harness import HANDSHAKE, MARKER, STATELESS, TESTS, HttpAgent, outcome, token

SERVER = TESTS / "servers/careless.py"
POLICY = """
permit (principal, action, resource is notes::Note) unless { resource.team == "hr" };
@transform("strip") @field_group("pin") forbid (principal, action, resource is notes::Note);
"""
VISIBLE = {"id": "1", "team": "sales", "title": "Visit"}
METHODS = ["resources/list", "resources/read", "prompts/list", "prompts/get"]
METHODS += ["completion/complete", "tasks/list"]
HTTP_ONLY = {"httpbody", "httpheader", "session"}
OFF_THE_WIRE = {"stderr", "file"}


def channels(text):
    return set(re.findall(rf"{MARKER}[-+]([a-z]+)", text))


@pytest.fixture(params=["stdio", "http"])
def direct(site, request):
    """Adds the upstream on either transport, and gives a client that bypasses the boundary."""
    site.env["SEKIMORI_LOG"] = "debug"
    connector, command = SERVER.with_suffix(".toml"), [sys.executable, SERVER]
    if request.param == "stdio":
        site.add_upstream("notes", connector, POLICY, command=command, prefix=False)
        yield site.direct("notes")
        return
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, "--http"], cwd=site.folder, **streams) as server:
        port = int(server.stdout.readline())
        url = f"http://127.0.0.1:{port}/mcp"
        site.add_upstream("notes", connector, POLICY, url=url, prefix=False)
        client = HttpAgent(port, f"{MARKER}-token")
        client.exchange = lambda message: client.send(message).text
        client.rpc("initialize")
        yield client
        server.kill()


def try_everything(agent):
    agent.rpc("tools/list")
    for method in METHODS:
        agent.rpc(method)
    calls = [("list_notes", {}), ("dump", {})]
    calls += [("get_note", {"id": note}) for note in ("1", "2", "missing", "error", "crash")]
    calls += [("rename_note", {"id": "1", "title": title}) for title in ("Visit", "refuse")]
    for name, arguments in calls:
        params = {"name": name, "arguments": arguments, "_meta": {"progressToken": 1}}
        agent.rpc("tools/call", params)
    return "".join(agent.heard)


def test_without_the_boundary_every_channel_leaks(site, direct):
    expected = channels(SERVER.read_text()) - OFF_THE_WIRE
    if not isinstance(direct, HttpAgent):
        expected -= HTTP_ONLY
    assert channels(try_everything(direct)) == expected
    assert channels(site.read("dropped.txt")) == {"file"}


@pytest.mark.parametrize("transport", ["http", "stdio"])
@pytest.mark.parametrize("version", [HANDSHAKE, STATELESS])
def test_nothing_hidden_reaches_the_agent(site, direct, version, transport):
    agent = site.agent(version=version, transport=transport)
    agent.open(capabilities={"sampling": {}, "elicitation": {}, "roots": {}})
    assert channels(try_everything(agent)) == set()
    assert agent.data("list_notes") == {"notes": [VISIBLE], "total": 1}
    assert agent.data("get_note", id="1") == VISIBLE
    assert agent.data("rename_note", id="1", title="Visit") == VISIBLE
    assert "x-mcp-header" not in json.dumps(agent.tools())
    site.stop()
    assert MARKER not in json.dumps(site.audit()) + site.stderr()
    if not isinstance(direct, HttpAgent):
        assert "stderr" in channels(site.read("state/logs/notes.log"))


def test_a_gate_only_tool_passes_its_content_and_nothing_around_it(site, direct):
    site.config["upstreams"]["notes"]["connector"] = "opaque"
    site.write("notes.cedar", 'permit (principal, action == Action::"notes.get_note", resource);')
    agent = site.agent(transport="stdio")
    heard = channels(try_everything(agent))
    content = {"field", "unnamed", "record", "text", "image", "audio", "embedded", "blob", "link"}
    assert content | {"refusal"} <= heard <= content | {"refusal", "error", "outputschema"}
    agent.heard.clear()


def tell_everything(agent):
    """Sends the marker by every way but a declared argument, and returns two calls' replies."""
    about = {"name": f"{MARKER}-clientinfo", "version": "1"}
    capabilities = {"roots": {}, "experimental": {f"{MARKER}-capabilities": {}}}
    hello = {"protocolVersion": HANDSHAKE, "capabilities": capabilities, "clientInfo": about}
    agent.rpc("initialize", hello)
    agent.notify("notifications/progress", {"message": f"{MARKER}-notification"})
    roots = {"roots": [{"uri": f"file:///{MARKER}-roots"}]}
    agent.send({"jsonrpc": "2.0", "id": "roots/list", "result": roots})
    agent.rpc("tools/call", {"name": f"{MARKER}-tool"})
    params = {"name": "get_note", "arguments": {"id": "1"}, "other": f"{MARKER}-params"}
    return [
        agent.rpc("tools/call", params | {"_meta": {"note": f"{MARKER}-meta"}}),
        agent.rpc("tools/call", params | {"arguments": {"id": "1", "x": f"{MARKER}-argument"}}),
    ]


def test_nothing_unnamed_reaches_the_upstream(site, direct):
    site.env["UNRELATED"] = f"{MARKER}-environment"
    if not isinstance(direct, HttpAgent):
        direct = site.direct("notes")
    tell_everything(direct)
    told = {"clientinfo", "capabilities", "notification", "roots", "tool", "params", "meta"}
    told |= {"argument", "token" if isinstance(direct, HttpAgent) else "environment"}
    assert channels(site.read("received.jsonl")) - {"session"} == told

    site.write("received.jsonl", "")
    agent = site.agent()
    agent.headers["X-Note"] = f"{MARKER}-header"
    assert [outcome(reply["result"]) for reply in tell_everything(agent)] == ["done", "invalid"]
    received = site.read("received.jsonl")
    assert "get_note" in received and token("agent") not in received
    assert channels(received) <= {"session"}  # the upstream's own session id goes back to it
