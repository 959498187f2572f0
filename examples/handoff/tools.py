"""Calls a tool at the boundary with a task's token, by the official MCP client."""

import os
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

BOUNDARY = os.environ.get("BOUNDARY_URL", "http://127.0.0.1:8400")


async def call(token: str, tool: str, **arguments: object) -> dict[str, Any]:
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}) as http,
        Client(streamable_http_client(f"{BOUNDARY}/mcp", http_client=http)) as client,
    ):
        result = await client.call_tool(tool, arguments)
    if result.is_error:
        raise RuntimeError(f"{tool}: {result.content}")
    return dict(result.structured_content or {})
