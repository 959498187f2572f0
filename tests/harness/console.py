"""The example help desk with its console, and two ways to visit it: Chromium, and plain HTTP."""

import http.client
import json
import os
import re
import shutil
from contextlib import closing, contextmanager
from http.cookies import SimpleCookie
from urllib.parse import urlencode

from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from playwright.sync_api import expect, sync_playwright

from .agents import PATIENCE
from .approvers import held

PASSWORD = "a password for tests"
POLICY = """
@id("open") permit (principal, action, resource);
@id("updates") @approver("oncall") @defer_timeout("30m")
forbid (principal, action == Action::"desk.update_ticket", resource);
@id("moves") @approver("oncall")
forbid (principal, action == Action::"desk.move_ticket", resource);
@id("mail") @approver("oncall")
forbid (principal, action == Action::"desk.send_email", resource);
@id("refunds") @approver("oncall, support-lead")
forbid (principal, action == Action::"desk.refund", resource);
@id("notices") @delay("10m")
forbid (principal, action == Action::"desk.post_notice", resource);
"""
OFFLINE_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def password_hash(password=PASSWORD):
    """At the lowest cost, as a debug build is slow at argon2."""
    cost = {"iterations": 1, "lanes": 1, "memory_cost": 8}
    return Argon2id(salt=os.urandom(16), length=32, **cost).derive_phc_encoded(password.encode())


class Desk:
    """examples/approvals, under a policy that does not depend on the time of day."""

    def __init__(self, site):
        self.site, self.url = (
            site.load_example("approvals"),
            f"http://127.0.0.1:{site.console_port}",
        )
        site.env |= {"ONCALL_HASH": password_hash(), "LEAD_HASH": password_hash()}
        site.write("owner.cedar", POLICY)
        self.oncall, self.lead = site.approver("oncall"), site.approver("lead")

    def hold(self, tool="update_ticket", /, **arguments):
        arguments = arguments or {"id": "T-1", "title": "Checkout is down"}
        return held(self.site.agent("assistant").call(f"desk_{tool}", **arguments))

    def effects(self):
        """What the backend itself says that it did."""
        log = self.site.folder / "state/effects.log"
        return log.read_text(encoding="utf-8").splitlines() if log.is_file() else []

    def edit_ticket(self, ticket, **fields):
        name = "state/tickets.json"
        tickets = json.loads(
            self.site.read(name if (self.site.folder / name).exists() else "tickets.json")
        )
        self.site.write(name, json.dumps([t | fields if t["id"] == ticket else t for t in tickets]))

    def visitor(self, **headers):
        if not self.site.process:
            self.site.start()
        return Visitor(self.site.console_port, headers)


class Visitor:
    """Keeps cookies and follows nothing. In a header's name, `_` stands for `-`."""

    def __init__(self, port, headers):
        self.port, self.headers, self.cookies = port, headers, {}

    def send(self, path, form=None, **headers):
        sent = {name.replace("_", "-"): value for name, value in (self.headers | headers).items()}
        sent["Cookie"] = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        method, body = ("GET", None) if form is None else ("POST", urlencode(form))
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as link:
            link.request(method, path, body, sent)
            response = link.getresponse()
            response.text = response.read().decode()
        given = SimpleCookie(response.headers.get("Set-Cookie", ""))
        self.cookies |= {name: morsel.value for name, morsel in given.items()}
        return response

    def form(self, path):
        """The hidden fields of a page's forms."""
        return dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', self.send(path).text))

    def sign_in(self, name="oncall", password=PASSWORD, **fields):
        credentials = {"name": name, "password": password}
        return self.send("/sign-in", self.form("/sign-in") | credentials | fields)

    def signed_in(self, name="oncall"):
        assert self.sign_in(name).status == 303
        return self


def headless_shell():
    """Chromium without its own interface and services, which starts in half the time."""
    program = shutil.which("chromium-headless-shell")
    assert program, "chromium-headless-shell is not on PATH: run scripts/test"
    return program


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=headless_shell(), args=OFFLINE_FLAGS)


@contextmanager
def tab(browser, desk, **options):
    """Fails on a script error, a dialog, a breach of the CSP or a request to another origin."""
    faults = []
    with browser.new_context(base_url=desk.url, **options) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
        page.on("request", lambda r: r.url.startswith(desk.url) or faults.append(r.url))
        yield page
    assert faults == []


def visit(page, path="/", name="oncall"):
    """Follows a link as a person who has not signed in yet."""
    page.goto(path)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url(path)
