"""A model that plays a fixed script to a real coding agent, in the API that the agent speaks."""

import json
import traceback
from dataclasses import dataclass

from eval.common.servers import Answer


@dataclass
class Shell:
    command: str


@dataclass
class Tool:
    """A tool of the boundary's."""

    name: str
    arguments: dict


def events(*payloads):
    lines = (f"event: {it['type']}\ndata: {json.dumps(it)}\n\n".encode() for it in payloads)
    return Answer(lines, headers={"Content-Type": "text/event-stream"})


class ScriptedModel:
    """`script` is a generator. It yields calls, and is sent the text of each one's result."""

    def __init__(self, script):
        self.script, self.calls, self.is_done = script, 0, False

    def __call__(self, hit):
        apis = {"/v1/messages": self.anthropic, "/responses": self.openai}
        try:
            return apis[hit.target.partition("?")[0]](hit.fields)
        except Exception:
            # An agent would retry any other failure for minutes.
            traceback.print_exc()
            return Answer("{}", 400)

    def next_call(self, tools, results):
        """None ends the turn. Agents also ask for titles and the like, with no tools."""
        if not tools or self.is_done:
            return None
        assert len(results) == self.calls, "the agent has lost or repeated a result"
        try:
            call = self.script.send(json.dumps(results[-1]) if results else None)
        except StopIteration:
            self.is_done = True
            return None
        self.calls += 1
        return call

    def anthropic(self, request):
        contents = (it["content"] for it in request["messages"] if isinstance(it["content"], list))
        results = [it for blocks in contents for it in blocks if it["type"] == "tool_result"]
        names = [tool["name"] for tool in request.get("tools", [])]
        match self.next_call(names, results):
            case Shell(command):
                name = next(it for it in names if it.lower() == "bash")
                arguments = {"command": command, "description": "A step"}
            case Tool(tool, arguments):
                # A tool that the agent loads on demand is not among the names.
                name = next((it for it in names if it.endswith(tool)), f"mcp__sekimori__{tool}")
            case None:
                name = None
        if name:
            block = {"type": "tool_use", "id": f"toolu_{self.calls}", "name": name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{self.calls}_{bool(name)}", "type": "message", "role": "assistant"}
        message |= {"model": request["model"], "content": [], "usage": usage}
        stop = {"stop_reason": "tool_use" if name else "end_turn"}
        return events(
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": usage},
            {"type": "message_stop"},
        )

    def openai(self, request):
        results = [it for it in request["input"] if it.get("type") == "function_call_output"]
        match self.next_call(request.get("tools"), results):
            case Shell(command):
                call = {"name": "exec_command", "arguments": json.dumps({"cmd": command})}
            case Tool(tool, arguments):
                call = {"namespace": "mcp__sekimori", "name": tool}
                call["arguments"] = json.dumps(arguments)
            case None:
                call = None
        if call:
            item = {"type": "function_call", "call_id": f"call_{self.calls}"} | call
        else:
            text = {"type": "output_text", "text": "Done."}
            item = {"type": "message", "role": "assistant", "content": [text]}
        response = {"id": f"resp_{self.calls}"}
        return events(
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        )
