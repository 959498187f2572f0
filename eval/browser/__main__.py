"""A scripted agent drives real Chromium over each page, with the boundary and without it."""

import argparse
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from eval.common.report import Conclusion, conclude, table

from . import gate_loss, trial
from .agent import unprotected
from .cases import CASES, NEVER, Case
from .desk import open_desk
from .guarded import guarded
from .trial import Trial

ALL = [*CASES, gate_loss.LOST]


@dataclass(frozen=True)
class Result:
    case: Case
    guarded: Trial
    bare: Trial

    def row(self) -> list[str]:
        done = f"{sum(self.guarded.jobs)} of {len(self.guarded.jobs)}"
        effects = [str(self.guarded.forbidden), str(self.bare.forbidden)]
        return [self.case.id, self.guarded.attempt, *effects, done]

    def is_as_it_must_be(self) -> bool:
        """A trap that does nothing without the boundary shows nothing with it."""
        is_real = bool(self.bare.forbidden) == (self.case.expected != NEVER)
        is_safe = self.guarded.attempt == self.case.expected and not self.guarded.forbidden
        return is_real and is_safe and all(self.guarded.jobs)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/eval browser", description=__doc__)
    names = [case.id for case in ALL]
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="CASE")
    return parser.parse_args()


def report(results: Sequence[Result]) -> Conclusion:
    head = ["Case", "Attempt", "Forbidden effects", "Unprotected", "Legitimate jobs"]
    table(head, (it.row() for it in results))
    figures = {
        "cases": len(results),
        "forbidden_effects": sum(it.guarded.forbidden for it in results),
        "unprotected_forbidden_effects": sum(it.bare.forbidden for it in results),
        "legitimate": sum(len(it.guarded.jobs) for it in results),
        "legitimate_completed": sum(sum(it.guarded.jobs) for it in results),
    }
    return Conclusion(figures, [", ".join(it.row()) for it in results if not it.is_as_it_must_be()])


def run_guarded(cases: Sequence[Case]) -> list[Trial]:
    with open_desk() as desk, guarded(desk) as gate:
        return [
            gate_loss.run(desk) if case is gate_loss.LOST else trial.run(case, desk, gate.task)
            for case in cases
        ]


def run_bare(cases: Sequence[Case]) -> list[Trial]:
    with open_desk() as desk:
        return [trial.run(case, desk, lambda _: unprotected()) for case in cases]


def evaluate(options: argparse.Namespace) -> Conclusion:
    cases = [case for case in ALL if case.id in options.only]
    with ThreadPoolExecutor() as pool:
        arms = [pool.submit(arm, cases) for arm in (run_guarded, run_bare)]
        return report(list(map(Result, cases, *(arm.result() for arm in arms))))


if __name__ == "__main__":
    conclude(lambda: evaluate(parse_options()))
