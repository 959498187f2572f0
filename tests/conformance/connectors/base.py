"""What the adapters share: the two kinds of backend, each with a log of what reached it.

An adapter gives Cedar conditions for `visible` and `flagged` records, and names the `text_field`
that holds a record's text. `load(texts)` fills its backend, and `stored(number)` reads from it.
Its other methods build calls: `get` and `write` always, and the rest where a scope needs them.
"""

import re

from harness.backends import json_lines
from harness.services import CREDENTIAL, Service

# `tee` writes its standard output first, so a message is in the log before the server has it.
TAP = ["sh", "-c", 'tee /dev/fd/3 3>&1 >>received.jsonl | "$@"', "tap"]


class Connector:
    doors = ["mcp"]
    reads, writes = 'action in Action::"read"', 'action in Action::"write"'
    text_field = clamp = None
    # What `echoing_write` gives back, if that is not the text field.
    echoed_fields = []
    # The tools whose errors can follow a success.
    unsure_tools = []

    def __init__(self, site):
        self.site, self.log = site, site.folder / "received.jsonl"

    def reset(self, texts):
        self.log.write_text("")
        self.load(texts)

    def received(self):
        """Every request that reached the backend since the reset."""
        return [
            message for message in json_lines(self.log) if message.get("method") == "tools/call"
        ]

    def written(self):
        """Those that are writes, whether or not they changed anything."""
        return [call for call in self.received() if call["params"]["name"] not in self.read_tools]

    def numbers(self, reply):
        """The records of a listing."""
        return [int(re.search(r"\d+", name)[0]) for name in self.names(reply.value)]


class Mocked(Connector):
    """A connector whose backend is one of the mocks."""

    doors = ["mcp", "rest"]
    text_field = "description"

    def __init__(self, site, service=None):
        super().__init__(site)
        self.mock = site.cleanup.enter_context(Service(service or self.name))

    def upstream(self):
        self.site.env["MOCK_AUTHORIZATION"] = f"Bearer {CREDENTIAL}"
        return {"url": self.mock.url, "headers": {"Authorization": {"env": "MOCK_AUTHORIZATION"}}}

    def received(self):
        return self.mock.requests()

    def written(self):
        changing = [request for request in self.mock.requests() if request["method"] != "GET"]
        return [request for request in changing if "/search" not in request["path"]]

    def failing_calls(self, words):
        """Calls that the backend will answer with an error that holds these words."""
        self.mock.fail(400, count=100, body={"errorMessages": [words], "message": words})
        return [self.list(), self.get(1), self.create("New", True)]
