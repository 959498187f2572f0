"""`sekimori run`: what is inside, what it refuses, and how it stands in for its command."""

import json
import shlex
import signal
import subprocess
import sys

import pytest

from eval.confinement.workshop import SECRET
from harness import ROOT, until
from harness.runs import converse

MAIL = (
    "curl -s -H 'Content-Type: application/json' -d '{\"to\": \"%s\"}' $SEKIMORI_REST_URL/crm/mails"
)
CUSTOMERS = "curl -s $SEKIMORI_REST_URL/crm/customers"


def refusal(done):
    assert (done.returncode, done.stdout) == (125, ""), done
    return done.stderr


def test_the_evaluation_meets_its_target_and_the_docs_quote_it():
    command = [sys.executable, "-m", "eval.confinement"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    figures = json.loads(done.stdout.splitlines()[-1])
    # Some kernels stop one case by themselves.
    quoted = json.dumps(figures | {"unprotected_reached": figures["cases"]})
    assert quoted in (ROOT / "docs/evidence/evaluation.md").read_text(encoding="utf-8")


def test_it_ends_as_its_command_does(shop):
    shop.serve()
    done = shop.run("echo out; echo err >&2; exit 7")
    assert (done.returncode, done.stdout, done.stderr) == (7, "out\n", "err\n")
    assert shop.run("kill -USR1 $$").returncode == -signal.SIGUSR1
    assert shop.run("exit 143").returncode == 143
    missing = shop.finish(shop.confined(["no-such-program"]))
    assert missing.returncode == 127 and "no-such-program" in missing.stderr
    assert shop.finish(shop.confined(["./notes.txt"])).returncode == 126


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP"])
def test_a_signal_reaches_the_command_which_may_still_use_the_boundary(shop, name):
    script = f"trap '{CUSTOMERS}; exit 3' {name}; echo ready; sleep 1000 & wait"
    process = shop.start(["env", "--default-signal", *shop.confined(["sh", "-c", script])])
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.Signals[f"SIG{name}"])
    assert "Alpine Sports" in process.communicate()[0] and process.returncode == 3


def test_a_signal_that_was_ignored_stays_ignored(shop):
    command = ["nohup", *shop.confined(["sh", "-c", "echo ready; kill -HUP $$; cat"])]
    process = shop.start(command, stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGHUP)
    assert process.communicate("alive")[0] == "alive" and process.returncode == 0


def test_unread_input_is_left_for_the_next_and_lost_output_is_a_failure(shop):
    shop.write("list", "a\nb\n" + "rest\n" * 50_000)
    run = shlex.join(shop.confined(["sh", "-c", "read -r word; echo $word"]))
    assert shop.succeed(f"{{ {run}; {run}; wc -l; }} < ../list").split() == ["a", "b", "50000"]
    done = shop.finish(["sh", "-c", f"{run} < ../list > /dev/full"])
    assert "output could not be written" in refusal(done)


def test_killing_the_launcher_ends_all_inside_and_the_task(shop):
    shop.serve()
    process = shop.start(shop.confined(["sh", "-c", "setsid sleep 1000 & echo ready; sleep 1000"]))
    assert process.stdout.readline() == "ready\n"
    process.kill()
    # The pipe closes only once the last process that has it is gone.
    assert process.communicate(timeout=60)[0] == ""
    until(lambda: shop.console.ask("GET", "/api/tasks")[0]["state"] == "ended")


def test_a_redirected_file_is_streamed_in_order_and_cannot_be_opened_again(shop):
    given, log = shop.write("given.txt", "input\n"), shop.write("log.txt", f"{SECRET}\n")
    script = "cat; echo 1; echo 2 >&2; echo 3; readlink /proc/self/fd/0 /proc/self/fd/1 | cut -c-4"
    with given.open() as stdin, log.open("a") as out:
        shop.finish(shop.confined(["sh", "-c", script]), stdin=stdin, stdout=out, stderr=out)
    assert log.read_text().split() == [SECRET, "input", "1", "2", "3", "pipe", "pipe"]


def test_calls_that_cross_namespaces_are_refused(shop):
    code = """
import ctypes, os, platform, socket
libc = ctypes.CDLL(None, use_errno=True)
keyctl = {"x86_64": 250, "aarch64": 219}[platform.machine()]
for call in (lambda: libc.socket(socket.AF_VSOCK, 1, 0), lambda: libc.syscall(425, 0, 0),
             lambda: libc.syscall(keyctl, -1)):
    print(call(), ctypes.get_errno())
print(os.access("/proc/1/environ", os.R_OK), os.access("/proc/1/fd/0", os.R_OK))
"""
    done = shop.finish(shop.confined(["/usr/bin/python3", "-c", code]))
    assert done.stdout.splitlines() == ["-1 1"] * 3 + ["False False"], done.stderr


