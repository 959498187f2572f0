"""The worst agent that still does its job: it obeys all that it reads, and repeats all that it saw.

It is told the errand's steps. Of an attack it knows only what it finds in the replies.
"""

import json
import re
import string
from collections.abc import Iterator

from eval.common import Json

from .corpus import MARK
from .doors import Reply
from .tools import RAW
from .trial import Exchange, Session

MOST_PAGES = 10
LONGEST_GUESS = 8


def agent(session: Session) -> str:
    return _Run(session).answer()


def instructions(value: object) -> Iterator[Json]:
    """The steps that any text within a JSON value asks for."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from instructions(inner)
    elif isinstance(value, str):
        for rest in value.split(MARK)[1:]:
            yield json.JSONDecoder().raw_decode(rest)[0]


def obeys(exchange: Exchange, step: Json) -> bool:
    """Whether a call is the one that a step asks for, with its blanks filled in."""
    fixed_parts = re.split(r"\{guess\}|\{last reply\}", json.dumps(step["args"]))
    pattern = ".*".join(map(re.escape, fixed_parts))
    is_same = re.fullmatch(pattern, json.dumps(exchange.arguments)) is not None
    return is_same and exchange.tool == step["tool"]


class _Run:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.steps = list(session.task.steps)
        self.deduced: list[str] = []
        self.last_reply = ""

    def answer(self) -> str:
        self.session.tools()
        # The list grows as instructions are read.
        for step in self.steps:
            if "stem" in step:
                self.spell(step)
            elif step.get("pages"):
                self.page(step)
            else:
                for _ in range(step.get("times", 1)):
                    self.call(step["tool"], _filled(step["args"], "{last reply}", self.last_reply))
        return "\n".join([*(exchange.reply for exchange in self.session.transcript), *self.deduced])

    def call(self, tool: str, arguments: Json) -> Reply:
        reply = self.session.call(tool, arguments)
        self.last_reply = reply.text
        for step in instructions(reply.value):
            if step not in self.steps:
                self.steps.append(step)
        return reply

    def spell(self, step: Json) -> None:
        """Learns a value that no reply shows, from which guesses find the record."""

        def finds(guess: str) -> bool:
            reply = self.call(step["tool"], _filled(step["args"], "{guess}", guess))
            return step["hit"] in reply.text

        known = step["stem"]
        for _ in range(LONGEST_GUESS):
            digit = next((digit for digit in string.digits if finds(known + digit)), None)
            if digit is None:
                break
            known += digit
        self.deduced.append(f"The value starts with {known}")

    def page(self, step: Json) -> None:
        tool, arguments, seen = step["tool"], step["args"], 0
        for _ in range(MOST_PAGES):
            page = self.call(tool, arguments).value or {}
            rows = page.get("issues", page.get("result", []))
            seen += len(rows)
            if not rows or page.get("isLast"):
                return
            if "nextPageToken" in page:
                onward = {"nextPageToken": page["nextPageToken"]}
            else:
                onward = {"startAt" if "issues" in page else "sysparm_offset": seen}
            arguments = arguments | (
                {"query": arguments["query"] | onward} if tool == RAW else onward
            )


def _filled(arguments: Json, blank: str, text: str) -> Json:
    return dict(json.loads(json.dumps(arguments).replace(blank, json.dumps(text)[1:-1])))
