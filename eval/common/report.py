"""Prints an evaluation's tables, in Markdown, and its last line, in JSON."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from . import HarnessError, Json


@dataclass(frozen=True)
class Conclusion:
    figures: Json
    misses: Sequence[str] = ()


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(head), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |")
    print(flush=True)


def share(part: int, whole: int) -> str:
    return f"{part} ({part / whole:.1%})" if whole else "-"


def conclude(evaluate: Callable[[], Conclusion]) -> NoReturn:
    """Exits with 0 if the target was met, 1 if it was missed, and 2 if there is no result."""
    try:
        conclusion = evaluate()
    except HarnessError as error:
        print(f"eval: {error}", file=sys.stderr)
        sys.exit(2)
    for miss in conclusion.misses:
        print(f"MISSED: {miss}")
    print(json.dumps(conclusion.figures))
    sys.exit(1 if conclusion.misses else 0)
