"""Where scripts/test leaves the binary and the packages."""

import os
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
ROOT = TESTS.parent
DEPS = ROOT / "target/test-deps"
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
BINARY = TARGET / "debug/sekimori"
SEARCH_PATH = os.pathsep.join(
    [str(DEPS / "python/bin"), str(DEPS / "node/node_modules/.bin"), os.environ["PATH"]]
)
NODE_22 = DEPS / "node22/bin/node"
NODE_MODULES = DEPS / "node/node_modules"
