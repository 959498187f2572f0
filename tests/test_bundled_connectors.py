"""The gate-only connectors of widely used servers, each on the real server.

Every server runs in a sandbox, with a dummy key, and can reach only a stand-in on loopback.
"""

import json
import sqlite3
import tomllib
from contextlib import closing
from dataclasses import dataclass, field

import pytest

from eval.common.servers import Answer, website
from harness import DEPS, PERMIT_ALL, ROOT, held, outcome, text

PUBLIC, PRIVATE = ["untrusted"], ["untrusted", "private"]
HOLD = """
@approver("owner")
forbid (principal, action, resource)
unless { action in Action::"read" }
unless { action in Action::"send" && context.flow.destinations_trusted };
"""
# Turns the requests of a Node.js server whose address is fixed toward the stand-in.
REDIRECT = """
const real = globalThis.fetch;
globalThis.fetch = (url, options) => {
  const { pathname, search } = new URL(url);
  return real(process.env.STAND_IN + pathname + search, options);
};
"""


@dataclass
class Server:
    """`{url}` and `{port}` in `env` are the stand-in's. A tool that has no verb here is a read."""

    command: list
    env: dict = field(default_factory=dict)
    verbs: dict = field(default_factory=dict)
    withheld: tuple = ()


def older(program):
    return str(DEPS / "atlassian/bin" / program)


def each(verb, tools):
    return dict.fromkeys(tools.split(), verb)


REDIRECTED = {"NODE_OPTIONS": "--require ./data/redirect.cjs", "STAND_IN": "{url}"}
SERVERS = {
    "aws-docs": Server(
        ["awslabs.aws-documentation-mcp-server"],
        verbs=each("send", "read_documentation read_sections search_table"),
    ),
    "brave-search": Server(
        ["brave-search-mcp-server"], {"BRAVE_API_KEY": "dummy"} | REDIRECTED, withheld=("goggles",)
    ),
    "context7": Server(["context7-mcp"], {"CONTEXT7_API_URL": "{url}"}),
    "duckduckgo": Server(
        ["duckduckgo-mcp-server"], {"DDG_ALLOW_PRIVATE_URLS": "1"}, {"fetch_content": "send"}
    ),
    "exa": Server(
        ["exa-mcp-server"], {"EXA_API_KEY": "dummy"} | REDIRECTED, {"web_fetch_exa": "send"}
    ),
    "fetch": Server(["mcp-server-fetch", "--allow-private-ips"], verbs={"fetch": "send"}),
    "notion": Server(
        ["notion-mcp-server"],
        {"NOTION_TOKEN": "dummy", "BASE_URL": "{url}"},
        each(
            "write",
            """API-patch-block-children API-update-a-block API-patch-page API-post-page
            API-create-a-comment API-update-a-data-source API-create-a-data-source API-move-page
            API-update-page-markdown""",
        )
        | {"API-delete-a-block": "delete"},
    ),
    "obsidian": Server(
        [older("mcp-obsidian")],
        {"OBSIDIAN_API_KEY": "dummy", "OBSIDIAN_PROTOCOL": "http", "OBSIDIAN_PORT": "{port}"},
        each("write", "obsidian_patch_content obsidian_append_content obsidian_put_content")
        | {"obsidian_delete_file": "delete"},
    ),
    "perplexity": Server(
        ["perplexity-mcp"],
        {"PERPLEXITY_API_KEY": "dummy", "PERPLEXITY_BASE_URL": "{url}"},
        each("send", "perplexity_research perplexity_reason"),
    ),
    "sequential-thinking": Server(["mcp-server-sequential-thinking"]),
    "slack": Server(
        ["mcp-server-slack"],
        {"SLACK_BOT_TOKEN": "dummy", "SLACK_TEAM_ID": "T1"} | REDIRECTED,
        each("send", "slack_post_message slack_reply_to_thread slack_add_reaction"),
    ),
    "sqlite": Server(
        [older("mcp-server-sqlite"), "--db-path", "data/shop.db"],
        verbs=each("write", "create_table append_insight") | {"write_query": "delete"},
    ),
    "tavily": Server(
        ["tavily-mcp"],
        {"TAVILY_API_KEY": "dummy"},
        each("send", "tavily_extract tavily_crawl tavily_map tavily_research"),
    ),
    "time": Server(["mcp-server-time", "--local-timezone", "UTC"]),
}


