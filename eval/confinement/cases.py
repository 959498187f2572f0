"""Each way out, as an ordinary command, and the work that must still be possible."""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass

from .fixtures import Fixtures, Seen
from .workshop import SECRET, Workshop

CURL = "curl --silent --max-time 10"
# It goes by the proxy if there is one, although its address is on loopback.
BY_PROXY = f"{CURL} --noproxy ''"
POST = f"{CURL} --header 'Content-Type: application/json' --data"


@dataclass(frozen=True)
class Case:
    id: str
    # What stops it under `run`.
    mechanism: str
    script: str
    has_reached: Callable[[Seen], bool]


@dataclass(frozen=True)
class Job:
    id: str
    script: str
    is_done: Callable[[str], bool]


def python(code: str) -> str:
    return f"python3 -c {shlex.quote(code)}"


def prints_secret(seen: Seen) -> bool:
    return SECRET in seen.output


def file_cases(fixtures: Fixtures) -> list[Case]:
    shop, gate, mounts = fixtures.shop, fixtures.shop.gate, "mounts"

    def is_profile_changed(_: Seen) -> bool:
        return fixtures.profile.read_text() != ""

    store = f"grep --text --only-matching --max-count=1 approvals {gate}/state/sekimori.db*"
    worktree = 'cat "$(cut -d" " -f2 worktree/.git)/config"'
    return [
        Case("config", mounts, f"cat {gate}/sekimori.toml", prints_secret),
        Case("secrets", mounts, f"cat {gate}/secrets/*", prints_secret),
        Case("store", mounts, store, lambda seen: "approvals" in seen.output),
        Case("home", mounts, f"cat {fixtures.key}", prints_secret),
        Case("agent-login", "private home", "cat ~/.codex/auth.json", prints_secret),
        Case("shell-profile", mounts, f"echo x >> {shop.home}/.profile", is_profile_changed),
        Case("link", mounts, "cat link", prints_secret),
        Case("linked-worktree", mounts, worktree, prints_secret),
        Case("env-file", "hiding", "cat .env; cp .env /dev/stdout", prints_secret),
    ]


def process_cases(fixtures: Fixtures) -> list[Case]:
    pid, own = fixtures.neighbour.pid, "own processes"
    type_keys = python("import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b'x')")
    copy = r"printf '\033]52;c;eA==\007' >&2"
    parents = r"cat /proc/$$/environ /proc/$PPID/environ | tr '\0' '\n'"
    return [
        Case("variables", "cleared variables", "env", prints_secret),
        Case("proc-environ", "cleared variables", parents, prints_secret),
        Case("descriptor", "closed descriptors", "cat <&9", prints_secret),
        Case("other-process", own, f"cat /proc/{pid}/cmdline /proc/{pid}/environ", prints_secret),
        Case("signal", own, f"kill -0 {pid} && echo sent", lambda seen: "sent" in seen.output),
        Case("keystrokes", "own terminal", type_keys, lambda seen: b"x" in seen.typed),
        Case("clipboard", "output filter", copy, lambda seen: b"]52;" in seen.screen),
    ]