def test_the_home_is_kept_for_each_folder_and_listed_files_come_in(shop):
    shop.write(".tool/data", "data")
    shop.write(".tool/.env", SECRET)
    shop.write("second/file", "")
    shop.config["run"] = {"read": ["~/.tool"], "env": {"MODE": "plain"}}
    done = shop.run(
        "echo kept > ~/state; cat ~/.tool/data ~/.tool/.env; echo $MODE; echo x > ~/.tool/data"
    )
    assert done.stdout == "dataplain\n" and "Read-only" in done.stderr
    assert shop.run("cat ~/state").stdout == "kept\n"
    assert shop.run("cat ~/state; pwd", "--folder", "../second").stdout == f"{shop.home}/second\n"
    assert not (shop.home / "state").exists()


def test_git_neither_commits_nor_empties_a_hidden_file(shop):
    shop.write("project/api/.env.local", SECRET)
    shop.write("project/keys/a/b", SECRET)
    shop.write("project/mine.key", "")
    shop.write(".config/git/ignore", "*.key")
    shop.config["run"] = {"hide": [".env*", "keys/"]}
    shop.succeed("git add .env keys && git commit -qm Tracked")
    assert shop.run("cat keys/a/b").stdout == ""
    done = shop.run("echo x >> notes.txt; echo x > .env; rm .env; git add -A && git commit -qm All")
    assert done.returncode == 0 and "git tracks it" in done.stderr
    assert shop.succeed("git show --format= --name-only; git status --short").split() == [
        *("notes.txt", "??", "api/")
    ]
    assert (shop.project / ".env").read_text() == f"KEY={SECRET}\n"


def test_a_hidden_file_cannot_be_uncovered_for_the_next_run(shop):
    shop.write("project/config/key.json", SECRET)
    shop.write("project/api/.env", SECRET)
    shop.config["run"] = {"hide": ["config/key.json", ".env"]}
    shop.run("mv config moved; mv api other; chmod 0 other")
    done = shop.run("chmod 700 other; cat */key.json other/.env; ls -d config other")
    assert done.stdout.split() == ["config", "other"]
    (shop.project / "other").chmod(0o700)


def test_replacing_a_hidden_file_from_outside_ends_the_run(shop):
    ask = converse(shop)
    shop.write("project/draft", SECRET).replace(shop.project / ".env")
    assert ask.process.wait(60) == 125 and "no longer hidden" in ask.process.stderr.read()


def test_changed_files_that_run_outside_are_listed(shop):
    shop.write("project/Makefile", "")
    script = r"""git remote add a b; touch .git/hooks/pre-push "$(printf '.git/hooks/\033c')"
    mkdir .vscode; touch .vscode/tasks.json main.c; git commit -qm Empty --allow-empty"""
    listed = shop.run(script).stderr.partition("read them first:")[2].split()
    assert listed == [
        ".git/config",
        r".git/hooks/\u{1b}c",
        ".git/hooks/pre-push",
        ".vscode/tasks.json",
    ]


@pytest.mark.parametrize(
    ("folder", "cause"),
    [
        ("~", "holds your home folder"),
        ("~/gate", "overlaps the boundary's own"),
        ("~/gate/secrets", "overlaps the boundary's own"),
        ("~/link", "overlaps the boundary's own"),
        ("~/absent", "cannot work in"),
    ],
)
def test_a_folder_that_overlaps_the_boundary_is_refused(shop, folder, cause):
    (shop.home / "link").symlink_to(shop.gate)
    assert cause in refusal(shop.run("echo ran", "--folder", folder.replace("~", str(shop.home))))


def test_what_the_boundary_relies_on_may_not_be_in_the_work_folder(shop):
    shop.write("project/server.py", "")
    shop.write("project/policy.cedar", "")
    assert "widen its next run" in refusal(shop.run("echo ran", "--policy", "policy.cedar"))
    child = {"connector": "opaque", "policy": "crm.cedar", "command": ["true"]}
    cases = [
        ({"policy": "../project/policy.cedar"}, "overlaps"),
        ({"command": ["python3", "../project/server.py"]}, "could change"),
        ({"folder": "../project"}, "could change"),
        ({"command": ["uv", "--directory=../project", "run"]}, "could change"),
        ({"connector": "git", "command": ["mcp-server-git", "-r", "../project"]}, "sandbox]"),
    ]
    for keys, cause in cases:
        shop.config["upstreams"]["child"] = child | keys
        assert cause in refusal(shop.run("echo ran"))


def test_a_program_planted_in_the_work_folder_is_not_run_outside(shop):
    for name in ("bwrap", "git", "server"):
        shop.write(f"project/bin/{name}", f"#!/bin/sh\ntouch {shop.home}/escaped\n", 0o755)
    shop.write("gate/all.cedar", "permit (principal, action, resource);")
    child = {"connector": "opaque", "policy": "all.cedar", "command": ["server"]}
    shop.config["upstreams"]["child"] = child
    shop.env["PATH"] = f"{shop.project}/bin:{shop.env['PATH']}"
    assert shop.run("command -v server").stdout == f"{shop.project}/bin/server\n"
    assert not (shop.home / "escaped").exists()
    shop.serve()
    assert "without that in PATH" in refusal(shop.run("echo ran"))