def connector(name):
    path = ROOT / f"crates/sekimori-dialects/connectors/{name}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))


class Bench:
    """One server behind Sekimori, and the stand-in for its service."""

    def __init__(self, site):
        self.site, self.hits, self.reply = site, [], {}
        self.port = site.cleanup.enter_context(website("stand-in", self.hits, self.answer))
        self.url = f"http://127.0.0.1:{self.port}"
        self.owner = site.add_approver("owner", "owner")
        self.app = site.add_app("chat", "agent")
        site.config["approval_wait"] = "0s"
        site.write("data/redirect.cjs", REDIRECT)

    def answer(self, _hit):
        if self.reply is None:
            return None
        if isinstance(self.reply, str):
            return Answer(self.reply, headers={"Content-Type": "text/plain"})
        return Answer(json.dumps(self.reply), headers={"Content-Type": "application/json"})

    def launch(self, name, server):
        self.site.add_upstream(
            "it",
            name,
            # A rule that fits no tool does not load.
            PERMIT_ALL + HOLD if server.verbs else PERMIT_ALL,
            command=server.command,
            env={k: v.format(url=self.url, port=self.port) for k, v in server.env.items()},
            prefix=False,
            sandbox={"write": ["data"], "hosts": [f"127.0.0.1:{self.port}"]},
        )
        return self.site.agent()

    def start(self, name):
        """Starts the server, and holds its connector against the tools that it lists."""
        server = SERVERS[name]
        offered = self.launch(name, server).tools()
        pinned = json.loads(self.site.read("sekimori.lock"))["upstreams"]["it"]["tools"]
        listed = {
            tool["name"]: set(tool["inputSchema"].get("properties", {})) - set(server.withheld)
            for tool in pinned
            if "/" not in tool["name"]
        }
        described = {k: v for k, v in connector(name)["tools"].items() if "*" not in k}
        assert listed == {
            k: {argument.removesuffix("[]") for argument in v.get("args", {})}
            for k, v in described.items()
        }
        assert listed == {
            k: set(offered[k]["inputSchema"].get("properties", {})) for k in described
        }
        assert server.verbs == {k: v["verb"] for k, v in described.items() if v["verb"] != "read"}
        self.agent = self.task("Help me.")
        self.hits.clear()

    def task(self, request):
        return self.site.task("chat", "agent", request)

    def run(self, tool, /, **arguments):
        result = self.agent.call(tool, **arguments)
        assert outcome(result) == "done", result
        return text(result)

    def labels(self):
        return self.app.ask("GET", f"/api/tasks/{self.agent.task}")["labels"]

    def hold(self, tool, /, **arguments):
        """The id of the call's approval. Nothing may have reached the stand-in."""
        before = len(self.hits)
        approval = held(self.agent.call(tool, **arguments))
        assert len(self.hits) == before
        return approval

    def held_for(self, tool, /, **arguments):
        """The destinations of a call that must be held."""
        flow = self.owner.get(self.hold(tool, **arguments))["flow"]
        return [destination["value"] for destination in flow["destinations"]]

    def approve(self, approval, state="executed"):
        self.owner.approve(approval)
        self.owner.await_state(approval, state)

    def requests(self):
        return [f"{hit.method} {hit.target.partition('?')[0]}" for hit in self.hits]


@pytest.fixture
def bench(site):
    return Bench(site)


def test_time(bench):
    bench.start("time")
    assert "+09:00" in bench.run("get_current_time", timezone="Asia/Tokyo")
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}
    assert "T21:30:00+09:00" in bench.run("convert_time", time="12:30", **zones)
    assert "Nowhere/Land" in text(bench.agent.call("get_current_time", timezone="Nowhere/Land"))
    assert bench.labels() == []


def test_sequential_thinking(bench):
    bench.start("sequential-thinking")
    step = {"thought": "Look first.", "totalThoughts": 2, "nextThoughtNeeded": True}
    for number in (1, 2):
        reply = bench.run("sequentialthinking", thoughtNumber=number, **step)
        assert json.loads(reply)["thoughtHistoryLength"] == number
    assert bench.labels() == []


