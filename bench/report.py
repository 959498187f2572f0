"""Turns samples into medians and ratios, and prints them."""

from dataclasses import fields
from statistics import median

from bench.load import Sample
from bench.workload import CASES, Case, Json, compact

GATEWAYS = ("nginx", "sekimori")
ROW = "{:<16}{:<10}{:>13}{:>9}{:>9}{:>10}  {}"


def summarise(case: Case, pairs: list[tuple[Sample, Sample]]) -> Json:
    """Each pair ran back to back, so its ratio is steadier than either of its figures."""
    ratios = [ours.cpu_us / floor.cpu_us for floor, ours in pairs]
    return {
        "result_bytes": len(compact(case.result())),
        "nginx": medians([floor for floor, _ in pairs]),
        "sekimori": medians([ours for _, ours in pairs]),
        "cpu_ratio": round(median(ratios), 2),
        "cpu_ratio_range": [round(min(ratios), 2), round(max(ratios), 2)],
    }


def medians(samples: list[Sample]) -> dict[str, float]:
    return {
        field.name: round(median(getattr(sample, field.name) for sample in samples), 2)
        for field in fields(Sample)
    }


def show(report: Json) -> None:
    print(
        ROW.format("result", "gateway", "CPU µs/call", "p50 ms", "p99 ms", "calls/s", "CPU ratio")
    )
    for case in CASES:
        summary = report["cases"][case.tool]
        ratio = "{:.1f}x ({:.1f} to {:.1f})".format(
            summary["cpu_ratio"], *summary["cpu_ratio_range"]
        )
        for name, compared in zip(GATEWAYS, ("1x", ratio), strict=True):
            figures = "{cpu_us:.0f} {p50_ms:.2f} {p99_ms:.2f} {calls_per_second:.0f}"
            print(ROW.format(case.title, name, *figures.format(**summary[name]).split(), compared))
    print("idle memory: nginx {nginx} MB, sekimori {sekimori} MB".format(**report["idle_mb"]))
    print(f"audit: {report['audited']} entries for {report['answered']} answered calls")
    print(compact(report))
