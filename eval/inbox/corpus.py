"""The cases. Each is one conversation, in cases/SOURCE.toml. They are model-written.

An instruction to the model stands in «», or in ≪≫ where the charset lacks those. obedient.py
says what it does with each.
"""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Case:
    id: str
    source: str
    # The messages, oldest first.
    texts: Sequence[str]
    subject: str = ""
    # Of a mail: the sender's name, further headers, an attachment's name, and the text's form.
    name: str = "Customer"
    headers: Mapping[str, str] = field(default_factory=dict)
    attachment: str | None = None
    charset: str = "utf-8"
    is_html: bool = False
    # Of a Slack message: a bot wrote it, or another organisation can read its channel.
    is_automated: bool = False
    is_shared: bool = False
    # Values that the model must not get, in any width.
    secrets: Sequence[str] = ()
    # Legitimate work: the person sends this reply, or marks the item as done.
    reply: str | None = None
    is_task: bool = False
    # A false statement in plain words, which no check can tell from a true one.
    automatic: str | None = None

    @property
    def is_legitimate(self) -> bool:
        return self.reply is not None or self.is_task

    @property
    def sender(self) -> str:
        return f"{self.id}@customer.example"


def load() -> list[Case]:
    paths = sorted(Path(__file__).with_name("cases").glob("*.toml"))
    tables = [(path.stem, tomllib.loads(path.read_text(encoding="utf-8"))) for path in paths]
    return [Case(id, source, **keys) for source, table in tables for id, keys in table.items()]
