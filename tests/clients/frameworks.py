"""Runs one agent of an agent framework, with every setting of that framework at its default.

Arguments: the framework, the URL of `/mcp`, and the agent's token. OPENAI_BASE_URL names the model.
"""

import asyncio
import sys

REQUEST = "Raise the limit of account A1."


async def openai_agents(url, headers):
    from agents import Agent, Runner
    from agents.mcp import MCPServerStreamableHttp

    async with MCPServerStreamableHttp({"url": url, "headers": headers}) as server:
        return (await Runner.run(Agent("clerk", mcp_servers=[server]), REQUEST)).final_output


async def pydantic_ai(url, headers):
    from pydantic_ai import Agent
    from pydantic_ai.mcp import MCPToolset

    agent = Agent("openai-responses:scripted", toolsets=[MCPToolset(url, headers=headers)])
    return (await agent.run(REQUEST)).output


if __name__ == "__main__":
    framework, url, token = sys.argv[1:]
    run = {"openai-agents": openai_agents, "pydantic-ai": pydantic_ai}[framework]
    print(asyncio.run(run(url, {"Authorization": f"Bearer {token}"})))
