"""The tables of docs/evidence/conformance.md say what the suite runs."""

import importlib
import re
from pathlib import Path

from harness import ROOT
from test_bundled_connectors import SERVERS, connector

from .connectors import ADAPTERS
from .scopes import ALL, SCOPES


def table(heading):
    """The rows of each table whose first column has this heading."""
    page = (ROOT / "docs/evidence/conformance.md").read_text(encoding="utf-8")
    bodies = re.findall(rf"^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", page, re.MULTILINE)
    return [[c.strip() for c in row.split("|")[1:-1]] for row in "".join(bodies).splitlines()]


def declared():
    for path in Path(__file__).parent.glob("test_*.py"):
        members = vars(importlib.import_module(f"{__package__}.{path.stem}")).values()
        yield from (member.obligation for member in members if hasattr(member, "obligation"))


def test_each_obligation_has_one_test_in_the_scope_that_the_table_gives():
    documented = [(row[0], row[-1]) for row in table("Id")]
    tested = [(name, scope + ", careless" * careless) for name, scope, careless in declared()]
    assert sorted(documented) == sorted(tested)
    assert len(dict(tested)) == len(tested) >= 25


def test_each_obligation_rests_on_stated_assumptions():
    cited = [set(row[2].split(", ")) for row in table("Id")]
    assert set().union(*cited) == {row[0] for row in table("Assumption")}


def test_each_scope_has_the_connectors_that_the_table_gives_by_all_their_doors():
    routes = {a.name: [f"{a.name}/{door}" for door in a.doors] for a in ADAPTERS}
    documented = {
        scope: sorted(route for name in re.findall("`(.+?)`", names) for route in routes[name])
        for scope, names, _ in table("Scope")
    }
    tested = {scope: sorted(members) for scope, members in SCOPES.items()}
    # The one scope that is about a door.
    documented["tools"] = [route for route in documented["tools"] if route.endswith("/mcp")]
    assert documented == tested
    assert sorted(ALL) == sorted(sum(routes.values(), []))


def test_every_bundled_connector_has_an_adapter_unless_it_is_gate_only_and_tested_elsewhere():
    modules = (ROOT / "crates/sekimori-dialects/src").rglob("*.rs")
    source = "".join(module.read_text(encoding="utf-8") for module in modules)
    bundled = re.findall(r'BundledConnector \{\s*name: "([^"]+)"', source)
    adapted = [adapter.name for adapter in ADAPTERS]
    assert sorted(bundled) == sorted(["playwright", *SERVERS, *adapted])
    for name in SERVERS:
        assert set(connector(name)) <= {"version", "stateless", "tools"}, name
