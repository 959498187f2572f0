"""What a call costs: beside nginx, under many rules, and for large results."""

import sys
import time
from statistics import median

from bench.load import Load
from bench.report import Figure, medians
from bench.servers import Rig
from bench.workload import CASES, SIZES, SMALL, Json

TARGETS = {"small": (5, 3), "large": (12, 8), "large_in_text": (None, None)}
# nginx adds less than a shared machine drifts in a few seconds, so short runs take turns.
LATENCY_ROUNDS = 9
# Those in config/.
OWN_RULES = 7
RULE = """forbid (principal == Agent::"{}", action, resource is desk::Ticket)
when {{ resource.team == "t{}" }};
"""


def run(rig: Rig) -> tuple[list[Figure], Json]:
    with rig.nginx() as nginx, rig.sekimori() as sekimori:
        floor, ours = (Load(it, rig.token, rig.connections) for it in (nginx, sekimori))
        figures, details = cpu(rig, floor, ours)
        single = [Load(it, rig.token, 1) for it in (rig.upstream, nginx, sekimori)]
        added, details["one connection"] = latency(rig, single)
    ours.answered += single[2].answered
    ours.abandoned_at_most += single[2].abandoned_at_most
    details["audited"] = ours.check_audit(rig.binary)
    return [*figures, added, rules(rig), *sizes(rig)], details


def cpu(rig: Rig, floor: Load, ours: Load) -> tuple[list[Figure], Json]:
    """Each pair runs back to back, so its ratio is steadier than either of its figures."""
    figures, details = [], {}
    for case in CASES:
        print(f"measuring {case.title}", file=sys.stderr)
        loads = floor.warm(case), ours.warm(case)
        pairs = [[it.measure(case, rig.seconds) for it in loads] for _ in range(rig.repeats)]
        ratios = [sekimori.cpu_us / nginx.cpu_us for nginx, sekimori in pairs]
        figures.append(Figure(f"CPU against nginx, {case.title}", ratios, "×", *TARGETS[case.tool]))
        details[case.title] = {
            load.server.name: medians([it[n] for it in pairs]) for n, load in enumerate(loads)
        }
    return figures, details


def latency(rig: Rig, loads: list[Load]) -> tuple[Figure, Json]:
    """`loads` are the upstream itself, nginx and Sekimori."""
    print("measuring latency", file=sys.stderr)
    warmed = [load.warm(SMALL) for load in loads]
    ratios, rounds = [], []
    for _ in range(rig.repeats):
        run = [[it.measure(SMALL, 1).p50_ms for it in warmed] for _ in range(LATENCY_ROUNDS)]
        nginx, ours = (median(p50[n] - p50[0] for p50 in run) for n in (1, 2))
        ratios.append(ours / nginx)
        rounds += run
    details = {it.server.name: median(p50[n] for p50 in rounds) for n, it in enumerate(loads)}
    return Figure("Added p50 latency against nginx's", ratios, "×", 3, 2), details


def policy(agents: int, count: int) -> dict[str, str]:
    """The measured agent has ten rules that could apply, however many the others have."""
    others = [f"other{number}" for number in range(agents - 1)]
    subjects = ["reader"] * (10 - OWN_RULES) + [others[n % len(others)] for n in range(count - 10)]
    return {
        "owner.cedar": "".join(RULE.format(agent, n) for n, agent in enumerate(subjects)),
        "sekimori.toml": "".join(f"[agents.{name}]\n" for name in others),
    }


def rules(rig: Rig) -> Figure:
    print("measuring 1,000 rules", file=sys.stderr)
    with rig.sekimori(policy(1, 10)) as small, rig.sekimori(policy(100, 1000)) as large:
        few, many = (Load(it, rig.token, rig.connections).warm(SMALL) for it in (small, large))
        ratios = [
            many.measure(SMALL, rig.seconds).cpu_us / few.measure(SMALL, rig.seconds).cpu_us
            for _ in range(rig.repeats)
        ]
    return Figure("CPU with 1,000 rules against 10", ratios, "×", 1.3, 1.1)


def sizes(rig: Rig) -> list[Figure]:
    """Each repeat has a new process, whose peak is then that of its first large result."""
    idle, added, ratios = [], [], []
    for _ in range(rig.repeats):
        with rig.sekimori() as server:
            load = Load(server, rig.token, 1)
            load.verify(SMALL)
            time.sleep(1)
            idle.append(server.megabytes())
            load.verify(SIZES[1])
            added.append(server.megabytes("VmHWM") - idle[-1])
            one, ten = (median(load.verify(case) for _ in range(7)) for case in SIZES)
            ratios.append(ten / one)
    return [
        Figure("Time for 10 MB against 1 MB", ratios, "×", 12, 10),
        Figure("Peak memory added by 10 MB", added, " MB", 60, 30),
        Figure("Idle memory", idle, " MB", 40, 20),
    ]
