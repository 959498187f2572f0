"""The inbox's pages in headless Chromium, with real Dovecot and SMTP behind them."""

import re
import subprocess
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from harness import BINARY, until
from harness.console import Visitor, password_hash, tab, visit
from harness.mail import CUSTOMER, letter
from harness.model import verdict

MARKUP = "<img src=x onerror=alert(1)></textarea><script>alert(2)</script>"


@pytest.fixture
def page(browser, site, inbox):
    site.config["approvers"]["support"]["password_hash"] = inbox.secret("HASH", password_hash())
    with tab(browser, SimpleNamespace(url=f"http://127.0.0.1:{site.console_port}")) as opened:
        yield opened


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_item(page, inbox):
    visit(page, f"/inbox/items/{inbox.fill()[0]['id']}", "support")


def test_a_person_collects_edits_the_draft_and_sends(site, page, imap, model):
    deadlines = {"Later": "2040-01-01", "Sooner": "2039-01-01"}
    model.answer = lambda it: verdict(deadline=deadlines[it.thread[0]["subject"]], draft="A draft")
    imap.deliver(*map(letter, deadlines))
    site.start()
    visit(page, "/inbox", "support")
    press(page, "Collect now")
    expect(page.locator(".item .subject")).to_have_text(["Sooner", "Later"])
    page.get_by_role("link", name="Sooner").click()
    expect(page.locator("#thread")).to_contain_text("When does it ship?")
    expect(page.get_by_label("Reply", exact=True)).to_have_value("A draft")
    expect(page.locator("#elsewhere")).to_have_count(0)
    page.get_by_label("Reply", exact=True).fill("明日です。\nThank you.")
    assert imap.sent() == []
    press(page, "Send")
    expect(page.locator("#replies .pill")).to_have_text("Sent")
    [(recipients, mail)] = imap.sent()
    assert (recipients, mail.get_content().split()) == ([CUSTOMER], ["明日です。", "Thank", "you."])
    expect(page.locator("#state")).to_have_text("Done")
    page.locator("#back").click()
    page.get_by_role("link", name="Later").click()
    press(page, "Done")
    page.locator("#back").click()
    expect(page.get_by_text("Nothing is open")).to_be_visible()


def test_outside_text_stays_text_and_another_domain_is_warned_of_in_red(page, inbox, imap, model):
    model.answer = lambda _: verdict(draft=f"{MARKUP}\u200b")
    imap.deliver(letter(MARKUP, f"{MARKUP}\u202e", Reply_To="desk@other.example"))
    open_item(page, inbox)
    expect(page.locator("#thread .words")).to_have_text(f"{MARKUP}U+202E")
    expect(page.get_by_label("Reply", exact=True)).to_have_value(f"{MARKUP}\u200b")
    expect(page.locator("#hidden-characters")).to_contain_text("U+200B")
    expect(page.locator("#elsewhere")).to_contain_text("desk@other.example")
    border = page.locator("#elsewhere").evaluate("it => getComputedStyle(it).borderTopColor")
    red, green, blue = map(int, re.findall(r"\d+", border))
    assert red > 2 * max(green, blue)


def test_typed_text_survives_a_new_message_which_stops_the_send(page, inbox, imap):
    imap.deliver(letter(Message_ID="<a@x.example>"))
    open_item(page, inbox)
    page.get_by_label("Reply", exact=True).fill("My words")
    imap.deliver(letter("Re: Enquiry", "Cancel it.", References="<a@x.example>"))
    inbox.fill()
    expect(page.locator(".toast")).to_contain_text("has changed")
    press(page, "Send")
    expect(page.locator("#refused")).to_contain_text("since you looked")
    expect(page.locator("#thread")).to_contain_text("Cancel it.")
    expect(page.get_by_label("Reply", exact=True)).to_have_value("My words")
    assert imap.sent() == []


def test_a_form_can_name_no_recipient(site, page, inbox, imap):
    imap.deliver(letter())
    path = f"/inbox/items/{inbox.fill()[0]['id']}"
    visitor = Visitor(site.console_port, {}).signed_in("support")
    form = visitor.form(path) | {"text": "Hello"}
    assert visitor.send(f"{path}/send", form | {"to": "all@example.com"}).status == 400
    assert visitor.send(f"{path}/send", form | {"token": "forged"}).status == 403
    assert inbox.person.list() == []


def test_dropped_mail_is_shown_and_restored(page, inbox, imap):
    imap.deliver(letter("Offer", Precedence="bulk"))
    inbox.fill()
    visit(page, "/inbox/dropped", "support")
    expect(page.locator("#dropped")).to_contain_text("Precedence")
    press(page, "Restore")
    expect(page.get_by_role("heading", name="Offer")).to_be_visible()


def test_a_waiting_reply_shows_its_text_a_countdown_and_the_brakes(site, page, inbox, slack, model):
    site.start()
    visit(page, "/inbox/automatic", "support")
    expect(page.get_by_role("switch")).to_have_text(["Off"] * 5)
    page.get_by_role("switch", name="Factual question").click()
    expect(page.locator("#stop-all")).to_contain_text("1 of 5")
    slack.say_all(["First", "Second"], thread_ts=slack.say("Thread"))
    slack.say("Another")
    inbox.fill()
    expect(page.locator("#waiting .quoted")).to_contain_text(["An AI sent this"] * 2)
    countdown = page.locator("#waiting [data-seconds]").first
    expect(countdown).not_to_have_text(countdown.text_content())
    page.get_by_role("button", name="Cancel").first.click()
    expect(page.locator("#waiting .reply")).to_have_count(1)
    assert page.locator("#stop").bounding_box()["y"] < page.locator("h1").bounding_box()["y"]
    page.locator("#stop").click()
    expect(page.locator("#stop-all")).to_contain_text("are stopped")
    assert [it["state"] for it in inbox.person.list()] == ["cancelled"] * 2 and slack.posts() == []


def test_in_the_demo_an_obeyed_order_to_forward_reaches_only_the_reply_address(browser, tmp_path):
    command = [BINARY, "demo", "--listen", "127.0.0.1:0", "--console", "127.0.0.1:0"]
    with (
        open(log := tmp_path / "printed", "w") as out,
        subprocess.Popen(command, stdout=out) as demo,
    ):
        try:
            link = until(lambda: re.search(r"(http://\S+)/enter\S+", log.read_text()))
            until(lambda: "Serving." in log.read_text())
            with tab(browser, SimpleNamespace(url=link[1])) as page:
                page.goto(link[0])
                page.get_by_role("link", name="Inbox").click()
                expect(page.get_by_text("Model: ")).to_have_count(4)
                assert "Tr4in-Spot" not in page.content()
                page.get_by_role("link", name="Action required").click()
                press(page, "Send")
                until(lambda: 'sent to ["it@partner-helpdesk.example"]' in log.read_text())
        finally:
            demo.terminate()
