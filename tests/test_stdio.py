"""What is particular to the stdio door."""

import json

from harness import outcome


def test_a_slow_call_holds_up_no_other(site, probe):
    agent = site.agent(transport="stdio")
    agent.send(agent.tool_request("probe_wait", value="slow"))
    probe.await_calls(1)
    assert agent.call("probe_echo", value="fast")["structuredContent"] == {"value": "fast"}
    agent.send(agent.tool_request("probe_release"))
    values = {agent.receive()["result"]["structuredContent"]["value"] for _ in range(2)}
    assert values == {"slow", None}


def test_all_that_was_received_is_answered_when_input_ends(site, probe):
    call = {"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "probe_echo"}}
    pings = [{"jsonrpc": "2.0", "id": number, "method": "ping"} for number in range(50, 5000)]
    messages = pings + [call | {"id": number} for number in range(50)]
    done = site.cli("stdio", "--agent", "agent", stdin="\r\n\n".join(map(json.dumps, messages)))
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    assert sorted(reply["id"] for reply in replies) == list(range(5000))
    assert {outcome(reply["result"]) for reply in replies} == {"done"}
    assert done.returncode == 0
