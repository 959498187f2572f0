"""A diary for each person, behind the official Python SDK's OAuth, inside the test's process.

The SDK serves MCP, the metadata, registration, authorization, tokens and revocation. This file adds
the SDK's storage, a page on which a person consents, the diary as a REST service, and
an endpoint for token exchange, which the SDK lacks.
"""

import secrets
import socket
import threading
import time
from typing import Any

import anyio
import jwt
import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from starlette.datastructures import Headers
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse

from harness import MARKER, until
from harness.agents import PATIENCE

SCOPE = "diary"
CLIENT_SECRET = f"{MARKER}-client-secret:with+and%"
# For each kind of exchange, its grant type and the field that holds the user's token.
EXCHANGES = {
    "urn:ietf:params:oauth:grant-type:token-exchange": "subject_token",
    "urn:ietf:params:oauth:grant-type:jwt-bearer": "assertion",
}


class Grants:
    """The SDK's provider. A refresh token works once, and a second use revokes its owner."""

    def __init__(self, url):
        self.url, self.life, self.refresh_takes, self.is_stalled = url, 3600, 0, False
        self.clients, self.attempts, self.codes, self.access, self.refresh = {}, {}, {}, {}, {}
        self.issued, self.spent, self.reused = [], {}, []

    def secret(self):
        self.issued.append(f"{MARKER}-{secrets.token_hex(16)}")
        return self.issued[-1]

    def issue(self, client_id, person, scopes, resource, can_refresh=True):
        terms = {"client_id": client_id, "subject": person, "scopes": scopes, "resource": resource}
        access, refresh = self.secret(), self.secret() if can_refresh else None
        ends = int(time.time()) + self.life + 1
        self.access[access] = AccessToken(token=access, expires_at=ends, **terms)
        if refresh:
            self.refresh[refresh] = RefreshToken(token=refresh, **terms)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=self.life)

    def expire(self):
        """Ends every access token before its time."""
        self.access.clear()

    def revoke(self, person):
        for tokens in (self.access, self.refresh):
            for token in [it for it in list(tokens.values()) if it.subject == person]:
                del tokens[token.token]

    def people(self):
        """Whose grants still work."""
        return {token.subject for token in list(self.refresh.values())}

    def refreshes(self, person):
        return list(self.spent.values()).count(person)

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        attempt = secrets.token_hex(8)
        self.attempts[attempt] = client, params
        return f"{self.url}/consent/{attempt}"

    async def consent(self, request):
        if "text/html" in request.headers["accept"] and not request.query_params:
            return HTMLResponse('<form><input name="person"><button>Allow</button></form>')
        client, params = self.attempts.pop(request.path_params["attempt"])
        answer = {"error": "access_denied"}
        if person := request.query_params.get("person") or request.cookies.get("person"):
            answer = {"code": self.secret()}
            terms = params.model_dump() | {"client_id": client.client_id, "subject": person}
            terms |= {"expires_at": time.time() + 600, "scopes": params.scopes or []}
            self.codes[answer["code"]] = AuthorizationCode(**terms, **answer)
        back = construct_redirect_uri(str(params.redirect_uri), state=params.state, **answer)
        return RedirectResponse(back, 302)

    async def load_authorization_code(self, client, code):
        return self.codes.get(code)

    async def exchange_authorization_code(self, client, code):
        del self.codes[code.code]
        return self.issue(client.client_id, code.subject, code.scopes, code.resource)

    async def load_refresh_token(self, client, token):
        if token in self.spent:
            self.reused.append(self.spent[token])
            self.revoke(self.spent[token])
        return self.refresh.get(token)

    async def exchange_refresh_token(self, client, token, scopes):
        self.spent[token.token] = self.refresh.pop(token.token).subject
        await anyio.sleep(self.refresh_takes)
        while self.is_stalled:
            await anyio.sleep(0.02)
        return self.issue(client.client_id, token.subject, scopes, token.resource)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.revoke(token.subject)


