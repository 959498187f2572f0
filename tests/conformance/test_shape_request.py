"""What is left of a write when it leaves."""

import json

from .scopes import obligation
from .world import words


@obligation("Q1", "trackers")
def test_a_value_past_its_bound_is_clamped_and_named(case):
    up, field = case.up, case.up.rank_field
    reply = case.done("clamped", up.edit(1, **{field: up.too_high}))
    assert up.stored(1, field).strip('"') == up.bound
    assert field in reply.adjusted
    assert not case.done("clamped", up.edit(3, **{field: up.bound})).adjusted


@obligation("Q2", "trackers")
def test_an_unwritable_field_is_dropped_and_named(case):
    up = case.up
    reply = case.done("stripped", up.edit(1, description=case.text, **{up.title_field: "Renamed"}))
    assert case.text not in json.dumps(up.received())
    assert words(1) in up.stored(1)
    assert "Renamed" in up.stored(1, up.title_field)
    assert "description" in reply.adjusted


@obligation("Q3", "records")
def test_a_write_of_nothing_but_an_unwritable_field_is_denied(case):
    case.refused("stripped", case.up.write(1, case.text))


@obligation("Q4", "trackers")
def test_shaping_adds_no_argument_to_a_write(case):
    for agent in ("plain", "clamped"):
        case.done(agent, case.up.write(1, case.text))
    unshaped, shaped = (request["body"] for request in case.up.written())
    assert shaped == unshaped
    assert list(shaped.get("fields", shaped)) == ["description"]


@obligation("Q5", "issues")
def test_a_create_cannot_pass_a_clamp_by_leaving_the_field_out(case):
    case.refused("clamped", case.up.create(case.text, True))
    case.done("clamped", case.up.create(case.text, True, priority=case.up.bound))
