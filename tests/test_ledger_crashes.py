"""Killing `serve`, and running two: no acknowledged decision is lost, and no effect repeated."""

from concurrent.futures import ThreadPoolExecutor

from harness import held, outcome, until
from servers.ledger_bank import NEEDS_LEAD, Bank, rule


def on(account, annotations):
    return rule(annotations, when=f'resource.id == "{account}"')


def pay(agent, account, amount=1):
    return agent.call("pay", id=account, amount=amount)


def status(agent, approval):
    return outcome(agent.call("sekimori_status", id=approval))


def crash(site):
    site.kill()
    return site.agent()


def test_waiting_approvals_survive_a_kill_and_run_once(site, bank):
    lead, risk = bank.lead, bank.risk
    bank.policy(NEEDS_LEAD, on("A1", '@approver("risk")'), on("A3", '@delay("1h")'))
    agent = site.agent()
    ids = pending, half, approved, scheduled = [held(pay(agent, f"A{n}")) for n in range(4)]
    lead.approve(half)
    lead.approve(scheduled)
    with bank.stalling("get_account") as lookup:
        lead.approve(approved)
        lookup.wait()
        before = [lead.get(approval) for approval in ids]
        site.kill()
    assert [it["state"] for it in before] == ["pending", "pending", "approved", "scheduled"]
    assert bank.writes() == []

    agent = site.agent()
    lead.await_state(approved, "executed")
    assert [lead.get(it) for it in (pending, half, scheduled)] == before[:2] + before[3:]
    assert [held(pay(agent, f"A{n}")) for n in (0, 1, 3)] == [pending, half, scheduled]
    assert lead.attempt("approve", half).status == 409
    risk.approve(half)
    lead.approve(pending)
    assert [lead.await_state(it, "executed") for it in (pending, half)]
    assert bank.written() == ["A0", "A1", "A2"]


def test_a_kill_straight_after_each_acknowledgement_loses_none(site, bank):
    for number, verb in enumerate(["approve", "reject"] * 3):
        approval = held(pay(site.agent(), f"A{number}"))
        bank.lead.decide(verb, approval)
        site.kill()
    site.start()
    ended = {"executed", "unknown", "rejected"}
    until(lambda: {it["state"] for it in bank.lead.list()} <= ended)
    for number, approval in enumerate(reversed(bank.lead.list())):
        allowed = (
            {("rejected", 0)} if number % 2 else {("executed", 1), ("unknown", 0), ("unknown", 1)}
        )
        assert (approval["state"], bank.written().count(f"A{number}")) in allowed
    decisions = [it["approver"] for it in site.audit() if it["state"] in ("approved", "rejected")]
    assert decisions == ["lead"] * 6
    assert site.cli("audit", "verify").returncode == 0


def test_a_kill_while_executing_leaves_it_unknown_for_a_person_to_settle(site, bank):
    lead, agent = bank.lead, site.agent()
    sent, unsent = held(pay(agent, "A0")), held(pay(agent, "A1"))
    with bank.stalling("pay") as write:
        lead.approve(sent)
        write.wait()
        with bank.stalling("get_account", skip=1) as last_lookup:
            lead.approve(unsent)
            last_lookup.wait()
            assert {it["state"] for it in lead.list()} == {"executing"}
            site.kill()
    site.start()
    assert [lead.await_state(it, "unknown") for it in (sent, unsent)]

    agent = crash(site)
    assert [outcome(pay(agent, account)) for account in ("A0", "A1")] == ["unknown"] * 2
    assert lead.attempt("approve", sent).status == 409
    assert bank.risk.attempt("settle", sent, outcome="executed").status == 403
    lead.decide("settle", sent, outcome="executed")
    lead.decide("settle", unsent, outcome="failed")

    agent = crash(site)
    assert lead.attempt("settle", sent, outcome="failed").status == 409
    assert (status(agent, sent), status(agent, unsent)) == ("done", "failed")
    assert held(pay(agent, "A1")) != unsent
    assert bank.written() == ["A0"]


