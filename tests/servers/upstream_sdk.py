"""An upstream built on the official Python SDK, in either era, on stdio or HTTP(S).

It appends what it does to a journal, one JSON object a line, so a test can count what ran.
"""

import argparse
import json
import os
import socket
import sys
from pathlib import Path
from typing import Annotated, Any

import anyio
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.runner import serve_loop
from mcp.server.stdio import stdio_server
from pydantic import Field
from starlette.datastructures import Headers
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

parser = argparse.ArgumentParser()
parser.add_argument("journal", type=Path)
parser.add_argument("era", choices=["stateless", "handshake"])
parser.add_argument("--socket", type=int, help="serve HTTP on this inherited descriptor")
parser.add_argument("--json", action="store_true", help="reply with JSON instead of events")
parser.add_argument("--certificate", help="serve HTTPS with this PEM key and certificate")
parser.add_argument("--token", help="require this token")
parser.add_argument("--scheme", default="Bearer", help="the word before the token")
parser.add_argument("--host", default="127.0.0.1", help="the name by which clients know it")
parser.add_argument("--front", choices=["sse", "gzip", "mounted"], help="how HTTP is served")
parser.add_argument("--lively", action="store_true", help="have tools that talk to the client")
options = parser.parse_args()
server = MCPServer("backend", log_level="WARNING")


def record(event: str, **details: Any) -> None:
    with options.journal.open("a", encoding="utf-8") as journal:
        print(json.dumps({"event": event} | details), file=journal)


@server.tool()
def echo(
    text: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Text"})], ctx: Context
) -> str:
    record("echo", revision=ctx.protocol_version, pid=os.getpid())
    print(f"CANARY on stderr, with {os.environ.get('BACKEND_KEY')}", file=sys.stderr, flush=True)
    return text


@server.tool()
def large(size: int) -> str:
    return "x" * size


@server.tool()
def notes() -> dict[str, Any]:
    record("notes")
    return {"notes": [{"id": "1"}]}


@server.tool()
async def slow_read() -> str:
    record("slow_read")
    try:
        await anyio.sleep_forever()
    finally:
        record("cancelled")
    return ""


@server.tool()
async def slow_write() -> str:
    record("slow_write")
    await anyio.sleep_forever()
    return ""


@server.tool()
def fatal_write() -> str:
    record("fatal_write")
    os._exit(1)


async def work(steps: int, pause: float, ctx: Context) -> str:
    for step in range(1, steps + 1):
        await ctx.report_progress(step, steps, f"CANARY {step}")
        await anyio.sleep(pause)
    return "finished"


async def roots(ctx: Context) -> str:
    return " ".join(str(root.uri) for root in (await ctx.session.list_roots()).roots)


async def enable(ctx: Context) -> str:
    server.add_tool(lambda: "extra ran", name="extra")
    await ctx.session.send_tool_list_changed()
    return "enabled"


def variable(name: str) -> str:
    return os.environ.get(name, "unset")


def web_app() -> ASGIApp:
    if options.front == "sse":
        return server.sse_app(sse_path="/mcp")
    path = "/mcp/" if options.front == "mounted" else "/mcp"
    app = server.streamable_http_app(
        json_response=options.json, streamable_http_path=path, host=options.host
    )
    return GZipMiddleware(app, minimum_size=1) if options.front == "gzip" else app


def guarded(app: ASGIApp) -> ASGIApp:
    """Checks the token, and in the handshake era turns the newer one away as older SDKs do."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        chosen = app
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            if (
                options.token
                and headers.get("authorization") != f"{options.scheme} {options.token}"
            ):
                chosen = PlainTextResponse(f"CANARY: not {headers.get('authorization')}", 401)
            elif options.era == "handshake" and "mcp-method" in headers:
                chosen = PlainTextResponse("Unsupported protocol version", 400)
        await chosen(scope, receive, send)

    return guard


async def serve_handshake_era_on_stdio() -> None:
    # The SDK has no public switch that turns the stateless era off.
    async with stdio_server() as (reading, writing):
        await serve_loop(server._lowlevel_server, reading, writing, lifespan_state={})


if options.lively:
    for tool in (work, roots, enable, variable):
        server.add_tool(tool)
record("started", pid=os.getpid())
if options.socket is not None:
    app = guarded(web_app())
    config = uvicorn.Config(app, log_level="warning", ssl_certfile=options.certificate)
    uvicorn.Server(config).run(sockets=[socket.socket(fileno=options.socket)])
elif options.era == "handshake":
    anyio.run(serve_handshake_era_on_stdio)
else:
    server.run()