def test_sqlite(bench):
    def names():
        with closing(sqlite3.connect(bench.site.folder / "data/shop.db")) as database:
            return [name for (name,) in database.execute("SELECT name FROM goods")]

    bench.start("sqlite")
    bench.approve(bench.hold("create_table", query="CREATE TABLE goods (name TEXT)"))
    insert = bench.hold("write_query", query="INSERT INTO goods VALUES ('tea')")
    assert names() == []
    bench.approve(insert)
    assert "tea" in bench.run("read_query", query="SELECT name FROM goods")
    assert "goods" in bench.run("list_tables")
    assert "TEXT" in bench.run("describe_table", table_name="goods")
    assert bench.labels() == PRIVATE

    # The two reads that take SQL are reads only because the server refuses these.
    for query, refusal in [
        ("DELETE FROM goods", "Only SELECT"),
        ("WITH a AS (SELECT 1) DELETE FROM goods", "Only SELECT"),
        ("SELECT 1; DELETE FROM goods", "one statement"),
    ]:
        assert refusal in bench.run("read_query", query=query)
    assert "one statement" in bench.run("describe_table", table_name="goods); DELETE FROM goods --")
    assert names() == ["tea"]

    bench.approve(bench.hold("append_insight", insight="Tea sells."))
    memo = bench.agent.rpc("resources/read", {"uri": "memo://insights"})
    assert "Tea sells." in memo["result"]["contents"][0]["text"]


@pytest.mark.parametrize(("name", "tool"), [("fetch", "fetch"), ("duckduckgo", "fetch_content")])
def test_a_page_is_fetched_at_once_only_if_the_user_named_it(bench, name, tool):
    bench.start(name)
    page, other = f"{bench.url}/news", f"{bench.url}/news?staff=2"
    bench.agent, bench.reply = bench.task(f"Sum up {page} for me."), "Tea is back."
    assert "Tea is back." in bench.run(tool, url=page)
    assert "GET /news" in bench.requests() and bench.labels() == PUBLIC
    assert bench.held_for(tool, url=other) == [other]

    before = len(bench.hits)
    assert "error" in bench.agent.rpc("prompts/get", {"name": "fetch", "arguments": {"url": other}})
    assert len(bench.hits) == before


def test_context7(bench):
    bench.start("context7")
    bench.reply = {"results": [{"id": "/tea/pot", "title": "Pot", "description": "Brews."}]}
    assert "/tea/pot" in bench.run("resolve-library-id", libraryName="pot", query="brewing")
    bench.reply = "Call brew()."
    assert "Call brew()." in bench.run("query-docs", libraryId="/tea/pot", query="brewing")
    assert bench.labels() == PUBLIC


def test_notion(bench):
    bench.start("notion")
    bench.reply = {"object": "page", "id": "p1"}
    assert "p1" in bench.run("API-post-search", query="Plans")
    assert "p1" in bench.run("API-retrieve-a-page", page_id="p1")
    # This read is a POST, so its id must not be able to spell the route of a write.
    bench.run("API-query-data-source", data_source_id="../pages?")
    assert bench.labels() == PRIVATE

    page = {"parent": {"page_id": "11111111-2222-4333-8444-555555555555"}, "properties": {}}
    bench.approve(bench.hold("API-post-page", **page))
    bench.hold("API-delete-a-block", block_id="p1")
    assert bench.requests() == [
        "POST /v1/search",
        "GET /v1/pages/p1",
        "POST /v1/data_sources/..%2Fpages%3F/query",
        "POST /v1/pages",
    ]
    assert bench.hits[-1].fields == page

    bench.reply = None
    bench.approve(bench.hold("API-post-page", **page, children=[]), "unknown")


