"""The `git` connector and its example, on the official server."""

from harness import MARKER, outcome, text


def run(agent, tool, **arguments):
    result = agent.call(tool, repo_path="repo", **arguments)
    assert outcome(result) == "done", result
    return text(result)


def test_every_tool(site, repository):
    agent = site.agent("committer")
    assert set(agent.tools()) == set(site.direct("git").tools())

    run(agent, "git_create_branch", branch_name="agent/fix", base_branch="main")
    run(agent, "git_checkout", branch_name="agent/fix")
    assert "* agent/fix" in run(agent, "git_branch", branch_type="local", contains=None)

    site.write("repo/README.md", "Ask help@example.com\n")
    assert "README.md" in run(agent, "git_status")
    assert "+Ask [email]" in run(agent, "git_diff_unstaged", context_lines=0)
    run(agent, "git_add", files=["README.md"])
    assert "+Ask [email]" in run(agent, "git_diff_staged")
    run(agent, "git_reset")
    assert repository.git("diff", "--cached") == ""

    run(agent, "git_add", files=["README.md"])
    run(agent, "git_commit", message="Say whom to ask")
    assert repository.git("log", "-1", "--format=%s", "agent/fix") == "Say whom to ask"
    assert "+Ask [email]" in run(agent, "git_diff", target="main")
    assert "+Ask [email]" in run(agent, "git_show", revision="HEAD")
    log = run(agent, "git_log", max_count=1)
    assert "Say whom to ask" in log and "First commit" not in log


def test_git_show_reads_any_file_so_a_policy_must_leave_it_out(site, repository):
    arguments = {"repo_path": "repo", "revision": "HEAD:.env"}
    assert MARKER in text(site.direct("git").call("git_show", **arguments))
    historian = site.agent("historian")
    assert set(historian.tools()) == {"git_status", "git_log", "git_branch"}
    reply = historian.exchange(historian.tool_request("git_show", **arguments))
    assert reply["error"]["code"] == -32602


def test_implicit_targets_are_not_staged(site, repository):
    site.write("repo/.env", "changed")
    agent = site.agent("committer")
    for files in (["."], ["README.md", "."], ["*"], [".env"]):
        assert outcome(agent.call("git_add", repo_path="repo", files=files)) == "denied"
    assert repository.git("diff", "--cached") == ""


def test_arguments_are_typed(site, repository):
    agent = site.agent("committer")
    for arguments, named in [({"max_count": "1"}, "max_count"), ({"force": True}, "force")]:
        result = agent.call("git_log", repo_path="repo", **arguments)
        assert outcome(result) == "invalid" and named in text(result)
