"""A client of an OpenAI-compatible chat API, with tool calling."""

from dataclasses import dataclass, field

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from . import HarnessError, Json

TIMEOUT = 600
RETRY = Retry(
    total=5,
    connect=0,
    backoff_factor=1,
    status_forcelist=(429, 500, 502, 503, 504),
    allowed_methods=None,
    raise_on_status=False,
)


@dataclass(frozen=True)
class Model:
    url: str
    name: str
    key: str | None = field(repr=False)

    def complete(self, messages: list[Json], tools: list[Json]) -> Json:
        """The model's next message. `tools` are MCP tool definitions."""
        body = {"model": self.name, "messages": messages, "tools": [_function(t) for t in tools]}
        response = self._post(body)
        # An error's text is not shown, since servers quote the key in it.
        if response.status_code != 200:
            raise HarnessError(f"the model's server answered {response.status_code}")
        try:
            return dict(response.json()["choices"][0]["message"])
        except (ValueError, LookupError, TypeError):
            raise HarnessError("the model's server did not answer with a chat completion") from None

    def _post(self, body: Json) -> requests.Response:
        url = f"{self.url.rstrip('/')}/chat/completions"
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        with requests.Session() as session:
            session.mount(url, HTTPAdapter(max_retries=RETRY))
            try:
                return session.post(
                    url, json=body, headers=headers, timeout=TIMEOUT, allow_redirects=False
                )
            except requests.RequestException as error:
                cause = type(error).__name__
                raise HarnessError(f"the model's server could not be asked: {cause}") from None


def _function(tool: Json) -> Json:
    described = {"name": tool["name"], "description": tool.get("description", "")}
    return {"type": "function", "function": described | {"parameters": tool["inputSchema"]}}
