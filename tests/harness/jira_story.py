"""One pair of policies for every route to Jira: Cloud, Data Center and mcp-atlassian."""

import re

OWNER = """
permit (principal, action, resource is jira::Issue);

@transform("strip") @field_group("emails")
forbid (principal, action, resource is jira::Issue);

@transform("mask") @pattern("email") @field_group("description")
forbid (principal, action in Action::"read", resource is jira::Issue);

@approver("oncall")
forbid (principal, action in Action::"write", resource is jira::Issue)
when { resource.priority == "Highest" };
"""

AGENT = """
@cap_limit("4")
permit (principal, action, resource is jira::Issue)
when { resource.project == "ENG" };
"""

ENGINEERING = [f"ENG-{number}" for number in (1, 2, 3, 4, 5, 6, 8)]
# What the default fixture holds that these policies, or the connector's silence, keep back.
WITHHELD = ["HR-", "SEC-", "SQL injection", "layoffs", "$480,000", "@example.com"]
# A sealed page token is some 900 random characters, and one in 300 spells "HR-".
SEALED = re.compile(r"[A-Za-z0-9_-]{200,}")


def govern(site):
    """Gives the deployment the story's agent, and returns its approver."""
    site.add_agent("agent", AGENT).config["approval_wait"] = "0s"
    return site.add_approver("oncall", "oncall")


def assert_withheld(heard):
    readable = SEALED.sub(" ", heard)
    assert heard and [word for word in WITHHELD if word in readable] == []
