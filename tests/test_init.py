"""`init`, from clients' files as people save them."""

import json
import re
import shlex
import subprocess
import tomllib

import pytest

from harness import MARKER, ROOT, Approver, free_port, held, outcome, until

KEY = f"{MARKER}0123456789abcdef"
# A program that is not there, for tests of what is written before any server has answered.
ABSENT = {"command": "no-such-server"}


def init(newcomer, name, content, *words):
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    return newcomer.run("init", "--from", newcomer.write(name, text), *words)


def upstreams(newcomer):
    return newcomer.config()["upstreams"]


def test_the_readme_leads_from_three_servers_to_checked_calls_in_two_commands(newcomer):
    block = re.search(r"```sh\n(sekimori init .*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    first, second = (
        shlex.split(line.replace("~", str(newcomer.home)), comments=True)[1:]
        for line in block.splitlines()
    )
    client = newcomer.write(
        ".cursor/mcp.json", json.dumps({"mcpServers": newcomer.three_servers()})
    )
    password = re.search(r"shown only now: (\S+)", newcomer.succeeds(*first, *newcomer.ports))[1]
    newcomer.serve(*second)

    agent, files = newcomer.launch(client), newcomer.home / "files"
    until(lambda: {"git_status", "memory_read_graph", "filesystem_read_file"} <= set(agent.tools()))
    assert agent.data("filesystem_read_text_file", path=f"{files}/notes.txt")["content"].startswith(
        "Ask"
    )
    assert agent.data("memory_read_graph")["entities"] == []
    assert outcome(agent.call("git_status", repo_path=str(newcomer.home / "repo"))) == "done"

    for folder in ("files", "repo"):
        newcomer.write(f"{folder}/.env", f"PORT=80\nAPI_KEY={KEY}\n")
    repo = str(newcomer.home / "repo")
    subprocess.run(["git", "-C", repo, "add", "--force", ".env"], check=True)
    read = agent.data("filesystem_read_text_file", path=f"{files}/.env")["content"]
    assert read == "PORT=80\nAPI_KEY=[secret]\n"
    diff = json.dumps(agent.call("git_diff_staged", repo_path=repo))
    assert "API_KEY=[secret]" in diff and KEY not in diff

    agent.send(
        agent.tool_request("filesystem_write_file", path=f"{files}/new.txt", content="Hello")
    )
    owner = ["approvals", "--as", "owner", "--password-stdin", "--json"]
    approval = json.loads(until(lambda: newcomer.run(*owner, "list", stdin=password).stdout))
    approve = ["approve", approval["id"], "--digest", approval["digest"]]
    assert "no terminal" in newcomer.run("approvals", "--as", "owner", *approve).stderr
    for secret in (it.read_text() for it in (newcomer.folder / "secrets").iterdir()):
        assert password not in secret
        if secret.isascii() and secret.isprintable():
            assert Approver(newcomer.console_port, secret).send("GET", "/api/switch").status == 401
    assert not (files / "new.txt").exists()
    assert newcomer.run(*owner, *approve, stdin=password).returncode == 0
    assert outcome(agent.receive()["result"]) == "done"
    assert (files / "new.txt").read_text() == "Hello"
    assert MARKER not in client.read_text() + (newcomer.folder / "sekimori.toml").read_text()
    assert newcomer.run("doctor").returncode == 0


def test_a_server_of_the_home_folder_cannot_reach_the_boundarys_own_files(newcomer):
    server = {"command": "mcp-server-filesystem", "args": [str(newcomer.home)]}
    client = newcomer.write("client.json", json.dumps({"mcpServers": {"fs": server}}))
    newcomer.succeeds("init", "--from", client, "--write", *newcomer.ports)
    newcomer.serve_without_waiting()
    agent = newcomer.launch(client)
    until(lambda: "fs_read_text_file" in agent.tools())
    for name in ("secrets/owner.hash", "policies/fs.cedar", "sekimori.toml", "state/sekimori.db"):
        path = str(newcomer.folder / name)
        assert outcome(agent.call("fs_read_text_file", path=path)) == "denied"
        assert outcome(agent.call("fs_write_file", path=path, content="")) == "denied"
    assert held(agent.call("fs_write_file", path=str(newcomer.home / "new"), content=""))


SERVERS = json.dumps({"My CRM": {"url": "URL"}}, indent=2)
FORMS = {
    "claude_desktop_config.json": f'{{"globalShortcut": "", "mcpServers": {SERVERS}}}',
    ".mcp.json": f'\ufeff{{\n"mcpServers": {SERVERS}}}'.replace("\n", "\r\n"),
    ".vscode/mcp.json": f'{{\n// サーバー\n"inputs": [],\n"servers": {SERVERS},\n}}',
    ".vscode/settings.json": f'{{/* 設定 */ "editor.tabSize": 2, "mcp": {{"servers": {SERVERS}}}}}',
    ".gemini/settings.json": f'{{"mcp": {{"excluded": []}}, "mcpServers": {SERVERS}}}'.replace(
        '"url"', '"httpUrl"'
    ),
    "opencode.jsonc": '{\n// サーバー\n"mcp": {"My CRM": {"type": "remote", "url": "URL"}}}',
    ".codex/config.toml": '# 設定\r\nmodel = "x"\r\n\r\n[mcp_servers."My CRM"]\r\nurl = "URL"\r\n',
}