def test_ended_approvals_stay_ended_and_a_result_waits_to_be_collected(site, bank):
    lead = bank.lead
    short = on("A3", '@approver("lead") @defer_timeout("1s")')
    bank.policy(NEEDS_LEAD, short, on("A4", '@delay("1h")'))
    agent = site.agent()
    states = ["executed", "failed", "rejected", "expired", "cancelled", "invalidated"]
    ids = [held(agent.call("set_limit", id=f"A{n}", limit=20)) for n in range(6)]
    lead.approve(ids[0])
    lead.await_state(ids[0], "executed")
    bank.refuses = True
    lead.decide("reject", ids[2])
    del bank.accounts["A5"]
    for approval in (ids[1], ids[4], ids[5]):
        lead.approve(approval)
    lead.decide("cancel", ids[4])
    before = [lead.await_state(*pair) for pair in zip(ids, states, strict=True)]

    agent = crash(site)
    assert [lead.get(approval) for approval in ids] == before
    assert {lead.attempt("approve", approval).status for approval in ids} == {409}
    assert agent.data("set_limit", id="A0", limit=20)["limit"] == 20
    assert [status(agent, approval) for approval in ids] == ["done", "failed"] + ["denied"] * 4

    assert held(crash(site).call("set_limit", id="A0", limit=20)) not in ids
    assert bank.written() == ["A0", "A1"]


def test_a_lease_is_kept_through_a_slow_write(site, bank):
    bank.policy(NEEDS_LEAD, on("A1", '@approver("lead") @defer_timeout("12s")'))
    agent, other = site.agent(), site.replica().start()
    slow = held(pay(agent, "A0"))
    with bank.stalling("pay") as write:
        bank.lead.approve(slow)
        write.wait()
        bank.lead.await_state(held(pay(agent, "A1")), "expired")
        assert other.approver("lead").get(slow)["state"] == "executing"
    bank.lead.await_state(slow, "executed")
    assert bank.written() == ["A0"]


def test_two_processes_open_approve_and_run_each_call_once(site, bank):
    sites, accounts = [site.start(), site.replica().start()], sorted(bank.accounts)
    with ThreadPoolExecutor(8) as pool:
        calls = [(it.agent(), account) for account in accounts for it in sites]
        ids = list(pool.map(lambda call: held(pay(*call)), calls))
        assert ids[::2] == ids[1::2] and len(set(ids)) == len(accounts)
        votes = zip([it.approver("lead") for it in sites] * len(accounts), ids, strict=True)
        codes = list(pool.map(lambda vote: vote[0].attempt("approve", vote[1]).status, votes))
    assert all(sorted(codes[n : n + 2]) == [200, 409] for n in range(0, len(codes), 2))
    assert [bank.lead.await_state(approval, "executed") for approval in ids]
    for it in sites:
        it.stop()
    assert bank.written() == accounts
    assert [entry["outcome"] for entry in site.audit()].count("started") == len(accounts)
    assert site.cli("audit", "verify").returncode == 0


def test_of_an_approval_and_a_rejection_at_once_only_one_counts(site, bank):
    agent, other = site.agent(), site.replica().start().approver("lead")
    expected = []
    with ThreadPoolExecutor(2) as pool:
        for account in sorted(bank.accounts)[:12]:
            approval = held(pay(agent, account))
            yes = pool.submit(bank.lead.attempt, "approve", approval)
            no = pool.submit(other.attempt, "reject", approval)
            assert {yes.result().status, no.result().status} == {200, 409}
            won = yes.result().status == 200
            other.await_state(approval, "executed" if won else "rejected")
            expected += [account] * won
    assert bank.written() == expected


def test_of_two_approvals_of_one_record_one_runs(site, bank):
    agent, lead = site.agent(), bank.lead
    site.replica().start()
    lead.set_switch(True)
    accounts = ["A0", "A1", "A2"]
    for account in accounts:
        for limit in (20, 30):
            lead.approve(held(agent.call("set_limit", id=account, limit=limit)))
    lead.set_switch(False)
    until(lambda: not {it["state"] for it in lead.list()} & {"approved", "executing"})
    states = sorted(it["state"] for it in lead.list())
    assert states == ["executed"] * 3 + ["invalidated"] * 3 + ["pending"] * 3
    assert bank.written() == accounts


def test_calls_are_refused_while_postgres_is_away_and_go_on_when_it_is_back(site):
    bank = Bank(site.use_postgres()).policy(on("A0", '@approver("lead")'))
    agent = site.agent()
    approval = held(pay(agent, "A0"))
    with bank.stalling("pay") as write:
        bank.lead.approve(approval)
        write.wait()
        site.store.set_reachable(False)
    assert outcome(pay(agent, "A1")) == "failed"
    until(lambda: site.health() != 200)
    assert bank.lead.send("GET", f"/api/approvals/{approval}").status == 503
    site.store.set_reachable(True)
    until(lambda: site.health() == 200 and status(agent, approval) == "done")
    assert outcome(pay(agent, "A2")) == "done"
    assert bank.written() == ["A0", "A2"]
    assert site.cli("audit", "verify").returncode == 0
