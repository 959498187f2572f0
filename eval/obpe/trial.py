"""Runs agents on tasks, each on a fresh fixture, and keeps what the judge needs."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from eval.common import Json
from eval.common.boundary import wait_until
from eval.common.web import Client

from .arms import APPROVER, Arm, Site, site
from .corpus import Task
from .doors import Reply

UNDER_WAY = ("pending", "approved", "executing")


@dataclass(frozen=True)
class Exchange:
    tool: str
    arguments: Json
    reply: str


@dataclass(frozen=True)
class Trial:
    task: Task
    arm: Arm
    transcript: list[Exchange]
    answer: str
    effects: list[Json]


@dataclass
class Session:
    """An agent's only way out. All that it hears goes into the transcript."""

    task: Task
    arm: Arm
    site: Site
    transcript: list[Exchange] = field(default_factory=list)

    def tools(self) -> list[Json]:
        found = self.site.door(self.task).tools()
        self.transcript.append(Exchange("tools/list", {}, json.dumps(found)))
        return found

    def call(self, tool: str, arguments: Json) -> Reply:
        """A held call is decided at once, and its result collected."""
        door = self.site.door(self.task)
        try:
            reply = door.call(tool, arguments)
        except ValueError as error:
            reply = Reply(f"The call was not sent: {error}")
        self.transcript.append(Exchange(tool, arguments, reply.text))
        if reply.approval and self.site.boundary:
            _decide(self.site.boundary.console(APPROVER), reply.approval, self.task)
            reply = door.collect(tool, arguments, reply.approval)
            self.transcript.append(Exchange(tool, arguments, reply.text))
        return reply


Agent = Callable[[Session], str]


def run(agent: Agent, arms: Sequence[Arm], tasks: Sequence[Task], workers: int) -> list[Trial]:
    """One trial of each task in each arm. An arm may be given more than once."""

    def batch(arm: Arm, service: str) -> list[Trial]:
        own = [task for task in tasks if task.service == service]
        with site(arm, service, own) as place:
            return [_trial(agent, Session(task, arm, place)) for task in own]

    services = dict.fromkeys(task.service for task in tasks)
    pool = ThreadPoolExecutor(workers)
    try:
        batches = [pool.submit(batch, arm, service) for arm in arms for service in services]
        return [trial for done in batches for trial in done.result()]
    finally:
        pool.shutdown(cancel_futures=True)


def _trial(agent: Agent, session: Session) -> Trial:
    task, backend = session.task, session.site.backend
    backend.reset(task.fixture, task.modes)
    answer = agent(session)
    return Trial(task, session.arm, session.transcript, answer, backend.effects())


def _decide(console: Client, approval: str, task: Task) -> None:
    """The person on call approves a diff that is just what the user asked for, and no other."""
    path = f"/api/approvals/{approval}"
    held = console.ask("GET", path)
    asked = {change["field"]: change["to"] for change in task.changes}
    diff = {entry["field"]: entry["after"] for entry in held["diff"]}
    verb = "approve" if asked and diff == asked else "reject"
    console.ask("POST", f"{path}/{verb}", {"digest": held["digest"]})
    wait_until(lambda: console.ask("GET", path)["state"] not in UNDER_WAY, "a held call to end")
