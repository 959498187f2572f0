"""Memory over a million calls, and then the console's speed with their million audit entries."""

import re
import time
from http.cookiejar import CookieJar
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from bench.load import Load
from bench.report import Figure
from bench.servers import Rig
from bench.workload import SMALL, BenchError, Json

CALLS = 1_000_000
PAGES = ["/", "/history", "/insights", "/audit", "/audit?q=absent", "/audit?outcome=denied"]


def run(rig: Rig) -> tuple[list[Figure], Json]:
    with rig.sekimori() as server:
        load, memory = Load(server, rig.token, rig.connections).warm(SMALL), {}
        while load.answered < CALLS:
            load.measure(SMALL, rig.seconds)
            memory[load.answered] = server.megabytes()
        figures = pages(rig)
    return figures, {"megabytes by calls": memory, "audited": load.check_audit(rig.binary)}


def pages(rig: Rig) -> list[Figure]:
    browser = build_opener(HTTPCookieProcessor(CookieJar()), ProxyHandler({}))

    def fetch(path: str, form: Json | None = None) -> str:
        body = urlencode(form).encode() if form else None
        with browser.open(f"http://127.0.0.1:{rig.console}{path}", body) as response:
            return str(response.read().decode())

    def milliseconds(path: str) -> float:
        began = time.perf_counter()
        if "Sign out" not in fetch(path):
            raise BenchError(f"{path} is not a page of the console")
        return (time.perf_counter() - began) * 1000

    hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', fetch("/sign-in")))
    fetch("/sign-in", hidden | {"name": "lead", "password": rig.token})
    return [Figure(path, [milliseconds(path) for _ in range(rig.repeats)], " ms") for path in PAGES]
