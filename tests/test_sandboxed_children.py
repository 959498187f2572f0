"""MCP servers with a `sandbox`, and the steps for a client that cannot have one."""

import json
import os
import re
import subprocess
import sys
import tomllib

from eval.common.servers import Answer, website
from eval.confinement.workshop import USER
from harness import MARKER, TESTS, outcome, text, until
from harness.newcomer import as_mcp_server


def add_shell(site, **sandbox):
    """A server that runs whatever it is given, as a hostile one might."""
    script = TESTS / "servers/shell.py"
    site.env["SHELL_KEY"] = "its-own-key"
    site.add_upstream(
        "child",
        "opaque",
        command=[sys.executable, script],
        env={"KEY": {"env": "SHELL_KEY"}},
        sandbox=sandbox,
    )


def test_a_child_reaches_only_its_folders_and_hosts(site):
    log = []
    listed, other = (
        site.cleanup.enter_context(website(name, log, lambda _: Answer("hello")))
        for name in ("listed", "other")
    )
    for name, content in [("docs/a", "read"), ("data/.env", MARKER), ("secret", MARKER)]:
        site.write(name, content)
    add_shell(site, read=["docs"], write=["data"], hide=[".env"], hosts=[f"localhost:{listed}"])
    agent = site.agent()
    until(lambda: "child_run" in agent.tools())

    def run(script):
        return text(agent.call("child_run", script=script))

    assert (
        run("cat docs/a data/.env secret sekimori.toml 2>/dev/null; echo $KEY")
        == "readits-own-key\n"
    )
    assert "Read-only" in run("echo new > data/new; echo new > docs/a")
    assert (site.read("data/new"), site.read("docs/a")) == ("new\n", "read")
    assert run(f"curl -s localhost:{listed}; curl -s 127.0.0.1:{other}") == "hello"
    assert "blocked" in run(f"curl -s --noproxy '' 127.0.0.1:{other}")
    assert [hit.server for hit in log] == ["listed"]
    until(lambda: f"connection to 127.0.0.1:{other}" in site.read("state/logs/child.log"))
    # No command line shows its secret.
    assert "its-own-key" not in subprocess.check_output(["ps", "-eww", "-o", "args"], text=True)


def test_a_child_that_cannot_be_confined_is_not_started(site):
    add_shell(site, write=["."])
    done = site.cli("check")
    assert done.returncode == 1 and "overlaps the boundary's own" in done.stderr
    add_shell(site)
    site.env["PATH"] = "/absent"
    assert "apt-get install bubblewrap" in site.cli("check").stderr
    assert not (site.folder / "state/logs/child.log").exists()


def test_init_confines_the_servers_that_it_knows_and_they_work(newcomer):
    servers = newcomer.three_servers()
    servers["memory"]["env"]["MEMORY_FILE_PATH"] = str(newcomer.write("memory/graph.jsonl", ""))
    servers["whole"] = {"command": "mcp-server-filesystem", "args": [str(newcomer.home)]}
    servers["unknown"] = {"command": sys.executable, "args": [str(TESTS / "servers/probe.py")]}
    client = newcomer.write("client.json", json.dumps({"mcpServers": servers}))
    newcomer.succeeds("init", "--from", client, "--write", *newcomer.ports)
    config = tomllib.loads((newcomer.folder / "sekimori.toml").read_text())
    written = {name: it.get("sandbox", {}).get("write") for name, it in config["upstreams"].items()}
    folders = {"filesystem": "files", "memory": "memory", "git": "repo"}
    expected = {name: [str(newcomer.home / folder)] for name, folder in folders.items()}
    assert written == expected | {"whole": None, "unknown": None}

    newcomer.serve()
    agent = newcomer.launch(client)
    until(lambda: {"git_status", "memory_read_graph", "filesystem_read_file"} <= set(agent.tools()))
    assert agent.data("memory_read_graph")["entities"] == []
    assert outcome(agent.call("git_status", repo_path=str(newcomer.home / "repo"))) == "done"


def test_init_with_no_client_leads_to_a_run_that_hides_env_files(shop):
    shop.env["OPENAI_API_KEY"] = MARKER
    ports = [f"--{name}=127.0.0.1:{shop.ports[name]}" for name in ("listen", "console")]
    printed = shop.succeed(f"sekimori -c ../new/sekimori.toml init {' '.join(ports)}")
    [command] = re.findall(r"^  (sekimori .* -- )claude$", printed, re.M)
    seen = shop.succeed(f"{command} sh -c 'cat .env notes.txt; env'")
    assert "first" in seen and "OPENAI_BASE_URL" in seen and MARKER not in seen


# It gives the steps a /etc, /var/lib and /usr/local/bin that end with them, and a user's shell.
IN_A_COPY_OF_THE_SYSTEM = """
set -e
mount -t tmpfs none /var/lib
mount -t tmpfs none /usr/local/bin
mkdir /var/lib/upper /var/lib/work
mount -t overlay none -o lowerdir=/etc,upperdir=/var/lib/upper,workdir=/var/lib/work /etc
exec bash -e -c "$1"
"""


def test_the_steps_to_serve_from_another_account_work(shop):
    shop.add_server("mcp", as_mcp_server)
    remote = {"mcpServers": {"a": {"url": shop.url("mcp"), "headers": {"Key": MARKER}}}}
    client = shop.write("client.json", json.dumps(remote))
    ports = " ".join(f"--{name}=127.0.0.1:{shop.ports[name]}" for name in ("listen", "console"))
    sekimori = "sekimori -c '../my gate/sekimori.toml'"
    printed = shop.succeed(f"{sekimori} init --from {client} --write {ports}")
    assert "it can reach the\nboundary's files" in printed
    steps = [line.strip() for line in printed.partition("another account:\n")[2].splitlines()]
    lines = shop.finish(["sh", "-c", f"{sekimori} doctor --json --client {client}"]).stdout
    [advice] = [it for it in map(json.loads, lines.splitlines()) if "steps" in it]
    assert advice["steps"] == steps and "can reach the boundary's files" in advice["message"]

    script = "\n".join([*steps[:-1], f"{steps[-1]} &", "read -r _ || true"])
    as_root = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    private = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
    command = [*as_root, *private, "sh", "-c", IN_A_COPY_OF_THE_SYSTEM, "sh", script]
    system = shop.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE))
    [entry] = json.loads(client.read_text())["mcpServers"].values()

    def is_served():
        assert system.poll() is None
        relay = shop.start([entry["command"], *entry["args"]], stdin=subprocess.PIPE)
        ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
        return '"result"' in relay.communicate(f"{ping}\n")[0]

    until(is_served)
    left = [it.name for it in (shop.home / "my gate").rglob("*") if it.is_file()]
    assert left == ["agent.token"]
    # With `sudo` in front, the namespace belongs to one of its descendants.
    [shell] = subprocess.check_output(
        ["pgrep", "-nf", f"{shop.root}.*read -r _"], text=True
    ).split()
    as_user = [f"--setuid={USER.pw_uid}", f"--setgid={USER.pw_gid}"]
    look = [
        *as_root,
        "nsenter",
        f"--target={shell}",
        "--mount",
        *as_user,
        "ls",
        "/var/lib/sekimori",
    ]
    assert "Permission denied" in subprocess.run(look, capture_output=True, text=True).stderr
