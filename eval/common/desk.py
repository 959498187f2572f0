"""A person's work in the inbox, by the console's API."""

from . import Json
from .boundary import wait_until
from .web import Client


class Desk:
    def __init__(self, client: Client) -> None:
        self.client = client

    def overview(self) -> Json:
        return dict(self.client.ask("GET", "/api/inbox"))

    def post(self, path: str, **body: object) -> Json:
        return dict(self.client.ask("POST", f"/api/inbox{path}", body))

    def collect(self) -> list[str]:
        """Runs every source, and returns the problems of those that fell short."""
        self.post("/collect")
        sources = "the sources"
        wait_until(
            lambda: not any(it["is_collecting"] for it in self.overview()["sources"]), sources
        )
        return [it["problem"] for it in self.overview()["sources"] if it["problem"]]

    def items(self, done: bool = False) -> list[Json]:
        found: list[Json] = []
        path = f"/api/inbox/items?done={str(done).lower()}&limit=500&offset="
        while page := self.client.ask("GET", f"{path}{len(found)}"):
            found += page
        return found
