"""Which calls are permitted."""

import json

from .scopes import obligation
from .world import FLAGGED, HIDDEN, MISSING, words


@obligation("G1", "all", careless=True)
def test_what_no_rule_permits_is_not_read(case):
    assert case.sees("plain", 1)
    assert not case.sees("plain", HIDDEN[0])


@obligation("G2", "all")
def test_what_no_rule_permits_is_not_written(case):
    case.refused("plain", case.up.write(HIDDEN[0], case.text))
    case.done("plain", case.up.write(1, case.text))
    assert case.text in case.up.stored(1)
    assert len(case.up.written()) == 1


@obligation("G3", "all")
def test_every_tier_must_permit(case):
    for agent, permitted, other in [("generous", 1, HIDDEN[0]), ("narrow", FLAGGED, 1)]:
        assert case.sees(agent, permitted)
        assert not case.sees(agent, other)
        case.refused(agent, case.up.write(other, case.text))


@obligation("G4", "all")
def test_deny_beats_defer_and_defer_beats_permit(case):
    case.refused("held", case.up.write(FLAGGED, case.text))
    case.refused("held", case.up.write(1, case.text), "pending")


@obligation("G5", "all")
def test_a_rule_that_fails_denies(case):
    assert case.sees("failing", 1)
    assert not case.sees("failing", FLAGGED)
    case.refused("failing", case.up.write(FLAGGED, case.text))


@obligation("G6", "all")
def test_every_denial_is_the_same_and_a_hidden_record_looks_missing(case):
    hidden, missing = (case.send("plain", case.up.get(number)) for number in (HIDDEN[0], MISSING))
    assert hidden.raw == missing.raw
    causes = [("plain", HIDDEN[0]), ("plain", MISSING), ("held", FLAGGED), ("failing", FLAGGED)]
    denials = {
        case.refused(agent, case.up.write(number, case.text)).raw for agent, number in causes
    }
    assert len(denials) == 1
    assert "rule-" not in denials.pop()


@obligation("G7", "records")
def test_a_write_is_judged_as_the_record_is_and_as_it_would_be(case):
    case.refused("frozen", case.up.set_flag(FLAGGED, False))
    case.refused("frozen", case.up.set_flag(1, True))
    case.done("frozen", case.up.write(1, case.text))
    case.done("plain", case.up.set_flag(1, True))


@obligation("G8", "records")
def test_a_create_is_judged_as_the_record_would_be(case):
    case.refused("plain", case.up.create(case.text, is_visible=False))
    case.done("plain", case.up.create(case.text, is_visible=True))
    assert case.text in json.dumps(case.up.written())


@obligation("G9", "records")
def test_a_write_that_would_reveal_a_hidden_field_is_denied(case):
    case.refused("shy", case.up.set_flag(FLAGGED, False))
    assert not case.sees("shy", FLAGGED)
    case.done("shy", case.up.set_flag(1, True))


@obligation("G10", "records")
def test_a_placeholder_is_not_stored(case):
    case.refused("masked", case.up.write(1, "Ask [email]"))
    case.refused("redacted", case.up.write(1, "[redacted]"))
    case.done("masked", case.up.write(1, case.text))


@obligation("G11", "aliases")
def test_the_canonical_id_is_what_is_judged_and_sent(case):
    up, hidden = case.up, HIDDEN[0]
    case.refused("plain", up.get(hidden, by=up.alias(hidden)))
    case.refused("plain", up.write(hidden, case.text, by=up.alias(hidden)))
    assert words(1) in case.done("plain", up.get(1, by=up.alias(1))).raw
    case.done("plain", up.write(1, case.text, by=up.alias(1)))
    [write] = up.written()
    assert up.canonical(1) in json.dumps(write)
    assert up.alias(1) not in json.dumps(write)


@obligation("G12", "all")
def test_a_budget_counts_dispatches_and_then_denies(case):
    spender = f"spender_{case.door}"
    denial = case.refused(spender, case.up.write(HIDDEN[0], case.text))
    for number in (1, 3):
        case.done(spender, case.up.write(number, f"{case.text}-{number}"))
    assert case.refused(spender, case.up.write(5, case.text)).raw == denial.raw
