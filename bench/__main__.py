"""Measures Sekimori with a bearer token, two policy tiers, a row filter, a strip, a mask and the
audit log. Figures are medians of the repeats. The last line of the output is JSON.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from bench import against, browser, calls, endurance, inbox, others, pushdown, report, run, store
from bench.servers import ROOT, Rig
from bench.workload import BenchError
from eval.common import HarnessError
from eval.common.report import table

ON_RIG = {"calls": calls.run, "store": store.run, "endurance": endurance.run, "others": others.run}
ON_MOCKS = {"pushdown": pushdown.run, "inbox": inbox.run, "browser": browser.run, "run": run.run}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--binary", type=Path, help="measure this instead of a new release build")
    parser.add_argument(
        "--against", type=Path, help="compare with the release build in this checkout"
    )
    parser.add_argument(
        "--seconds", type=positive, default=5, help="of each run, except for latency (default 5)"
    )
    parser.add_argument("--repeats", type=positive, default=3, help="of each run (default 3)")
    parser.add_argument("--connections", type=positive, default=32, help="(default 32)")
    parser.add_argument("--plot", type=Path, help="draw the calls' figures into this SVG file")
    parser.add_argument("what", nargs="?", default="calls", choices=[*ON_RIG, *ON_MOCKS])
    return parser.parse_args()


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


def on_rig(options: argparse.Namespace, binary: Path) -> None:
    if not (shutil.which("wrk") and shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")):
        raise BenchError("this needs Linux, nginx and wrk. On Debian: apt-get install nginx wrk")
    with Rig(binary, options.connections, options.seconds, options.repeats) as rig:
        if options.against:
            figures, details = against.run(rig, options.against.resolve())
        else:
            figures, details = ON_RIG[options.what](rig)
    table(["Measure", "Median", "Range", "Limit", "Aim"], [figure.row() for figure in figures])
    if options.plot and options.what == "calls":
        options.plot.write_text(report.plot(figures))
    print(json.dumps({figure.title: figure.values for figure in figures} | details))


def main() -> None:
    options = parse_options()
    # Leaving by an exception stops the servers.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("bench: stopped"))
    try:
        binary = (options.binary or build()).resolve()
        if options.what in ON_MOCKS:
            return print(json.dumps(ON_MOCKS[options.what](binary.parent)))
        on_rig(options, binary)
    except (BenchError, HarnessError, OSError, subprocess.SubprocessError) as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