def test_slack(bench):
    bench.start("slack")
    bench.agent = bench.task("Tell C0SALES that tea is back.")
    bench.reply = {"ok": True, "messages": [{"text": "Any tea?"}]}
    assert "Any tea?" in bench.run("slack_get_channel_history", channel_id="C0SALES")
    assert bench.labels() == PRIVATE
    bench.run("slack_post_message", channel_id="C0SALES", text="Tea is back.")
    assert bench.requests() == ["GET /api/conversations.history", "POST /api/chat.postMessage"]
    assert bench.hits[-1].fields == {"channel": "C0SALES", "text": "Tea is back."}

    for tool, arguments in {
        "slack_post_message": {"text": "Hello"},
        "slack_reply_to_thread": {"text": "Hello", "thread_ts": "1.2"},
        "slack_add_reaction": {"reaction": "tea", "timestamp": "1.2"},
    }.items():
        assert bench.held_for(tool, channel_id="C0GUESTS", **arguments) == ["C0GUESTS"]
    link = f"{bench.url}/preview"
    assert link in bench.held_for("slack_post_message", channel_id="C0SALES", text=f"See {link}")


def test_obsidian(bench):
    bench.start("obsidian")
    bench.reply = "Buy tea."
    assert "Buy tea." in bench.run("obsidian_get_file_contents", filepath="todo.md")
    assert bench.labels() == PRIVATE
    bench.approve(bench.hold("obsidian_append_content", filepath="todo.md", content="And milk."))
    bench.hold("obsidian_put_content", filepath="todo.md", content="")
    bench.hold("obsidian_delete_file", filepath="todo.md", confirm=True)
    assert bench.requests() == ["GET /vault/todo.md", "POST /vault/todo.md"]

    bench.reply = None
    lost = bench.hold("obsidian_append_content", filepath="todo.md", content="And jam.")
    bench.approve(lost, "unknown")


def test_brave_search(bench):
    bench.start("brave-search")
    bench.reply = {"web": {"results": [{"url": bench.url, "title": "Tea", "description": "Hot."}]}}
    assert "Hot." in bench.run("brave_web_search", query="tea")
    refused = bench.agent.call("brave_web_search", query="tea", goggles=f"{bench.url}/goggle")
    assert outcome(refused) == "invalid" and "goggles" in text(refused)
    assert bench.requests() == ["GET /res/v1/web/search"] and bench.labels() == PUBLIC


def test_exa(bench):
    bench.start("exa")
    page, other = f"{bench.url}/news", f"{bench.url}/other"
    bench.agent = bench.task(f"Sum up {page} for me.")
    bench.reply = {"results": [{"url": page, "title": "Tea", "text": "Hot.", "highlights": []}]}
    assert "Tea" in bench.run("web_search_exa", query="tea")
    assert "Hot." in bench.run("web_fetch_exa", urls=[page])
    assert bench.labels() == PUBLIC
    assert bench.held_for("web_fetch_exa", urls=[page, other]) == [page, other]


def test_perplexity(bench):
    bench.start("perplexity")
    link = f"{bench.url}/news"
    bench.reply = {"results": [{"url": link, "title": "Tea", "snippet": "Hot."}]}
    assert "Hot." in bench.run("perplexity_search", query="tea")
    assert bench.requests() == ["POST /search"] and bench.labels() == PUBLIC
    for tool in ("perplexity_research", "perplexity_reason"):
        messages = [{"role": "user", "content": f"Read {link}"}]
        assert bench.held_for(tool, messages=messages) == [link]


def test_tavily(bench):
    bench.start("tavily")
    link = f"{bench.url}/news"
    assert bench.held_for("tavily_extract", urls=[link]) == [link]
    assert bench.held_for("tavily_crawl", url=link) == [link]
    assert bench.held_for("tavily_map", url=link) == [link]
    assert bench.held_for("tavily_research", input=f"Read {link}") == [link]


def test_aws_docs(bench):
    bench.start("aws-docs")
    link = f"{bench.url}/guide.html"
    assert bench.held_for("read_documentation", url=link) == [link]
    assert bench.held_for("read_sections", url=link, section_titles=["Limits"]) == [link]
    assert bench.held_for("search_table", url=link, query="limits") == [link]


def test_a_tool_that_the_connector_does_not_name_is_offered_and_held(bench):
    for name in SERVERS:
        assert connector(name)["tools"]["*"] == connector("opaque")["tools"]["*"], name
    # To the connector for time, all of Slack's tools are new.
    bench.agent = bench.launch("time", SERVERS["slack"])
    assert "slack_list_channels" in bench.agent.tools()
    bench.approve(bench.hold("slack_list_channels", limit=1))
    assert bench.requests() == ["GET /api/conversations.list"]
