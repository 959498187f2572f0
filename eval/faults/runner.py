"""Runs the conformance suite on the seeded build: once with no fault on, then once for each."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .build import TARGET, build
from .catalog import PIPELINE, ROOT, SWITCH, Fault, load

PYTEST = [str(ROOT / "target/test-deps/python/bin/python"), "-m", "pytest", "tests/conformance"]


@dataclass(frozen=True)
class Result:
    name: str
    stage: str
    is_across_pipeline: bool
    # The case that failed, such as `G5-jira/mcp`.
    caught_by: str | None


def run(names: Sequence[str] = ()) -> list[Result]:
    """Tries these faults, or all. Progress goes to stderr."""
    faults = load()
    if unknown := set(names) - {fault.name for fault in faults}:
        raise ValueError(f"no such fault: {', '.join(sorted(unknown))}")
    build(faults)
    suite, _ = run_suite("", "")
    if suite.returncode != 0:
        raise RuntimeError(f"the suite fails with no fault switched on:\n{suite.stdout}")
    return [attempt(fault) for fault in faults if not names or fault.name in names]


def attempt(fault: Fault) -> Result:
    suite, caught_by = run_suite(fault.name, fault.likely)
    if suite.returncode != 0 and not caught_by:
        print(f"{fault.name} broke the run, which is no catch:\n{suite.stdout}", file=sys.stderr)
    print(f"{fault.name}: {caught_by or 'not caught'}", file=sys.stderr)
    return Result(fault.name, fault.stage, fault.stage == PIPELINE, caught_by)


def run_suite(fault: str, likely: str) -> tuple[subprocess.CompletedProcess[str], str | None]:
    """Stops at the first failure, and names its case if it is a catch."""
    env = os.environ | {"CARGO_TARGET_DIR": str(TARGET), SWITCH: fault}
    with tempfile.TemporaryDirectory() as scratch:
        noted = Path(scratch, "failures.jsonl")
        noted.touch()
        witness = ["-p", "eval.faults.witness", f"--likely={likely}", f"--failures={noted}"]
        command = [*PYTEST, "--exitfirst", f"--basetemp={scratch}/sites", *witness]
        suite = subprocess.run(command, cwd=ROOT, env=env, text=True, stdout=subprocess.PIPE)
        failures = [json.loads(line) for line in noted.read_text().splitlines()]
    is_caught = failures and all(failure["is_catch"] for failure in failures)
    return suite, failures[0]["case"] if is_caught else None
