"""A pytest plugin that runs the likely obligation first, and tells a catch from an accident."""

import json
from collections.abc import Generator
from pathlib import Path

import pytest

from .catalog import ROOT

SUITE = ROOT / "tests/conformance"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--likely", default="")
    parser.addoption("--failures", type=Path)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    items.sort(key=lambda item: f"[{config.getoption('likely')}-" not in item.name)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    if call.excinfo:
        failure = {"case": item.name.partition("[")[2].rstrip("]"), "is_catch": is_catch(call)}
        with item.config.getoption("failures").open("a") as failures:
            print(json.dumps(failure), file=failures)
    return (yield)


def is_catch(call: pytest.CallInfo[None]) -> bool:
    """Only the suite's own assertions count: not a failed start, a crash, or the harness's."""
    if call.when != "call" or not call.excinfo or not call.excinfo.errisinstance(AssertionError):
        return False
    return Path(call.excinfo.traceback[-1].path).parent == SUITE
