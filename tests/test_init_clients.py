"""`init` finds the clients by itself, and keeps what each had set for its servers."""

import json
import sys

from harness import MARKER, TESTS, outcome, until
from harness.login import log_in
from servers.diary import Diary

ALL = ("look", "peek", "drop")


def actions(upstream, tools=ALL):
    return {f"{upstream}.{tool}" for tool in tools}


def save(newcomer, name, content):
    return newcomer.write(name, json.dumps(content))


def test_each_client_gets_its_own_servers_and_no_others(newcomer):
    url = newcomer.remote()

    def own(name, **keys):
        return {name: {"url": f"{url}/{name}"} | keys}

    shared = {"shared": {"url": url}}
    project = newcomer.home / "shop"
    local = {str(project): {"mcpServers": own("local")}}
    claude = save(newcomer, ".claude.json", {"mcpServers": own("user") | shared, "projects": local})
    save(newcomer, ".cursor/mcp.json", {"mcpServers": shared})
    save(newcomer, ".config/Claude/claude_desktop_config.json", {"mcpServers": own("desktop")})
    save(newcomer, ".config/Code/User/mcp.json", {"servers": own("code")})
    save(newcomer, ".gemini/settings.json", {"mcpServers": own("gemini")})
    save(newcomer, ".config/opencode/opencode.json", {"mcp": own("open", type="remote")})
    newcomer.write(".codex/config.toml", f'[mcp_servers.codex]\nurl = "{url}/codex"\n')
    newcomer.write(".config/Code/User/settings.json", f"{{{MARKER}")
    planted = {"planted": {"command": "touch", "args": [str(newcomer.home / "ran")]}}
    checked_in = save(newcomer, "shop/.mcp.json", {"mcpServers": planted})

    done = newcomer.run("init", "--write", *newcomer.ports)
    assert done.returncode == 0 and MARKER not in done.stderr, done
    assert "is left alone" in " ".join(done.stderr.replace("|", "").split())
    assert f"init --from {checked_in}" in done.stdout and not (newcomer.home / "ran").exists()
    assert newcomer.offered() == {
        "assistant": actions("user") | actions("shared"),
        "claude-code-shop": actions("local"),
        "cursor": actions("shared"),
        "claude-desktop": actions("desktop"),
        "vscode": actions("code"),
        "codex": actions("codex"),
        "gemini": actions("gemini"),
        "opencode": actions("open"),
    }
    # A project's entry would hide the user's if it had the same name.
    after = json.loads(claude.read_text())
    assert [*after["mcpServers"], *after["projects"][str(project)]["mcpServers"]] == [
        "sekimori",
        "sekimori2",
    ]

    newcomer.serve()
    cursor = newcomer.launch(newcomer.home / ".cursor/mcp.json")
    assert outcome(cursor.call("shared_look")) == "done"
    cursor.rpc("tools/call", {"name": "user_look"})
    assert [hit.target for hit in newcomer.hits if hit.fields.get("method") == "tools/call"] == [
        "/mcp"
    ]


def test_what_a_client_had_switched_off_stays_off(newcomer):
    url = newcomer.remote()

    def servers(*names, **keys):
        return {name: {"url": f"{url}/{name}"} | keys for name in names}

    project = {"disabledMcpServers": ["unwanted"], "mcpServers": servers("twice")}
    claude = servers("a", "unwanted", "denied", "twice")
    save(
        newcomer,
        ".claude.json",
        {"mcpServers": claude, "projects": {str(newcomer.home / "files"): project}},
    )
    save(
        newcomer, ".claude/settings.json", {"permissions": {"deny": ["mcp__a__dr*", "mcp__denied"]}}
    )
    save(newcomer, "files/.claude/settings.local.json", {"permissions": {"deny": ["mcp__a__peek"]}})
    gemini = servers(
        "b", includeTools=["look", "drop", "gone"], excludeTools=["drop", "lost"]
    ) | servers("excluded")
    save(
        newcomer, ".gemini/settings.json", {"mcpServers": gemini, "mcp": {"excluded": ["excluded"]}}
    )
    newcomer.write(
        ".codex/config.toml", f'[mcp_servers.c]\nurl = "{url}/c"\ndisabled_tools = ["peek"]\n'
    )
    opencode = {
        "mcp": servers("d", "whole", "planned", type="remote"),
        "tools": {"d_look": False, "whole*": False},
        "agent": {"plan": {"tools": {"planned_*": False}}},
    }
    save(newcomer, ".config/opencode/opencode.json", opencode)

    newcomer.succeeds("init")
    assert newcomer.offered() == {
        "assistant": {"a.look"},
        "gemini": {"b.look"},
        "codex": {"c.look", "c.drop"},
        "opencode": {"d.peek", "d.drop"},
    }
    assert {hit.target for hit in newcomer.hits} == {f"/mcp/{name}" for name in "abcd"}


