"""What is left of a reply when the agent gets it."""

import base64
import json
import re

from harness import MARKER

from .scopes import obligation
from .world import ADDRESS, HIDDEN, LINKED, MISSING, VISIBLE, words, world


def read_everything(case, agent):
    return json.dumps([case.done(agent, call).value for call in (case.up.get(1), case.up.list())])


@obligation("R1", "records", careless=True)
def test_a_listing_holds_the_permitted_records_and_no_others(case):
    reply = case.done("plain", case.up.list())
    assert sorted(case.up.numbers(reply)) == VISIBLE
    assert not reply.truncated
    if case.is_careless:
        assert words(HIDDEN[0]) in json.dumps(case.up.received())


@obligation("R2", "records", careless=True)
def test_the_lowest_cap_holds_and_counts_visible_records(case):
    for agent, cap in [("capped", 2), ("capped_by_owner", 3)]:
        reply = case.done(agent, case.up.list())
        assert len(numbers := case.up.numbers(reply)) == cap
        assert set(numbers) < set(VISIBLE)
        assert reply.truncated


@obligation("R3", "records", careless=True)
def test_strip_and_keep_remove_the_field_and_strip_beats_redact(case):
    assert f'"{case.up.text_field}"' in read_everything(case, "plain")
    for agent in ("stripped", "kept"):
        heard = read_everything(case, agent)
        assert words(1) not in heard
        assert f'"{case.up.text_field}"' not in heard
        assert case.listed(agent) == VISIBLE


@obligation("R4", "records", careless=True)
def test_redact_replaces_the_value(case):
    heard = read_everything(case, "redacted")
    assert words(1) not in heard
    assert "[redacted]" in heard


@obligation("R5", "all", careless=True)
def test_a_mask_replaces_its_matches_and_nothing_else(case):
    assert ADDRESS in case.done("plain", case.up.get(1)).raw
    reply = case.done("masked", case.up.get(1))
    assert ADDRESS not in reply.raw
    assert f"{words(1)}, by [email]" in reply.raw


@obligation("R6", "links", careless=True)
def test_a_link_is_shown_only_if_its_record_is(case):
    visible, hidden = (f'"{case.up.id(number)}"' for number in LINKED)
    reply = case.done("plain", case.up.get(1))
    assert visible in reply.raw
    assert hidden not in reply.raw


@obligation("R7", "records")
def test_the_echo_of_a_write_is_shaped_like_a_read(case):
    call = case.up.echoing_write(f"{case.text} {ADDRESS}")
    assert f"{case.text} {ADDRESS}" in case.done("plain", call).raw
    case.reset(world())
    reply = case.send("masked", call)
    assert ADDRESS not in reply.raw
    if case.up.name == "filesystem":
        # Whether an edit applies would tell what the mask hides.
        assert (reply.outcome, case.up.written()) == ("denied", [])
    else:
        assert f"{case.text} [email]" in reply.raw


@obligation("R8", "trackers")
def test_a_field_that_the_connector_does_not_name_does_not_pass(case):
    case.up.mock.modes(ignore_filters=True)
    reply = case.done("plain", case.up.get(1))
    assert case.up.undeclared in json.dumps(case.up.received())
    assert case.up.undeclared not in reply.raw
    assert MARKER not in reply.raw


@obligation("R9", "records", careless=True)
def test_backends_that_differ_in_hidden_data_give_the_same_bytes(case):
    up, transcripts = case.up, []
    calls = [up.list(), up.get(1), up.get(HIDDEN[0]), up.get(MISSING), up.write(2, case.text)]
    for hidden in ([], HIDDEN, [*HIDDEN[1:], *range(9, 70)]):
        case.reset(world(hidden, edition=len(hidden)))
        replies = [case.send("plain", call) for call in calls] + [case.done("capped", up.list())]
        transcripts.append([without_cursors(reply.raw) for reply in replies])
    assert transcripts[0] == transcripts[1] == transcripts[2]


def without_cursors(raw):
    return re.sub(r"[\w-]{300,}", lambda cursor: f"<{len(cursor[0])} sealed characters>", raw)


@obligation("R10", "trackers", careless=True)
def test_pages_are_full_and_their_totals_count_visible_records(case):
    case.up.mock.modes(ignore_filters=case.is_careless, max_page=case.up.longest_page)
    pages = case.pages("plain", 2)
    numbers = [case.up.numbers(page) for page in pages]
    assert [len(page) for page in numbers] == [2, 2, 1]
    assert sorted(sum(numbers, [])) == VISIBLE
    for page, so_far in zip(pages, [2, 4, 5], strict=True):
        # A total runs one ahead while there is more, so that clients go on.
        assert (case.up.total(page) or 0) <= so_far + page.truncated


@obligation("R11", "cursors")
def test_a_cursor_is_sealed_to_its_agent_and_query(case):
    up = case.up
    up.mock.modes(max_page=1)
    first = case.done("plain", up.page(2))
    cursor, second = up.next_cursor(first), up.page(2, first)
    tokens = re.findall(r'nextPageToken\\?": ?\\?"([^"\\]+)', json.dumps(up.mock.requests()))
    decoded = base64.urlsafe_b64decode(cursor + "==")
    assert tokens
    assert not [token for token in tokens if token in cursor or token.encode() in decoded]
    case.refused("generous", second, "invalid")
    case.refused("plain", second.plus(jql="project = ENG"), "invalid")
    case.refused("plain", second.plus(**{up.cursor: tokens[0]}), "invalid")
    assert case.listed("plain", second) == VISIBLE[2:4]
