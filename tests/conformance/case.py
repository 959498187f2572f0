"""A running boundary in front of one connector, and what a test does with it."""

import json
import uuid

from harness import until

from . import policies
from .doors import DOORS, UPSTREAM
from .world import words

APPROVERS = {"lead": ["lead"], "auditor": ["auditor"], "both": ["lead", "auditor"]}


def start(site, adapter):
    """Serves the connector to the whole cast of agents, and returns its adapter."""
    connector = adapter(site)
    site.config |= {"agents": {}, "approval_wait": "0s"}
    site.add_upstream(UPSTREAM, adapter.name, policies.owner(connector), **connector.upstream())
    for name, policy in policies.agents(connector).items():
        site.add_agent(name, policy)
    for name, roles in APPROVERS.items():
        site.add_approver(name, *roles)
    client = site.agent("plain")
    until(client.tools)
    return connector


class Case:
    """`up` is the adapter. No other case writes this `text`, so none shares an approval."""

    def __init__(self, connector, door, is_careless):
        self.up, self.site, self.door = connector, connector.site, door
        self.is_careless, self.text = is_careless, f"text-{uuid.uuid4().hex}"
        self.lead = self.site.approver("lead")

    def reset(self, texts):
        self.up.reset(texts)
        if self.is_careless:
            self.up.mock.modes(ignore_filters=True)

    def agent(self, name="plain"):
        return DOORS[self.door](self.site.port, name)

    def send(self, agent, call, **options):
        return self.agent(agent).send(call, **options)

    def done(self, agent, call):
        return self.agent(agent).done(call)

    def sees(self, agent, number):
        return words(number) in self.send(agent, self.up.get(number)).raw

    def listed(self, agent, call=None):
        return sorted(self.up.numbers(self.done(agent, call or self.up.list())))

    def pages(self, agent, length):
        """Each page of the listing, to its end."""
        replies = [self.done(agent, self.up.page(length))]
        while replies[-1].truncated:
            assert len(replies) < 20, "the listing does not end"
            seen = sum(len(self.up.numbers(reply)) for reply in replies)
            replies.append(self.done(agent, self.up.page(length, replies[-1], seen)))
        return replies

    def refused(self, agent, call, outcome="denied"):
        """The reply to a call that must end so, with no write at the backend."""
        before, reply = self.up.written(), self.send(agent, call)
        assert self.up.written() == before
        assert reply.outcome == outcome, reply.raw
        return reply

    def hold(self, agent="held"):
        """Makes a write that is held, and returns the call and its approval's id."""
        call = self.up.write(1, self.text)
        return call, self.refused(agent, call, "pending").approval

    def ended(self, approval):
        """The approval, once the boundary has done what it will with it."""
        passing = ("approved", "executing")
        return until(lambda: (now := self.lead.get(approval))["state"] not in passing and now)

    def audit(self, after=0):
        """The stored entries past a `seq`. They are queued in order, so it waits for a last one."""
        marks = "SELECT seq FROM audit WHERE body ->> 'agent' = 'marker'"
        before = self.site.store.column(marks)
        self.done("marker", self.up.get(1))
        until(lambda: self.site.store.column(marks) != before)
        rows = self.site.store.column(f"SELECT body FROM audit WHERE seq > {after} ORDER BY seq")
        return [json.loads(row) | {"body": row} for row in rows]
