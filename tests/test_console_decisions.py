"""People deciding in headless Chromium. What ran is checked in the backend's own log."""

import re

import pytest
from playwright.sync_api import expect

from harness.console import PASSWORD, POLICY, tab, visit

RETITLED = "T-1 title: Checkout is slow -> Checkout is down"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def expect_state(page, state):
    expect(page.locator("#state .pill")).to_have_text(state)


def test_a_person_reads_a_diff_approves_and_sees_the_result(desk, page):
    desk.hold(id="T-1", title="Checkout is down", priority="critical")
    visit(page)
    page.get_by_role("link", name="desk.update_ticket").click()
    expect(page.locator(".before .string")).to_have_text(["Checkout is slow", "normal"])
    expect(page.locator(".after .string")).to_have_text(["Checkout is down", "critical"])
    expect(page.locator("#effects li")).to_have_text(["Pages payments"])
    expect(page.locator("#depends dd")).to_have_text(["payments"])
    expect(page.locator("#rules")).to_contain_text("updates")
    assert desk.effects() == []
    press(page, "Approve")
    expect_state(page, "Executed")
    assert sorted(desk.effects()) == [
        "T-1 priority: normal -> critical",
        RETITLED,
        "paged payments",
    ]


def test_a_rejection(desk, page):
    approval = desk.hold()
    visit(page, f"/approvals/{approval}")
    press(page, "Reject")
    expect_state(page, "Rejected")
    expect(page.locator("#decide")).to_have_count(0)
    assert desk.oncall.get(approval)["state"] == "rejected" and desk.effects() == []


def test_an_expiry_and_its_renewal(desk, page):
    desk.site.write("owner.cedar", POLICY.replace("30m", "1s"))
    approval = desk.hold()
    desk.oncall.await_state(approval, "expired")
    desk.site.stop()
    desk.site.write("owner.cedar", POLICY)
    desk.site.start()
    desk.edit_ticket("T-1", title="Edited since")
    visit(page, "/history")
    page.get_by_role("link", name="nobody decided in time").click()
    expect_state(page, "Expired")
    assert desk.effects() == []
    press(page, "Renew")
    expect(page.locator("#predecessor")).to_have_text(approval)
    expect(page.locator(".before .string")).to_have_text("Edited since")
    press(page, "Approve")
    expect_state(page, "Executed")
    assert desk.effects() == ["T-1 title: Edited since -> Checkout is down"]


def test_opening_the_page_of_a_changed_record_shows_that_at_once(desk, page):
    approval = desk.hold()
    desk.edit_ticket("T-1", assignee="search")
    visit(page, f"/approvals/{approval}")
    assert page.locator("#state .pill").inner_text() == "Invalidated"
    expect(page.locator("#drift .side .string")).to_have_text(["payments", "search"])
    expect(page.locator("#decide")).to_have_count(0)
    page.get_by_role("link", name="Open the replacement").click()
    expect_state(page, "Pending")
    page.goto("/history?state=invalidated")
    expect(page.locator(".row .reason")).to_have_text("changed: assignee")
    assert desk.effects() == []


def test_a_record_that_changes_under_an_open_page_is_not_written(desk, page):
    visit(page, f"/approvals/{desk.hold()}")
    desk.edit_ticket("T-1", title="Edited by a colleague")
    press(page, "Approve")
    expect_state(page, "Invalidated")
    expect(page.locator("#drift")).to_contain_text("Edited by a colleague")
    assert desk.effects() == []


def test_a_correction_is_a_new_approval(desk, page):
    approval = desk.hold()
    visit(page, f"/approvals/{approval}")
    page.get_by_role("link", name="Correct").click()
    arguments = page.get_by_label("Arguments")
    corrected = arguments.input_value().replace("is down", "is flaky")
    arguments.fill(corrected + ",")
    press(page, "Make a new approval")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was changed")
    expect(arguments).to_have_value(corrected + ",")
    arguments.fill(corrected)
    press(page, "Make a new approval")
    expect(page.locator(".after .string")).to_have_text("Checkout is flaky")
    assert desk.oncall.get(approval)["state"] == "invalidated" and desk.effects() == []
    press(page, "Approve")
    expect_state(page, "Executed")
    assert desk.effects() == ["T-1 title: Checkout is slow -> Checkout is flaky"]


