"""examples/jira and examples/servicenow, on their mocks: each README's commands, and the rules."""

import re

import pytest

from harness import BINARY, free_port
from harness.agents import PATIENCE
from harness.fronts import ISSUE, Front
from harness.services import CREDENTIAL, Service
from test_approval_examples import running

CHANGES = "/api/now/table/change_request"


@pytest.mark.parametrize(
    ("name", "shown", "hidden"),
    [
        ("jira", ["Checkout times out", "jira.edit_issue"], ["SEC-1", "HR-1", "480,000"]),
        ("servicenow", ['"Scheduled"', "servicenow.update_change"], ["CHG0030002"]),
    ],
)
def test_the_readme(site, name, shown, hidden):
    port = str(free_port())
    site.load_example(name).config["upstreams"][name]["url"] = f"http://127.0.0.1:{port}"
    site.command()
    readme = site.read("README.md").replace("8402", port).replace(":8400", f":{site.port}")
    start, rest = re.findall(r"```sh\n(.*?)```", readme, re.DOTALL)
    mock, start = start.split("\n", 1)
    # A person takes a moment after starting a server.
    script = f"""await() {{ until curl -so /dev/null "$1"; do kill -0 $!; sleep 0.05; done; }}
        {mock}
        await http://127.0.0.1:{port}
        {start}
        await http://127.0.0.1:{site.port}/healthz
        {rest}
        kill $(jobs -p); wait"""
    env = site.env | {"PATH": f"{BINARY.parent}:{site.env['PATH']}"}
    with running(["bash", "-euo", "pipefail", "-c", script], cwd=site.folder, env=env) as shell:
        printed, _ = shell.communicate(timeout=PATIENCE)
    assert shell.returncode == 0 and "warning" not in printed.lower(), printed
    assert re.search(r"Outcome +done", printed) and "has not been executed" in printed
    assert [word for word in shown + hidden if word in printed] == shown


@pytest.fixture
def front(request, site):
    with Service(request.param) as service:
        upstream = site.load_example(request.param).config["upstreams"][request.param]
        upstream["url"] = service.url
        site.env[upstream["basic"]["password"]["env"]] = CREDENTIAL
        yield Front(site.start(), service)


@pytest.mark.parametrize("front", ["jira"], indirect=True)
def test_the_rules_of_the_jira_example(front):
    issues = [{"key": f"{key}-{number}"} for key in ("HR", "ENG") for number in range(1, 121)]
    front.service.reset({"issues": issues})
    page = front.search("rest", "", agent="summariser", maxResults=500, fields="*all")
    assert front.names(page) == [f"ENG-{number}" for number in range(1, 101)]

    front.service.reset()
    ours = front.search("mcp", "Team = Platform OR project = HR", agent="summariser")
    assert front.names(ours) == ["ENG-3", "ENG-5", "ENG-6"]
    brief = front.rest("GET", f"{ISSUE}/ENG-1", agent="summariser").value["fields"]
    summary = {"summary", "project", "issuetype", "status", "priority", "customfield_10001"}
    assert set(brief) == summary and brief["customfield_10001"] == {"value": "Payments"}
    whole = front.rest("GET", f"{ISSUE}/HR-1", agent="auditor").text
    assert "Three roles" in whole and "Severance" not in whole and "@example.com" not in whole
    probe = front.search("rest", '"Confidential Notes" ~ severance', agent="auditor")
    assert probe.outcome == "denied"

    def edit(key, **fields):
        return front.mcp("edit_issue", agent="summariser", issue=key, **fields).outcome

    assert edit("HR-2", summary="No") == edit("ENG-4", description="No") == "denied"
    assert edit("ENG-3", priority="Low") == edit("ENG-4", priority="Highest") == "pending"
    assert edit("ENG-4", summary="Yes") == "done"
    assert [effect["after"] for effect in front.service.effects()] == [{"summary": "Yes"}]


@pytest.mark.parametrize("front", ["servicenow"], indirect=True)
def test_the_rules_of_the_servicenow_example(front):
    found = front.search("rest", "", agent="helpdesk", sysparm_display_value="all")
    assert len(found.value["result"]) == 4 and "factory password" not in found.text
    planned, emergency = (row["sys_id"] for row in front.service.state()["change_request"])
    listed = front.mcp("list_changes", agent="helpdesk", sysparm_query="risk=3^NQrisk=2")
    assert front.names(listed) == ["CHG0030001"]
    assert "CHG0030002" not in front.service.requests()[-1]["answer"]

    def update(sys_id, **fields):
        return front.rest("PATCH", f"{CHANGES}/{sys_id}", fields, agent="helpdesk")

    assert update(emergency, description="No").outcome == "denied"
    assert update(planned, state="Implement").outcome == "invalid"
    assert update(planned, description="Yes").value["result"]["description"] == "Yes"
    approval, manager = (
        update(planned, state="-1").headers["sekimori-approval"],
        front.site.approver("manager"),
    )
    manager.approve(approval)
    manager.await_state(approval, "executed")
    changed = [effect["after"] for effect in front.service.effects()]
    assert changed == [{"description": "Yes"}, {"state": "-1"}]