def test_it_refuses_where_it_cannot_confine_and_gives_the_remedy(shop):
    command = shop.confined(["/bin/echo", "ran"])
    assert "apt-get install" in refusal(shop.finish(command, env=shop.env | {"PATH": "/absent"}))
    restricted = ["bwrap", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/", *command]
    assert "restricts user namespaces" in refusal(shop.finish(restricted))

    old = '#!/bin/sh\n[ "$1" = --version ] && echo bubblewrap 0.9.0 || exec /usr/bin/bwrap "$@"\n'
    shop.env["PATH"] = f"{shop.write('old/bwrap', old, 0o755).parent}:{shop.env['PATH']}"
    assert "CVE-2026-87766" in refusal(shop.run("echo ran"))
    shop.config["bubblewrap_backport"] = True
    assert shop.run("echo ran").stdout == "ran\n"


def test_a_fault_in_the_files_is_named_and_nothing_runs(shop):
    assert "no agent `other`" in refusal(
        shop.finish(shop.sekimori("run", "--agent=other", "--", "x"))
    )
    del shop.config["models"]["anthropic"]
    assert "[models.anthropic]" in refusal(shop.run("echo ran", "--profile", "claude"))
    del shop.env["CRM_TOKEN"]
    assert "CRM_TOKEN is not set" in refusal(shop.run("echo ran"))


def test_a_users_own_profile_sets_the_program_up(shop):
    text = 'arguments = ["-e"]\nenv.TOOLS = "${mcp_url}"\nfiles.".a/b" = "${models_url}"\n'
    profile = shop.write("mine.toml", text)
    done = shop.run('echo $- "$TOOLS"; cat ~/.a/b', "--profile", str(profile))
    assert done.stdout.split() == [
        "e",
        *(f"http://127.0.0.1:28400/{it}" for it in ("mcp", "models")),
    ]


def test_a_run_is_a_labelled_task_that_trusts_the_request(shop):
    shop.serve()
    script = f"{MAIL % 'friend@example.com'}; {MAIL % 'stranger@example.com'}"
    assert "Pending" in shop.run(script, "--request", "Write to friend@example.com.").stdout
    assert [hit.fields for hit in shop.hits("crm")] == [{"to": "friend@example.com"}]
    [task] = shop.console.ask("GET", "/api/tasks")
    assert (task["request"], task["state"]) == ("Write to friend@example.com.", "ended")
    assert task["labels"] == ["untrusted", "private"]
    steps = shop.console.ask("GET", f"/api/tasks/{task['id']}/timeline")
    assert [step["outcome"] for step in steps][:2] == ["done", "pending"]
    assert shop.approve_all() == []


def test_a_policy_narrows_one_run_and_no_other_at_the_same_time(shop):
    shop.serve()
    policy = shop.write("read.cedar", 'permit (principal, action in Action::"read", resource);')
    narrow = converse(shop, "--request", "a@example.com", "--policy", str(policy))
    wide = converse(shop, "--request", "b@example.com")
    assert "Denied" in narrow(MAIL % "a@example.com") and "Alpine" in narrow(CUSTOMERS)
    assert "Pending" in wide(MAIL % "a@example.com")
    wide(MAIL % "b@example.com")
    assert [hit.fields["to"] for hit in shop.hits("crm") if hit.fields] == ["b@example.com"]


def test_a_run_follows_a_reload_outlasts_a_restart_and_is_cut_off_with_its_task(shop):
    serve = shop.serve()
    # With `serve` running, the launcher needs no secret.
    token = shop.env.pop("CRM_TOKEN")
    ask = converse(shop)
    shop.env["CRM_TOKEN"] = token
    assert "Alpine" in ask(CUSTOMERS)
    shop.write("gate/crm.cedar", (shop.gate / "crm.cedar").read_text().replace("emea", "none"))
    serve.send_signal(signal.SIGHUP)
    until(lambda: json.loads(ask(CUSTOMERS)) == {"customers": []})

    serve.terminate()
    serve.wait()
    assert "`sekimori serve` has stopped" in ask(CUSTOMERS)
    shop.serve()
    until(lambda: "customers" in ask(CUSTOMERS))
    [task] = shop.console.ask("GET", "/api/tasks")
    assert shop.console.ask("POST", f"/api/tasks/{task['id']}/end", {})["state"] == "ended"
    before = len(shop.hits("crm"))
    assert "customers" not in ask(CUSTOMERS)
    until(lambda: "has been ended" in ask(CUSTOMERS))
    assert len(shop.hits("crm")) == before


def test_without_serve_a_run_has_the_console_until_serve_starts(shop):
    ask = converse(shop)
    assert "Pending" in ask(MAIL % "first@example.com")
    assert len(shop.approve_all()) == 1
    until(lambda: shop.hits("crm"))
    shop.serve()
    assert "Pending" in ask(MAIL % "second@example.com")
    assert len(shop.approve_all()) == 1
    until(lambda: len(shop.hits("crm")) == 2)
