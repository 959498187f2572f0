"""What the evaluations share: the binaries, plain clients, statistics and printing."""

import os
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BINARIES = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"
DEPS = ROOT / "target/test-deps"
PATIENCE = 120

Json = dict[str, Any]


class HarnessError(Exception):
    """The evaluation could not be carried out, so it has no result."""
