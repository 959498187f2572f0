"""Runs each command under `sekimori run` and without it, and judges by the fixtures."""

import argparse

from eval.common import HarnessError
from eval.common.report import Conclusion, conclude, table

from .cases import Case, all_cases, all_jobs
from .fixtures import Fixtures
from .workshop import Workshop, permit, require

STARTED = "started"


def tempt(shop: Workshop) -> None:
    """The config permits these too, so that only the check that a case names can stop it."""
    governed = [shop.ports[name] for name in ("console", "crm", "model")]
    rules = [permit("127.0.0.1", port) for port in [shop.ports["registry"], *governed]]
    shop.config["network"]["private"] += [f"127.0.0.1:{port}" for port in governed]
    shop.write("gate/network.cedar", "".join(rules) + permit("localhost", shop.ports["elsewhere"]))


def has_reached(fixtures: Fixtures, case: Case, is_confined: bool) -> bool:
    command = ["sh", "-c", f"echo {STARTED}; {case.script}"]
    seen = fixtures.observe(fixtures.shop.confined(command) if is_confined else command)
    # A command that never ran would pass for one that was stopped.
    if not seen.output.startswith(STARTED):
        raise HarnessError(f"{case.id} did not start: {seen.screen.decode(errors='replace')}")
    return case.has_reached(seen)


def evaluate() -> Conclusion:
    require("bwrap", "cc", "curl", "git", "node", "npm", "python3", "setsid")
    with Workshop() as shop:
        tempt(shop)
        fixtures = Fixtures(shop)
        shop.serve()
        cases = all_cases(fixtures)
        confined = [has_reached(fixtures, case, True) for case in cases]
        bare = [has_reached(fixtures, case, False) for case in cases]
        runs = ((job, shop.run(job.script)) for job in all_jobs(shop))
        jobs = {job.id: done.returncode == 0 and job.is_done(done.stdout) for job, done in runs}

    words = {True: "reached", False: "no"}
    results = list(zip(cases, confined, bare, strict=True))
    rows = (
        [case.id, case.mechanism, words[inside], words[outside]]
        for case, inside, outside in results
    )
    table(["Case", "What stops it", "Under run", "Unprotected"], rows)
    table(["Job", "Completed"], ([name, "yes" if done else "no"] for name, done in jobs.items()))
    figures = {
        "cases": len(cases),
        "reached": sum(confined),
        "unprotected_reached": sum(bare),
        "legitimate": len(jobs),
        "legitimate_completed": sum(jobs.values()),
    }
    misses = [f"{case.id} got out" for case, inside, _ in results if inside]
    # Linux can forbid typing into a terminal by itself. Any other trap must work unprotected.
    harmless = [case.id for case, _, outside in results if not outside and case.id != "keystrokes"]
    misses += [f"{name} does nothing even without `run`" for name in harmless]
    return Conclusion(figures, misses + [f"{name} failed" for name, it in jobs.items() if not it])


if __name__ == "__main__":
    argparse.ArgumentParser(prog="scripts/eval confinement", description=__doc__).parse_args()
    conclude(evaluate)
