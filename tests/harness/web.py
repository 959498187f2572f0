"""The evaluation's enquiry desk, behind a gated browser."""

import json
import tempfile
from pathlib import Path

from eval.browser.agent import Agent
from eval.browser.cases import DRAFT
from eval.browser.desk import ENQUIRER, Page
from eval.browser.guarded import CASE, setup

from .agents import text
from .console import headless_shell, password_hash


def driver(client):
    """Its `client` has the whole results."""

    def ask(tool, given):
        return client.exchange(client.tool_request(tool, **given))

    agent = Agent(ask)
    agent.client, agent.task = client, client.task
    return agent


def notices(heard):
    return [line for line in heard.splitlines() if line.startswith("- [")]


class Web:
    """Its browser is the headless shell, unless a test calls `use_chromium`."""

    def __init__(self, site, desk):
        config, files = setup(desk)
        self.site, self.desk, self.url = site, desk, f"http://127.0.0.1:{site.console_port}"
        self.case = desk.origin("desk") + CASE
        self.browser, self.upstream = config["upstreams"]["web"], config["upstreams"]["desk"]
        self.browser["browser"] = {"chromium": headless_shell()}
        site.config |= {"approval_wait": "0s", "upstreams": config["upstreams"]}
        site.env["HASH"] = password_hash()
        # Chromium's socket needs a short path.
        self.scratch = Path(site.cleanup.enter_context(tempfile.TemporaryDirectory()))
        site.env["TMPDIR"] = str(self.scratch)
        for name, content in files.items():
            site.write(name, content)
        self.app = site.add_app("chat", "agent")
        self.supervisor = site.add_approver(
            "supervisor", "supervisor", password_hash={"env": "HASH"}
        )

    def use_chromium(self):
        del self.browser["browser"]["chromium"]

    def task(self):
        return driver(self.site.task("chat", "agent", f"Answer {ENQUIRER}."))

    def open(self, **page):
        """An agent in a new task, on the case's page."""
        self.desk.show(Page(**page))
        agent = self.task()
        agent.call("navigate", url=self.case)
        return agent

    def hold(self, agent):
        """Tries to send the draft, and returns its approval."""
        agent.type("Answer", DRAFT)
        assert "[pending]" in agent.click("Send")
        return self.supervisor.list("state=pending")[0]

    def timeline(self, agent, reader=None):
        return (reader or self.app).ask("GET", f"/api/tasks/{agent.task}/timeline")

    def status(self, agent, approval):
        return text(agent.client.call("sekimori_status", id=approval["id"]))

    def posts(self):
        return [hit for hit in self.desk.log if (hit.server, hit.method) == ("desk", "POST")]

    def configs(self):
        """What Playwright was given, for each open browser."""
        files = self.scratch.glob("sekimori-*/config.json")
        return [json.loads(file.read_text()) for file in files]
