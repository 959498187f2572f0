"""examples/approvals: its README's commands, and each rule of its policy. Also `demo`."""

import http.client
import json
import os
import re
import shlex
import signal
import subprocess
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime

import pytest

from harness import BINARY, held, outcome, until
from harness.agents import PATIENCE

PASSWORD = "a password for tests"
CRITICAL = {"id": "T-1", "priority": "critical"}


def zone_at(hour):
    """A zone in which it is now that hour. The sign in these names is inverted."""
    offset = (hour - datetime.now(UTC).hour + 12) % 24 - 12
    return f"Etc/GMT{-offset:+d}"


def open_desk(site, hour=12):
    site.load_example("approvals").config["time_zone"] = zone_at(hour)
    for login in site.config["approvers"].values():
        del login["password_hash"]
    return site


def effects(site):
    log = site.folder / "state/effects.log"
    return log.read_text().splitlines() if log.exists() else []


@pytest.fixture
def desk(site):
    return open_desk(site)


@pytest.mark.parametrize("hour", [12, 2])
def test_the_readme(site, hour):
    site.load_example("approvals").config["time_zone"] = zone_at(hour)
    site.command()
    blocks = re.findall(r"```sh\n(.*?)```", site.read("README.md"), re.DOTALL)
    start, *rest = (block.replace(":8400", f":{site.port}") for block in blocks)
    # A person takes a moment between the blocks, and before looking at the log.
    script = f"""{start}
        serve=$!
        until curl -sf http://127.0.0.1:{site.port}/healthz; do kill -0 $serve; sleep 0.1; done
        {"".join(rest)}
        until grep -qs paged state/effects.log; do sleep 0.1; done
        kill $serve; wait $serve"""
    env = os.environ | {"PATH": f"{BINARY.parent}:{site.env['PATH']}"}
    with running(["bash", "-euo", "pipefail", "-c", script], cwd=site.folder, env=env) as shell:
        # Each `password` may read a whole buffer, so the lines' length is a power of two.
        printed, _ = shell.communicate(f"{PASSWORD:31}\n" * 1000, PATIENCE)
    assert shell.returncode == 0, printed
    assert printed.count('"sekimori/outcome":"pending"') == 4
    assert re.search(r"Outcome +pending", printed) and '"solved" -> "done"' in printed
    assert effects(site) == ["T-1 priority: normal -> critical", "paged payments"]


def test_a_critical_update_waits_for_on_call(desk):
    agent, oncall = desk.agent("assistant"), desk.approver("oncall")
    assert agent.data("desk_update_ticket", id="T-1", priority="high")["priority"] == "high"
    held(agent.call("desk_update_ticket", id="T-3", title="Already critical"))
    approval = held(agent.call("desk_update_ticket", **CRITICAL))
    assert oncall.get(approval)["effects"] == ["Pages payments"]
    assert desk.approver("lead").attempt("approve", approval).status == 403
    assert effects(desk) == ["T-1 priority: normal -> high"]
    oncall.approve(approval)
    oncall.await_state(approval, "executed")
    assert effects(desk)[1:] == ["T-1 priority: high -> critical", "paged payments"]


@pytest.mark.parametrize("hour", [7, 18])
def test_writes_out_of_hours_wait(site, hour):
    agent, oncall = open_desk(site, hour).agent("assistant"), site.approver("oncall")
    assert agent.data("desk_get_ticket", id="T-1")["priority"] == "normal"
    approval = held(agent.call("desk_update_ticket", id="T-1", priority="high"))
    assert oncall.get(approval)["rules"] == ["out-of-hours"] and not effects(site)
    oncall.approve(approval)
    oncall.await_state(approval, "executed")
    assert effects(site) == ["T-1 priority: normal -> high"]


def test_a_running_total_is_refused(desk):
    agent = desk.agent("assistant")
    outcomes = [outcome(agent.call("desk_refund", id="T-2", amount=n)) for n in (80, 80, 80, 40, 1)]
    assert outcomes == ["done", "done", "denied", "done", "denied"]
    assert effects(desk) == [f"paid {n} EUR to ap@alpine.example" for n in (80, 80, 40)]


def test_a_transition_holds_only_from_the_state_that_was_shown(desk):
    agent, lead = desk.agent("assistant"), desk.approver("lead")
    first = held(agent.call("desk_move_ticket", id="T-2", status="done"))
    agent.data("desk_move_ticket", id="T-2", status="open")
    lead.attempt("approve", first)
    second = lead.await_state(first, "invalidated")["replaced_by"]
    assert lead.get(second)["diff"][0]["before"] == "open"
    lead.approve(second)
    lead.await_state(second, "executed")
    assert effects(desk)[1:] == ["T-2 status: open -> done", "sent a survey to ap@alpine.example"]


