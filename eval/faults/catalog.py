"""The faults, which are data in seeds/, one file a stage, and the source with all of them in it."""

import tomllib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STAGES = [
    "identify",
    "decode",
    "plan",
    "gate",
    "shape request",
    "hold",
    "dispatch",
    "shape response",
    "audit",
]
# Of a fault that breaks the order of the stages, or what one hands to the next.
PIPELINE = "pipeline"
SWITCH = "SEKIMORI_FAULT"
# In a replacement, this stands for a test of the switch.
GUARD = "SEEDED"


@dataclass(frozen=True)
class Edit:
    file: str
    anchor: str
    replacement: str


@dataclass(frozen=True)
class Fault:
    name: str
    stage: str
    what: str
    # The obligation that is tried first.
    likely: str
    edits: list[Edit]


def load() -> list[Fault]:
    faults = []
    for stage in [*STAGES, PIPELINE]:
        seeds = Path(__file__).with_name("seeds") / f"{stage.replace(' ', '-')}.toml"
        for name, seed in tomllib.loads(seeds.read_text(encoding="utf-8")).items():
            edits = [Edit(**edit) for edit in seed["edits"]]
            faults.append(Fault(name, stage, seed["what"], seed["likely"], edits))
    return faults


def patched(faults: list[Fault], root: Path = ROOT) -> dict[str, str]:
    """The new text of each file that a fault edits."""
    by_file = defaultdict(list)
    for fault in faults:
        for edit in fault.edits:
            by_file[edit.file].append((fault.name, edit))
    return {
        file: patch((root / file).read_text(encoding="utf-8"), edits)
        for file, edits in by_file.items()
    }


def patch(source: str, edits: list[tuple[str, Edit]]) -> str:
    """Anchors are found in the original, so that no edit can match another's replacement."""
    pieces, done = [], 0
    for name, edit in sorted(edits, key=lambda named: source.find(named[1].anchor)):
        if (count := source.count(edit.anchor)) != 1:
            raise ValueError(f"{name}: `{edit.anchor}` is in {edit.file} {count} times, not once")
        if GUARD not in edit.replacement:
            raise ValueError(f"{name}: the replacement lacks {GUARD}, so it would always be on")
        if (start := source.index(edit.anchor)) < done:
            raise ValueError(f"{name}: its anchor overlaps another in {edit.file}")
        is_on = f'std::env::var("{SWITCH}").is_ok_and(|fault| fault == "{name}")'
        pieces += [source[done:start], edit.replacement.replace(GUARD, is_on)]
        done = start + len(edit.anchor)
    return "".join(pieces) + source[done:]
