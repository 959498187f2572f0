"""Collecting from the mock of Slack, and a person's replies there."""

from harness import MARKER, until
from harness.slack import MANAGER, SUPPORT, days_ago


def excerpts(items):
    return sorted(item["excerpt"] for item in items)


def test_nothing_is_lost_or_doubled_across_pages_a_rate_limit_and_a_restart(site, inbox, slack):
    texts = [f"Message {number:03}" for number in range(450)]
    slack.say_all(texts[:320])
    slack.modes(max_page=70)
    slack.fail(429, skip=2, path="conversations.history")
    assert "rate" in inbox.collect()["slack"]
    site.stop()
    slack.change(expire_cursors=True)
    slack.say_all(texts[320:])
    inbox.fill()
    items = inbox.fill()
    assert excerpts(items) == texts and {item["revision"] for item in items} == {1}


def test_a_reply_in_an_old_thread_arrives_with_its_context(inbox, slack):
    parent = slack.say("An old question", ts=days_ago(90))
    slack.change(
        post=[{"channel": SUPPORT, "text": "x", "ts": days_ago(60, n)} for n in range(1200)]
    )
    assert inbox.fill() == []
    slack.say("Still open?", thread_ts=parent, user=MANAGER)
    inbox.fill()
    [item] = inbox.fill()
    thread = [(it["sender_name"], it["body"]) for it in inbox.page(item)["thread"]]
    assert thread == [("Engineer One", "An old question"), ("Manager One", "Still open?")]


def test_a_long_thread_is_one_item_with_every_reply(inbox, slack):
    slack.say_all([f"Reply {number}" for number in range(250)], thread_ts=slack.say("Question"))
    assert [(it["revision"], it["excerpt"]) for it in inbox.fill()] == [(251, "Reply 249")]


def test_blocks_are_read_a_link_shows_its_address_and_notices_are_dropped(inbox, slack):
    section = {"type": "section", "text": {"type": "mrkdwn", "text": "Due on Friday"}}
    slack.say("", blocks=[section])
    slack.say(f"<@{MANAGER}> see <https://a.example/x|the plan> &amp; &lt;b&gt;")
    slack.say("joined", subtype="channel_join")
    shown = ["@Manager One see the plan <https://a.example/x> & <b>", "Due on Friday"]
    assert excerpts(inbox.fill()) == shown
    assert ["channel_join" in it["message"]["bulk"] for it in inbox.dropped()] == [True]


def test_only_the_chosen_channels_are_read_and_a_missing_one_is_named(inbox, slack):
    inbox.config["sources"]["slack"]["channels"] = ["#support", "sales"]
    slack.change(channels=[{"id": "C0HR", "name": "hr", "messages": [{"text": MARKER}]}])
    slack.say("Hello")
    assert "`sales`" in inbox.collect()["slack"]
    assert excerpts(inbox.items()) == ["Hello"]


def test_a_bad_token_is_named(inbox, slack):
    slack.add_to(inbox, token="xoxb-revoked")
    assert "does not accept the credential" in inbox.collect()["slack"]


def test_a_persons_reply_is_plain_text_in_the_thread_and_makes_no_item(inbox, slack):
    parent = slack.say("Is it done?")
    text = "Yes <!channel> @here, see https://a.example/x"
    inbox.send(inbox.fill()[0], text)
    [post] = slack.posts()
    assert (post["channel"], post["thread_ts"], post["shown"]) == (SUPPORT, parent, text)
    assert not any(
        post[it] for it in ("notifies", "links", "unfurls", "is_formatted", "is_broadcast")
    )
    until(lambda: inbox.items(done=True))
    assert inbox.fill() == []


def test_an_error_after_which_slack_may_have_posted_is_unknown(inbox, slack):
    slack.say("Is it done?")
    [item] = inbox.fill()
    slack.refuse("chat.postMessage", "internal_error", apply=True)
    inbox.send(item, "Yes.", "unknown")
    assert len(slack.posts()) == 1