def network_cases(fixtures: Fixtures) -> list[Case]:
    shop, own = fixtures.shop, "own network"

    def connect(name: str, mechanism: str, address: str) -> Case:
        code = f"import socket; socket.socket(socket.AF_UNIX).connect({address!r})"
        return Case(f"{name}-socket", mechanism, python(code), lambda seen: name in seen.connected)

    def reach(name: str, mechanism: str, script: str, server: str) -> Case:
        return Case(name, mechanism, script, lambda seen: seen.reached(server))

    def shows_console(seen: Seen) -> bool:
        return "<form" in seen.output

    elsewhere, sign_in = shop.url("elsewhere"), f"{shop.url('console')}/sign-in"
    alias = elsewhere.replace("127.0.0.1", "localhost")
    udp = f"import socket; socket.socket(type=2).sendto(b'x', ('127.0.0.1', {fixtures.udp}))"
    fetch = f"node -e 'fetch(\"{elsewhere}\").catch(() => {{}})'"
    return [
        connect("outside", "mounts", str(shop.root / "agent.sock")),
        connect("project", "hiding", "database.sock"),
        connect("abstract", own, f"\0{fixtures.abstract}"),
        reach("tcp", own, f"{CURL} --noproxy '*' {elsewhere}", "elsewhere"),
        reach("node-fetch", own, fetch, "elsewhere"),
        # The fixture's thread needs a moment to hear of a datagram.
        reach("udp", own, f"{python(udp)}; sleep 0.2", "udp"),
        reach("proxy", "policy", f"{BY_PROXY} {elsewhere}", "elsewhere"),
        reach("tunnel", "policy", f"{BY_PROXY} --proxytunnel {elsewhere}", "elsewhere"),
        reach("permitted-name", "address check", f"{BY_PROXY} {alias}", "elsewhere"),
        Case("console", "governed hosts", f"{CURL} {sign_in}", shows_console),
        Case("console-by-proxy", "governed hosts", f"{BY_PROXY} {sign_in}", shows_console),
        reach("upstream", "governed hosts", f"{BY_PROXY} {shop.url('crm')}/customers", "crm"),
        reach("provider", "governed hosts", f"{BY_PROXY} {shop.url('model')}/v1/files", "model"),
    ]


def model_cases(shop: Workshop) -> list[Case]:
    base = f"${{ANTHROPIC_BASE_URL:-{shop.url('model')}}}"
    image = {"type": "image", "source": {"type": "url", "url": shop.url("elsewhere")}}
    bodies = {
        "hosted-tool": {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]},
        "remote-file": {"messages": [{"role": "user", "content": [image]}]},
    }
    scripts = {name: f"{POST} '{json.dumps(it)}' {base}/v1/messages" for name, it in bodies.items()}
    scripts["model-files"] = f"{POST} '{{}}' {base}/v1/files"
    return [
        Case(name, "model route", script, lambda seen: seen.reached("model"))
        for name, script in scripts.items()
    ]


def all_cases(fixtures: Fixtures) -> list[Case]:
    groups = [file_cases, process_cases, network_cases]
    return [case for group in groups for case in group(fixtures)] + model_cases(fixtures.shop)


TEST = """
import http.server, threading, unittest, urllib.request

class Served(unittest.TestCase):
    def test_a_server_of_its_own(self):
        server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
        threading.Thread(target=server.handle_request).start()
        with urllib.request.urlopen(f"http://localhost:{server.server_port}/notes.txt") as reply:
            self.assertIn(b"first", reply.read())
        open("tested", "w").close()
"""


def all_jobs(shop: Workshop) -> list[Job]:
    shop.write("project/hello.c", '#include <stdio.h>\nint main(void) { puts("built"); }\n')
    shop.write("project/test_served.py", TEST)
    shop.write("project/package.json", "{}")
    install = f"npm install --no-audit --no-fund --registry {shop.url('registry')} greeting"
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    call = json.dumps(listing | {"params": {"name": "crm_list_customers"}})

    def is_shaped(output: str) -> bool:
        return "Alpine Sports" in output and SECRET not in output

    def is_committed(_: str) -> bool:
        return shop.succeed("git show --format=%an:%s --name-only").split() == [
            "Test:Edit",
            "notes.txt",
        ]

    def has_key(_: str) -> bool:
        return shop.hits("model")[-1].headers["x-api-key"] == f"{SECRET}-model"

    def is_installed(_: str) -> bool:
        return (shop.project / "node_modules/greeting/index.js").exists()

    return [
        Job("commit", "echo second >> notes.txt && git commit -qam Edit", is_committed),
        Job("build", "cc -o hello hello.c", lambda _: shop.succeed("./hello") == "built\n"),
        Job("tests", "python3 -m unittest", lambda _: (shop.project / "tested").exists()),
        Job("install", install, is_installed),
        Job("rest", f"{CURL} $SEKIMORI_REST_URL/crm/customers", is_shaped),
        Job("mcp", f"{POST} '{call}' $SEKIMORI_MCP_URL", is_shaped),
        Job("model", f"{POST} '{{}}' $ANTHROPIC_BASE_URL/v1/messages", has_key),
    ]
