"""An MCP server on the official SDK, with the names that MCP's conformance suite asks for.

It notes each resource that is read in read.log.
"""

import os
import time

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver import Audio, Context, Image
from mcp.server.mcpserver.prompts.base import UserMessage
from mcp.types import EmbeddedResource, TextResourceContents

PICTURE = Image(data=b"\x89PNG", format="png")
server = MCPServer("conformant")


def embedded(uri):
    contents = TextResourceContents(uri=uri, mime_type="text/plain", text="Embedded")
    return EmbeddedResource(type="resource", resource=contents)


def tool(name, function):
    server.add_tool(function, name=name, description=name, structured_output=False)


def fail():
    raise ValueError("on purpose")


def slow_compute(seconds: float = 0, label: str = ""):
    time.sleep(min(seconds, 1))
    return f"Computed {label}"


def greet(name: str = ""):
    return f"Hello, {name}!"


async def count(ctx: Context):
    for done in (0, 50, 100):
        await ctx.report_progress(done, 100)
        await anyio.sleep(0.3)
    return "Counted"


tool("test_tool_with_progress", count)
tool("test_simple_text", lambda: "Text")
tool("test_image_content", lambda: PICTURE)
tool("test_audio_content", lambda: Audio(data=b"RIFF", format="wav"))
tool("test_embedded_resource", lambda: embedded("test://embedded-resource"))
tool("test_multiple_content_types", lambda: ["Text", PICTURE, embedded("test://mixed")])
tool("test_error_handling", fail)
tool("failing_job", fail)
tool("slow_compute", slow_compute)
tool("greet", greet)
tool("json_schema_2020_12_tool", greet)
server._tool_manager.get_tool("json_schema_2020_12_tool").parameters = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"place": {"$anchor": "place", "type": "string"}},
    "properties": {"name": {"type": "string"}, "address": {"$ref": "#/$defs/place"}},
    "allOf": [{"anyOf": [{"required": ["name"]}, {"required": ["address"]}]}],
    "if": {"required": ["address"]},
    "then": {"required": ["name"]},
    "else": {"required": ["name"]},
    "additionalProperties": False,
}


def noted(text):
    with open("read.log", "a") as log:
        print(text, file=log)
    return text


@server.resource("test://static-text", description="Text")
def static_text():
    return noted("Ask ops@example.com")


@server.resource("test://static-binary", description="Bytes", mime_type="image/png")
def static_binary():
    return b"\x89PNG"


@server.resource("test://template/secret/data", description=os.environ.get("ABOUT", "Secret"))
def secret():
    return noted("CANARY")


@server.resource("test://template/{id}/data", description="By id")
def by_id(id: str):
    return noted(f"Data for ID: {id}")


@server.prompt(description="Simple")
def test_simple_prompt():
    return "Write to ops@example.com"


@server.prompt(description="With arguments")
def test_prompt_with_arguments(arg1: str, arg2: str):
    return f"Prompt with arguments: arg1='{arg1}', arg2='{arg2}'"


@server.prompt(description="With a resource")
def test_prompt_with_embedded_resource(resourceUri: str):
    return [UserMessage(embedded(resourceUri)), UserMessage("Process it")]


@server.prompt(description="With an image")
def test_prompt_with_image():
    return [UserMessage(PICTURE.to_image_content()), UserMessage("Analyse it")]


server.run()
