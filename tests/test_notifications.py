"""Progress and changed lists, from a server on the official SDK to the official client."""

import json

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from harness import HANDSHAKE, STATELESS, outcome, text, token, until
from servers.upstream_backend import Backend
from test_upstreams import pinned

CHANGED = "notifications/tools/list_changed"


def lively(site, way="events", era="handshake", options=(), **keys):
    return Backend(site, way, era, options=["--lively", *options], **keys)


def next_event(response):
    while not (line := response.readline()).startswith(b"data:"):
        assert line, "the stream ended"
    return json.loads(line.removeprefix(b"data:"))


@pytest.mark.parametrize(
    ("way", "era", "options"),
    [
        ("stdio", "handshake", []),
        ("events", "stateless", []),
        ("events", "handshake", ["--front=sse"]),
    ],
)
def test_progress_keeps_a_call_alive_past_its_timeout(site, way, era, options):
    lively(site, way, era, options, timeout="2s")
    assert text(pinned(site).call("backend_work", steps=25, pause=0.1)) == "finished"


def test_progress_keeps_no_call_alive_past_the_bound(site):
    lively(site, timeout="1s", max_timeout="1s")
    assert outcome(pinned(site).call("backend_work", steps=10_000, pause=0.1)) == "unknown"


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_official_client_gets_the_numbers_and_no_text(site, mode):
    lively(site)
    pinned(site)
    reports = []

    async def note(*report):
        reports.append(report)

    async def call():
        async with httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {token('agent')}"}
        ) as http:
            transport = streamable_http_client(
                f"http://127.0.0.1:{site.port}/mcp", http_client=http
            )
            async with Client(transport, mode=mode) as client:
                arguments = {"steps": 3, "pause": 0.05}
                return await client.call_tool("backend_work", arguments, progress_callback=note)

    assert anyio.run(call).content[0].text == "finished"
    assert reports[-1] == (3, 3, None) and reports == sorted(set(reports))


@pytest.mark.parametrize("version", [HANDSHAKE, STATELESS])
def test_a_client_on_http_hears_that_a_reload_changed_its_tools(site, probe, version):
    agent = site.agent(version=version)
    if version == HANDSHAKE:
        stream = agent.begin(None, method="GET").getresponse()
    else:
        wanted = {"notifications": {"toolsListChanged": True}}
        stream = agent.begin(agent.request("subscriptions/listen", wanted)).getresponse()
        assert next_event(stream)["method"] == "notifications/subscriptions/acknowledged"
    with stream:
        site.write("probe.cedar", 'permit (principal, action == Action::"probe.echo", resource);')
        assert site.reload()
        assert next_event(stream)["method"] == CHANGED
    assert [name for name in agent.tools() if name.startswith("probe")] == ["probe_echo"]


def test_a_tool_that_a_call_enables_can_be_pinned_and_used(site):
    lively(site, "stdio")
    assert site.cli("check").returncode == 0
    agent = site.agent(transport="stdio")
    assert text(agent.call("backend_enable")) == "enabled"
    until(lambda: "extra" in site.stderr())
    assert "backend_extra" not in agent.tools()

    done = site.cli("pin", "backend", "--tool", "extra")
    assert done.returncode == 0, done.stderr
    until(lambda: "backend_extra" in agent.tools())
    until(lambda: agent.tools() and CHANGED in [notice["method"] for notice in agent.notices])
    assert text(agent.call("backend_extra")) == "extra ran"


def test_a_stream_ends_when_its_token_is_withdrawn(site, probe):
    site.config["agents"]["agent"]["token"] = {"file": site.write("token", token("agent")).name}
    with site.agent().begin(None, method="GET").getresponse() as stream:
        assert stream.status == 200
        site.write("token", token("successor"))
        assert site.reload()
        assert b"data:" not in stream.read()