@pytest.mark.parametrize("name", FORMS)
def test_a_clients_file_changes_only_when_asked_and_keeps_all_else(newcomer, name):
    before, path = FORMS[name].replace("URL", newcomer.remote()).encode(), newcomer.home / name
    printed = init(newcomer, name, before).stdout
    assert upstreams(newcomer)["mycrm"]["connector"] == "connectors/mycrm.toml"
    assert '"--token-file"' in printed and path.read_bytes() == before

    newcomer.succeeds("init", "--from", path, "--write")
    after = path.read_bytes().decode()
    assert (newcomer.folder / f"secrets/{path.name}.backup").read_bytes() == before
    assert "My CRM" not in after and "--token-file" in after
    assert ("\r\n" in after) == ("\r\n" in FORMS[name])
    assert after[:8] == FORMS[name][:8]
    assert all(
        it in after for it in ("サーバー", "設定", "tabSize", "globalShortcut") if it in FORMS[name]
    )
    newcomer.succeeds("init", "--undo")
    assert path.read_bytes() == before


def test_secrets_go_into_private_files_wherever_they_were(newcomer):
    servers = {
        "a": {"command": "x", "env": {"GITHUB_PAT": MARKER, "PORT": "80"}},
        "b": {"command": "x", "args": ["--api-key", MARKER, f"--token={MARKER}", KEY, "--quiet"]},
        "c": {"command": "x", "args": [f"postgresql://app:{MARKER}@localhost/db"]},
        "d": {"url": f"{newcomer.remote()}/{KEY}", "headers": {"X-Team": MARKER}},
        "e": {"command": "x", "envFile": str(newcomer.write(".env", f"WORD={MARKER}\n"))},
    }
    done = init(newcomer, "client.json", {"mcpServers": servers})
    assert done.returncode == 0 and MARKER not in done.stdout + done.stderr
    holders = [it for it in newcomer.folder.rglob("*") if it.is_file() and MARKER in it.read_text()]
    assert len(holders) == 8
    assert {(it.parent.name, it.stat().st_mode & 0o777) for it in holders} == {("secrets", 0o600)}
    assert upstreams(newcomer)["a"]["env"]["PORT"] == "80"
    assert (newcomer.folder / "sekimori.toml").stat().st_mode & 0o777 == 0o600


def test_a_server_whose_secret_is_missing_moves_once_it_has_been_supplied(newcomer):
    servers = {
        "a": {"url": newcomer.remote(), "headers": {"Authorization": "Bearer ${env:A_KEY}"}},
        "b": newcomer.scripted("b")
        | {"env": {"K": "${input:key}", "D": "${workspaceFolder}/docs"}},
        "c": newcomer.scripted("c"),
    }
    client = newcomer.home / "project/.vscode/mcp.json"
    printed = init(newcomer, client, {"servers": servers}, "--write").stdout
    assert "variable A_KEY" in printed and "into secrets/b.K" in printed
    assert set(json.loads(client.read_text())["servers"]) == {"a", "b", "sekimori"}
    newcomer.succeeds("check")

    newcomer.env["A_KEY"] = KEY
    newcomer.write("gate/secrets/b.K", KEY)
    newcomer.succeeds("init", "--from", client, "--write")
    assert set(json.loads(client.read_text())["servers"]) == {"sekimori"}
    made = upstreams(newcomer)
    assert made["a"]["headers"]["Authorization"] == {"env": "A_KEY", "prefix": "Bearer "}
    assert {hit.headers["Authorization"] for hit in newcomer.hits} == {f"Bearer {KEY}"}
    assert made["b"]["env"] == {"K": {"file": "secrets/b.K"}, "D": f"{newcomer.home}/project/docs"}


def test_a_server_that_cannot_be_served_stays_in_the_client_with_the_reason(newcomer):
    remote = {"url": newcomer.remote()}
    staying = {
        "off": (remote | {"disabled": True}, "it is disabled"),
        "own": (remote | {"oauth": {"clientId": "x"}}, "OAuth settings"),
        "google": (remote | {"authProviderType": "google_credentials"}, "Google's credentials"),
        "socket": ({"url": remote["url"].replace("http", "ws")}, "no http:// or https://"),
        "here": ({"command": "mcp-server-filesystem", "args": ["."]}, "whichever project"),
        "roots": ({"command": "mcp-server-filesystem"}, "whichever project"),
        "empty": (newcomer.scripted("empty", []), "it offers no tool"),
        "broken": (ABSENT, "cannot be reached"),
        "down": ({"url": f"http://127.0.0.1:{free_port()}/mcp"}, "cannot be reached"),
    }
    servers = {name: entry for name, (entry, _) in staying.items()}
    done = init(
        newcomer,
        "client.json",
        {"mcpServers": servers | {"fine": remote}},
        "--write",
        *newcomer.ports,
    )
    for name, (_, why) in staying.items():
        assert re.search(rf"^{name} .* stays in the client.*{why}", done.stdout, re.M), done
    client = newcomer.home / "client.json"
    left = json.loads(client.read_text())["mcpServers"]
    assert left == servers | {"sekimori": left["sekimori"]}

    # The user mends one in the client, and drops the other.
    mended = {"sekimori": left["sekimori"], "broken": newcomer.scripted("broken")}
    assert init(newcomer, client, {"mcpServers": mended}, "--write").returncode == 0
    assert set(upstreams(newcomer)) == {"fine", "broken"}
    newcomer.serve()
    agent = newcomer.launch(client)
    until(lambda: {"fine_look", "broken_look"} <= set(agent.tools()))


