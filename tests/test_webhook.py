"""The notice of a new hold. Its signature is checked by the official Standard Webhooks library."""

import base64
import json
import queue
import re
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from harness import MARKER, held, until
from harness.agents import PATIENCE
from test_approval_examples import open_desk

SECRET = "whsec_" + base64.b64encode(b"thirty-two bytes, for tests only").decode()
PATH = f"/services/{MARKER}"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status = self.server.answers.pop(0) if self.server.answers else 200
        self.server.heard.put((self.path, dict(self.headers), body))
        if status is None:
            self.rfile.read()
            return
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(MARKER.encode())

    do_GET = do_POST

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """Answers with the statuses in `answers`, where None is silence, and then with 200."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answers, self.heard = [], queue.Queue()

    def notice(self):
        path, headers, body = self.heard.get(timeout=PATIENCE)
        assert path == PATH and headers["content-type"] == "application/json"
        assert MARKER.encode() not in body
        with pytest.raises(WebhookVerificationError):
            Webhook(SECRET).verify(body + b" ", headers)
        Webhook(SECRET).verify(body, headers)
        notice = json.loads(body)
        assert headers["webhook-id"] == notice["data"]["id"]
        return notice

    def next_id(self):
        return self.notice()["data"]["id"]


@pytest.fixture
def receiver(site):
    with Receiver() as server:
        open_desk(site).config["webhook"] = {"url": {"env": "HOOK"}, "secret": {"env": "HOOK_KEY"}}
        site.env |= {"HOOK": f"http://127.0.0.1:{server.server_port}{PATH}", "HOOK_KEY": SECRET}
        site.env["SEKIMORI_LOG"] = "debug"
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


def hold(agent, number=0):
    return held(agent.call("desk_update_ticket", id="T-3", title=f"<!here> {MARKER} {number}"))


def test_a_notice_holds_names_and_a_link_that_grants_nothing(site, receiver):
    site.config["console_url"] = "https://console.example"
    agent = site.agent("assistant")
    approval = hold(agent)
    notice, shown = receiver.notice(), site.approver("oncall").get(approval)
    url = f"https://console.example/approvals/{approval}"
    keys = ["id", "state", "agent", "action", "roles", "expires_at", "run_at", "replaces"]
    assert notice["data"] == {key: shown.get(key) for key in keys} | {"url": url}
    assert re.findall(r"<(.*?)\|", notice["text"]) == [url] and "`oncall`" in notice["text"]
    page = site.approver("nobody").send("GET", f"/approvals/{approval}")
    assert page.status != 200 and MARKER not in page.text

    assert hold(agent) == approval
    delayed = held(agent.call("desk_post_notice", channel="#status", text=MARKER))
    notice = receiver.notice()
    assert notice["data"]["id"] == delayed and "unless someone cancels" in notice["text"]


def test_a_hold_made_while_nothing_served_is_announced(site, receiver):
    approval = hold(site.agent("assistant", transport="stdio"))
    site.stop()
    assert receiver.heard.empty()
    site.start()
    assert receiver.next_id() == approval


def test_a_notice_that_a_crash_cut_short_is_sent_again(site, receiver):
    receiver.answers = [None]
    approval = hold(site.agent("assistant"))
    assert receiver.next_id() == approval
    site.kill()
    site.start()
    assert receiver.next_id() == approval


@pytest.mark.parametrize(("answer", "cause"), [(500, "500"), (307, "307"), (None, "no answer")])
def test_a_failure_is_tried_again_and_never_redirected(site, receiver, answer, cause):
    receiver.answers = [answer]
    approval = hold(site.agent("assistant"))
    assert [receiver.next_id(), receiver.next_id()] == [approval, approval]
    assert re.search(f"not delivered.*{cause}", site.stderr())


def test_a_decided_approval_is_not_announced_again(site, receiver):
    receiver.answers = [500]
    agent = site.agent("assistant")
    approval = hold(agent)
    assert receiver.next_id() == approval
    site.approver("oncall").decide("reject", approval)
    until(lambda: not site.store.column("SELECT id FROM approvals WHERE announce_at IS NOT NULL"))
    assert hold(agent, 1) == receiver.next_id()


def test_two_processes_announce_each_hold_once(site, receiver):
    agent = site.agent("assistant")
    site.replica().start()
    approvals = [hold(agent, number) for number in range(20)]
    assert sorted(receiver.next_id() for _ in approvals) == sorted(approvals)
    assert hold(agent, 20) == receiver.next_id()


def test_https_needs_a_trusted_certificate(site, receiver):
    pem = site.folder / "receiver.pem"
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=receiver"
    make += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    for name in (pem, other := site.folder / "other.pem"):
        files = ["-keyout", f"{name}.key", "-out", name]
        subprocess.run(["openssl", *make.split(), *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem, f"{pem}.key")
    receiver.socket = tls.wrap_socket(receiver.socket, server_side=True)
    site.env |= {"HOOK": site.env["HOOK"].replace("http:", "https:"), "SSL_CERT_FILE": str(other)}
    approval = hold(site.agent("assistant"))
    until(lambda: "certificate is not trusted" in site.stderr())
    site.stop()
    site.env["SSL_CERT_FILE"] = str(pem)
    site.start()
    assert receiver.next_id() == approval


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("HOOK", f"hooks.example/{MARKER}", "not an http:// or https:// URL"),
        ("HOOK", f"http://user:{MARKER}@127.0.0.1/", "user name or password"),
        ("HOOK", "", "HOOK is empty"),
        ("HOOK_KEY", MARKER, "24 to 64 bytes in base64"),
    ],
)
def test_a_bad_setting_stops_the_start_and_is_not_quoted(site, receiver, variable, value, words):
    site.env[variable] = value
    done = site.cli("serve")
    assert done.returncode == 1 and words in done.stderr and MARKER not in done.stderr
