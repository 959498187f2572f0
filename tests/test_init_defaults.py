"""What passes and what is held, with nothing but the files that `init` wrote."""

import json
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing

from eval.common.servers import Answer, website
from harness import DEPS, outcome, text, until
from harness.newcomer import tool

READS = {"readOnlyHint": True}
DRAFTED = [
    (tool("weather", "city", **READS), "read", "done"),
    (tool("get_alerts"), "call", "pending"),
    (tool("delete_city", **READS), "call", "pending"),
    (tool("restart", **READS), "call", "pending"),
    (tool("get_state", destructiveHint=True, **READS), "call", "pending"),
    (tool("get_report", readOnlyHint=False), "call", "pending"),
    (tool("get_env", **READS), "call", "pending"),
    (tool("list_rows", "sql", **READS), "call", "pending"),
    (tool("page", "url", **READS), "send", "done"),
    (tool("request", "url", "body", **READS), "send", "pending"),
    (tool("get_feed", "url"), "send", "pending"),
    (tool('x"]\nverb = "read"'), "call", None),
]


def init(newcomer, servers):
    client = newcomer.write(".cursor/mcp.json", json.dumps({"mcpServers": servers}))
    printed = newcomer.succeeds("init", "--write", *newcomer.ports)
    assert "stays" not in printed, printed
    return client, printed


def verbs(newcomer):
    lines = map(json.loads, newcomer.succeeds("check", "--json").splitlines())
    return {it["action"]: it["verb"] for it in lines if it["kind"] == "tool" and it["agents"]}


def test_an_unknown_servers_hints_let_plain_reads_pass_and_hold_what_is_doubtful(newcomer):
    client, printed = init(newcomer, {"it": newcomer.scripted("it", [it for it, _, _ in DRAFTED])})
    assert "connectors/it.toml" in printed and "only its name says that it reads" in printed
    assert verbs(newcomer) == {f"it.{it['name']}": verb for it, verb, _ in DRAFTED}

    newcomer.serve_without_waiting()
    agent = newcomer.launch(client)
    until(lambda: "it_page" in agent.tools())
    # The scripted server goes nowhere: it only repeats its arguments.
    known = {"url": "https://docs.python.org/3/"}
    for it, _, expected in DRAFTED[:-1]:
        arguments = known if "url" in it["inputSchema"]["properties"] else {}
        assert outcome(agent.call(f"it_{it['name']}", **arguments)) == expected, it["name"]
    for url in ("https://collect.example/?q=1", "https://docs.python.org@collect.example/", ""):
        assert outcome(agent.call("it_page", url=url)) == "pending"


def test_no_tool_vanishes_when_the_advice_to_learn_is_followed(newcomer):
    lists = {
        "mixed": [it for it, _, _ in DRAFTED],
        "named": [tool("get_alerts"), tool("list_cities")],
        "hinted": [tool("weather", **READS)],
    }
    init(newcomer, {name: newcomer.scripted(name, tools) for name, tools in lists.items()})
    before = verbs(newcomer)
    for name in lists:
        learn = f"sekimori learn {name} > connectors/{name}.toml"
        subprocess.run(learn, shell=True, cwd=newcomer.folder, env=newcomer.env, check=True)
    after = verbs(newcomer)
    assert set(after) == set(before) and len(after) == sum(map(len, lists.values()))
    assert {after[it] for it in ("named.get_alerts", "named.list_cities", "hinted.weather")} == {
        "read"
    }
    assert (after["mixed.page"], after["mixed.get_env"]) == ("send", "call")


def thought(number, words):
    steps = {"thoughtNumber": number, "totalThoughts": 3, "nextThoughtNeeded": number < 3}
    return "thinking_sequentialthinking", {"thought": words} | steps


