"""`sekimori login`, and the browser of the person who runs it."""

import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx

from .agents import PATIENCE


def follow(page, person=None):
    """Goes through a provider's redirects, and returns the callback at which they end."""
    cookies = {"person": person} if person else {}
    with httpx.Client(trust_env=False, verify=False, cookies=cookies, timeout=PATIENCE) as browser:
        while not urlsplit(page).path.endswith("/callback"):
            assert urlsplit(page).hostname in ("127.0.0.1", "localhost"), page
            answer = browser.get(page)
            assert answer.is_redirect, answer.text
            page = str(answer.next_request.url)
    return page


class Login:
    """A running `login`. `page` is the address that it printed, or None if it has failed."""

    def __init__(self, process):
        self.process = process
        lines = (line.strip() for line in iter(process.stdout.readline, ""))
        self.page = next((line for line in lines if line.startswith("http")), None)

    def visit(self, address):
        return httpx.get(address, trust_env=False, verify=False, timeout=PATIENCE)

    def paste(self, line):
        print(line, file=self.process.stdin, flush=True)

    def finish(self):
        """Waits for its end while its input is still open, as a terminal's is."""
        code = self.process.wait(PATIENCE)
        said = (self.process.stdout.read(), self.process.stderr.read())
        return subprocess.CompletedProcess(self.process.args, code, *said)


@contextmanager
def logging_in(site, upstream, port=0):
    command = site.command("login", upstream, "--port", str(port))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=site.env, encoding="utf-8", **pipes) as process:
        try:
            yield Login(process)
        finally:
            process.kill()


def log_in(site, upstream, person=None, port=0):
    """Signs in with a browser on this machine, and returns how the command ended."""
    with logging_in(site, upstream, port) as login:
        if login.page:
            assert login.visit(follow(login.page, person)).status_code == 200
        return login.finish()
