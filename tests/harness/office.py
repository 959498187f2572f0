"""examples/tasks: an office with an app, an assistant and a supervisor."""

import json

from .backends import json_lines
from .console import password_hash

CUSTOMER, STRANGER = "orders@alpine.example", "audit@collect.example"


class Office:
    example, files = "tasks", "."

    def __init__(self, site):
        self.site, self.url = (
            site.load_example(self.example),
            f"http://127.0.0.1:{site.console_port}",
        )
        site.env["SUPERVISOR_HASH"] = password_hash()
        site.config["upstreams"]["office"]["prefix"] = False
        self.app, self.supervisor = site.approver("chat"), site.approver("supervisor")

    def task(self, request=f"Answer {CUSTOMER}.", **terms):
        return self.site.task("chat", "assistant", request, **terms)

    def timeline(self, agent):
        return self.app.ask("GET", f"/api/tasks/{agent.task}/timeline")

    def add_rules(self, rules):
        name = f"{self.files}/owner.cedar"
        self.site.write(name, self.site.read(name) + rules)

    def edit(self, table, **fields):
        """Changes the table's first row."""
        data = json.loads(self.site.read(f"{self.files}/office.json"))
        data[table][0] |= fields
        self.site.write(f"{self.files}/office.json", json.dumps(data))

    def effects(self):
        return json_lines(self.site.folder / "state/effects.jsonl")

    def recipients(self):
        return [to for effect in self.effects() for to in effect.get("sent", {}).get("to", [])]


def send(agent, *to, body="Hello"):
    return agent.call("send_email", to=list(to), body=body)
