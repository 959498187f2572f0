"""The official clients of Slack, Gmail and Notion accept our mocks."""

import base64
import json
import os
import subprocess

import pytest
from google.oauth2.credentials import Credentials
from googleapiclient.discovery import build
from googleapiclient.errors import HttpError
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError

from harness import DEPS, TESTS
from harness.mail import CUSTOMER, Gmail, letter
from harness.notion import TASKS, Notion, days_ago
from harness.services import CREDENTIAL, REFRESH_TOKEN
from harness.slack import ENGINEER, OWN_USER, SUPPORT, Slack


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def test_slack_sdk():
    with Slack() as slack:
        client = WebClient(CREDENTIAL, base_url=f"{slack.url}/api/")
        first, *_ = slack.say_all([f"Message {number}" for number in range(250)])
        assert client.auth_test()["user_id"] == OWN_USER
        assert client.users_info(user=ENGINEER)["user"]["real_name"] == "Engineer One"
        assert [it["id"] for it in client.users_conversations()["channels"]] == [SUPPORT]
        posted = client.chat_postMessage(channel=SUPPORT, thread_ts=first, text="Reply")
        history = [
            it for page in client.conversations_history(channel=SUPPORT) for it in page["messages"]
        ]
        assert len(history) == 250 and history[-1]["latest_reply"] == posted["ts"]
        replies = client.conversations_replies(channel=SUPPORT, ts=first)["messages"]
        assert [it["text"] for it in replies] == ["Message 0", "Reply"]
        with pytest.raises(SlackApiError, match="channel_not_found"):
            client.conversations_history(channel="C0NONE")


def test_google_api_python_client():
    with Gmail() as gmail:
        login = {
            "token_uri": f"{gmail.url}/oauth/token",
            "client_id": "app",
            "client_secret": CREDENTIAL,
        }
        credentials = Credentials(None, refresh_token=REFRESH_TOKEN, **login)
        options = {"credentials": credentials, "client_options": {"api_endpoint": gmail.url}}
        users, me = build("gmail", "v1", static_discovery=True, **options).users(), {"userId": "me"}
        start = users.getProfile(**me).execute()["historyId"]
        ids = gmail.deliver(raw := letter(Message_ID="<a@x.example>"), *[letter()] * 120)

        first = (asked := users.messages().list(**me)).execute()
        second = users.messages().list_next(asked, first).execute()
        assert {it["id"] for it in first["messages"] + second["messages"]} == set(ids)
        mail = users.messages().get(**me, id=ids[0], format="raw").execute()
        assert base64.urlsafe_b64decode(mail["raw"] + "==") == raw
        history = users.history().list(**me, startHistoryId=start, historyTypes=["messageAdded"])
        assert history.execute()["history"][0]["messagesAdded"][0]["message"]["id"] == ids[0]

        reply = base64.urlsafe_b64encode(letter(To=CUSTOMER, References="<a@x.example>")).decode()
        message = {"raw": reply, "threadId": mail["threadId"]}
        users.drafts().create(**me, body={"message": message}).execute()
        users.messages().send(**me, body=message).execute()
        thread = users.threads().get(**me, id=mail["threadId"], format="minimal").execute()
        assert sorted(it["labelIds"][0] for it in thread["messages"]) == ["DRAFT", "INBOX", "SENT"]
        gmail.lose_track()
        with pytest.raises(HttpError, match="404"):
            history.execute()


def test_notions_javascript_client():
    with Notion({"pages": [{"title": "Later"}] * 130}) as notion:
        notion.comment(notion.write(title="First", blocks=["Text"], at=days_ago(1)), "Remark")
        command = ["node", TESTS / "clients/notion.cjs", notion.url, CREDENTIAL, TASKS]
        env = os.environ | {"NODE_PATH": str(DEPS / "node/node_modules")}
        assert json.loads(subprocess.check_output(command, env=env)) == {
            "pages": 131,
            "blocks": ["Text"],
            "comments": ["Remark"],
            "author": "Engineer One",
            "missing": "object_not_found",
        }
