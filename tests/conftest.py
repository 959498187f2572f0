"""Fixtures of the end-to-end tests, which run the real binary. Start them with scripts/test."""

import pytest

pytest.register_assert_rewrite("harness")

from eval.browser.desk import open_desk  # noqa: E402
from eval.common.dovecot import dovecot  # noqa: E402
from eval.common.smtp import smtp  # noqa: E402
from eval.confinement.workshop import Workshop  # noqa: E402
from harness import BINARY, DEPS, Deployment  # noqa: E402
from harness.backends import Files, Memory, Probe, Repository  # noqa: E402
from harness.console import Desk, chromium, tab  # noqa: E402
from harness.handoff import Pair  # noqa: E402
from harness.inbox import Inbox  # noqa: E402
from harness.mail import Gmail, Imap  # noqa: E402
from harness.model import Model  # noqa: E402
from harness.newcomer import Newcomer  # noqa: E402
from harness.office import Office  # noqa: E402
from harness.slack import Slack  # noqa: E402
from harness.web import Web  # noqa: E402
from servers.ledger_bank import Bank  # noqa: E402


def pytest_sessionstart():
    for needed in (BINARY, DEPS / "node/stamp", DEPS / "python/stamp"):
        if not needed.exists():
            raise pytest.UsageError(f"{needed} is missing: run scripts/test")


@pytest.fixture
def site(tmp_path):
    """An empty deployment. The test fails if the marker reached an agent, stderr or the audit."""
    with Deployment(tmp_path.resolve() / "site") as deployment:
        yield deployment
        deployment.stop()
        deployment.assert_marker_stayed_in()


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, site):
    """Runs a test twice, with `site` on each kind of database."""
    return site.use_postgres().store if request.param == "postgres" else site.store


@pytest.fixture
def bank(site, store):
    return Bank(site)


@pytest.fixture
def newcomer(tmp_path):
    with Newcomer(tmp_path.resolve() / "home") as someone:
        yield someone


@pytest.fixture
def shop():
    with Workshop() as workshop:
        yield workshop


@pytest.fixture
def probe(site):
    return Probe(site)


@pytest.fixture
def files(site):
    return Files(site)


@pytest.fixture
def memory(site):
    return Memory(site)


@pytest.fixture
def repository(site):
    return Repository(site)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def desk(site):
    return Desk(site)


@pytest.fixture
def page(browser, desk):
    with tab(browser, desk) as opened:
        yield opened


@pytest.fixture
def office(site):
    return Office(site)


@pytest.fixture
def pair(site):
    return Pair(site)


@pytest.fixture
def web(site):
    with open_desk() as enquiries:
        yield Web(site, enquiries)


@pytest.fixture
def inbox(site):
    return Inbox(site)


@pytest.fixture(scope="session")
def imap_server():
    with dovecot() as server:
        yield server


@pytest.fixture
def imap(inbox, imap_server):
    with smtp() as server:
        yield Imap(imap_server, server).add_to(inbox)


@pytest.fixture
def gmail(inbox):
    with Gmail() as service:
        yield service.add_to(inbox)


@pytest.fixture(params=["imap", "gmail"])
def mailbox(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def slack(inbox):
    with Slack() as service:
        yield service.add_to(inbox)


@pytest.fixture
def model(inbox):
    with Model() as stand_in:
        yield stand_in.add_to(inbox)
