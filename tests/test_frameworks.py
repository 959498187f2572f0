"""Real agents at their default settings complete a call that a person is slow to approve."""

import json
import re
import subprocess
import sys

import pytest

from eval.common.servers import Answer, website
from harness import MARKER, TESTS, token
from harness.agents import PATIENCE
from harness.paths import NODE_MODULES
from harness.scripted_model import ScriptedModel, Tool
from servers.ledger_bank import Bank

CHANGE = {"id": "A1", "limit": 4321}


class Model(ScriptedModel):
    """Frameworks ask OpenAI's Responses API for a whole reply, and name tools plainly."""

    def openai(self, request):
        results = [it for it in request["input"] if it.get("type") == "function_call_output"]
        if call := self.next_call(request["tools"], results):
            assert call.name in {tool["name"] for tool in request["tools"]}
            item = {"type": "function_call", "call_id": f"call_{self.calls}", "name": call.name}
            item["arguments"] = json.dumps(call.arguments)
        else:
            text = {"type": "output_text", "text": "Done.", "annotations": []}
            item = {"type": "message", "role": "assistant", "content": [text]}
        item |= {"id": f"item_{len(results)}", "status": "completed"}
        response = {"id": f"resp_{len(results)}", "object": "response", "created_at": 0}
        response |= {"model": request["model"], "status": "completed", "output": [item]}
        return Answer(json.dumps(response), headers={"Content-Type": "application/json"})


def work(bank, heard):
    """Three answers of `pending` take 9 s.

    The OpenAI Agents SDK gives up on a call after 5 s, and Pydantic AI ends its run when one tool
    has given two errors in a row.
    """
    heard.append((yield Tool("set_limit", CHANGE)))
    [approval] = set(re.findall(r"with id \W+(\w+)\W+and poll true", heard[0]))
    for _ in range(2):
        heard.append((yield Tool("sekimori_status", {"id": approval, "poll": True})))
    assert bank.writes() == []
    bank.lead.approve(approval)
    bank.lead.await_state(approval, "executed")
    heard.append((yield Tool("sekimori_status", {"id": approval, "poll": True})))


def framework(name):
    def launch(url, model):
        env = {"OPENAI_BASE_URL": model, "OPENAI_API_KEY": "none"}
        # Otherwise the SDK sends its traces to OpenAI.
        env["OPENAI_AGENTS_DISABLE_TRACING"] = "1"
        return [sys.executable, TESTS / "clients/frameworks.py", name, url, token("agent")], env

    return pytest.param(launch, id=name)


def claude_code(url, model):
    [program] = (NODE_MODULES / "@anthropic-ai").glob("claude-code-linux-*/claude")
    entry = {"type": "http", "url": url, "headers": {"Authorization": f"Bearer {token('agent')}"}}
    servers = ["--mcp-config", json.dumps({"mcpServers": {"sekimori": entry}})]
    env = {"ANTHROPIC_BASE_URL": model, "ANTHROPIC_API_KEY": "none"}
    env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    return [program, "--print", "Work.", "--allowedTools", "mcp__sekimori", *servers], env


@pytest.mark.parametrize(
    "launch", [framework("openai-agents"), framework("pydantic-ai"), claude_code]
)
def test_an_agent_gets_the_result_of_a_call_that_is_approved_late(site, tmp_path, launch):
    bank, heard = Bank(site), []
    del site.config["approval_wait"]
    site.start()
    (home := tmp_path / "home").mkdir()
    model = Model(work(bank, heard))
    with website("model", [], model) as port:
        stand_in = f"http://127.0.0.1:{port}"
        command, env = launch(f"http://127.0.0.1:{site.port}/mcp", stand_in)
        # As a proxy the stand-in refuses everything, so nothing leaves this machine.
        env |= {"HTTPS_PROXY": stand_in, "HTTP_PROXY": stand_in, "NO_PROXY": "127.0.0.1"}
        done = subprocess.run(
            command,
            env=env | {"HOME": str(home), "PATH": "/usr/bin:/bin"},
            cwd=home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=3 * PATIENCE,
        )
    assert done.returncode == 0 and done.stdout.strip() == "Done.", done.stdout + done.stderr
    assert ["Pending" in answer for answer in heard] == [True, True, True, False]
    assert "4321" in heard[-1] and MARKER not in heard[-1]
    assert bank.writes() == [CHANGE]


def test_only_a_poll_that_still_waits_is_not_an_error(site):
    bank, agent = Bank(site), site.agent()
    call = agent.call("set_limit", **CHANGE)
    approval = call["_meta"]["sekimori/approval"]
    assert agent.call("sekimori_status", id=approval) == call
    assert call.pop("isError") is True
    assert agent.call("sekimori_status", id=approval, poll=True) == call
    bank.lead.decide("reject", approval)
    assert agent.call("sekimori_status", id=approval, poll=True)["isError"]
