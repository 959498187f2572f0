"""The inbox's sources as config. Their secrets are in the files `credential` and `password`."""

from . import Json
from .dovecot import Dovecot
from .mock import Mock

OWN = "support@example.com"
TOKEN = {"file": "credential"}


def imap_source(server: Dovecot) -> Json:
    login = {"address": OWN, "password": {"file": "password"}}
    return {"service": "imap", "imap": f"imap+plain://127.0.0.1:{server.port}", **login}


def gmail_source(gmail: Mock) -> Json:
    oauth = {"token_url": f"{gmail.url}/oauth/token", "client_id": "app", "client_secret": TOKEN}
    return {"service": "gmail", "url": gmail.url, "address": OWN, "oauth": oauth}


def slack_source(slack: Mock) -> Json:
    return {"service": "slack", "url": f"{slack.url}/api", "token": TOKEN}


def notion_source(notion: Mock) -> Json:
    tasks = ["0a1b2c3d-0000-4000-8000-000000000001"]
    return {"service": "notion", "url": notion.url, "token": TOKEN, "data_sources": tasks}
