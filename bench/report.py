"""Turns samples into medians and ratios, and draws them against their targets."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from statistics import median

from bench.load import Sample
from bench.workload import Json

WIDTH, LABELS, ROW = 760, 300, 34


@dataclass(frozen=True)
class Figure:
    """One value for each repeat."""

    title: str
    values: Sequence[float]
    unit: str = "×"
    must: float | None = None
    aim: float | None = None

    def row(self) -> list[str]:
        amounts = (median(self.values), self.must, self.aim)
        shown, must, aim = ("" if it is None else rounded(it) + self.unit for it in amounts)
        return [
            self.title,
            shown,
            " to ".join(rounded(end(self.values)) for end in (min, max)),
            must,
            aim,
        ]


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def medians(samples: Sequence[Sample]) -> Json:
    return {
        field.name: round(median(getattr(sample, field.name) for sample in samples), 3)
        for field in fields(Sample)
    }


def plot(figures: Sequence[Figure]) -> str:
    """A bar for each figure that has a limit, scaled so that the limits line up."""
    limited = [(it, it.must) for it in figures if it.must]
    longest = max(1.15, *(median(it.values) / must for it, must in limited))
    limit, height = (WIDTH - LABELS - 70) / longest, ROW * (len(limited) + 1)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" '
        'font-family="sans-serif" font-size="13"><rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LABELS + limit:.0f}" y="18" text-anchor="middle">limit</text>',
        f'<text x="{LABELS}" y="18" fill="#666">A grey tick is the aim</text>',
    ]
    for number, (figure, must) in enumerate(limited, 1):
        top, share = ROW * number, median(figure.values) / must
        colour, aim = "#5b9bd5" if share <= 1 else "#e08a5c", (figure.aim or must) / must
        bar, end = round(limit * share), round(LABELS + limit * max(share, 1) + 8)
        parts += [
            f'<text x="{LABELS - 10}" y="{top + 15}" text-anchor="end">{figure.title}</text>',
            f'<rect x="{LABELS}" y="{top}" width="{bar}" height="20" fill="{colour}"/>',
            f'<path d="M{LABELS + limit * aim:.0f} {top - 3}v26" stroke="#666"/>',
            f'<text x="{end}" y="{top + 15}">{figure.row()[1]}</text>',
        ]
    return "\n".join(
        [*parts, f'<path d="M{LABELS + limit:.0f} 24V{height}" stroke="black"/></svg>\n']
    )
