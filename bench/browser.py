"""How long pages take to load through the gate, beside the same Chromium without it."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from bench.servers import ROOT
from bench.workload import BenchError, Json
from eval.browser.agent import PLAYWRIGHT, Agent, unprotected
from eval.common.boundary import serve
from eval.common.mcp import McpClient
from eval.common.report import table
from eval.common.servers import Answer, Hit, website
from eval.common.trac import trac

LOADS, WARM_UP, ASSETS = 60, 5, 30
TIMER = (
    "<script>addEventListener('load', () => document.title = performance.now() + ' ms')</script>"
)
GALLERY = '[site]\npages = ["/"]\nassets = ["/*.js"]'


def gallery(hit: Hit, delay: float) -> Answer:
    time.sleep(delay)
    if hit.target.endswith(".js"):
        return Answer(f"// {'x' * 20_000}", headers={"Content-Type": "text/javascript"})
    return Answer(TIMER + "".join(f"<script src=/{n}.js></script>" for n in range(ASSETS)))


@contextmanager
def gated(origin: str, connector: str, binaries: Path) -> Iterator[Agent]:
    upstreams: Json = {
        "web": {"command": PLAYWRIGHT, "connector": "playwright", "prefix": False},
        "site": {"url": origin, "connector": "site.toml"},
    }
    config = {
        "upstreams": {name: it | {"policy": "all.cedar"} for name, it in upstreams.items()},
        "agents": {"reader": {}},
        "apps": {"chat": {"agents": ["reader"]}},
    }
    files = {"site.toml": connector, "all.cedar": "permit (principal, action, resource);"}
    with serve(config, files, binaries) as boundary:
        yield Agent(McpClient(boundary.start_task("chat", agent="reader", request="Read.")[1]).call)


def load(agent: Agent, url: str) -> tuple[float, float]:
    """The milliseconds to the page's load event, and to the agent's having its snapshot."""
    start = time.monotonic()
    heard = agent.call("navigate", url=url)
    whole, loaded = time.monotonic() - start, re.search(r"Page Title: ([\d.]+) ms", heard)
    if not loaded or "\n- [" in heard:
        raise BenchError(f"{url} did not load whole:\n{heard[:600]}")
    return float(loaded[1]), whole * 1000


def measure(origin: str, path: str, connector: str, binaries: Path) -> Json:
    print(f"loading {origin}{path}", file=sys.stderr)
    with unprotected() as bare, gated(origin, connector, binaries) as ours:
        pairs = [[load(it, origin + path) for it in (bare, ours)] for _ in range(WARM_UP + LOADS)]
    figures = {}
    for index, name in enumerate(["load", "call"]):
        floor, gate = (median(pair[arm][index] for pair in pairs[WARM_UP:]) for arm in (0, 1))
        figures[name] = [round(floor), round(gate), round(gate / floor, 2)]
    return figures


def run(binaries: Path) -> Json:
    with trac("When does it ship?") as project:
        (project.folder / "templates/site_head.html").write_text(TIMER)
        connector = (ROOT / "examples/browser/trac.toml").read_text(encoding="utf-8")
        figures = {"Trac ticket": measure(project.url, "/ticket/1", connector, binaries)}
    for delay in (0, 20):
        with website("gallery", [], partial(gallery, delay=delay / 1000)) as port:
            title = f"{ASSETS} uncached scripts, {delay} ms each"
            figures[title] = measure(f"http://127.0.0.1:{port}", "/", GALLERY, binaries)
    head = ["Page", "Load ms", "Gated", "Ratio", "Call ms", "Gated", "Ratio"]
    table(head, ([page, *it["load"], *it["call"]] for page, it in figures.items()))
    return figures
