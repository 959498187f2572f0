"""What `sekimori run` costs: its launch beside sandbox-runtime's, and its proxy beside none."""

import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from bench.workload import BenchError, Json
from eval.common import DEPS
from eval.common.report import table
from eval.common.servers import Answer, Hit
from eval.confinement.workshop import Workshop, permit, require, share

SRT = "@anthropic-ai/sandbox-runtime@0.0.84"
LAUNCHES, DOWNLOADS, STREAMS = 30, 5, 10
PIECE, PIECES = bytes(1 << 20), 1024
EVENTS, EVENTS_APART = 50, 0.01
# It prints the time to the first event, and the median of how old each event is when it arrives.
READ_STREAM = """
import statistics, sys, time, urllib.request
began = time.monotonic()
with urllib.request.urlopen(sys.argv[1], b"{}") as reply:
    arrivals = [(time.monotonic(), float(line)) for line in reply]
print(arrivals[0][0] - began, statistics.median(now - sent for now, sent in arrivals))
"""


def run(binaries: Path) -> Json:
    require("bwrap", "curl", "npm", "rg", "socat")
    with Workshop(binaries) as shop:
        shop.add_server("large", lambda _: Answer(PIECE for _ in range(PIECES)))
        shop.config["network"]["private"] = [f"127.0.0.1:{shop.ports['large']}"]
        shop.write("gate/network.cedar", permit("127.0.0.1", shop.ports["large"]))
        shop.model = timed_events
        shop.serve()
        figures = {"Launch, ms": launch(shop), "Download of 1 GiB, ms": download(shop)}
        figures["First event, ms"], figures["Delay of each event, ms"] = stream(shop)
    rows = (
        [name, f"{ours:.2f}", f"{other:.2f}", f"{ours / other:.2f}"]
        for name, (ours, other) in figures.items()
    )
    table(["Measure", "Under run", "Beside it", "Ratio"], rows)
    return dict(figures)


def output(shop: Workshop, command: Sequence[str]) -> str:
    done = shop.finish(command)
    if done.returncode != 0:
        raise BenchError(f"{command[0]} failed: {done.stderr}")
    return done.stdout


def launch(shop: Workshop) -> tuple[float, float]:
    """From starting the launcher until it has run `true` and exited. The two take turns."""
    install = [
        "npm",
        "install",
        "--silent",
        "--ignore-scripts",
        "--prefix",
        f"{shop.root}/srt",
        SRT,
    ]
    subprocess.run(install, check=True)
    node = share(DEPS / "node22", shop.root / "node22") / "bin/node"
    script = shop.root / "srt/node_modules/.bin/srt"

    def milliseconds(command: Sequence[str]) -> float:
        began = time.perf_counter()
        output(shop, command)
        return (time.perf_counter() - began) * 1000

    commands = [shop.confined(["true"]), [str(node), str(script), "true"]]
    rounds = [[milliseconds(command) for command in commands] for _ in range(1 + LAUNCHES)]
    return median(it[0] for it in rounds[1:]), median(it[1] for it in rounds[1:])


def download(shop: Workshop) -> tuple[float, float]:
    """Through a tunnel, as HTTPS goes. Outside there is no proxy, and curl connects directly."""
    curl = ["curl", "--silent", "--noproxy", "", "--proxytunnel", "--output", "/dev/null"]
    curl += ["--write-out", "%{size_download} %{time_total}", shop.url("large")]

    def milliseconds(command: Sequence[str]) -> float:
        size, seconds = output(shop, command).split()
        if int(size) != len(PIECE) * PIECES:
            raise BenchError(f"only {size} bytes arrived")
        return float(seconds) * 1000

    rounds = [(milliseconds(shop.confined(curl)), milliseconds(curl)) for _ in range(DOWNLOADS)]
    return median(it[0] for it in rounds), median(it[1] for it in rounds)


def timed_events(_: Hit) -> Answer:
    def events() -> Iterator[bytes]:
        for _ in range(EVENTS):
            yield f"{time.monotonic()}\n".encode()
            time.sleep(EVENTS_APART)

    return Answer(events())


def stream(shop: Workshop) -> list[tuple[float, float]]:
    read = 'exec /usr/bin/python3 -c "$0" "${ANTHROPIC_BASE_URL:-$1}/v1/messages"'
    command = ["sh", "-c", read, READ_STREAM, shop.url("model")]
    arms = [shop.confined(command), command]
    rounds = [[output(shop, arm).split() for arm in arms] for _ in range(STREAMS)]

    def milliseconds(arm: int, measure: int) -> float:
        return median(float(it[arm][measure]) for it in rounds) * 1000

    return [(milliseconds(0, measure), milliseconds(1, measure)) for measure in (0, 1)]
