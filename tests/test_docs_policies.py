"""Each policy in the manual loads, beside the config or connector that the manual gives for it."""

import re
import sys
import tomllib

import pytest

from harness import ROOT, free_port
from harness.deployment import PERMIT_ALL
from test_docs import PAGES, blocks, name_of

# test_docs.py follows the first three from top to bottom, and test_inbox_config.py loads the last.
RUN_ELSEWHERE = {"tutorial", "rollout", "new-server", "inbox"}
POLICIES = [
    pytest.param(page.stem, text, id=name_of(page))
    for page in PAGES
    for language, _, text in blocks(page)
    if language == "cedar" and page.stem not in RUN_ELSEWHERE
]


def toml_with(guide, words):
    found = blocks(ROOT / f"docs/guides/{guide}.md")
    return next(text for language, _, text in found if language == "toml" and words in text)


def customers(site):
    site.write("crm.toml", toml_with("new-server", "[records.Customer]"))
    command = [sys.executable, ROOT / "tests/servers/customers.py"]
    site.add_upstream("crm", "crm.toml", command=command)
    site.add_agent("seller").config["agents"]["seller"]["groups"] = ["sales"]
    site.add_approver("lead", "lead")
    return "crm.cedar"


def service(site, guide):
    text = toml_with(guide, "[upstreams.")
    site.config["upstreams"] = tomllib.loads(text)["upstreams"]
    site.env |= dict.fromkeys(re.findall(r'env = "(\w+)"', text), "a-password")
    for upstream in site.config["upstreams"].values():
        upstream["url"] = f"http://127.0.0.1:{free_port()}"
    site.add_approver("oncall", "oncall")
    return "owner.cedar"


def website(site):
    site.write("desk.toml", toml_with("browser", "[site]"))
    site.add_upstream("desk", "desk.toml", url=f"http://127.0.0.1:{free_port()}")
    return "desk.cedar"


def network(site):
    site.config["network"] = {"policy": "network.cedar"}
    site.add_approver("owner", "owner")
    return "network.cedar"


def example(site, name):
    site.load_example(name)
    return "owner.cedar"


# Each prepares the site, and gives the name of the policy's file.
SETTINGS = {
    "README": lambda site: service(site, "jira"),
    "ideas": lambda site: service(site, "jira"),
    "jira": lambda site: service(site, "jira"),
    "servicenow": lambda site: service(site, "servicenow"),
    "approvals": lambda site: example(site, "approvals"),
    "guarantees": lambda site: example(site, "approvals"),
    "tasks": lambda site: example(site, "tasks"),
    "browser": website,
    "run": network,
    "identity": customers,
    "policy": customers,
    "writing-policy": customers,
}


@pytest.mark.parametrize(("page", "policy"), POLICIES)
def test_the_policy_loads(site, page, policy):
    # An excerpt of forbids alone would leave no tool to hold it against.
    site.write(SETTINGS[page](site), policy if "permit" in policy else PERMIT_ALL + policy)
    done = site.cli("check")
    assert done.returncode == 0, done.stderr
