"""What the console's pages show, in headless Chromium."""

import base64
import hashlib
import re

from playwright.sync_api import expect

from harness import until
from harness.console import POLICY, tab, visit

MARKUP = '<img src=x onerror=alert(1)></bdi></textarea><script>alert(2)</script><a href="/x">y</a>'


def test_a_message_shows_each_recipient_and_attachment(desk, page):
    file = {"name": "note.txt", "data": base64.b64encode(b"hello").decode()}
    addresses = {"to": ["a@shop.example", "p\u0430y@shop.example"], "cc": ["c@shop.example"]}
    approval = desk.hold("send_email", **addresses, subject="", body="One\nTwo", files=[file])
    visit(page, f"/approvals/{approval}")
    expect(page.locator(".message")).to_contain_text("support@shop.example")
    expect(page.locator(".message .tag")).to_have_text("empty text")
    expect(page.locator(".recipient dt")).to_contain_text(["to", "to", "cc"])
    expect(page.locator(".recipient:has(.caution) .lookalike")).to_have_text("\u0430U+0430")
    expect(page.locator(".attachment")).to_contain_text(hashlib.sha256(b"hello").hexdigest())
    expect(page.locator(".attachment")).to_contain_text("5 bytes")


def test_a_transition_shows_from_to_and_what_follows(desk, page):
    visit(page, f"/approvals/{desk.hold('move_ticket', id='T-2', status='done')}")
    expect(page.locator(".move .string")).to_have_text(["solved", "done"])
    expect(page.locator("#effects")).to_contain_text("Sends a survey to ap@alpine.example")


def test_long_text_is_whole_and_its_changed_words_are_marked(desk, page):
    words = "word " * 4000
    desk.edit_ticket("T-1", title=f"{words}slow end")
    visit(page, f"/approvals/{desk.hold(id='T-1', title=f'{words}down end')}")
    assert page.locator(".after .string").text_content() == f"{words}down end"
    desk.edit_ticket("T-2", title="The customer was charged twice in March")
    page.goto(f"/approvals/{desk.hold(id='T-2', title='The customer was charged once in March')}")
    expect(page.locator("del, ins")).to_have_text(["twice", "once"])


def test_hostile_text_stays_inert_and_hides_nothing(desk, page):
    hostile = f"{MARKUP} \u202egpj.exe\u200b U+200B"
    desk.edit_ticket("T-1", title=MARKUP, assignee=MARKUP)
    update = desk.hold(id="T-1", title=hostile, priority="critical")
    files = [{"name": hostile, "data": ""}]
    mail = desk.hold("send_email", to=[hostile], subject=hostile, body=hostile, files=files)
    visit(page, f"/approvals/{update}")
    expect(page.locator(".after").first).to_contain_text(MARKUP)
    expect(page.locator(".after .badge")).to_have_text(["U+202E", "U+200B"])
    shown = [f"/approvals/{update}", f"/approvals/{update}/correct", f"/approvals/{mail}"]
    for path in [*shown, "/", "/history", f"/audit?q={MARKUP}"]:
        page.goto(path)
        assert page.locator("main :is(img, script, a[href='/x'])").count() == 0, path
        assert not re.search("[\u202e\u200b]", page.content()), path


def test_no_page_scrolls_sideways_on_a_phone(browser, desk):
    long = "W" * 400
    files = [{"name": long, "data": ""}]
    approvals = [
        desk.hold(id="T-1", title=long + " " * 400 + "\u200b\u200c" * 100),
        desk.hold("send_email", to=[long], subject=long, body=long, files=files),
        desk.hold("move_ticket", id="T-2", status="done"),
    ]
    desk.oncall.approve(desk.hold(id="T-3", title="Decided"))
    paths = ["/", "/history", "/insights", "/agents", "/agents/assistant", "/audit", "/switch"]
    paths += [f"/approvals/{approval}{end}" for approval in approvals for end in ("", "/correct")]
    with tab(browser, desk, viewport={"width": 375, "height": 700}, color_scheme="dark") as page:
        visit(page)
        for path in paths:
            assert page.goto(path).ok
            page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") <= 375, path
            clipped = "all => all.filter(one => one.scrollWidth > one.clientWidth + 1).length"
            assert page.locator(".string, .rows").evaluate_all(clipped) == 0, path


def test_a_rule_that_is_always_approved_stands_out(desk, page):
    for number in range(10):
        desk.oncall.approve(
            desk.hold("send_email", to=["a@b.example"], subject=f"{number}", body="")
        )
    desk.oncall.decide("reject", desk.hold())
    visit(page, "/insights")
    mail, updates = page.locator(".by-rule tbody tr").all()
    expect(mail).to_contain_text("Rubber-stamped?")
    expect(mail.locator("td")).to_contain_text(["10", "100%"])
    expect(updates.locator("td")).to_contain_text(["1", "0%"])
    expect(page.locator(".dot")).to_have_count(2)
    expect(page.locator(".dot.stamped")).to_have_count(1)


def test_the_audit_log_is_searched_and_paged(desk, page):
    desk.oncall.decide("reject", desk.hold())
    agent = desk.site.agent("assistant")
    for _ in range(55):
        agent.call("desk_list_tickets")
    visit(page, "/audit")
    page.get_by_label("Search").fill("LIST_tickets")
    page.get_by_role("button", name="Search").click()
    expect(page.locator(".row")).to_have_count(50)
    page.get_by_role("link", name="Older").click()
    expect(page.locator(".row")).to_have_count(5)
    page.goto("/audit?q=rejected")
    expect(page.locator(".row")).to_contain_text("approver oncall")


def test_an_agents_page_lists_what_it_may_do(desk, page):
    desk.site.write(
        "owner.cedar",
        POLICY + 'forbid (principal, action == Action::"desk.list_tickets", resource);',
    )
    desk.site.start()
    visit(page, "/agents")
    page.get_by_role("link", name="assistant").click()
    expect(page.locator(".card", has_text="desk_refund")).to_contain_text("Can be held")
    expect(page.locator(".card", has_text="desk_get_ticket")).not_to_contain_text("Can be held")
    expect(page.locator("main")).not_to_contain_text("desk_list_tickets")


def test_an_erased_approval_keeps_who_decided(desk, page):
    desk.site.config["retention"] = {"results": "1s", "diffs": "1s"}
    approval = desk.hold()
    desk.oncall.decide("reject", approval)
    until(lambda: desk.oncall.get(approval)["erased"])
    assert desk.oncall.get(approval)["diff"] is None
    visit(page, f"/approvals/{approval}")
    expect(page.locator("main")).to_contain_text("The details have been erased")
    expect(page.locator(".timeline")).to_contain_text("Rejected · oncall")


def test_a_page_says_when_it_can_no_longer_update(desk, page):
    desk.site.start()
    visit(page)
    page.context.clear_cookies()
    expect(page.get_by_role("status")).to_contain_text("Your session has ended")
    desk.site.stop()
    expect(page.get_by_role("status")).to_contain_text("not answering")
