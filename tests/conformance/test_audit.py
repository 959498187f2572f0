"""The audit log, read from the store itself."""

import hashlib
import itertools
import sqlite3
from contextlib import closing, contextmanager

from harness import MARKER, until

from .doors import UPSTREAM
from .scopes import obligation
from .world import ADDRESS, FLAGGED, HIDDEN, words


def make_calls(case):
    """Makes a call for each outcome that policy decides, and returns their entries."""
    up, start = case.up, case.audit()[-1]["seq"]
    case.done("masked", up.get(1))
    case.refused("held", up.write(FLAGGED, case.text))
    case.refused("plain", up.write(1, case.text).plus(**{case.text: case.text}), "invalid")
    case.hold()
    case.send("plain", up.get(HIDDEN[0]))
    case.done("reader", up.get(3))
    case.done("plain", up.write(1, case.text))
    return [entry for entry in case.audit(after=start) if entry["agent"] != "marker"]


@obligation("A1", "all")
def test_every_call_leaves_an_entry_that_says_who_what_and_why(case):
    entries = [entry for entry in make_calls(case) if entry["outcome"] != "started"]
    get, write = (f"{UPSTREAM}.{call.tool}" for call in (case.up.get(1), case.up.write(1, "")))
    assert [(entry["agent"], entry["action"], entry["outcome"]) for entry in entries[:4]] == [
        ("masked", get, "done"),
        ("held", write, "denied"),
        ("plain", write, "invalid"),
        ("held", write, "pending"),
    ]
    assert len(entries) == 7
    assert "rule-mask" in entries[0]["rules"]
    assert entries[0]["transformed"]
    assert "rule-frozen" in entries[1]["rules"]


@obligation("A2", "all")
def test_no_entry_holds_an_argument_or_a_fields_value(case):
    logged = "".join(entry["body"] for entry in make_calls(case)) + case.site.stderr()
    for value in (case.text, MARKER, ADDRESS, words(1), case.up.id(1)):
        assert value not in logged


@obligation("A3", "all")
def test_each_entry_holds_the_hash_of_the_one_before(case):
    case.done("plain", case.up.get(1))
    entries = case.audit()
    assert len(entries) > 1
    for before, entry in itertools.pairwise(entries):
        assert entry["seq"] == before["seq"] + 1
        assert entry["prev"] == hashlib.sha256(before["body"].encode()).hexdigest()


@contextmanager
def audit_refusing_entries(site):
    with closing(sqlite3.connect(site.store.path)) as database:
        refuse = "SELECT RAISE(ABORT, 'the disk is full')"
        database.execute(f"CREATE TRIGGER full_disk BEFORE INSERT ON audit BEGIN {refuse}; END")
        try:
            yield
        finally:
            database.execute("DROP TRIGGER full_disk")
            until(lambda: site.health() == 200)


@obligation("A4", "all")
def test_a_write_does_not_leave_until_its_entry_is_durable(case):
    # With nothing left in the queue, the write's own entry is the first that fails.
    case.audit()
    with audit_refusing_entries(case.site):
        case.refused("plain", case.up.write(1, case.text), "failed")
    case.done("plain", case.up.write(1, case.text))
