"""This build beside another one, such as the last release. Each figure is ours over the other's."""

import os
import time
from contextlib import ExitStack
from pathlib import Path

from bench import store
from bench.load import Load
from bench.report import Figure
from bench.servers import Rig
from bench.workload import CASES, SMALL, WRITE, Case, Json


def run(rig: Rig, checkout: Path) -> tuple[list[Figure], Json]:
    binary = checkout / "target/release/sekimori"
    with Rig(binary, rig.connections, rig.seconds, rig.repeats) as other_rig:
        other_rig.config = checkout / "bench/config"
        rigs = [rig, other_rig]
        figures = compare(rigs, [(case, rig.connections) for case in CASES[:2]], "")
        writes = [(WRITE, 1), (WRITE, rig.connections)]
        figures += compare(rigs, writes, ", SQLite")
        if url := os.environ.get("SEKIMORI_TEST_POSTGRES"):
            figures += compare(rigs, writes, ", PostgreSQL", url)
        return [*figures, idle_memory(rigs)], {}


def compare(
    rigs: list[Rig], runs: list[tuple[Case, int]], suffix: str, postgres: str | None = None
) -> list[Figure]:
    """The two take turns, so that a machine's drift falls on both."""
    figures = []
    with ExitStack() as stack:
        stores = [{"store": store.new_database(postgres)} if postgres else {} for _ in rigs]
        servers = [
            stack.enter_context(rig.sekimori({}, **own))
            for rig, own in zip(rigs, stores, strict=True)
        ]
        for case, connections in runs:
            loads = [
                Load(server, rig.token, connections).warm(case)
                for rig, server in zip(rigs, servers, strict=True)
            ]
            pairs = [
                [load.measure(case, rigs[0].seconds) for load in loads]
                for _ in range(rigs[0].repeats)
            ]
            title = f"{case.title}{suffix}, {connections} at once"
            cpu = [ours.cpu_us / other.cpu_us for ours, other in pairs]
            rate = [ours.calls_per_second / other.calls_per_second for ours, other in pairs]
            figures.append(Figure(f"CPU a call, {title}", cpu, "×"))
            figures.append(Figure(f"Calls a second, {title}", rate, "×"))
    return figures


def idle_memory(rigs: list[Rig]) -> Figure:
    def idle(rig: Rig) -> float:
        with rig.sekimori() as server:
            Load(server, rig.token, 1).verify(SMALL)
            time.sleep(1)
            return server.megabytes()

    return Figure("Idle memory", [idle(rigs[0]) / idle(rigs[1]) for _ in range(3)], "×")