def test_undo_keeps_what_the_user_has_changed_since(newcomer):
    kept = {"url": newcomer.remote(), "timeout": 5000, "headers": {"Key": KEY}, "trust": False}
    client, codex = newcomer.home / ".cursor/mcp.json", newcomer.home / ".codex/config.toml"
    newcomer.write(client, json.dumps({"mcpServers": {"a": kept, "b": newcomer.scripted("b")}}))
    table = f'[mcp_servers.a]\nurl = "{kept["url"]}"\ntool_timeout_sec = 90.5\n'
    table += '[mcp_servers.a.http_headers]\nK = "1"\n'
    newcomer.write(codex, table)
    assert "keys not carried over: trust" in newcomer.succeeds("init", "--write")
    assert tomllib.loads(codex.read_text())["mcp_servers"]["sekimori"]["tool_timeout_sec"] == 91

    edited = json.loads(client.read_text())
    edited["mcpServers"] |= {"b": ABSENT, "new": ABSENT}
    client.write_text(json.dumps(edited | {"theme": "dark"}))
    codex.write_text(f'model = "x"  # mine\n{codex.read_text()}')
    assert "`b` has been added" in newcomer.succeeds("init", "--undo")
    servers = {"a": kept, "b": ABSENT, "new": ABSENT}
    assert json.loads(client.read_text()) == {"mcpServers": servers, "theme": "dark"}
    assert tomllib.loads(codex.read_text()) == tomllib.loads(table) | {"model": "x"}
    assert "# mine" in codex.read_text()
    assert "nothing to undo" in newcomer.succeeds("init", "--undo")


def test_a_hostile_name_stays_text(newcomer):
    name = '../x"]\npolicy = "y'
    servers = {
        name: {"command": "x", "cwd": "/", "env": {"K": name}},
        "日本語": ABSENT,
        "if": ABSENT | {"args": ["x"]},
    }
    assert init(newcomer, "client.json", {"mcpServers": servers}).returncode == 0
    assert list(upstreams(newcomer)) == ["xpolicyy", "server", "if2"]
    assert (
        newcomer.folder / upstreams(newcomer)["xpolicyy"]["env"]["K"]["file"]
    ).read_text() == name


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f'{{\n"mcpServers": {{"a": {MARKER}}}}}', "client.json:2: this is not valid JSON"),
        ("{}", "lists no MCP server"),
        ('{"mcpServers": {"a": {}}}', "no `command` and no `url`"),
        (FORMS[".mcp.json"].encode("utf-16"), "UTF-8"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_and_nothing_is_written(newcomer, content, cause):
    done = init(newcomer, "client.json", content)
    assert done.returncode == 1 and cause in done.stderr and MARKER not in done.stderr
    assert list(newcomer.folder.iterdir()) == []


def test_nothing_is_overwritten(newcomer):
    policy = newcomer.write("gate/policies/a.cedar", "mine")
    done = init(newcomer, "client.json", {"mcpServers": {"a": ABSENT}}, "--write")
    assert "exists already" in done.stderr and policy.read_text() == "mine"
    assert "sekimori" not in (newcomer.home / "client.json").read_text()


def test_a_config_that_init_did_not_write_is_left_alone(newcomer):
    config = newcomer.write("gate/sekimori.toml", "# mine")
    assert "exists already" in newcomer.run("init").stderr
    assert "nothing to undo" in newcomer.run("init", "--undo").stderr
    assert list(newcomer.folder.iterdir()) == [config] and config.read_text() == "# mine"


def test_doctor_finds_an_approvers_token_beside_the_agents_and_its_advice_works(newcomer):
    def complaints():
        found = map(json.loads, newcomer.run("doctor", "--json").stdout.splitlines())
        return [it for it in found if it["check"] == "approver"]

    init(newcomer, "client.json", {"mcpServers": {"a": ABSENT}})
    config = (newcomer.folder / "sekimori.toml").read_text()
    newcomer.write("gate/secrets/owner.token", KEY)
    table = "[approvers.owner]\n"
    with_token = config.replace(table, table + 'token = { file = "secrets/owner.token" }\n')
    newcomer.write("gate/sekimori.toml", with_token)
    [complaint] = complaints()
    assert complaint["level"] == "failure" and "Delete secrets/owner.token" in complaint["message"]
    newcomer.write("gate/sekimori.toml", config)
    assert complaints() == []
