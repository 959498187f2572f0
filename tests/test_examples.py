"""Each example loads without warnings, and its README's commands work. The tests of the bundled
connectors run on the examples too."""

import shlex
import subprocess

import pytest

from eval.browser.agent import PLAYWRIGHT
from harness import ROOT

# tests/test_rest_examples.py runs these, against their mocks.
ON_MOCKS = {"jira", "servicenow"}
NAMES = sorted({readme.parent.name for readme in ROOT.glob("examples/*/README.md")} - ON_MOCKS)


@pytest.mark.parametrize("name", NAMES)
def test_the_commands_of_the_readme(site, name):
    site.load_example(name).env["MEMORY_FILE_PATH"] = str(site.folder / "graph.jsonl")
    if name == "browser":
        site.config["upstreams"]["web"]["command"] = PLAYWRIGHT
    subprocess.run(["git", "init", "--quiet", "repo"], cwd=site.folder, check=True)
    checked = site.cli("check")
    assert checked.returncode == 0 and "warning" not in checked.stderr.lower(), checked.stderr
    lines = [line for line in site.read("README.md").splitlines() if "sekimori explain" in line]
    assert lines
    for line in lines:
        done = site.cli(*shlex.split(line)[1:])
        expected = "denied" if "private" in line or "git_add" in line else "done"
        assert expected in done.stdout, done
