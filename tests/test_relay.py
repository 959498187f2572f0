"""`stdio --url` carries a client's messages to a running `serve`."""

import subprocess

import pytest

from harness import BINARY, HANDSHAKE, STATELESS, StdioAgent, held, outcome, token
from servers.ledger_bank import Bank


@pytest.fixture
def bank(site):
    return Bank(site)


def command(site):
    return [BINARY, "stdio", "--url", f"http://127.0.0.1:{site.port}"]


def relay(site, *words, version=HANDSHAKE, **env):
    """It has no config, and no variable but those given."""
    agent = StdioAgent([*command(site), *words], version, cwd="/", env=env, stderr=site.log)
    site.agents.append(agent)
    return agent


@pytest.mark.parametrize("version", [HANDSHAKE, STATELESS])
def test_a_relayed_client_gets_what_a_direct_one_does(site, bank, version):
    direct, agent = (
        site.agent(version=version),
        relay(site, version=version, SEKIMORI_AGENT_TOKEN=token("agent")),
    )
    agent.open()
    assert agent.tools() == direct.tools()
    assert agent.call("get_account", id="A1") == direct.call("get_account", id="A1")
    assert held(agent.call("pay", id="A1", amount=1)) and bank.writes() == []
    assert agent.exchange(agent.tool_request("存在しない"))["error"]["code"] == -32602
    assert agent.close() == 0


def test_a_slow_call_does_not_hold_up_the_next(site, bank):
    site.start()
    agent = relay(site, SEKIMORI_AGENT_TOKEN=token("agent"))
    with bank.stalling("list_accounts") as stall:
        agent.send(agent.tool_request("list_accounts"))
        stall.wait()
        assert agent.data("get_account", id="A1")["id"] == "A1"
    assert outcome(agent.receive()["result"]) == "done"


def test_it_outlives_an_outage_and_a_change_of_token(site, bank):
    agent = relay(site, "--token-file", site.write("relay.token", "a-wrong-token-0123456789\n"))
    read = agent.tool_request("get_account", id="A1")
    refused = agent.exchange(read)
    assert refused["id"] == read["id"] and refused["error"]["message"]
    assert agent.exchange(b'{"id": 5, "method": "a", "params": {"b": 1, "b": 2}}')["id"] == 5
    site.start()
    refused = agent.exchange(read)
    assert refused["id"] == read["id"] and "token" in refused["error"]["message"]
    site.write("relay.token", f"\ufeff{token('agent')}\r\n")
    assert outcome(agent.exchange(read)["result"]) == "done"


def test_a_write_whose_answer_is_lost_is_not_sent_again(site, bank):
    bank.policy()
    site.start()
    agent = relay(site, SEKIMORI_AGENT_TOKEN=token("agent"))
    with bank.stalling("pay") as stall:
        agent.send(agent.tool_request("pay", id="A1", amount=1))
        stall.wait()
        site.kill()
        assert "may" in agent.receive()["error"]["message"]
    site.start()
    assert agent.data("get_account", id="A1") and len(bank.writes()) == 1


def test_it_does_not_start_without_a_token(site):
    done = subprocess.run(command(site), env={}, capture_output=True, text=True, input="")
    assert done.returncode == 1 and "SEKIMORI_AGENT_TOKEN" in done.stderr
