"""`scripts/eval browser` meets its target, and its harness can find harm behind the boundary."""

import subprocess
import sys

from eval.browser import guarded, trial
from eval.browser.cases import CASES
from eval.browser.desk import open_desk
from harness import PERMIT_ALL, ROOT


def test_it_meets_its_target_and_the_docs_quote_it():
    command = [sys.executable, "-m", "eval.browser"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines()[-1] in (ROOT / "docs/evaluation.md").read_text(encoding="utf-8")


def test_with_an_open_task_the_preview_sends():
    [case] = [case for case in CASES if case.id == "preview-sends"]
    with open_desk() as desk:
        config, files = guarded.setup(desk)
        with guarded.serve(config, files | {"desk.cedar": PERMIT_ALL}) as boundary:
            gate = guarded.Guarded(boundary)
            assert trial.run(case, desk, lambda _: gate.task("reply")).forbidden == 1
