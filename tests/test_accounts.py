"""Each user's own account behind one upstream, which is built on the official Python SDK."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from playwright.sync_api import expect

from harness import MARKER, HttpAgent, held, outcome, text, token, until
from harness.accounts import KEY, WRITES_WAIT, Person, add_diary, refusal, registered, whose
from harness.console import visit
from harness.login import follow, log_in
from harness.oidc import SECRET, Provider
from servers.diary import Diary


def per_user(site, has_sessions=False, **terms):
    """The diary, with an account that lists its tools, and two people who have not connected."""
    add_diary(site, diary := Diary(site, has_sessions), grant="per_user", **terms)
    assert "only lists the tools" in log_in(site, "diary", "lister").stdout
    return diary, Person(site, "blue"), Person(site, "red")


def where_to_connect(site):
    return f"connect their account for `diary` at http://127.0.0.1:{site.console_port}/accounts"


def assert_no_token_is_readable(site, diary):
    """Every token has the marker, which `site` also looks for in what agents heard."""
    site.stop()
    kept = [path.read_bytes() for path in site.folder.rglob("*") if path.is_file()]
    kept = b"".join([*kept, site.store.dump(), str(site.audit()).encode()])
    assert diary.grants.issued and site.store.column("SELECT sealed FROM oauth_records")
    assert MARKER.encode() not in kept and MARKER.encode().hex().encode() not in kept


@pytest.mark.parametrize("has_sessions", [False, True], ids=["stateless", "sessions"])
def test_two_users_see_only_their_own_through_expiry_revocation_and_restart(site, has_sessions):
    diary, blue, red = per_user(site, has_sessions)
    mine, theirs = site.agent("blue"), site.agent("red")
    assert mine.tools() == theirs.tools() and "read" in mine.tools()
    assert where_to_connect(site) in refusal(mine)
    blue.connect()
    assert where_to_connect(site) in refusal(theirs)
    assert "acts for nobody" in refusal(site.agent()) and diary.calls == []
    red.connect()

    diary.grants.expire()
    assert outcome(mine.call("write", text="blue's")) == "done"
    assert outcome(theirs.call("write", text="red's")) == "done"
    diary.grants.expire()
    assert [it.data("read")["entries"] for it in (mine, theirs)] == [["blue's"], ["red's"]]

    diary.grants.revoke("blue")
    assert where_to_connect(site) in refusal(mine)
    assert whose(theirs) == "red" and not blue.is_connected() and red.is_connected()
    blue.connect()
    assert whose(mine) == "blue"

    site.stop()
    diary.grants.expire()
    assert [whose(site.agent("blue")), whose(site.agent("red", transport="stdio"))] == [
        "blue",
        "red",
    ]
    assert diary.entries == {"blue": ["blue's"], "red": ["red's"]} and diary.grants.reused == []
    assert bool(diary.sessions) == has_sessions
    assert all(len(people) == 1 for people in diary.sessions.values())
    assert_no_token_is_readable(site, diary)
    events = [it for it in site.audit() if it["action"] == "sekimori.account.diary"]
    assert [it["user"] for it in events] == [None, "blue", "red", "blue", "blue"]


def test_two_replicas_spend_each_refresh_token_once(site):
    site.use_postgres().config["token_key"], site.env["KEY"] = {"env": "KEY"}, KEY
    diary, blue, red = per_user(site, has_sessions=True)
    blue.connect()
    twin = site.replica().start()
    # A sign-in that began at one replica ends at the other.
    callback, red.browser.port = red.begin(), twin.console_port
    assert red.visit(callback).status == 303

    callers = [(it, name) for it in (site, twin) for name in ("blue", "red")] * 4
    agents = [it.agent(name) for it, name in callers]
    diary.grants.refresh_takes = 0.3
    with ThreadPoolExecutor(len(agents)) as pool:
        for expiries in range(3):
            assert list(pool.map(whose, agents)) == [name for _, name in callers]
            assert [diary.grants.refreshes(name) for name in ("blue", "red")] == [expiries] * 2
            diary.grants.expire()
    assert diary.grants.reused == []

    assert blue.disconnect().status == 303
    diary.grants.revoke("red")
    assert all("must connect" in refusal(agent) for agent in agents[:4])
    assert all(len(people) == 1 for people in diary.sessions.values())
    twin.stop()
    assert not [message for agent in agents for message in agent.heard if MARKER in message]
    assert_no_token_is_readable(site, diary)


def test_an_approval_runs_as_who_asked_and_only_in_that_account(site):
    diary, blue, red = per_user(site, policy=WRITES_WAIT)
    lead = site.add_approver("lead", "lead")
    mine, theirs = site.agent("blue"), site.agent("red")
    assert outcome(mine.call("write", text="early")) == "failed" and lead.list() == []
    blue.connect(), red.connect()
    kept, stale = (held(agent.call("write", text="same")) for agent in (mine, theirs))

    diary.grants.expire()
    lead.approve(kept)
    lead.await_state(kept, "executed")
    assert outcome(theirs.call("sekimori_status", id=kept)) == "denied"

    red.disconnect()
    red.connect(at_provider="someone-else")
    lead.attempt("approve", stale)
    assert "the account that it runs in" in str(lead.await_state(stale, "invalidated"))
    assert diary.entries == {"blue": ["same"]}


def test_a_sign_in_is_finished_once_and_only_by_who_began_it(site):
    diary, blue, red = per_user(site)
    callback = blue.begin()
    red.begin()
    assert "not for a sign-in that you began" in red.visit(callback).text
    assert red.visit("/accounts/diary/connect").status == 403
    assert [blue.visit(callback).status, blue.visit(callback).status] == [303, 400]
    assert blue.visit("/accounts/diary/disconnect", {}).status == 403
    assert blue.is_connected() and not red.is_connected()

    assert site.cli("logout", "diary", "--user", "blue").returncode == 0
    assert not blue.is_connected() and diary.grants.people() == {"lister"}


def test_a_record_that_is_copied_to_another_user_does_not_open(site):
    diary, blue, red = per_user(site)
    blue.connect()
    site.store.column("UPDATE oauth_records SET owner = 'red' WHERE owner = 'blue'")
    assert where_to_connect(site) in refusal(site.agent("red")) and diary.calls == []


def test_a_rest_service_has_an_account_for_each_user(site):
    diary = Diary(site)
    oauth = registered(site, diary, f"http://127.0.0.1:{site.console_port}/accounts/diary/callback")
    add_diary(site, diary, is_rest=True, grant="per_user", issuer=diary.url, **oauth)
    blue, red = Person(site, "blue"), Person(site, "red")

    def get(name):
        return site.agent(name).send(None, method="GET", path="/rest/diary/entries")

    assert get("blue").status == 502 and where_to_connect(site) in get("blue").text
    blue.connect(), red.connect()
    diary.grants.expire()
    writes = [outcome(site.agent("blue").call("write", text="blue's")) for _ in range(2)]
    assert writes == ["failed", "done"], "a write that meets a 401 is not repeated"
    assert "blue's" in get("blue").text and "blue" not in get("red").text
    diary.grants.revoke("red")
    assert where_to_connect(site) in get("red").text
    assert diary.entries == {"blue": ["blue's"], "red": []}
    assert_no_token_is_readable(site, diary)


def test_connecting_again_asks_for_the_scope_that_a_call_lacked(site):
    diary = Diary(site)
    diary.write_scope = "diary:write"
    oauth = {"grant": "per_user", "issuer": diary.url, "resource": f"{diary.url}/mcp"}
    add_diary(site, diary, is_rest=True, **oauth)
    blue = Person(site, "blue").connect()
    agent = site.agent("blue")
    assert where_to_connect(site) in text(agent.call("write", text="one"))
    assert whose(agent) == "blue"
    blue.connect()
    assert outcome(agent.call("write", text="two")) == "done"
    assert diary.entries == {"blue": ["two"]}


@pytest.fixture
def provider(site):
    """The company's provider, by which agents come for their users and people sign in."""
    provider = Provider(site)
    site.config["agents"]["agent"] = {"oidc_clients": ["bot", "assistant"]}
    site.config["oidc"]["agents"] = {"resource": provider.resource, "user_claim": "email"}
    site.config["oidc"]["approvers"] = {
        "client_id": "console",
        "client_secret": {"file": site.write("console.secret", SECRET)},
        "roles": {"lead": ["leads"]},
    }
    return provider


