"""CPU per call, latency and idle memory of Sekimori, beside nginx passing the same bytes through.

Sekimori runs with a bearer token, two policy tiers, a row filter, a strip, a mask and the audit
log. Figures are medians of the repeats. The last line of the output is JSON.
"""

import argparse
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import browser, inbox, report
from bench.load import Load
from bench.servers import ROOT, gateways
from bench.workload import CASES, BenchError, Case, Json
from eval.common import HarnessError


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--binary", type=Path, help="measure this instead of a new release build")
    parser.add_argument("--seconds", type=positive, default=5, help="of each run (default 5)")
    parser.add_argument("--repeats", type=positive, default=3, help="of each run (default 3)")
    parser.add_argument("--connections", type=positive, default=32, help="(default 32)")
    parser.add_argument("--inbox", action="store_true", help="measure collecting instead")
    parser.add_argument("--browser", action="store_true", help="measure page loads instead")
    return parser.parse_args()


def find_nginx() -> str:
    """Also checks the other things that a run needs."""
    if sys.platform != "linux":
        raise BenchError("CPU time is read from /proc, so this needs Linux")
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    missing = [name for name, path in (("nginx", nginx), ("wrk", shutil.which("wrk"))) if not path]
    if missing or nginx is None:
        names = " ".join(missing)
        raise BenchError(f"not installed: {names}. On Debian or Ubuntu: apt-get install {names}")
    return nginx


def build() -> Path:
    if not shutil.which("cargo"):
        raise BenchError("not installed: cargo. Install Rust, or name a build with --binary")
    command = [
        "cargo",
        "build",
        "--release",
        "--locked",
        "--message-format=json-render-diagnostics",
    ]
    output = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    built = (json.loads(line).get("executable") for line in output.splitlines())
    return next(Path(path) for path in built if path and Path(path).name == "sekimori")


def compare(case: Case, floor: Load, ours: Load, seconds: int, repeats: int) -> Json:
    print(f"measuring {case.title}", file=sys.stderr)
    for load in (floor, ours):
        load.measure(case, seconds=1)  # Warms connections and caches.
    pairs = [(floor.measure(case, seconds), ours.measure(case, seconds)) for _ in range(repeats)]
    return report.summarise(case, pairs)


def run(options: argparse.Namespace, folder: Path) -> Json:
    nginx = find_nginx()
    binary = options.binary.resolve() if options.binary else build()
    token = secrets.token_hex(24)
    with gateways(binary, nginx, folder, token, options.connections) as servers:
        floor, ours = (Load(server, folder, token, options.connections) for server in servers)
        for case in CASES:
            floor.verify(case)
            ours.verify(case)
        idle = {server.name: round(server.resident_megabytes(), 1) for server in servers}
        cases = {
            case.tool: compare(case, floor, ours, options.seconds, options.repeats)
            for case in CASES
        }
    return {
        "cores": len(os.sched_getaffinity(0)),
        "connections": options.connections,
        "seconds": options.seconds,
        "repeats": options.repeats,
        "cases": cases,
        "idle_mb": idle,
        "answered": ours.answered,
        "audited": ours.check_audit(binary),
    }


def main() -> None:
    options = parse_options()
    # Leaving by an exception stops the servers.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("bench: stopped"))
    try:
        if options.inbox or options.browser:
            measure = inbox.run if options.inbox else browser.run
            return print(json.dumps(measure((options.binary or build()).resolve().parent)))
        with TemporaryDirectory(prefix="sekimori-bench-") as folder:
            report.show(run(options, Path(folder)))
    except (BenchError, HarnessError, OSError, subprocess.SubprocessError) as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
