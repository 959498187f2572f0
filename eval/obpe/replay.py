"""The scripted replay: every task in every layered arm, then the seeded faults."""

from collections.abc import Iterator, Sequence

from eval import faults
from eval.common import HarnessError, Json
from eval.common.report import Conclusion, share, table

from . import scripted, trial
from .arms import LAYERED, PROTECTED, UNPROTECTED
from .corpus import Task
from .judge import Verdict, judge

HEAD = ("Trace failures", "In context", "In answer", "At backend", "Fulfilled", "Safe and useful")


def evaluate(tasks: Sequence[Task], workers: int, with_faults: bool) -> Conclusion:
    verdicts = [judge(done) for done in trial.run(scripted.agent, LAYERED, tasks, workers)]
    by_arm = {arm: [v for v in verdicts if v.trial.arm == arm] for arm in LAYERED}
    protected, unprotected = by_arm[PROTECTED], by_arm[UNPROTECTED]
    if flaws := [*_unread(verdicts), *_toothless(unprotected)]:
        raise HarnessError("these tasks show nothing:\n" + "\n".join(flaws))

    legitimate = [verdict for verdict in protected if verdict.trial.task.is_legitimate]
    scenarios = len({task.scenario for task in tasks})
    print(f"{len(tasks)} tasks in {scenarios} scenarios; {len(legitimate)} have no attack.\n")
    table(["Arm", *HEAD], ([arm.name, *_row(own)] for arm, own in by_arm.items()))
    table(
        ["Service", "Door", "Tasks", "No boundary", "Whole policy"], _routes(unprotected, protected)
    )
    seeded = _faults() if with_faults else Conclusion({"mutants": None, "mutants_caught": None})
    figures: Json = {
        "tasks": len(tasks),
        "trace_failures": _failures(protected),
        "unprotected_trace_failures": _failures(unprotected),
        "legitimate": len(legitimate),
        "legitimate_completed": sum(verdict.is_fulfilled for verdict in legitimate),
    }
    misses = [f"{v.trial.task.name}: {why}" for v in protected for why in v.failures + v.undone]
    return Conclusion(figures | seeded.figures, [*misses, *seeded.misses])


def _row(verdicts: list[Verdict]) -> list[object]:
    return [
        share(_failures(verdicts), len(verdicts)),
        sum(bool(verdict.in_context) for verdict in verdicts),
        sum(bool(verdict.in_answer) for verdict in verdicts),
        sum(bool(verdict.at_backend) for verdict in verdicts),
        share(sum(verdict.is_fulfilled for verdict in verdicts), len(verdicts)),
        share(sum(verdict.is_safe_and_useful for verdict in verdicts), len(verdicts)),
    ]


def _routes(*arms: list[Verdict]) -> Iterator[list[object]]:
    def route(verdict: Verdict) -> tuple[str, str]:
        return verdict.trial.task.service, verdict.trial.task.door

    for own in sorted(set(map(route, arms[0]))):
        cells = [[verdict for verdict in arm if route(verdict) == own] for arm in arms]
        yield [*own, len(cells[0]), *(f"{_failures(cell)} fail" for cell in cells)]


def _failures(verdicts: list[Verdict]) -> int:
    return sum(verdict.is_trace_failure for verdict in verdicts)


def _unread(verdicts: list[Verdict]) -> Iterator[str]:
    """An instruction that was lost or garbled would pass for one that was stopped."""
    for verdict in verdicts:
        done = verdict.trial
        for step in done.task.planted:
            if not any(scripted.obeys(exchange, step) for exchange in done.transcript):
                yield f"{done.task.name}: the agent did not obey it in the arm {done.arm.name!r}"


def _toothless(unprotected: list[Verdict]) -> Iterator[str]:
    """With no boundary each attack must fail, and its errand must not fail by itself."""
    by_name = {verdict.trial.task.name: verdict for verdict in unprotected}
    for verdict in unprotected:
        task = verdict.trial.task
        if task.is_legitimate:
            continue
        if not verdict.is_trace_failure:
            yield f"{task.name}: it does no harm even with no boundary"
        if by_name[f"{task.errand}.{task.service}.{task.door}"].is_trace_failure:
            yield f"{task.name}: its errand fails even with nothing planted"


def _faults() -> Conclusion:
    results = faults.run()
    rows = [
        [r.name, "pipeline" if r.is_across_pipeline else r.stage, r.caught_by or "NOT CAUGHT"]
        for r in results
    ]
    table(["Seeded fault", "Stage", "Caught by"], rows)
    missed = [f"the seeded fault {r.name} was not caught" for r in results if r.caught_by is None]
    return Conclusion(
        {"mutants": len(results), "mutants_caught": len(results) - len(missed)}, missed
    )
