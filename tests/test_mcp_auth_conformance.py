"""The authorization scenarios of MCP's official conformance suite, with Sekimori as the client."""

import json
import os
import re
import subprocess
import sys
import tomllib
from collections import defaultdict

import pytest

from harness import ROOT, TESTS
from harness.paths import NODE_22, NODE_MODULES

SUITE = [NODE_22, NODE_MODULES / "@modelcontextprotocol/conformance/dist/index.js"]
BASELINE = tomllib.loads((TESTS / "mcp-auth-conformance.toml").read_text())
FAILS = [name for group in BASELINE["fails"] for name in group["scenarios"]]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def revisions():
    """Each scenario, with the revisions in which it applies. An extension has none."""
    listed = subprocess.check_output([*SUITE, "list", "--client"], text=True)
    found = re.findall(r"- auth/(\S+) \[(.*)\]", listed)
    return {name: re.findall(r"\d{4}-\d\d-\d\d", dates) for name, dates in found}


def run(folder, scenario, revision=None):
    """Returns the ids of the checks of each status, and how the suite ended."""
    options = ["--command", f"{sys.executable} {TESTS / 'conformance_client.py'}"]
    options += ["--scenario", f"auth/{scenario}", "--timeout", "300000", "--output-dir", folder]
    options += ["--spec-version", revision] if revision else []
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run([*SUITE, "client", *options], env=env, capture_output=True, text=True)
    [results] = folder.rglob("checks.json")
    checks = defaultdict(list)
    for check in json.loads(results.read_text()):
        checks[check["status"]].append(check["id"])
    return checks, done


def test_the_baseline_has_every_scenario(revisions):
    assert set(revisions) == {*BASELINE["passes"], *FAILS}
    assert [name for name in FAILS if revisions[name]] == []


@pytest.mark.parametrize("scenario", BASELINE["passes"])
def test_a_scenario_passes_in_each_of_its_revisions(tmp_path, revisions, scenario):
    for revision in revisions[scenario] or [None]:
        checks, done = run(tmp_path / str(revision), scenario, revision)
        assert checks["FAILURE"] + checks["WARNING"] == [], revision
        assert checks["SUCCESS"] and done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("scenario", FAILS)
def test_a_scenario_that_is_expected_to_fail_still_does(tmp_path, scenario):
    checks, _ = run(tmp_path, scenario)
    assert checks["FAILURE"], "it passes now"
