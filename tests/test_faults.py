"""The seeded faults still fit the source. `python -m eval.faults` is what builds and tries them."""

import re

import pytest

from conformance.test_table import declared, table
from eval.faults import catalog
from eval.faults.catalog import Edit
from harness import BINARY, ROOT

FAULTS = catalog.load()


def test_every_anchor_matches_once():
    patched = "".join(catalog.patched(FAULTS).values())
    assert set(re.findall(r'fault == "(.+?)"', patched)) == {fault.name for fault in FAULTS}


def test_the_faults_cover_every_stage_and_the_docs_count_them():
    stages = [fault.stage for fault in FAULTS]
    assert set(stages) == {*catalog.STAGES, catalog.PIPELINE}
    assert 3 <= stages.count(catalog.PIPELINE) <= len(stages) - 20
    assert {row[0]: int(row[1]) for row in table("Stage")} == {s: stages.count(s) for s in stages}
    assert len({fault.name for fault in FAULTS}) == len(FAULTS)
    assert {fault.likely for fault in FAULTS} <= {name for name, *_ in declared()}


@pytest.mark.parametrize(
    ("anchors", "replacement", "cause"),
    [
        (["gone"], "SEEDED", "0 times"),
        (["a"], "SEEDED", "2 times"),
        (["b"], "true", "always be on"),
        (["a && b", "b || a"], "SEEDED", "overlaps"),
    ],
)
def test_an_edit_that_does_not_fit_is_refused(anchors, replacement, cause):
    edits = [("fault", Edit("file.rs", anchor, replacement)) for anchor in anchors]
    with pytest.raises(ValueError, match=cause):
        catalog.patch("a && b || a", edits)


def test_the_product_has_no_switch():
    for path in [BINARY, *ROOT.glob("crates/**/*.rs")]:
        assert catalog.SWITCH.encode() not in path.read_bytes(), path
