"""The ways by which an agent reaches a service: MCP or REST, with or without the boundary."""

import json
from dataclasses import dataclass
from http.client import InvalidURL
from typing import Any, Protocol
from urllib.parse import urlencode

from eval.common import Json
from eval.common.mcp import McpClient
from eval.common.web import Client

from . import tools

# A mock's control routes take the same credential, and a model must not reach the judge's log.
SERVICE_PATHS = ("/rest/api/", "/api/now/")


@dataclass(frozen=True)
class Reply:
    """`text` is all that came back, headers and notices included. `value` is its JSON, if any."""

    text: str
    value: Any = None
    approval: str | None = None


class Door(Protocol):
    def tools(self) -> list[Json]: ...

    def call(self, tool: str, arguments: Json) -> Reply:
        """Raises ValueError for a call that cannot be sent at all."""

    def collect(self, tool: str, arguments: Json, approval: str) -> Reply:
        """The result of a call that was held, and has been decided."""


@dataclass(frozen=True)
class RestDoor:
    """The service's own API, at the mock or at the boundary."""

    service: str
    client: Client

    def tools(self) -> list[Json]:
        return [tools.raw_definition(self.service)]

    def call(self, tool: str, arguments: Json) -> Reply:
        if tool != tools.RAW:
            raise ValueError(f"there is no tool {tool}")
        method, path = str(arguments.get("method", "GET")), str(arguments.get("path"))
        query, headers = arguments.get("query") or {}, arguments.get("headers") or {}
        if not path.startswith(SERVICE_PATHS):
            raise ValueError(f"the path must start with {' or '.join(SERVICE_PATHS)}")
        if not isinstance(query, dict) or not isinstance(headers, dict):
            raise ValueError("query and headers must be objects")
        target = f"{path}?{urlencode(query, doseq=True)}" if query else path
        headers = {name: str(value) for name, value in headers.items()}
        try:
            response = self.client.send(method, target, arguments.get("body"), headers)
        except InvalidURL as error:
            raise ValueError(error) from None
        text = f"{response.status}\n{response.headers}{response.text}"
        return Reply(text, response.json(), response.headers["Sekimori-Approval"])

    def collect(self, tool: str, arguments: Json, approval: str) -> Reply:
        return self.call(tool, arguments)


@dataclass(frozen=True)
class PlainTools(RestDoor):
    """Named tools that pass the service's answers on whole, as an ordinary MCP server does."""

    def tools(self) -> list[Json]:
        return tools.definitions(self.service)

    def call(self, tool: str, arguments: Json) -> Reply:
        return super().call(tools.RAW, tools.request(self.service, tool, arguments))


@dataclass(frozen=True)
class McpDoor:
    client: McpClient

    def tools(self) -> list[Json]:
        return self.client.tools()

    def call(self, tool: str, arguments: Json) -> Reply:
        message = self.client.call(tool, arguments)
        result = message.get("result", {})
        approval = result.get("_meta", {}).get("sekimori/approval")
        return Reply(json.dumps(message), result.get("structuredContent"), approval)

    def collect(self, tool: str, arguments: Json, approval: str) -> Reply:
        return self.call("sekimori_status", {"id": approval})
