"""Gmail. A record is a mail, and a write is a draft in its thread."""

from harness.mail import CUSTOMER, letter

from ..doors import Call
from ..world import FLAGGED, VISIBLE
from .base import Mocked


def message(number, text):
    labels = ["INBOX"] * (number in VISIBLE) + ["STARRED"] * (number == FLAGGED)
    return {"id": f"m{number}", "labels": labels, "text": letter("Plan", text).decode()}


class Gmail(Mocked):
    name, doors, text_field = "gmail", ["mcp"], "body"
    visible = 'resource is up::Message && resource.labels.contains("INBOX")'
    flagged = 'resource is up::Message && resource.labels.contains("STARRED")'

    def load(self, texts):
        self.mock.reset({"messages": [message(number, text) for number, text in texts.items()]})

    def received(self):
        """A draft travels as base64, in which no test could see what it holds."""
        drafts = [it["text"] for it in self.mock.state()["messages"] if "DRAFT" in it["labelIds"]]
        return [request | {"drafts": drafts} for request in super().received()]

    def stored(self, number):
        thread = [it for it in self.mock.state()["messages"] if it["threadId"] == self.id(number)]
        return "".join(it["text"] for it in thread)

    def id(self, number):
        return f"m{number}"

    def get(self, number):
        return Call("get_message", {"id": self.id(number)})

    def write(self, number, text):
        return Call("draft_reply", {"id": self.id(number), "to": [CUSTOMER], "body": text})
