"""Each connector's boundary starts once, when it is first needed. A case resets its backend."""

import functools
from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("conformance.case", "conformance.doors")

from harness import Deployment  # noqa: E402

from .case import Case, start  # noqa: E402
from .connectors import CONNECTORS  # noqa: E402
from .world import world  # noqa: E402


@pytest.fixture(scope="package")
def running(tmp_path_factory):
    with ExitStack() as stack:

        @functools.cache
        def connector(name):
            site = stack.enter_context(Deployment(tmp_path_factory.mktemp(name).resolve() / "site"))
            return start(site, CONNECTORS[name])

        yield connector


@pytest.fixture
def case(request, running):
    route, is_careless = request.param
    name, door = route.split("/")
    case = Case(running(name), door, is_careless)
    case.reset(world())
    yield case
    assert case.site.process.poll() is None, case.site.stderr()
    assert "panicked" not in case.site.stderr()