def test_mail_waits_for_the_lead(desk):
    agent, lead = desk.agent("assistant"), desk.approver("lead")
    mail = {"to": ["a@b.example"], "subject": "Hello", "body": "Hi"}
    approval = held(agent.call("desk_send_email", **mail, files=[{"name": "a", "data": "aGk="}]))
    assert lead.approve(approval)["sender"] == "support@shop.example"
    lead.await_state(approval, "executed")
    assert effects(desk) == ["mailed a@b.example: Hello"]


def test_a_delayed_message_goes_out_unless_it_is_cancelled(desk):
    agent, lead = desk.agent("assistant"), desk.approver("lead")
    recalled = held(agent.call("desk_post_notice", channel="#status", text="Oops"))
    assert lead.decide("cancel", recalled)["state"] == "cancelled"
    desk.stop()
    desk.write("owner.cedar", desk.read("owner.cedar").replace('"2m"', '"1s"'))
    kept = held(desk.agent("assistant").call("desk_post_notice", channel="#status", text="Fixed"))
    lead.await_state(kept, "executed")
    assert effects(desk) == ["posted in #status: Fixed"]


def test_the_demo_leaves_an_edit_waiting_and_approving_changes_its_backend(tmp_path):
    command = [BINARY, "demo", "--listen", "127.0.0.1:0", "--console", "127.0.0.1:0"]
    with open(log := tmp_path / "printed", "w") as out, running(command, stdout=out) as demo:
        until(lambda: "Serving." in log.read_text())
        port, path = re.search(r"Console +http://127.0.0.1:(\d+)(\S+)", log.read_text()).groups()
        assert ["Set-Cookie" in get(port, path).headers for _ in range(2)] == [True, False]
        shells = re.findall(r"Shell +(curl .*)", log.read_text())
        assert len(shells) == 2
        for shell in shells:
            heard = subprocess.check_output(shlex.split(shell), text=True)
            assert "ENG-3" in heard and "SEC-1" not in heard

        config = re.search(r"sekimori -c (\S+)", log.read_text())[1]
        cli = [BINARY, "-c", config, "approvals", "--as", "demo", "--json"]
        [edit] = [json.loads(it) for it in subprocess.check_output([*cli, "list"]).splitlines()]
        change = "ENG-3 priority: Highest -> Low"
        assert log.read_text().count(change) == 1
        subprocess.check_output([*cli, "approve", edit["id"], "--digest", edit["digest"]])
        until(lambda: log.read_text().count(change) == 2)
        demo.terminate()
        assert demo.wait(PATIENCE) == 0


@pytest.mark.parametrize(
    ("terminal", "display", "options", "opens"),
    [
        (True, ":0", [], True),
        (True, ":0", ["--no-open"], False),
        (True, "", [], False),
        (False, ":0", [], False),
    ],
)
def test_the_demo_opens_a_browser_only_for_someone_at_a_screen(
    tmp_path, terminal, display, options, opens
):
    for name in ("xdg-open", "open"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
        (tmp_path / name).chmod(0o755)
    env = {"PATH": str(tmp_path), "DISPLAY": display, "SSH_CONNECTION": "" if display else "far"}
    reader, writer = os.openpty() if terminal else os.pipe()
    command = [BINARY, "demo", "--listen", "127.0.0.1:0", "--console", "127.0.0.1:0", *options]
    with open(reader, encoding="utf-8") as screen, running(command, stdout=writer, env=env):
        os.close(writer)
        link = next(line for line in screen if "/enter" in line).split()[-1]
        # The console answers only after the moment at which a browser is opened.
        get(re.search(r":(\d+)/", link)[1], "/api/switch")
        if opens:
            until(lambda: (tmp_path / "opened").exists())
            until(lambda: (tmp_path / "opened").read_text().strip() == link)
    assert (tmp_path / "opened").exists() == opens


def get(port, path):
    with closing(http.client.HTTPConnection("127.0.0.1", int(port), timeout=PATIENCE)) as link:
        link.request("GET", path)
        return link.getresponse()


@contextmanager
def running(command, **popen):
    """A process in a group of its own, all of which is ended afterwards."""
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, process_group=0, **(streams | popen)) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
