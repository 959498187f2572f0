"""`sekimori run` from an interactive shell, on a real pseudo-terminal."""

import os
import pty
import select
import shlex
import termios

import pytest

from harness import until


class Session:
    def __init__(self, shop):
        self.shop, self.screen = shop, ""
        self.outer, self.inner = pty.openpty()
        shop.callback(os.close, self.outer)
        shop.callback(os.close, self.inner)
        termios.tcsetwinsize(self.outer, (24, 80))
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], self.inner)
        shell = [
            "env",
            "--default-signal",
            "setsid",
            "--ctty",
            "bash",
            "--norc",
            "--noediting",
            "-i",
        ]
        shop.start(shell, env=shop.env | {"PS1": "outside> "}, **streams)
        self.expect("outside> ")

    def type(self, keys):
        os.write(self.outer, keys.encode())

    def expect(self, words):
        """Waits for them, and forgets the screen up to there."""

        def is_shown():
            while select.select([self.outer], [], [], 0)[0]:
                self.screen += os.read(self.outer, 4096).decode(errors="replace")
            return words in self.screen

        until(is_shown)
        self.screen = self.screen.partition(words)[2]

    def run(self, script, after=""):
        path = self.shop.write("project/script.sh", script)
        self.type(f"{shlex.join(self.shop.confined(['bash', str(path)]))}{after}\n")


@pytest.fixture
def session(shop):
    return Session(shop)


def test_keys_sizes_and_interrupts_arrive_and_the_terminal_is_left_as_it_was(session):
    before = termios.tcgetattr(session.inner)
    session.run(
        """stty size; test -c "$(tty)" && read -r line < /dev/tty; echo "got $line"
        trap 'stty size' WINCH; trap 'stty raw; echo interrupted; exit 9' INT
        echo waiting; while true; do sleep 0.05; done"""
    )
    session.expect("24 80")
    session.type("関守x\x7f\n")
    session.expect("got 関守\r\n")
    session.expect("waiting")
    termios.tcsetwinsize(session.outer, (50, 132))
    session.expect("50 132")
    session.type("\x03")
    session.expect("interrupted")
    session.expect("outside> ")
    session.type("echo status=$?\n")
    session.expect("status=9")
    assert termios.tcgetattr(session.inner) == before


def test_it_is_suspended_and_resumed_as_a_job(session):
    session.run('echo waiting; read -r line; echo "got $line"')
    session.expect("waiting")
    session.type("\x1a")
    session.expect("Stopped")
    session.expect("outside> ")
    assert termios.tcgetattr(session.inner)[3] & termios.ICANON
    session.type("bg\n")
    session.expect("outside> ")
    session.type("sleep 0.3; jobs\n")
    session.expect("Running")
    session.type("fg\n")
    until(lambda: not termios.tcgetattr(session.inner)[3] & termios.ICANON)
    session.type("more\n")
    session.expect("got more")
    session.expect("outside> ")


def test_keys_act_on_a_script_that_started_it_too(session):
    run = shlex.join(session.shop.confined(["sh", "-c", "echo waiting; exec sleep 1000"]))
    session.type(f"bash {session.shop.write('loop.sh', f'{run}; exit 7')}\n")
    session.expect("waiting")
    session.type("\x1a")
    session.expect("Stopped")
    session.expect("outside> ")
    session.type("fg\n")
    until(lambda: not termios.tcgetattr(session.inner)[3] & termios.ICANON)
    session.type("\x03")
    session.expect("outside> ")
    session.type("echo status=$?\n")
    session.expect("status=130")


def test_it_works_in_a_pipeline_and_in_the_background(session):
    session.run("test -t 0 && test ! -t 1 && echo piped", " | tr a-z A-Z")
    session.expect("PIPED")
    session.expect("outside> ")
    session.run("echo quietly", " & wait $!; echo status=$?")
    session.expect("quietly")
    session.expect("status=0")
