"""The real binary in front of servers built on the official Python SDK."""

import json
import os
import signal
import socket
import sys
from base64 import b64encode
from ipaddress import ip_address
from pathlib import Path

import pytest
from cryptography import x509

from eval.common.authority import issue
from harness import HANDSHAKE, MARKER, STATELESS, outcome, text, until
from servers.upstream_backend import Backend

REVISIONS = {"stateless": STATELESS, "handshake": HANDSHAKE}
LOOPBACK = x509.IPAddress(ip_address("127.0.0.1"))
NOTES = """
stateless = true

[records.Note]
id = "id"
fields.id = { type = "string" }

[tools.notes]
verb = "read"
returns = { record = "Note", at = "notes[]" }

[tools.slow_read]
verb = "read"
returns = { record = "Note", at = "notes[]" }
"""

each_era = pytest.mark.parametrize("era", REVISIONS)
each_transport = pytest.mark.parametrize("way", ["stdio", "events"])


def pinned(site):
    """An agent of a deployment whose tools have all been seen once."""
    checked = site.cli("check")
    assert checked.returncode == 0, checked.stdout + checked.stderr
    return site.agent()


def echoes(agent, name="backend", words="hello"):
    result = agent.call(f"{name}_echo", text=words)
    return outcome(result) == "done" and text(result) == words


def private_logs(site):
    return list((site.folder / "state").rglob("*.log"))


def complaint(site):
    checked = site.cli("check")
    assert MARKER not in checked.stdout + checked.stderr
    return checked.stdout + checked.stderr


def test_every_transport_in_both_eras_at_once(site):
    backends = {
        (way + era, revision): Backend(site, way, era, name=way + era)
        for way in ("stdio", "events", "json")
        for era, revision in REVISIONS.items()
    }
    agent = pinned(site)
    for (name, revision), backend in backends.items():
        # The SDK refuses a call whose Mcp-Param header does not match its argument.
        for words in ("plain", " 関守\n", "=?base64?QQ==?="):
            assert echoes(agent, name, words), name
        assert [call["revision"] for call in backend.events("echo")] == [revision] * 3


def test_https_needs_the_private_authority(site):
    authority, certificate = issue(site.folder, LOOPBACK)
    Backend(site, "events", "stateless", options=["--certificate", certificate])
    assert "unknown authority" in complaint(site)
    site.config["upstreams"]["backend"]["ca_file"] = authority.name
    assert echoes(pinned(site))


def test_a_certificate_for_another_host_is_refused(site):
    authority, certificate = issue(site.folder, x509.DNSName(f"{MARKER}.example"))
    options = ["--certificate", certificate]
    Backend(site, "events", "stateless", options=options, ca_file=authority.name)
    assert "another host" in complaint(site)


def test_configured_headers_are_sent_and_stay_out_of_the_log(site):
    headers = {"Authorization": {"env": "BACKEND_AUTH"}}
    Backend(site, "json", "handshake", options=["--token", "right-token"], headers=headers)
    site.env["BACKEND_AUTH"] = "Bearer wrong-token"
    assert "HTTP status 401" in complaint(site)
    (log,) = private_logs(site)
    assert f"{MARKER}: not [secret]" in log.read_text()
    site.env["BACKEND_AUTH"] = "Bearer right-token"
    assert echoes(pinned(site))


def test_basic_is_encoded_and_stays_out_of_the_log(site):
    basic = {"user": "bot@example.com", "password": {"env": "BACKEND_PASSWORD"}}
    encoded = b64encode(b"bot@example.com:right:password").decode()
    Backend(
        site, "json", "handshake", options=["--scheme", "Basic", "--token", encoded], basic=basic
    )
    site.env["BACKEND_PASSWORD"] = "wrong-password"
    assert "HTTP status 401" in complaint(site)
    (log,) = private_logs(site)
    assert f"{MARKER}: not [secret]" in log.read_text()
    site.env["BACKEND_PASSWORD"] = "right:password"
    assert echoes(pinned(site))


def test_loopback_is_reached_without_the_proxy(site):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        site.env |= dict.fromkeys(["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"], address)
        site.env |= {"no_proxy": "", "NO_PROXY": ""}
        Backend(site, "json", "stateless")
        assert echoes(pinned(site))


def test_a_childs_stderr_goes_to_the_private_log_alone(site):
    site.env["BACKEND_KEY"] = "a-secret-key"
    Backend(site, "stdio", "stateless", env={"BACKEND_KEY": {"env": "BACKEND_KEY"}})
    assert echoes(pinned(site))
    (log,) = private_logs(site)
    until(lambda: f"{MARKER} on stderr, with [secret]" in log.read_text())
    assert log.stat().st_mode & 0o777 == 0o600


