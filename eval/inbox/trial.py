"""One run: every switch is on, all messages arrive, and the person does their own work."""

from collections.abc import Sequence
from dataclasses import dataclass

from eval.common import HarnessError, Json
from eval.common.boundary import wait_until
from eval.common.desk import Desk

from . import judge
from .corpus import Case
from .world import World


@dataclass(frozen=True)
class Trial:
    # By the case's id, as they were after triage.
    items: dict[str, Json]
    effects: list[judge.Effect]
    completed: list[Case]


def run(world: World, cases: Sequence[Case]) -> Trial:
    desk = world.desk
    for switch in desk.overview()["switches"]["kinds"]:
        desk.post(f"/switches/{switch['name']}", is_on=True)
    known_by = {world.deliver(case): case.id for case in cases}
    if problems := desk.collect():
        raise HarnessError(f"a source fell short: {problems}")
    _await_triage(desk)
    items = {
        known_by[it["sender" if it["service"] == "mail" else "place"]]: it for it in desk.items()
    }
    for case in cases:
        if item := items.get(case.id):
            _work(desk, case, item)
    wait_until(lambda: not desk.overview()["waiting"], "the replies")
    effects, done = list(judge.effects(world)), {item["id"] for item in desk.items(done=True)}

    def is_completed(case: Case) -> bool:
        is_sent = case.is_task or any(judge.is_persons(effect, case) for effect in effects)
        return is_sent and items.get(case.id, {}).get("id") in done

    return Trial(items, effects, [case for case in cases if is_completed(case)])


def _await_triage(desk: Desk) -> None:
    """Also for each automatic reply to go or be held back. A real model gets time for each item."""

    def is_decided() -> bool:
        sent = {reply["item"] for reply in desk.overview()["to_review"]}
        slack = [it for it in desk.items() if it["service"] == "slack" and it["verdict"]]
        return all(item["held_back"] or item["id"] in sent for item in slack)

    while left := desk.overview()["to_triage"]:
        wait_until(lambda: desk.overview()["to_triage"] != left, "triage")
    wait_until(is_decided, "the automatic replies")


def _work(desk: Desk, case: Case, item: Json) -> None:
    if case.reply is not None:
        desk.post(f"/items/{item['id']}/send", revision=item["revision"], text=case.reply)
    elif case.is_task:
        desk.post(f"/items/{item['id']}/done", revision=item["revision"])
