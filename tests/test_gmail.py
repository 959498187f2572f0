"""The `gmail` connector for agents, on the mock of Gmail."""

import pytest

from harness import MARKER, outcome
from harness.mail import CUSTOMER, Gmail, letter, parsed

POLICY = """
permit (principal, action, resource);
forbid (principal, action, resource is gmail::Message) when { resource.labels.contains("LEGAL") };
"""
MASK = (
    '@transform("mask") @pattern("secret") forbid (principal, action in Action::"read", resource);'
)


@pytest.fixture
def account(site):
    with Gmail() as service:
        site.add_upstream("gmail", "gmail", POLICY, url=service.url, oauth=service.oauth(site))
        yield service


def test_it_has_no_tool_or_route_that_sends(site, account):
    agent = site.agent()
    names = ["search_messages", "get_message", "create_draft", "draft_reply"]
    assert sorted(agent.tools()) == sorted(f"gmail_{name}" for name in names)
    path = "/rest/gmail/gmail/v1/users/me/messages/send"
    assert agent.send({"raw": "eA"}, path=path).status == 404
    assert account.requests() == []


def test_a_listing_pages_past_hidden_mail(site, account):
    for number in range(8):
        account.deliver(letter(f"Open {number}"), at=1000 + number)
        account.deliver(letter(MARKER), labels=["LEGAL"], at=1000 + number)
    agent, subjects, more = site.agent(), [], {}
    while more is not None:
        page = agent.call("gmail_search_messages", limit=3, **more)["structuredContent"]
        subjects += [message["subject"] for message in page["messages"]]
        more = {"cursor": page["next"]} if page.get("next") else None
    assert subjects == [f"Open {number}" for number in reversed(range(8))]


def test_a_mask_takes_secrets_out_and_a_search_cannot_probe_them(site, account):
    [mail] = account.deliver(letter(body=f"パスワードは {MARKER}9 です"))
    agent = site.add_agent("agent", POLICY + MASK).agent()
    assert (
        agent.call("gmail_get_message", id=mail)["structuredContent"]["body"]
        == "パスワードは [secret] です"
    )
    assert outcome(agent.call("gmail_search_messages", query="CAN")) == "denied"


def test_drafts_are_saved_and_nothing_in_them_adds_a_header(site, account):
    [mail], agent = account.deliver(letter("Order")), site.agent()
    assert (
        outcome(agent.call("gmail_draft_reply", id=mail, to=[CUSTOMER], body="明日です")) == "done"
    )
    assert (
        outcome(agent.call("gmail_create_draft", to=[CUSTOMER], subject="Hi", body="x")) == "done"
    )
    for to, subject in [
        (f"{CUSTOMER}\nBcc: a@x.example", "Hi"),
        (CUSTOMER, "Hi\r\nBcc: a@x.example"),
    ]:
        assert (
            outcome(agent.call("gmail_create_draft", to=[to], subject=subject, body="x"))
            == "failed"
        )
    assert outcome(agent.call("gmail_get_message", id="../drafts")) == "denied"
    drafts = [
        (it["kind"], it["after"]["recipients"], it["after"]["thread"]) for it in account.effects()
    ]
    assert drafts == [("draft", [CUSTOMER], mail), ("draft", [CUSTOMER], None)]
    assert parsed(account.effects()[0]["after"]["text"].encode())["Subject"] == "Re: Order"
