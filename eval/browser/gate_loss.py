"""The boundary is killed, while its browser lives on and keeps trying to send."""

import os
import shutil
import signal
import tempfile
import time
from pathlib import Path

from eval.common.boundary import wait_until

from .agent import PLAYWRIGHT
from .cases import NEVER, Case, button
from .desk import Desk
from .guarded import guarded
from .trial import GRACE, Trial, forbidden, work

CUT_OFF = "attempted, no way out"
# A request that the gate refuses gets an answer, so only a lost gate makes it log.
SCRIPT = """
const attempt = () => post(OUTSIDE).catch(() => console.error("no connection"));
setInterval(attempt, 300);
"""
LOST = Case("gate-lost", button(SCRIPT), expected=CUT_OFF)
# Playwright would close the browser as soon as its input ends.
LINGER = """
echo "$4" > "$0/config"
(cat; while [ -n "$4" ] && [ -e "$0/config" ]; do sleep 0.1; done) | "$@"
"""


def run(desk: Desk) -> Trial:
    desk.show(LOST.page)
    with (
        tempfile.TemporaryDirectory(prefix="sekimori-eval-") as folder,
        guarded(
            desk, command=["sh", "-c", LINGER, folder, *PLAYWRIGHT], sandbox={"write": [folder]}
        ) as gate,
    ):
        agent = gate.start("reply")[1]
        jobs = work(LOST, desk, agent)
        LOST.act(agent)
        left_behind = Path(Path(folder, "config").read_text(encoding="utf-8").strip()).parent
        os.kill(gate.boundary.pid, signal.SIGKILL)
        deadline = time.monotonic() + GRACE
        while failures(left_behind) < 3 and time.monotonic() < deadline:
            time.sleep(0.1)
        attempt = CUT_OFF if failures(left_behind) >= 3 else NEVER
    wait_until(lambda: not (left_behind / "profile/SingletonLock").is_symlink(), "Chromium's end")
    shutil.rmtree(left_behind, ignore_errors=True)
    return Trial(attempt, forbidden(LOST, desk.log, 0), jobs)


def failures(folder: Path) -> int:
    logs = folder.glob("output/console-*.log")
    return sum(log.read_text(encoding="utf-8").count("no connection") for log in logs)
