"""A FastMCP server that is its own OAuth provider, and consents at once. Its argument is a port."""

import sys

from fastmcp import FastMCP
from fastmcp.server.auth.providers.in_memory import InMemoryOAuthProvider
from mcp.server.auth.settings import ClientRegistrationOptions

port = int(sys.argv[1])
provider = InMemoryOAuthProvider(
    base_url=f"http://127.0.0.1:{port}",
    client_registration_options=ClientRegistrationOptions(enabled=True),
)
server = FastMCP("deals", auth=provider)
server.tool(lambda: "one deal", name="deals")
server.run(transport="http", port=port, show_banner=False, log_level="warning")
