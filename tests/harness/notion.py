"""The mock of Notion, and the people who write in it."""

from datetime import UTC, datetime, timedelta

from .services import CREDENTIAL, Service

TASKS = "0a1b2c3d-0000-4000-8000-000000000001"


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


class Notion(Service):
    """A fixture, and a change, may have these keys. A change gives {"ids": [...]} for its pages.

    pages      [{"title", "blocks", "properties", "source" (TASKS), "at" (now), "in_trash"}];
               with an "id" it is an edit. A block is a text, or [text, child, ...]
    comments   [{"page", "text", "at"}], which leave their page's time of edit alone
    most_rows  in a fixture: where a query ends, in place of 10,000
    """

    def __init__(self, fixture=None):
        super().__init__("notion", fixture)

    def add_to(self, inbox, name="notion", data_sources=(TASKS,), **keys):
        token = inbox.secret("NOTION_CREDENTIAL", CREDENTIAL)
        inbox.add_source(
            name, "notion", url=self.url, token=token, data_sources=data_sources, **keys
        )
        return self

    def write(self, **page):
        return self.change(pages=[page])["ids"][0]

    def comment(self, page, text, **more):
        self.change(comments=[{"page": page, "text": text} | more])