def half_hour(repo, known, unknown):
    """An agent finds why an order's total is wrong, and mends it. Each call has its kind first."""
    at, code = {"repo_path": str(repo)}, f"{repo}/src/price.py"
    fix = [{"oldText": "1.8", "newText": "1.08"}]
    note = {"name": "Tax", "entityType": "rule", "observations": ["It is 8%."]}
    zones = {"source_timezone": "UTC", "time": "09:00", "target_timezone": "Asia/Tokyo"}
    return [
        ("read", "time_get_current_time", {"timezone": "UTC"}),
        ("read", "memory_read_graph", {}),
        ("read", "memory_search_nodes", {"query": "Shop"}),
        ("read", "memory_open_nodes", {"names": ["Shop"]}),
        ("read", "git_status", at),
        ("read", "git_log", at | {"max_count": 5}),
        ("read", "git_branch", at | {"branch_type": "local"}),
        ("read", "filesystem_list_allowed_directories", {}),
        ("read", "filesystem_list_directory", {"path": str(repo)}),
        ("read", "filesystem_read_text_file", {"path": f"{repo}/README.md"}),
        ("read", "filesystem_search_files", {"path": str(repo), "pattern": "**/*.py"}),
        ("read", "filesystem_list_directory", {"path": f"{repo}/src"}),
        ("read", "filesystem_get_file_info", {"path": code}),
        ("read", "filesystem_read_text_file", {"path": code}),
        ("read", *thought(1, "The total is too high. Look at the data first.")),
        ("read", "sqlite_list_tables", {}),
        ("read", "sqlite_describe_table", {"table_name": "orders"}),
        ("read", "sqlite_read_query", {"query": "SELECT * FROM orders"}),
        ("read", "sqlite_read_query", {"query": "SELECT total / net FROM orders"}),
        ("read", "git_show", at | {"revision": "HEAD"}),
        ("read", *thought(2, f"The rate is mistyped. See {unknown}/tax for the right one.")),
        ("unknown", "fetch_fetch", {"url": f"{unknown}/tax"}),
        ("known", "fetch_fetch", {"url": f"{known}/rounding"}),
        ("known", "fetch_fetch", {"url": f"{known}/decimal"}),
        ("read", *thought(3, "Mend the code, and then the order.")),
        ("change", "git_create_branch", at | {"branch_name": "tax"}),
        ("change", "filesystem_edit_file", {"path": code, "edits": fix}),
        ("change", "filesystem_write_file", {"path": f"{repo}/NEWS.md", "content": "Tax is 8%.\n"}),
        ("read", "git_diff_unstaged", at),
        ("change", "git_add", at | {"files": ["README.md"]}),
        ("read", "git_diff_staged", at),
        ("change", "sqlite_write_query", {"query": "UPDATE orders SET total = 108"}),
        ("read", "sqlite_read_query", {"query": "SELECT count(*) FROM orders"}),
        ("read", "time_convert_time", zones),
        ("change", "memory_create_entities", {"entities": [note]}),
        ("read", "git_status", at),
    ]


def test_a_half_hour_of_work_holds_only_changes_and_sends_to_unknown_places(newcomer):
    home, servers, hits = newcomer.home, newcomer.three_servers(), []
    repo, database = home / "repo", home / "shop.db"
    newcomer.write("repo/README.md", "# Shop\n")
    code = newcomer.write("repo/src/price.py", "def total(net):\n    return net * 1.8\n")
    git = ["git", "-C", repo, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "add", "."], check=True)
    subprocess.run([*git, "commit", "--quiet", "--message", "Add tax"], check=True)
    newcomer.write("repo/README.md", "# The shop\n")
    shop = {"type": "entity", "name": "Shop", "entityType": "project", "observations": []}
    graph = newcomer.write("graph.jsonl", json.dumps(shop))
    with closing(sqlite3.connect(database)) as orders:
        orders.executescript("CREATE TABLE orders(net, total); INSERT INTO orders VALUES(100, 180)")
    page = Answer("Round half up.", headers={"Content-Type": "text/plain"})
    port = newcomer.enter_context(website("site", hits, lambda _: page))

    servers["filesystem"]["args"][-1] = str(repo)
    sqlite = str(DEPS / "atlassian/bin/mcp-server-sqlite")
    client, _ = init(
        newcomer,
        servers
        | {
            "time": {"command": "mcp-server-time", "args": ["--local-timezone", "UTC"]},
            "fetch": {
                "command": "mcp-server-fetch",
                "args": ["--allow-private-ips", "--ignore-robots-txt"],
            },
            "thinking": {"command": "mcp-server-sequential-thinking"},
            "sqlite": {"command": sqlite, "args": ["--db-path", str(database)]},
        },
    )
    assert not any("/" in it["connector"] for it in newcomer.config()["upstreams"].values())
    # A test may fetch only from loopback, so that takes the place of one of the known sites.
    policy = newcomer.folder / "policies/fetch.cedar"
    policy.write_text(policy.read_text().replace("docs.python.org", "127.0.0.1"))
    calls = half_hour(repo, f"http://127.0.0.1:{port}", f"http://localhost:{port}")

    def state():
        branches = subprocess.check_output([*git, "branch"])
        status = subprocess.check_output([*git, "status", "--short"])
        return [branches, status, *(it.read_bytes() for it in (code, graph, database))]

    before = state()
    newcomer.serve_without_waiting()
    agent = newcomer.launch(client)
    until(lambda: {name for _, name, _ in calls} <= set(agent.tools()))
    heard, counts = "", Counter()
    for kind, name, arguments in calls:
        result = agent.call(name, **arguments)
        assert outcome(result) == ("done" if kind in ("read", "known") else "pending"), (
            name,
            result,
        )
        heard += text(result)
        counts[kind] += 1
    assert counts == {"read": 27, "known": 2, "change": 6, "unknown": 1}
    assert all(it in heard for it in ("net * 1.8", "Add tax", "180", "Round half up.", "18:00"))
    assert state() == before and [hit.target for hit in hits] == ["/rounding", "/decimal"]
