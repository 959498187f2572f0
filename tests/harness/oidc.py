"""A real OpenID provider, from the package oidc-provider, and its clients' side of each flow."""

import base64
import hashlib
import json
import subprocess
import time
import uuid
from urllib.parse import parse_qs, urlsplit

import httpx
import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from .agents import PATIENCE
from .deployment import free_port
from .paths import NODE_22, NODE_MODULES, TESTS

SECRET = "a client's secret, with + and %"
PEOPLE = {
    name: {"email": f"{name}@example.com", "email_verified": name != "unverified", "groups": groups}
    for name, groups in {
        "blue": ["blue", "leads"],
        "red": ["red", "risk"],
        "both": ["leads", "risk"],
        "outsider": ["sales"],
        "unverified": ["leads"],
        # Its subject is the console's own client id, as a machine's would be.
        "console": ["leads"],
    }.items()
}


class Provider:
    """Its clients are `bot`, which acts for itself, `assistant`, `stranger` and `console`."""

    def __init__(self, site):
        self.site, self.port, self.process, self.keys = site, free_port(), None, {}
        self.issuer = f"http://127.0.0.1:{self.port}"
        self.resource = f"http://127.0.0.1:{site.port}/mcp"
        self.console = f"http://127.0.0.1:{site.console_port}"
        # The scope that puts a person's groups in an ID token. A change counts from `rotate`.
        self.groups_scope = "profile"
        site.cleanup.callback(self.stop)
        site.config["oidc"] = {"issuer": self.issuer}
        self.rotate()

    def rotate(self):
        """Starts again with a new key in the old one's place."""
        self.stop()
        self.kid, self.key = uuid.uuid4().hex, rsa.generate_private_key(65537, 2048)
        key = jwt.algorithms.RSAAlgorithm.to_jwk(self.key, as_dict=True) | {"kid": self.kid}
        del key["key_ops"]
        grants = ["authorization_code", "client_credentials"]
        client = {"client_secret": SECRET, "grant_types": grants}
        client["redirect_uris"] = [f"{self.console}/sign-in/callback"]
        clients = [client | {"client_id": it} for it in ("bot", "assistant", "stranger", "console")]
        clients[0]["client_secret"] = "plain"
        settings = {"port": self.port, "keys": [key], "clients": clients, "people": PEOPLE}
        settings["groupsScope"] = self.groups_scope
        entry = NODE_MODULES / "oidc-provider/lib/index.js"
        command = [NODE_22, TESTS / "servers/oidc_provider.mjs", entry, json.dumps(settings)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(command, text=True, **streams)
        assert "ready\n" in iter(self.process.stdout.readline, "")

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.communicate(timeout=PATIENCE)
            self.process = None

    def exchange(self, client, **form):
        form |= {"client_id": client, "client_secret": "plain" if client == "bot" else SECRET}
        return httpx.post(f"{self.issuer}/token", data=form, trust_env=False).json()["access_token"]

    def own_token(self, client="bot", **changes):
        terms = {"resource": self.resource, "scope": "mcp"} | changes
        return self.exchange(client, grant_type="client_credentials", **terms)

    def user_token(self, person):
        verifier, back = uuid.uuid4().hex * 2, f"{self.console}/sign-in/callback"
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest())
        query = {"client_id": "assistant", "response_type": "code", "redirect_uri": back}
        query |= {"scope": "openid mcp", "resource": self.resource, "code_challenge_method": "S256"}
        query["code_challenge"] = challenge.decode().rstrip("=")
        with httpx.Client(trust_env=False) as browser:
            url = self.sign_in(browser, httpx.URL(f"{self.issuer}/auth", params=query), person)
        [code] = parse_qs(urlsplit(url).query)["code"]
        terms = {"code": code, "code_verifier": verifier, "redirect_uri": back}
        return self.exchange("assistant", grant_type="authorization_code", **terms)

    def sign_in(self, browser, url, person):
        """Goes through the provider's pages, and returns the URL that it sends the browser to."""
        forms = iter(
            [{"prompt": "login", "login": person, "password": "any"}, {"prompt": "consent"}]
        )
        while str(url).startswith(self.issuer):
            page = browser.get(url)
            page = page if page.is_redirect else browser.post(url, data=next(forms))
            url = page.next_request.url
        return str(url)

    def forge(self, key=None, algorithm="RS256", **changes):
        """A token that the provider would not issue. A claim set to None is left out."""
        claims = {"iss": self.issuer, "aud": self.resource, "exp": time.time() + 600}
        claims |= {"client_id": "bot", "sub": "bot", "scope": "mcp"} | changes
        claims = {name: value for name, value in claims.items() if value is not None}
        key = None if algorithm == "none" else key or self.key
        return jwt.encode(claims, key, algorithm, {"kid": self.kid})
