"""A plain MCP client over HTTP, in the stateless era."""

from . import HarnessError, Json
from .web import Client

REVISION = "2026-07-28"
META = {
    "io.modelcontextprotocol/protocolVersion": REVISION,
    "io.modelcontextprotocol/clientCapabilities": {},
}


class McpClient:
    def __init__(self, client: Client) -> None:
        self.client = client

    def tools(self) -> list[Json]:
        message = self._exchange("tools/list", {}, {})
        if "result" not in message:
            raise HarnessError(f"tools/list gave {message}")
        return list(message["result"]["tools"])

    def call(self, name: str, arguments: Json) -> Json:
        """The whole JSON-RPC message, which holds a `result` or an `error`."""
        params = {"name": name, "arguments": arguments}
        return self._exchange("tools/call", params, {"Mcp-Name": name})

    def _exchange(self, method: str, params: Json, headers: dict[str, str]) -> Json:
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params | {"_meta": META}}
        headers = headers | {
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": REVISION,
            "Mcp-Method": method,
        }
        return dict(self.client.send("POST", "/mcp", message, headers).json())
