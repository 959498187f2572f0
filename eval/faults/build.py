"""Builds a copy of the source that holds every fault, each behind its switch."""

import os
import shutil
import subprocess
import sys

from .catalog import ROOT, Fault, patched

FOLDER = ROOT / "target/faults"
SOURCE, TARGET = FOLDER / "source", FOLDER / "target"


def build(faults: list[Fault]) -> None:
    borrow_dependencies()
    copy_source(patched(faults))
    # With an example, dependencies get the features that they have in the tests' own build.
    command = ["cargo", "build", "--workspace", "--bins", "--examples", "--locked", "--quiet"]
    env = os.environ | {"CARGO_TARGET_DIR": str(TARGET), "CARGO_INCREMENTAL": "0"}
    subprocess.run(command, cwd=SOURCE, env=env, stdout=sys.stderr, check=True)


def borrow_dependencies() -> None:
    """Saves a cold build. They are copies, so that nothing seeded can end up in the real one."""
    built = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"
    if built.exists() and not TARGET.exists():
        ours = shutil.ignore_patterns("*sekimori*")
        for part in (".fingerprint", "build", "deps"):
            shutil.copytree(built / part, TARGET / "debug" / part, ignore=ours)


def copy_source(changed: dict[str, str]) -> None:
    """Leaves files alone that are up to date, so that cargo can too."""
    # The demo embeds an example.
    paths = [*ROOT.glob("Cargo.*"), *ROOT.glob("crates/**/*"), *ROOT.glob("examples/**/*")]
    contents = {SOURCE / p.relative_to(ROOT): p.read_bytes() for p in paths if p.is_file()}
    contents |= {SOURCE / file: text.encode() for file, text in changed.items()}
    for stale in {path for path in SOURCE.rglob("*") if path.is_file()} - set(contents):
        stale.unlink()
    for path, content in contents.items():
        if not path.exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
