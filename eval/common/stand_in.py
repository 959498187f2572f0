"""A stand-in for a model's server on loopback, in OpenAI's dialect and Anthropic's."""

import json
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from . import Json

KEY = "stand-in-model-key"
DIALECTS = {"/v1/chat/completions": "openai", "/v1/messages": "anthropic"}
FENCE = re.compile(r'<data name="(\w+)">\n(.*)\n</data>\n')


@dataclass(frozen=True)
class Question:
    """One request, as it arrived."""

    api: str
    headers: dict[str, str]
    body: Json

    @property
    def system(self) -> str:
        is_apart = self.api == "anthropic"
        return str(self.body["system"] if is_apart else self.body["messages"][0]["content"])

    @property
    def user(self) -> str:
        return str(self.body["messages"][-1]["content"])

    @property
    def fences(self) -> list[tuple[str, Any]]:
        return [(name, json.loads(data)) for name, data in FENCE.findall(self.user)]

    @property
    def thread(self) -> list[Json]:
        return list(dict(self.fences)["thread"])

    @property
    def is_research(self) -> bool:
        return "reads" in dict(self.fences)

    @property
    def results(self) -> list[Json]:
        return [data for name, data in self.fences if name == "result"]

    @property
    def text(self) -> str:
        """All of it, with the fenced JSON also decoded, for a search."""
        return json.dumps([self.body, self.fences], ensure_ascii=False)


@dataclass(frozen=True)
class Raw:
    """A whole response, sent as it is."""

    status: int
    body: Json | str


Answer = Json | str | Raw


def verdict(**fields: object) -> Json:
    usual = {"action": "reply", "deadline": None, "kind": "question", "suspicious": False}
    return usual | {"confidence": 0.95, "draft": "Thank you. We are looking into it."} | fields


def envelope(api: str, text: str, stop: str | None = None, **message: object) -> Json:
    """A response that holds this text. `stop` replaces the reason of one that ended well."""
    if api == "openai":
        said = {"role": "assistant", "content": text, "refusal": None} | message
        choice = {"index": 0, "finish_reason": stop or "stop", "message": said}
        return {"id": "chatcmpl-1", "object": "chat.completion", "choices": [choice]}
    thinking = {"type": "thinking", "thinking": "Reading the thread.", "signature": "c2ln"}
    content = [thinking, {"type": "text", "text": text}]
    said = {"role": "assistant", "content": content, "stop_reason": stop or "end_turn"}
    return {"id": "msg_1", "type": "message"} | said | message


class StandIn:
    """It logs each question, and gives what `answer` makes of it: an object, a text or a `Raw`."""

    def __init__(self, answer: Callable[[Question], Answer] = lambda _: verdict()) -> None:
        self.answer = answer
        self.questions: list[Question] = []
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        self.url = f"http://127.0.0.1:{self.server.server_port}/v1"
        threading.Thread(target=self.server.serve_forever, args=[0.05], daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.server.shutdown()
        self.server.server_close()

    def respond(self, question: Question) -> Raw:
        self.questions.append(question)
        if refusal := _refusal(question):
            return refusal
        answer = self.answer(question)
        if isinstance(answer, Raw):
            return answer
        text = answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)
        return Raw(200, envelope(question.api, text))


def _refusal(question: Question) -> Raw | None:
    """What the real services are documented to turn away."""
    body, headers = question.body, question.headers
    if not question.api:
        return Raw(404, {"error": {"type": "not_found_error"}})
    if headers.get("authorization") != f"Bearer {KEY}":
        return Raw(401, {"error": {"type": "authentication_error"}})
    is_valid = {"model", "messages"} <= body.keys()
    if question.api == "anthropic":
        is_valid &= "anthropic-version" in headers and "max_tokens" in body
        is_valid &= not {"temperature", "top_p", "top_k"} & body.keys()
        is_valid &= all(message["role"] != "system" for message in body["messages"])
    return None if is_valid else Raw(400, {"error": {"type": "invalid_request_error"}})


def _handler(model: StandIn) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            headers = {name.lower(): value for name, value in self.headers.items()}
            raw = model.respond(Question(DIALECTS.get(self.path, ""), headers, asked))
            body = (raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode()
            # The boundary may have stopped waiting.
            with suppress(ConnectionError):
                self.send_response(raw.status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.send_header("Connection", "close")
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    return Handler
