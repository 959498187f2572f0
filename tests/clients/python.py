"""Drives the official Python client. Reads one JSON line of settings, then one tool call a line,
and prints one JSON line for each."""

import json
import os
import sys

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


def transport(settings):
    if "url" not in settings:
        program, *words = settings["command"]
        return StdioServerParameters(command=program, args=words, env=dict(os.environ))
    headers = {"Authorization": f"Bearer {settings['token']}"}
    http = httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False)
    return streamable_http_client(settings["url"], http_client=http)


async def call(client, name, arguments):
    try:
        result = await client.call_tool(name, arguments)
    except MCPError as error:
        return {"error": error.code, "message": error.message}
    return result.model_dump(mode="json", by_alias=True, exclude_none=True)


async def main():
    settings = json.loads(sys.stdin.readline())
    async with Client(transport(settings), mode=settings["mode"]) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        print(json.dumps({"version": client.protocol_version, "tools": tools}), flush=True)
        while line := await anyio.to_thread.run_sync(sys.stdin.readline):
            print(json.dumps(await call(client, **json.loads(line))), flush=True)


anyio.run(main)
