"""The `opaque` connector, on the official server that returns every kind of content."""

import jsonschema
import pytest

from harness import MARKER, outcome, text

# The tool that fetches a URL is left out on purpose.
POLICY = """
@transform("mask") @pattern("email")
permit (principal, action in [Action::"all.echo", Action::"all.get-sum"], resource);

permit (principal, action in [
    Action::"all.get-tiny-image", Action::"all.get-annotated-message",
    Action::"all.get-resource-links", Action::"all.get-resource-reference",
    Action::"all.trigger-long-running-operation", Action::"all.get-env",
    Action::"all.get-structured-content"
], resource);

forbid (principal, action == Action::"all.get-sum", resource)
when { context.args.a.greaterThan(decimal("100.0")) };
"""


@pytest.fixture
def agent(site):
    site.env["UNRELATED"] = MARKER
    command = ["mcp-server-everything", "stdio"]
    return site.add_upstream("all", "opaque", POLICY, command=command, env={"A": "given"}).agent()


def test_text_passes_with_masks(agent):
    assert text(agent.call("all_echo", message="関守 a@example.com")) == "Echo: 関守 [email]"


def test_rules_read_arguments(agent):
    assert "3.5" in text(agent.call("all_get-sum", a=1.5, b=2))
    assert outcome(agent.call("all_get-sum", a=101, b=2)) == "denied"
    assert outcome(agent.call("all_get-sum", a="1", b=2)) == "invalid"


def test_structured_content_passes_with_its_schema(site, agent):
    tool, where = "get-structured-content", {"location": "Chicago"}
    original = site.direct("all").call(tool, **where)["structuredContent"]
    assert agent.call(f"all_{tool}", **where)["structuredContent"] == original
    jsonschema.validate(original, agent.tools()[f"all_{tool}"]["outputSchema"])


def test_every_kind_of_block_passes(site, agent):
    direct = site.direct("all")
    for tool, arguments in [
        ("get-tiny-image", {}),
        ("get-annotated-message", {"messageType": "success", "includeImage": True}),
        ("get-resource-links", {"count": 2}),
        ("get-resource-reference", {"resourceType": "Text"}),
        ("get-resource-reference", {"resourceType": "Blob"}),
    ]:
        passed, original = agent.call(f"all_{tool}", **arguments), direct.call(tool, **arguments)
        summary = [
            [(block["type"], block.get("data"), block.get("uri")) for block in result["content"]]
            for result in (passed, original)
        ]
        assert summary[0] == summary[1], tool


def test_error_text_passes_as_a_failure(agent):
    result = agent.call("all_get-resource-reference", resourceId=-1)
    assert outcome(result) == "failed" and "resourceId" in text(result)


def test_progress_is_passed_on_as_numbers(site, agent):
    agent = site.agent(transport="stdio")
    params = {"arguments": {"duration": 0.1, "steps": 2}, "_meta": {"progressToken": 1}}
    reply = agent.rpc("tools/call", params | {"name": "all_trigger-long-running-operation"})
    assert outcome(reply["result"]) == "done"
    assert agent.notices[-1]["params"] == {"progressToken": 1, "progress": 2, "total": 2}


def test_a_child_gets_no_more_of_the_environment_than_it_is_given(agent):
    environment = text(agent.call("all_get-env"))
    assert "given" in environment and "TOKEN" not in environment and MARKER not in environment


def test_a_read_only_hint_makes_no_tool_a_read(site):
    policy = 'permit (principal, action in Action::"read", resource);'
    site.add_upstream("all", "opaque", policy, command=["mcp-server-everything", "stdio"])
    assert site.direct("all").tools()["get-env"]["annotations"]["readOnlyHint"]
    done = site.cli("check")
    assert done.returncode != 0 and "all.cedar:1" in done.stderr and "never" in done.stderr