@pytest.mark.parametrize(
    ("answer", "state"), [("It ran", "Executed"), ("It did not run", "Failed")]
)
def test_an_unknown_outcome_is_settled(desk, page, answer, state):
    approval = desk.hold()
    # The backend dies in the middle of the call when it cannot write its log.
    obstacle = desk.site.folder / "state/effects.log"
    obstacle.mkdir()
    desk.oncall.approve(approval)
    desk.oncall.await_state(approval, "unknown")
    obstacle.rmdir()
    visit(page)
    page.locator(".group", has_text="To settle").get_by_role("link").click()
    press(page, answer)
    expect_state(page, state)
    assert desk.effects() == []


def test_a_scheduled_call_counts_down_and_is_cancelled(desk, page):
    desk.hold("post_notice", channel="#status", text="All is well")
    visit(page)
    countdown = page.locator(".countdown")
    expect(countdown).not_to_have_text(countdown.inner_text())
    page.get_by_role("link", name="runs in").click()
    press(page, "Cancel the call")
    expect_state(page, "Cancelled")
    assert desk.effects() == []


def test_the_queue_updates_by_itself_and_keeps_the_focus(desk, page):
    first = desk.hold()
    visit(page)
    page.locator(f"#row-{first}").focus()
    refund = desk.hold("refund", id="T-2", amount=5)
    expect(page).to_have_title(re.compile(r"^\(2\)"))
    expect(page.locator(f"#row-{first}")).to_be_focused()
    desk.oncall.approve(refund)
    expect(page.locator(".group h2")).to_contain_text(["Waiting for you", "Waiting for others"])
    desk.oncall.set_switch(True)
    expect(page.locator(".stopped")).to_be_visible()


def test_nothing_moves_under_a_button(desk, page):
    approval = desk.hold("refund", id="T-2", amount=5)
    visit(page, f"/approvals/{approval}")
    button = page.get_by_role("button", name="Approve")
    button.focus()
    place = button.bounding_box()
    desk.lead.approve(approval)
    expect(page.get_by_role("status")).to_contain_text("has changed")
    expect(button).to_be_focused()
    desk.lead.decide("reject", approval)
    expect(button).to_be_disabled()
    assert button.bounding_box() == place
    page.get_by_role("link", name="Show it as it is now").click()
    expect_state(page, "Rejected")


def test_approving_with_the_keyboard_alone(desk, page):
    def enter_at(words):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.locator(":focus", has_text=words).count():
                expect(page.locator(":focus")).to_have_css("outline-style", "solid")
                with page.expect_navigation():
                    return page.keyboard.press("Enter")
        pytest.fail(f"Tab never reached {words}")

    desk.hold()
    page.goto("/")
    expect(page.get_by_label("Name")).to_be_focused()
    page.keyboard.type("oncall")
    page.keyboard.press("Tab")
    page.keyboard.type(PASSWORD)
    for words in ("Sign in", "desk.update_ticket", "Approve"):
        enter_at(words)
    expect_state(page, "Executed")
    assert desk.effects() == [RETITLED]


def test_deciding_needs_no_script(browser, desk):
    approval = desk.hold()
    with tab(browser, desk, java_script_enabled=False) as page:
        visit(page, f"/approvals/{approval}")
        press(page, "Approve")
        desk.oncall.await_state(approval, "executed")
        page.reload()
        expect_state(page, "Executed")
    assert desk.effects() == [RETITLED]


def test_the_stop_switch_shows_on_every_page_and_holds_back_an_approved_call(desk, page):
    approval = desk.hold()
    visit(page, "/switch")
    press(page, "Stop all writes")
    desk.oncall.approve(approval)
    page.goto(f"/approvals/{desk.hold(id='T-2', title='Regretted')}")
    press(page, "Approve")
    press(page, "Cancel the call")
    expect_state(page, "Cancelled")
    for path in ["/", f"/approvals/{approval}", "/history", "/audit", "/agents", "/nowhere"]:
        page.goto(path)
        expect(page.locator(".stopped")).to_be_visible()
    assert desk.effects() == []
    page.goto("/switch")
    press(page, "Resume writes")
    expect(page.locator(".stopped")).to_have_count(0)
    desk.oncall.await_state(approval, "executed")
    assert desk.effects() == [RETITLED]
