"""The diary as an upstream, and people who connect their accounts to it in the console."""

import re

from servers.diary import CLIENT_SECRET, SCOPE

from .agents import outcome, text
from .console import Visitor, password_hash
from .deployment import MARKER, PERMIT_ALL
from .login import follow

KEY = "a key for tests, of 32 characters or more"
WRITES_WAIT = f"""{PERMIT_ALL}
@approver("lead") forbid (principal, action == Action::"diary.write", resource);"""
CONNECTOR = """
[records.Diary]
id = "person"
fields.person = {{ type = "string" }}
fields.entries = {{ type = "json" }}

[tools.read]
verb = "read"
returns = {{ record = "Diary" }}
{read}

[tools.write]
verb = "write"
args.text = {{}}
{write}
"""
ROUTES = {"read": 'route = "GET /entries"', "write": 'route = "POST /entries"'}


def add_diary(site, diary, policy=PERMIT_ALL, is_rest=False, **oauth):
    routes = ROUTES if is_rest else dict.fromkeys(ROUTES, "")
    site.write("diary.toml", CONNECTOR.format(**routes))
    keys = {"url": f"{diary.url}/{'api' if is_rest else 'mcp'}", "prefix": False}
    site.add_upstream("diary", "diary.toml", policy, **keys, **({"oauth": oauth} if oauth else {}))
    site.config["approval_wait"] = "0s"


def registered(site, diary, redirect):
    """The `oauth` keys of a client that was registered beforehand."""
    site.env["CLIENT_SECRET"] = CLIENT_SECRET
    keys = {"client_id": diary.register(redirect), "client_secret": {"env": "CLIENT_SECRET"}}
    return keys | {"scope": SCOPE, "resource": f"{diary.url}/mcp"}


def whose(agent):
    """The person whose diary a call of the agent reads."""
    return agent.data("read")["person"]


def refusal(agent):
    result = agent.call("read")
    assert outcome(result) == "failed", result
    return text(result)


class Person:
    """Someone with a password for the console, and an agent of the same name that acts for them."""

    def __init__(self, site, name):
        self.site, self.name, self.browser = site, name, None
        site.add_agent(name).config["agents"][name]["user"] = name
        site.env["HASH"] = password_hash()
        login = {"password_hash": {"env": "HASH"}, "roles": ["staff"]}
        site.config.setdefault("approvers", {})[name] = login

    def visit(self, path="/accounts", form=None):
        if not self.site.process:
            self.site.start()
        self.browser = self.browser or Visitor(self.site.console_port, {}).signed_in(self.name)
        response = self.browser.send(path, form)
        assert MARKER not in response.text
        return response

    def begin(self, at_provider=None):
        """Signs in at the provider, and returns the path in the console to which that leads."""
        link = re.search(r'href="(/accounts/diary/connect.*?)"', self.visit().text)[1]
        page = self.visit(link)
        assert page.status == 303, page.text
        callback = follow(page.headers["Location"], at_provider or self.name)
        return callback[callback.index("/accounts/") :]

    def connect(self, at_provider=None):
        back = self.visit(self.begin(at_provider))
        assert back.status == 303, back.text
        return self

    def disconnect(self):
        return self.visit("/accounts/diary/disconnect", self.browser.form("/accounts"))

    def is_connected(self):
        return "/accounts/diary/disconnect" in self.visit().text