def test_upstreams_that_are_down_or_hang_hold_up_nothing(site):
    Backend(site, "json", "stateless")
    gone = Backend(site, "json", "stateless", name="gone")
    stuck = Backend(site, "json", "stateless", name="stuck", start_timeout="1h")
    assert site.cli("check").returncode == 0
    gone.stop()
    os.kill(stuck.process.pid, signal.SIGSTOP)
    site.add_upstream("absent", "opaque", command=["./absent"])
    site.add_upstream("mute", "opaque", command=["sleep", "3600"], start_timeout="1h")

    agent = site.agent()
    assert echoes(agent)
    assert {"backend_echo", "gone_echo", "stuck_echo"} <= agent.tools().keys()
    assert outcome(agent.call("gone_echo", text="hello")) == "failed"
    until(lambda: "program `./absent` was not found" in site.stderr())
    gone.start()
    until(lambda: echoes(agent, "gone"))


@each_era
def test_a_killed_child_is_restarted_and_ends_with_the_gateway(site, era):
    backend = Backend(site, "stdio", era)
    agent = pinned(site)
    assert echoes(agent)
    os.kill(backend.events("echo")[0]["pid"], signal.SIGKILL)
    until(lambda: "ended by signal 9" in site.stderr())
    until(lambda: echoes(agent))
    first, second = (call["pid"] for call in backend.events("echo"))
    assert first != second
    site.stop()
    with pytest.raises(ProcessLookupError):
        os.kill(second, 0)


def test_a_read_carries_on_in_a_new_session(site):
    backend = Backend(site, "events", "handshake", connector=site.write("notes.toml", NOTES).name)
    agent = pinned(site)
    assert agent.data("backend_notes") == {"notes": [{"id": "1"}]}
    backend.stop()
    backend.start()
    assert agent.data("backend_notes") == {"notes": [{"id": "1"}]}
    assert len(backend.events("notes")) == 2


def test_a_write_in_an_expired_session_fails_and_is_not_repeated(site):
    backend = Backend(site, "events", "handshake")
    agent = pinned(site)
    assert echoes(agent)
    backend.stop()
    backend.start()
    refused = agent.call("backend_echo", text="hello")
    assert outcome(refused) == "failed" and "session has ended" in text(refused)
    assert echoes(agent)
    assert len(backend.events("echo")) == 2


def test_a_write_that_a_stateless_server_turned_away_runs_once_in_a_new_session(site):
    connector = site.write("any.toml", 'extends = "opaque"\nstateless = true').name
    backend = Backend(site, "events", "handshake", connector=connector)
    agent = pinned(site)
    assert echoes(agent)
    backend.stop()
    backend.start()
    assert echoes(agent)
    assert len(backend.events("echo")) == 2


@each_era
@each_transport
def test_a_write_that_times_out_is_unknown_and_ran_once(site, way, era):
    backend = Backend(site, way, era, timeout="2s")
    agent = pinned(site)
    assert outcome(agent.call("backend_slow_write")) == "unknown"
    assert echoes(agent)
    site.stop()
    assert len(backend.events("slow_write")) == 1
    entries = [entry for entry in site.audit() if entry["action"] == "backend.slow_write"]
    assert [entry["outcome"] for entry in entries] == ["started", "unknown"]


@each_era
@each_transport
def test_a_write_that_loses_its_connection_is_unknown_and_ran_once(site, way, era):
    backend = Backend(site, way, era)
    agent = pinned(site)
    assert echoes(agent)
    assert outcome(agent.call("backend_fatal_write")) == "unknown"
    if backend.process:
        backend.stop()
        backend.start()
    until(lambda: echoes(agent))
    assert len(backend.events("fatal_write")) == 1


@each_era
@each_transport
def test_an_agents_cancellation_reaches_the_backend(site, way, era):
    connector = site.write("notes.toml", NOTES).name
    backend = Backend(site, way, era, connector=connector, timeout="1h")
    assert site.cli("check").returncode == 0
    agent = site.agent(transport="stdio")
    request = agent.tool_request("backend_slow_read")
    agent.send(request)
    until(lambda: backend.events("slow_read"))
    assert not backend.events("cancelled")
    agent.notify("notifications/cancelled", {"requestId": request["id"]})
    until(lambda: backend.events("cancelled"))


def test_half_an_emoji_in_a_text_block_of_json_loses_no_record(site):
    schema = {"type": "object", "properties": {"result": {"type": "object"}}}
    site.write("tools.json", json.dumps([{"name": "notes", "inputSchema": schema}]))
    connector = NOTES.partition("[tools.slow_read]")[0] + "args.result = {}"
    command = [sys.executable, Path(__file__).parent / "servers/scripted.py"]
    site.add_upstream("app", site.write("notes.toml", connector).name, command=command)
    block = {"type": "text", "text": json.dumps({"notes": [{"id": "cut \ud83d"}, {"id": "🙂"}]})}
    notes = site.agent().data("app_notes", result={"content": [block]})["notes"]
    assert notes == [{"id": "cut \ufffd"}, {"id": "🙂"}]


@pytest.mark.parametrize("way", ["stdio", "events", "json"])
def test_an_oversized_reply_fails_its_own_call_alone(site, way):
    site.config["limits"] = {"response_bytes": 100_000}
    Backend(site, way, "handshake")
    agent = pinned(site)
    # An opaque tool counts as a write, and this one did run.
    assert outcome(agent.call("backend_large", size=2_000_000)) == "unknown"
    assert echoes(agent)
