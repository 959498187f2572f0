"""`doctor` finds what would keep the boundary from working or from binding."""

import json
import os
import tempfile

import pytest

from harness import MARKER, free_port
from servers.ledger_bank import Bank

SECRET = f"{MARKER}-0123456789"


@pytest.fixture
def bank(site):
    bank = Bank(site)
    site.write("bank.key", SECRET).chmod(0o600)
    site.config["upstreams"]["bank"]["headers"] = {"X-Key": {"file": "bank.key"}}
    assert site.cli("check").returncode == 0
    return bank


def complaints(site, **servers):
    servers["boundary"] = {"url": f"http://localhost:{site.port}/mcp"}
    client = site.write("client.json", json.dumps({"mcpServers": servers}))
    done = site.cli("doctor", "--client", client, "--json")
    found = [line for line in map(json.loads, done.stdout.splitlines()) if line["level"] != "ok"]
    # The client has the test's own account. test_sandboxed_children.py follows that advice.
    assert found.pop()["check"] == "confinement"
    assert done.returncode == any(line["level"] == "failure" for line in found)
    assert MARKER not in done.stdout + done.stderr
    return "\n".join(f"{line['level']}: {line['message']}" for line in found).replace(
        f"{site.folder}/", ""
    )


def test_a_sound_deployment_has_no_complaint(site, bank):
    assert complaints(site) == ""


def test_a_client_that_goes_round_the_boundary(site, bank):
    url = site.config["upstreams"]["bank"]["url"]
    direct = "failure: client.json: `x` reaches upstream `bank` directly"
    assert complaints(site, x={"url": url}) == direct
    assert complaints(site, x={"command": "npx", "args": ["mcp-remote", url]}) == direct
    assert (
        complaints(site, x={"command": "other"})
        == "warning: client.json: `x` is not behind the boundary"
    )
    leaked = complaints(site, x={"command": "other", "env": {"K": SECRET}})
    assert "failure: client.json holds a credential of upstream `bank`" in leaked
    assert "own account" in complaints(
        site, x={"command": "sekimori", "args": ["stdio", "--agent", "a"]}
    )


def test_a_basic_password_and_an_upstream_on_the_boundarys_own_host(site, bank):
    upstream = site.config["upstreams"]["bank"]
    upstream["basic"] = {"user": "bot", "password": upstream.pop("headers")["X-Key"]}
    site.config["allowed_hosts"] = ["127.0.0.1"]
    found = complaints(site, x={"url": upstream["url"], "env": {"K": SECRET}})
    assert "reaches upstream `bank` directly" in found and "holds a credential" in found


def test_one_package_is_known_under_another_launcher(site, memory):
    server = {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory@latest"]}
    assert "`x` reaches upstream `memory` directly" in complaints(site, x=server)


def test_files_that_others_can_change(site, bank):
    (site.folder / "bank.cedar").chmod(0o666)
    assert complaints(site) == "failure: every account can change bank.cedar: chmod go-w"


def test_a_secret_that_others_can_read(site, bank):
    # The tests' own folders let nobody else in.
    with tempfile.NamedTemporaryFile("w", dir="/tmp") as key:
        print(SECRET, file=key, flush=True)
        site.config["upstreams"]["bank"]["headers"] = {"X-Key": {"file": key.name}}
        assert complaints(site) == ""
        os.chmod(key.name, 0o644)
        assert complaints(site) == f"failure: every account can read {key.name}: chmod go-r"


def test_upstreams_that_are_down_and_policies_that_do_not_load(site, bank):
    site.config["upstreams"]["bank"]["url"] = f"http://127.0.0.1:{free_port()}/mcp"
    site.add_upstream("jira", "jira", url=f"http://127.0.0.1:{free_port()}")
    bank.policy("permit (")
    found = complaints(site)
    assert all(
        it in found
        for it in ("`bank` cannot be reached", "`jira` cannot be reached", "bank.cedar:4")
    )