class Diary:
    """`calls` has the person and the tool of each call that ran, and `presented` each token."""

    def __init__(self, site, has_sessions=False, host="127.0.0.1"):
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://{host}:{listener.getsockname()[1]}"
        self.grants, self.has_sessions = Grants(self.url), has_sessions
        self.entries, self.calls, self.presented, self.sessions = {}, [], [], {}
        # The provider whose tokens can be exchanged, and each form that asked for that.
        self.trusted, self.exchanges = None, []
        # A scope that writing takes as well, and whether the token endpoint is out of order.
        self.write_scope, self.is_provider_down = None, False
        self.app = self.make_server().streamable_http_app()
        options = {"log_level": "critical", "interface": "asgi3", "timeout_graceful_shutdown": 1}
        server = uvicorn.Server(uvicorn.Config(self.front, **options))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        site.cleanup.callback(thread.join, PATIENCE)
        site.cleanup.callback(setattr, server, "should_exit", True)
        until(lambda: server.started)

    def make_server(self):
        auth = AuthSettings(
            issuer_url=self.url,
            resource_server_url=f"{self.url}/mcp",
            validate_token_resource=True,
            required_scopes=[SCOPE],
            client_registration_options=ClientRegistrationOptions(enabled=True),
            revocation_options=RevocationOptions(enabled=True),
        )
        server = MCPServer("diary", auth=auth, auth_server_provider=self.grants, log_level="ERROR")

        @server.tool()
        async def read() -> dict[str, Any]:
            return self.run(get_access_token().subject)

        @server.tool()
        async def write(text: str) -> dict[str, Any]:
            return self.run(get_access_token().subject, text)

        server.custom_route("/consent/{attempt}", ["GET"])(self.grants.consent)
        server.custom_route("/api/entries", ["GET", "POST"])(self.rest)
        server.custom_route("/exchange", ["POST"])(self.exchange)
        return server

    def register(self, redirect):
        """Registers a client beforehand, and returns its id."""
        self.grants.clients["sekimori"] = OAuthClientInformationFull(
            client_id="sekimori",
            client_secret=CLIENT_SECRET,
            token_endpoint_auth_method="client_secret_basic",
            redirect_uris=[redirect],
            scope=SCOPE,
        )
        return "sekimori"

    def run(self, person, text=None):
        self.calls.append((person, "read" if text is None else "write"))
        own = self.entries.setdefault(person, [])
        if text is not None:
            own.append(text)
        return {"person": person, "entries": list(own)}

    async def rest(self, request):
        if not request.user.is_authenticated:
            return JSONResponse({"error": "invalid_token"}, 401)
        token = request.user.access_token
        if request.method == "GET":
            return JSONResponse(self.run(token.subject))
        if self.write_scope and self.write_scope not in token.scopes:
            challenge = f'Bearer error="insufficient_scope", scope="{self.write_scope}"'
            return JSONResponse({}, 403, {"WWW-Authenticate": challenge})
        return JSONResponse(self.run(token.subject, (await request.json())["text"]))

    async def exchange(self, request):
        form = dict(await request.form())
        self.exchanges.append(form)
        if (form.get("client_id"), form.get("client_secret")) != ("sekimori", CLIENT_SECRET):
            return JSONResponse({"error": "invalid_client"}, 401)
        person = "sekimori"
        if form["grant_type"] != "client_credentials":
            theirs, key = form[EXCHANGES[form["grant_type"]]], self.trusted.key.public_key()
            person = jwt.decode(theirs, key, ["RS256"], audience=self.trusted.resource)["sub"]
        if person == "outsider":
            return JSONResponse({"error": "invalid_grant"}, 400)
        terms = (form["scope"].split(), form["resource"])
        tokens = self.grants.issue("sekimori", person, *terms, can_refresh=False)
        return JSONResponse(tokens.model_dump(exclude_none=True))

    async def front(self, scope, receive, send):
        """Notes who uses which session. To have any, it turns the stateless era away."""
        chosen = self.app
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            token = headers.get("authorization", "").removeprefix("Bearer ")
            self.presented.append(token)
            if (session := headers.get("mcp-session-id")) and token in self.grants.access:
                self.sessions.setdefault(session, set()).add(self.grants.access[token].subject)
            if self.has_sessions and "mcp-method" in headers:
                chosen = PlainTextResponse("Unsupported protocol version", 400)
            elif self.is_provider_down and scope["path"] == "/token":
                chosen = PlainTextResponse("Out of order", 503)
        await chosen(scope, receive, send)
