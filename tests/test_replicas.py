"""Several `serve` processes on one PostgreSQL behave as one, and a store can be copied."""

import json
import subprocess
from contextlib import contextmanager

import pytest

from harness import HttpAgent, held, outcome, until
from servers.ledger_bank import NEEDS_LEAD, Bank, rule

ONE_PAYMENT = rule('@id("one") @budget("1 per 1h")', '== Action::"bank.pay"')


def readiness(site):
    return HttpAgent(site.port, "").send(None, method="GET", path="/readyz").status


@contextmanager
def chain_is_taken(site):
    """As by a replica that is extending it."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(["psql", "-XAt", site.store.url], **pipes) as psql:
        psql.stdin.write("SELECT 'taken' FROM pg_advisory_lock(1936026473, 1);\n")
        assert psql.stdout.readline() == "taken\n"
        yield


def test_no_write_waits_for_the_chain_and_a_dead_replicas_entries_reach_it(site):
    bank = Bank(site.use_postgres()).policy()
    twin, agent = site.start().replica().start(), site.agent()
    with chain_is_taken(site):
        for limit in range(20):
            assert agent.data("set_limit", id="A1", limit=limit)["limit"] == limit
        site.kill()
        assert site.store.column("SELECT count(*) FROM audit") == ["0"]
    until(lambda: site.store.column("SELECT count(*) FROM audit_intake") == ["0"])
    entries = twin.audit()
    assert [it["outcome"] for it in entries][:39] == (["started", "done"] * 20)[:39]
    assert len(bank.writes()) == 20 and twin.cli("audit", "verify").returncode == 0


def test_budgets_and_the_stop_switch_are_shared(site):
    bank = Bank(site.use_postgres()).policy(ONE_PAYMENT)
    here, there = site.agent(), site.replica().agent()
    assert [outcome(it.call("pay", id="A1", amount=1)) for it in (here, there)] == [
        "done",
        "denied",
    ]
    bank.lead.set_switch(True)
    assert outcome(there.call("set_limit", id="A1", limit=1)) == "failed"
    assert len(bank.writes()) == 1


def test_a_task_begins_and_ends_on_every_replica(site):
    Bank(site.use_postgres())
    app = site.add_app("app", "agent")
    here, twin = site.task("app", "agent", "Look at A1"), site.replica().start()
    there = HttpAgent(twin.port, here.token)
    assert there.data("get_account", id="A1") == here.data("get_account", id="A1")
    assert app.ask("GET", f"/api/tasks/{here.task}")["steps"] == 2
    app.ask("POST", f"/api/tasks/{here.task}/end", {})
    assert there.send(there.tool_request("get_account", id="A1")).status == 401


def test_readiness_follows_the_database(site):
    Bank(site.use_postgres())
    assert readiness(site.start()) == 200
    site.store.set_reachable(False)
    assert readiness(site) == 503
    site.store.set_reachable(True)
    until(lambda: readiness(site) == 200)


def test_a_draining_replica_is_unready_and_still_answers(site):
    Bank(site)
    site.config["drain"] = "10m"
    agent = site.agent()
    site.process.terminate()
    until(lambda: readiness(site) == 503)
    response = agent.send(agent.tool_request("get_account", id="A1"))
    assert outcome(json.loads(response.text)["result"]) == "done"
    assert response.headers["Connection"] == "close" and site.health() == 200


def fill(site, bank):
    """A spent budget, a result to collect, and an approval that waits."""
    bank.policy(NEEDS_LEAD, ONE_PAYMENT)
    agent = site.agent()
    done = held(agent.call("pay", id="A1", amount=1, memo="請求 'x' $1"))
    bank.lead.approve(done)
    bank.lead.await_state(done, "executed")
    return done, held(agent.call("set_limit", id="A2", limit=7))


def switch_to(site, kind):
    if kind == "postgres":
        return site.use_postgres()
    site.config["store"] = "sqlite:state/restored.db"
    return site


@pytest.mark.parametrize("target", ["sqlite", "postgres"])
def test_a_backup_of_a_running_store_is_restored_whole_and_stopped(site, bank, target):
    done, waiting = fill(site, bank)
    approvals, backup = bank.lead.list(), site.folder / "backups/monday.db"
    assert site.cli("store", "backup", backup).returncode == 0
    assert backup.stat().st_mode & 0o777 == 0o600
    for verb in ("backup", "restore"):
        assert "already" in site.cli("store", verb, backup).stderr
    site.stop()
    entries = site.audit()

    restored = switch_to(site, target).cli("store", "restore", backup)
    assert restored.returncode == 0, restored.stderr
    *kept, noted = site.audit()
    assert (
        len(kept) >= 3
        and kept == entries[: len(kept)]
        and noted["action"] == "sekimori.store.restore"
    )
    agent = site.agent()
    assert bank.lead.list() == approvals
    assert bank.lead.ask("GET", "/api/switch")["stopped"]
    assert site.cli("resume").returncode == 0
    assert outcome(agent.call("sekimori_status", id=done)) == "done"
    bank.lead.approve(waiting)
    bank.lead.await_state(waiting, "executed")
    assert bank.written() == ["A1", "A2"] and site.cli("audit", "verify").returncode == 0


def test_a_move_to_postgres_keeps_every_row_and_stops_the_old_store(site):
    bank, old = Bank(site), site.store
    fill(site, bank)
    agent = site.agent()
    for _ in range(1100):
        agent.exchange(agent.tool_request("absent"))
    site.stop()
    tables = old.column(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'audit%'"
    )
    entries = site.audit()
    site.use_postgres().store.column("CREATE TABLE someone_elses AS SELECT 1 AS n")
    moved = site.cli("store", "move", old.path)
    assert moved.returncode == 0, moved.stderr
    for table in tables:
        count = f"SELECT count(*) FROM {table}"
        assert site.store.column(count) == old.column(count), table
    assert site.audit()[:-1] == entries and site.cli("audit", "verify").returncode == 0
    assert [it.column("SELECT stopped FROM stop_switch") for it in (old, site.store)] == [
        ["1"],
        ["0"],
    ]
    assert site.store.column("SELECT n FROM someone_elses") == ["1"]
    over = held(site.agent().call("pay", id="A1", amount=2))
    bank.lead.approve(over)
    bank.lead.await_state(over, "invalidated")


def test_a_backup_of_an_older_release_is_migrated_as_it_is_restored(site):
    Bank(site)
    site.agent().call("get_account", id="A1")
    site.stop()
    old = site.store
    for change in (
        "DROP TABLE audit_intake",
        "DROP TABLE audit_writers",
        "DELETE FROM migrations WHERE version > 7",
    ):
        old.column(change)
    assert site.use_postgres().cli("store", "restore", old.path).returncode == 0
    assert [it["action"] for it in site.audit()] == ["bank.get_account", "sekimori.store.restore"]


def test_a_file_that_is_no_store_leaves_nothing_behind(site):
    site.use_postgres()
    done = site.cli("store", "restore", site.write("notes.txt", "Not a database" * 100))
    assert done.returncode == 1 and "notes.txt" in done.stderr
    assert site.store.column("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'") == ["0"]
