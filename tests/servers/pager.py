"""An official-SDK server that lists 30 rows, four to a page, with tell-tale cursors."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("pager")
ROWS = [{"id": n, "team": "open" if n % 5 == 0 else "CANARY"} for n in range(1, 31)]


@server.tool()
def rows(limit: int = 2, cursor: str = "CANARY-0") -> dict:
    end = int(cursor.removeprefix("CANARY-")) + 4
    return {"rows": ROWS[end - 4 : end], "next": f"CANARY-{end}" if end < len(ROWS) else None}


server.run()