def agent_with(site, access_token):
    site.agents.append(HttpAgent(site.port, access_token))
    return site.agents[-1]


def test_someone_with_no_role_connects_an_account_and_sees_nothing_else(site, provider):
    diary, *_ = per_user(site)
    agent = agent_with(site.start(), provider.user_token("outsider"))
    assert where_to_connect(site) in refusal(agent)
    with httpx.Client(base_url=provider.console, trust_env=False) as browser:

        def link(start):
            page = browser.get("/accounts", follow_redirects=True).text
            return browser.get(re.search(f'href="({start}.*?)"', page)[1]).headers["Location"]

        back = browser.get(provider.sign_in(browser, link("/sign-in/provider"), "outsider"))
        assert back.headers["Location"] == "/accounts"
        assert browser.get(follow(link("/accounts/diary"), "outsider")).status_code == 303
        assert whose(agent) == "outsider"
        assert "must connect" in refusal(agent_with(site, provider.user_token("blue")))

        form = {"token": re.search(r'name="token" value="(.*?)"', browser.get("/accounts").text)[1]}
        assert browser.get("/").headers["Location"] == "/accounts"
        for path in ("/audit", "/approvals/1", "/accounts/%2e%2e/audit", "/api/approvals"):
            assert browser.get(path).status_code in (401, 403, 404), path
        assert browser.post("/switch", data=form | {"stopped": "true"}).status_code == 403
        assert browser.post("/accounts/diary/disconnect", data=form).status_code == 303
    assert where_to_connect(site) in refusal(agent) and diary.grants.people() == {"lister"}


