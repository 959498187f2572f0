"""A shared account at an MCP server with OAuth, which is built on the official Python SDK."""

import socket
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import DEPS, MARKER, TESTS, free_port, outcome, text, until
from harness.accounts import KEY, add_diary, refusal, registered, whose
from harness.login import follow, log_in, logging_in
from servers.diary import Diary


@pytest.fixture
def diary(site):
    add_diary(site, diary := Diary(site))
    return diary


def signed_in(site, person="team", **where):
    done = log_in(site, "diary", person, **where)
    assert done.returncode == 0 and MARKER not in done.stdout + done.stderr, done
    return site


def test_a_url_is_all_that_the_config_needs(site, diary):
    checked = site.cli("check")
    assert checked.returncode != 0 and "sekimori login diary" in checked.stderr
    agent = signed_in(site).agent()
    assert outcome(agent.call("write", text="one")) == "done"
    assert whose(agent) == "team" and diary.entries == {"team": ["one"]}
    assert stat.S_IMODE((site.folder / "state/token.key").stat().st_mode) == 0o600

    assert "The provider has revoked" in site.cli("logout", "diary").stdout
    assert diary.grants.people() == set()
    assert "sekimori login diary" in refusal(agent)
    assert "no such account" in site.cli("logout", "diary").stderr
    signed_in(site, "other")
    assert whose(agent) == "other"


def test_a_server_that_was_started_before_the_sign_in_needs_no_restart(site, diary):
    assert site.agent().tools().keys() <= {"sekimori_status"}
    assert signed_in(site).cli("check").returncode == 0
    until(lambda: site.reload() and "read" in site.agent().tools())
    assert whose(site.agent()) == "team"


def test_without_a_browser_the_address_is_pasted(site, diary):
    with logging_in(site, "diary") as login:
        address = follow(login.page, "team")
        assert login.visit(address.replace("state=", "state=x")).status_code == 404
        login.paste("something else")
        login.paste(f"  {address}")
        done = login.finish()
    assert done.returncode == 0 and "That is not the address" in done.stdout
    assert whose(site.agent(transport="stdio")) == "team"


def test_a_refused_sign_in_leaves_the_earlier_account(site, diary):
    done = log_in(signed_in(site), "diary", person=None)
    assert done.returncode != 0 and "`access_denied`" in done.stderr
    assert whose(site.agent()) == "team"


def test_a_clients_secret_goes_only_to_the_provider_in_the_config(site, diary):
    port = free_port()
    oauth = registered(site, diary, f"http://127.0.0.1:{port}/callback")
    add_diary(site, diary, **oauth)
    assert "set `oauth.issuer`" in log_in(site, "diary", "team", port).stderr
    add_diary(site, diary, **oauth, issuer=f"{diary.url}/another")
    assert "another provider" in log_in(site, "diary", "team", port).stderr
    add_diary(site, diary, **oauth, issuer=diary.url)
    agent = signed_in(site, port=port).agent()
    diary.grants.expire()
    assert whose(agent) == "team" and list(diary.grants.clients) == ["sekimori"]
    assert "The provider has revoked" in site.cli("logout", "diary").stdout


def test_a_token_is_renewed_when_its_time_is_up_and_is_not_sent_again(site, diary):
    diary.grants.life = 1
    signed_in(site)
    [first], diary.grants.life = diary.grants.access.values(), 3600
    until(lambda: time.time() > first.expires_at)
    assert whose(site.agent()) == "team"
    assert first.token not in diary.presented and diary.grants.refreshes("team") == 1


def test_a_provider_that_is_down_costs_no_account(site, diary):
    agent = signed_in(site).agent()
    assert whose(agent) == "team"
    diary.is_provider_down = True
    diary.grants.expire()
    assert "not available" in refusal(agent)
    assert "cannot renew an OAuth token: HTTP status 503" in site.stderr()
    diary.is_provider_down = False
    until(lambda: outcome(agent.call("read")) == "done")


def test_tokens_that_arrive_after_a_logout_are_revoked_too(site, diary):
    agent = signed_in(site).agent()
    diary.grants.is_stalled = True
    diary.grants.expire()
    with ThreadPoolExecutor() as pool:
        call = pool.submit(refusal, agent)
        until(lambda: diary.grants.spent)
        signed_out = site.cli("logout", "diary")
        diary.grants.is_stalled = False
        assert signed_out.returncode == 0 and "sekimori login diary" in call.result()
    assert diary.grants.people() == set() and diary.calls == []


def test_a_persons_token_is_not_for_a_plain_url_on_the_network(site, diary):
    endpoints = {"authorization_url": f"{diary.url}/authorize", "token_url": f"{diary.url}/token"}
    add_diary(site, diary, is_rest=True, client_id="sekimori", **endpoints)
    site.config["upstreams"]["diary"]["url"] = "http://diary.example/api"
    with logging_in(site, "diary") as login:
        assert login.page is None and "must be https://" in login.finish().stderr


def test_a_wrong_key_fails_aloud_and_loses_nothing(site, diary):
    site.config["token_key"], site.env["KEY"] = {"env": "KEY"}, KEY
    assert signed_in(site).cli("check").returncode == 0
    site.env["KEY"] = KEY.upper()
    diary.presented.clear()
    assert "sekimori login diary" in refusal(site.agent())
    assert "`token_key`" in site.stderr() and not any(diary.presented)
    site.stop()
    site.env["KEY"] = KEY
    assert whose(site.agent()) == "team"
    site.env["KEY"] = "short"
    assert "shorter than 32" in site.cli("check").stderr


def test_no_token_follows_a_changed_url(site, diary):
    assert signed_in(site).cli("check").returncode == 0
    add_diary(site, other := Diary(site))
    assert "sekimori login diary" in refusal(site.agent())
    assert other.presented and not any(other.presented)


@pytest.mark.parametrize(
    ("oauth", "cause"),
    [
        ({"grant": "per_user"}, "need a `token_key`"),
        ({"grant": "token_exchange", "client_id": "a"}, "needs a `client_secret`"),
        ({"issuer": "http://provider.example"}, "must be an https:// URL"),
        ({"grant": "shared", "client_id": "a", "token_url": "https://a.example"}, "authorization_"),
    ],
)
def test_a_mistake_in_the_config_is_named(site, oauth, cause):
    site.use_postgres().add_upstream("up", "opaque", url="http://127.0.0.1:1/mcp", oauth=oauth)
    checked = site.cli("check")
    assert checked.returncode != 0 and cause in checked.stderr


def test_a_server_on_fastmcp_takes_the_client_that_registers(site):
    port = free_port()
    command = [DEPS / "atlassian/bin/python", TESTS / "servers/fastmcp_oauth.py", str(port)]
    server = site.cleanup.enter_context(subprocess.Popen(command))
    site.cleanup.callback(server.kill)

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    until(listens)
    site.add_upstream("crm", "opaque", url=f"http://127.0.0.1:{port}/mcp")
    done = log_in(site, "crm")
    assert done.returncode == 0, done.stderr
    assert text(site.agent().call("crm_deals")) == "one deal"


def test_a_refresh_token_goes_only_to_the_provider_in_the_config(site, diary):
    site.env["REFRESH_TOKEN"] = MARKER
    add_diary(site, diary, client_id="sekimori", refresh_token={"env": "REFRESH_TOKEN"})
    assert "set `oauth.issuer`" in site.cli("check").stderr