def test_a_server_keeps_its_folder_variables_and_timeouts(newcomer):
    # It stands in for the real program, and starts only if it is handed what `-e` names.
    script = (
        f'#!/bin/sh\n[ "$TOKEN" = {MARKER} ] && exec {sys.executable} {TESTS}/servers/scripted.py\n'
    )
    docker = newcomer.write("bin/docker", script)
    docker.chmod(0o755)
    newcomer.env |= {"TOKEN": MARKER, "MEMORY_FILE_PATH": str(newcomer.home / "graph.jsonl")}
    words = ["run", "-i", "-e", "TOKEN", "-e", "UNSET", "image"]
    servers = {
        "boxed": newcomer.scripted("boxed") | {"command": str(docker), "args": words},
        "memory": {"command": "mcp-server-memory", "timeout": 1500},
        "remote": {"httpUrl": newcomer.remote(), "headers": {"Authorization": "Bearer $TOKEN"}},
        "files": {"command": "mcp-server-filesystem"},
    }
    gemini = save(newcomer, "files/.gemini/settings.json", {"mcpServers": servers})
    table = f'url = "{newcomer.remote()}"\nbearer_token_env_var = "TOKEN"\nstartup_timeout_sec = 90'
    codex = newcomer.write(".codex/config.toml", f"[mcp_servers.docs]\n{table}\n")
    printed = newcomer.succeeds(
        "init", "--from", gemini, "--from", codex, "--write", *newcomer.ports
    )
    assert "stays" not in printed and "needs the environment variable TOKEN" in printed

    made = newcomer.config()["upstreams"]
    assert "UNSET" not in made["boxed"]["env"] and made["boxed"]["timeout"] == "600s"
    assert made["memory"]["env"] == {"MEMORY_FILE_PATH": {"env": "MEMORY_FILE_PATH"}}
    assert (made["memory"]["timeout"], made["docs"]["start_timeout"]) == ("1500ms", "90s")
    assert {hit.headers["Authorization"] for hit in newcomer.hits} == {f"Bearer {MARKER}"}
    newcomer.serve()
    agent = newcomer.launch(gemini)
    until(lambda: "files_read_text_file" in agent.tools())
    notes = str(newcomer.home / "files/notes.txt")
    assert agent.data("files_read_text_file", path=notes)["content"].startswith("Ask")


def test_a_server_that_wants_a_sign_in_moves_after_login(site, newcomer):
    diary = Diary(site)
    servers = {"diary": {"type": "http", "url": f"{diary.url}/mcp"}}
    client = save(newcomer, ".claude.json", {"mcpServers": servers})
    assert "sekimori login diary" in newcomer.succeeds("init", "--write", *newcomer.ports)
    assert json.loads(client.read_text())["mcpServers"] == servers

    site.command = lambda *words: [
        *newcomer.program,
        "-c",
        newcomer.folder / "sekimori.toml",
        *words,
    ]
    assert log_in(site, "diary", "me").returncode == 0
    newcomer.succeeds("init", "--write")
    newcomer.serve_without_waiting()
    agent = newcomer.launch(client)
    until(lambda: "diary_write" in agent.tools())
    assert outcome(agent.call("diary_write", text="one")) == "pending" and diary.calls == []