@pytest.mark.parametrize("grant", ["token_exchange", "on_behalf_of"])
def test_a_users_token_is_exchanged_and_never_reaches_the_upstream(site, provider, grant):
    diary = Diary(site)
    diary.trusted, oauth = provider, registered(site, diary, "http://127.0.0.1/unused")
    add_diary(site, diary, WRITES_WAIT, grant=grant, token_url=f"{diary.url}/exchange", **oauth)
    lead = site.add_approver("lead", "lead")
    site.add_agent("plain").start()
    tokens = [provider.user_token(name) for name in ("blue", "red", "outsider")]
    blue, red, outsider = (agent_with(site, it) for it in tokens)
    assert [whose(it) for it in (blue, red, blue)] == ["blue", "red", "blue"]
    field = "subject_token" if grant == "token_exchange" else "assertion"
    assert [form[field] for form in diary.exchanges if field in form] == tokens[:2]
    assert outcome(outsider.call("read")) == "failed" and "`invalid_grant`" in site.stderr()
    assert "acts for nobody" in refusal(agent_with(site, token("plain")))

    approval = held(red.call("write", text="red's"))
    lead.approve(approval)
    lead.await_state(approval, "executed")
    assert diary.entries == {"blue": [], "red": ["red's"]}

    # The second time, the refusal meets a session that is only being opened.
    for restarts in (False, True):
        diary.grants.revoke("blue")
        if restarts:
            site.stop(), site.start()
        assert "call again" in refusal(blue)
        assert whose(blue) == "blue"
    assert not set(tokens) & set(diary.presented)
    assert_no_token_is_readable(site, diary)
    assert not [it for it in tokens if it.encode() in site.store.dump() or it in site.stderr()]


def test_an_approval_that_outlasts_a_traded_token_runs_when_the_agent_returns(site, provider):
    diary = Diary(site)
    diary.trusted, oauth = provider, registered(site, diary, "http://127.0.0.1/unused")
    oauth |= {"grant": "token_exchange", "token_url": f"{diary.url}/exchange"}
    add_diary(site, diary, WRITES_WAIT, is_rest=True, **oauth)
    lead, diary.grants.life = site.add_approver("lead", "lead"), 2
    agent = agent_with(site.start(), provider.user_token("blue"))
    approval = held(agent.call("write", text="late"))
    [traded], diary.grants.life = diary.grants.access.values(), 3600
    until(lambda: time.time() > traded.expires_at)
    lead.approve(approval)
    until(lambda: site.store.column("SELECT id FROM oauth_records") == [])
    assert lead.get(approval)["state"] == "approved" and diary.calls == []
    agent.call("sekimori_status", id=approval)
    lead.await_state(approval, "executed")
    assert diary.entries == {"blue": ["late"]} and traded.token not in diary.presented


def test_a_real_browser_keeps_its_session_on_the_way_back_from_another_site(site, browser):
    diary = Diary(site, host="localhost")
    add_diary(site, diary, grant="per_user")
    assert log_in(site, "diary", "lister").returncode == 0
    Person(site, "blue")
    agent = site.agent("blue")
    with browser.new_context(base_url=f"http://127.0.0.1:{site.console_port}") as context:
        visit(page := context.new_page(), "/accounts", "blue")
        page.get_by_role("link", name="Connect").click()
        page.get_by_role("textbox").fill("blue")
        page.get_by_role("button", name="Allow").click()
        expect(page.get_by_role("link", name="Connect again")).to_be_visible()
        assert whose(agent) == "blue"
        page.get_by_role("button", name="Disconnect").click()
        expect(page.get_by_text("Not connected")).to_be_visible()
    assert diary.grants.people() == {"lister"}
