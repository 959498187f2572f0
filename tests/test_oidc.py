"""Agents by access token and approvers by sign-in, against a real provider."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import anyio
import httpx
import httpx2
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.auth.extensions.client_credentials import ClientCredentialsOAuthProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata

from harness import HttpAgent, held, outcome
from harness.oidc import SECRET, Provider
from servers.ledger_bank import NEEDS_LEAD, Bank, rule

OWN_TEAM = rule(
    "", 'in Action::"read"', "context has user && !context.user.groups.contains(resource.team)"
)


@pytest.fixture
def bank(site):
    return Bank(site)


@pytest.fixture
def provider(site, bank):
    provider = Provider(site)
    site.config["agents"]["agent"] = {"oidc_clients": ["bot", "assistant"]}
    site.config["oidc"]["agents"] = {
        "resource": provider.resource,
        "scopes": ["mcp"],
        "user_claim": "email",
    }
    site.config["oidc"]["approvers"] = {
        "client_id": "console",
        "client_secret": {"file": site.write("console.secret", SECRET)},
        "roles": {"lead": ["leads"], "risk": ["risk"]},
    }
    return provider


def agent_with(site, token):
    if not site.process:
        site.start()
    site.agents.append(HttpAgent(site.port, token))
    return site.agents[-1]


def knock(site, token):
    agent = agent_with(site, token)
    return agent.send(agent.tool_request("get_account", id="A1"))


class Tokens:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


def read_as_official_client(site, provider, auth):
    async def call():
        async with (
            httpx2.AsyncClient(auth=auth, trust_env=False) as http,
            Client(streamable_http_client(provider.resource, http_client=http)) as client,
        ):
            return await client.call_tool("get_account", {"id": "A1"})

    site.start()
    with ThreadPoolExecutor() as pool:
        return pool.submit(anyio.run, call).result().structured_content["id"]


def test_the_official_client_finds_the_provider_from_the_metadata(site, provider):
    auth = ClientCredentialsOAuthProvider(
        provider.resource, Tokens(), "bot", "plain", issuer=provider.issuer
    )
    assert read_as_official_client(site, provider, auth) == "A1"


def test_a_client_that_registers_itself_acts_for_the_person_who_signs_in(site, provider):
    site.config["agents"]["agent"]["oidc_clients"] = ["*"]
    returned = {}

    async def visit(url):
        with httpx.Client(trust_env=False) as browser:
            returned.update(httpx.URL(provider.sign_in(browser, url, "blue")).params)

    async def come_back():
        return AuthorizationCodeResult(**returned)

    about = OAuthClientMetadata(
        redirect_uris=[f"{provider.console}/never-visited"], grant_types=["authorization_code"]
    )
    auth = OAuthClientProvider(provider.resource, about, Tokens(), visit, come_back)
    assert read_as_official_client(site, provider, auth) == "A1"
    site.stop()
    [read] = [entry for entry in site.audit() if entry["outcome"] == "done"]
    assert (read["agent"], read["user"]) == ("agent", "blue@example.com")


def test_any_client_means_no_machine_no_console_and_no_other_agents_client(site, bank, provider):
    site.config["agents"] = {"agent": {"oidc_clients": ["*"]}, "named": {"oidc_clients": ["bot"]}}
    person = {"sub": "blue", "email": "blue@example.com"}
    refused = [provider.forge(client_id=it, **person) for it in ("console", "*", None)]
    for token in [*refused, provider.own_token("stranger")]:
        response = knock(site, token)
        assert response.status == 401 and "client is no agent" in response.text
    assert bank.calls == []
    for client in ("bot", "new"):
        assert knock(site, provider.forge(client_id=client, **person)).status == 200
    site.stop()
    done = [entry["agent"] for entry in site.audit() if entry["outcome"] == "done"]
    assert done == ["named", "agent"]


def test_a_missing_scope_is_403_and_says_what_to_ask_for(site, bank, provider):
    response = knock(site, provider.forge(scope="mcp:other"))
    assert response.status == 403 and bank.calls == []
    metadata = provider.resource.replace("/mcp", "/.well-known/oauth-protected-resource/mcp")
    assert response.headers["WWW-Authenticate"] == (
        f'Bearer resource_metadata="{metadata}", scope="mcp", error="insufficient_scope"'
    )


def test_entra_is_asked_for_a_long_scope_and_grants_a_short_one_or_a_role(site, provider):
    scope = f"{provider.resource}/Tools.Call"
    site.config["oidc"]["agents"] |= {"scopes": [scope], "audience": "api-id", "user_claim": "oid"}
    common = {"aud": "api-id", "tid": "tenant", "azp": "bot", "client_id": None, "scope": None}
    person = common | {"sub": "pairwise", "oid": "5b0a"}
    app = common | {"sub": "7c1e", "oid": "7c1e"}
    cases = [
        (200, person | {"scp": "profile Tools.Call"}),
        (200, app | {"roles": ["Tools.Call.All"]}),
        (403, person | {"scp": "profile", "roles": ["Tools.Call.All"]}),
        (403, app | {"roles": ["Other.All"]}),
        (403, app),
        (401, person | {"scp": "Tools.Call", "aud": "another-api"}),
    ]
    for status, claims in cases:
        assert knock(site, provider.forge(**claims)).status == status, claims
    path = "/.well-known/oauth-protected-resource/mcp"
    assert (
        f'"scopes_supported":["{scope}"]' in site.agents[0].send(None, method="GET", path=path).text
    )
    site.stop()
    assert [entry["user"] for entry in site.audit() if entry["outcome"] == "done"] == ["5b0a", None]


def test_a_token_that_is_not_for_this_resource_reaches_no_backend(site, bank, provider):
    other_key = rsa.generate_private_key(65537, 2048)
    overage = {"sub": "x", "email": "x@example.com", "_claim_names": {"groups": "src"}}
    refused = [
        ("another audience", provider.own_token(resource="https://other.example/mcp")),
        ("lacks the claim", provider.forge(sub="someone")),
        ("client is no agent", provider.own_token("stranger")),
        ("address is not verified", provider.user_token("unverified")),
        ("leaves out the user's groups", provider.forge(**overage)),
        ("another issuer", provider.forge(iss="http://127.0.0.1:1")),
        ("has expired", provider.forge(exp=time.time() - 60)),
        ("not valid yet", provider.forge(nbf=time.time() + 600)),
        ("lacks an issuer", provider.forge(exp=None)),
        ("lacks an issuer", provider.forge(aud=None)),
        ("signature is not valid", provider.forge(other_key)),
        ("signature is not valid", provider.forge("a shared secret" * 3, "HS256")),
        ("not a signed JWT", provider.forge(algorithm="none")),
    ]
    for cause, token in refused:
        response = knock(site, token)
        assert response.status == 401 and cause in response.text, (cause, response.text)
        assert 'error="invalid_token"' in response.headers["WWW-Authenticate"]
        assert token not in site.stderr() and token.encode() not in site.store.dump()
    assert bank.calls == []
    assert knock(site, provider.forge()).status == 200


def test_a_new_key_works_at_once_and_the_withdrawn_one_stops(site, provider):
    old = provider.own_token()
    assert knock(site, old).status == 200
    provider.rotate()
    assert knock(site, provider.own_token()).status == 200
    assert knock(site, old).status == 401


def test_a_provider_that_is_down_is_no_reason_to_drop_a_token(site, provider):
    known = provider.own_token()
    assert knock(site, known).status == 200
    provider.rotate()
    unknown = provider.own_token()
    provider.stop()
    assert [knock(site, token).status for token in (unknown, known)] == [503, 200]


def test_policy_sees_the_user_and_so_does_the_audit(site, bank, provider):
    bank.policy(OWN_TEAM).accounts["A2"]["team"] = "red"
    tokens = [provider.user_token("blue"), provider.user_token("red"), provider.own_token()]
    listings = [agent_with(site, token).data("list_accounts")["accounts"] for token in tokens]
    assert [len(accounts) for accounts in listings] == [39, 1, 40]
    site.stop()
    users = [entry["user"] for entry in site.audit()]
    assert users == ["blue@example.com", "red@example.com", None]


def test_a_machines_token_has_no_user(site, bank, provider):
    bank.policy(rule("", 'in Action::"read"', "!(context has user)"))
    del site.config["oidc"]["agents"]["user_claim"]
    machines = [
        {"sub": "bot@clients", "gty": "client-credentials"},
        {"sub": "7c1e", "oid": "7c1e", "tid": "tenant", "roles": ["Mcp.Call"]},
        {"sub": "1d2d", "preferred_username": "service-account-bot"},
    ]
    tokens = [provider.forge(**claims) for claims in [*machines, {"sub": "ann"}]]
    calls = [agent_with(site, token).call("get_account", id="A1") for token in tokens]
    assert [outcome(call) for call in calls] == ["denied"] * 3 + ["done"]
    site.stop()
    assert [entry["user"] for entry in site.audit()] == [None] * 3 + ["ann"]


def test_an_approval_is_one_users(site, bank, provider):
    bank.policy(NEEDS_LEAD, rule("", when="!(context has user)"))
    blue, red = (agent_with(site, provider.user_token(name)) for name in ("blue", "red"))
    mine, theirs = (held(agent.call("pay", id="A1", amount=1)) for agent in (blue, red))
    assert mine != theirs and bank.lead.get(mine)["user"] == "blue@example.com"
    bank.lead.approve(mine)
    bank.lead.await_state(mine, "executed")
    assert [outcome(it.call("sekimori_status", id=mine)) for it in (red, blue)] == [
        "denied",
        "done",
    ]
    assert bank.written() == ["A1"]


def browse(site, provider):
    if not site.process:
        site.start()
    return site.cleanup.enter_context(httpx.Client(base_url=provider.console, trust_env=False))


def callback(provider, browser, person, path="/"):
    link = re.search(
        r'href="(/sign-in/provider.*?)"', browser.get(path, follow_redirects=True).text
    )
    return provider.sign_in(browser, browser.get(link[1]).headers["Location"], person)


def approve(browser, approval):
    form = dict(
        re.findall(
            r'name="(token|digest)" value="(.*?)"', browser.get(f"/approvals/{approval}").text
        )
    )
    return browser.post(f"/approvals/{approval}/approve", data=form).status_code


def test_groups_are_roles_and_one_person_fills_only_one(site, bank, provider):
    bank.policy(rule('@approver("lead, risk")'))
    del site.config["approvers"]
    approval = held(agent_with(site, provider.own_token()).call("pay", id="A1", amount=1))
    both, red, page = browse(site, provider), browse(site, provider), f"/approvals/{approval}"
    assert "password" not in both.get("/sign-in").text
    assert both.get(callback(provider, both, "both", page)).headers["Location"] == page
    assert [approve(both, approval), approve(both, approval)] == [303, 409]
    assert bank.writes() == []
    red.get(callback(provider, red, "red"))
    assert approve(red, approval) == 303
    site.config["approval_wait"] = "20s"
    assert site.reload()
    assert outcome(site.agents[0].call("sekimori_status", id=approval)) == "done"
    site.stop()
    assert "both@example.com, red@example.com" in {entry["approver"] for entry in site.audit()}


@pytest.mark.parametrize(
    ("person", "status"), [("outsider", 403), ("unverified", 401), ("console", 401)]
)
def test_someone_with_no_role_or_no_verified_name_gets_no_session(site, provider, person, status):
    browser = browse(site, provider)
    assert browser.get(callback(provider, browser, person)).status_code == status
    assert browser.get("/").status_code == 303


@pytest.mark.parametrize(
    ("groups_scope", "setting", "asked", "status"),
    [
        ("groups", {}, "openid email profile groups", 303),
        ("profile", {}, "openid email profile", 303),
        ("groups", {"scopes": ["email"]}, "openid email", 403),
    ],
)
def test_groups_are_asked_for_where_the_provider_has_that_scope(
    site, provider, groups_scope, setting, asked, status
):
    provider.groups_scope = groups_scope
    provider.rotate()
    site.config["oidc"]["approvers"] |= setting
    browser = browse(site, provider)
    url = browser.get("/sign-in/provider").headers["Location"]
    assert parse_qs(urlsplit(url).query)["scope"] == [asked]
    assert browser.get(provider.sign_in(browser, url, "blue")).status_code == status


def test_a_callback_works_once_and_only_in_the_browser_that_began_it(site, provider):
    mine, other = browse(site, provider), browse(site, provider)
    url = callback(provider, mine, "blue")
    assert other.get(url).status_code == 403
    other.get("/sign-in/provider")
    assert other.get(url).status_code == 403
    stolen = re.sub(
        r"code=[^&]+", re.search(r"code=[^&]+", url)[0], callback(provider, other, "red")
    )
    assert other.get(stolen).status_code == 401
    assert other.get("/").status_code == 303
    url = callback(provider, fresh := browse(site, provider), "blue")
    assert [fresh.get(url).status_code, fresh.get(url).status_code] == [303, 401]


def test_a_reload_takes_a_groups_role_from_open_sessions(site, provider):
    browser = browse(site, provider)
    browser.get(callback(provider, browser, "red"))
    assert browser.get("/").status_code == 200
    del site.config["oidc"]["approvers"]["roles"]["risk"]
    assert site.reload() and browser.get("/").status_code == 303


@pytest.mark.parametrize(
    ("oidc", "clients", "cause"),
    [
        ({"issuer": "http://idp.example"}, [], "must be an https:// URL"),
        (None, ["bot"], "needs `[oidc.agents]`"),
        (
            {"issuer": "https://a.example", "agents": {"resource": "https://b.example"}},
            [],
            "the URL of `/mcp`",
        ),
        (
            {"issuer": "https://a.example", "agents": {"resource": "https://b.example/mcp"}},
            ["a", "a"],
            "already",
        ),
    ],
)
def test_a_mistake_in_the_config_is_named(site, oidc, clients, cause):
    site.config |= {"oidc": oidc} if oidc else {}
    site.config["agents"]["agent"]["oidc_clients"] = clients
    assert cause in site.cli("check").stderr
