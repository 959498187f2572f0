"""A plain HTTP client for one server on loopback."""

import http.client
import json
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from email.message import Message
from typing import Any

from . import PATIENCE, HarnessError


@dataclass(frozen=True)
class Response:
    status: int
    headers: Message
    text: str

    def json(self) -> Any:  # noqa: ANN401
        """The body's value, or None if it has another media type."""
        is_json = self.headers.get_content_type() == "application/json"
        return json.loads(self.text) if is_json and self.text else None


@dataclass(frozen=True)
class Client:
    port: int
    token: str
    prefix: str = ""

    def send(
        self, method: str, target: str, body: object = None, headers: Mapping[str, str] = {}
    ) -> Response:
        sent = {"Content-Type": "application/json", "Accept": "application/json", **headers}
        sent["Authorization"] = f"Bearer {self.token}"
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE)) as link:
            payload = None if body is None else json.dumps(body).encode()
            link.request(method, self.prefix + target, payload, sent)
            response = link.getresponse()
            return Response(response.status, response.headers, response.read().decode())

    def ask(self, method: str, target: str, body: object = None) -> Any:  # noqa: ANN401
        """The value that a request gives, where anything but success is the harness's fault."""
        response = self.send(method, target, body)
        if response.status not in (200, 201):
            raise HarnessError(f"{method} {target} gave {response.status}: {response.text}")
        return response.json()
