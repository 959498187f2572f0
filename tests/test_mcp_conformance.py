"""MCP's official conformance suite, through the boundary, in both eras."""

import http.client
import json
import re
import subprocess
import threading
import tomllib
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import HANDSHAKE, PERMIT_ALL, STATELESS, TESTS, token
from harness.backends import conformant
from harness.paths import NODE_22, NODE_MODULES

EXPECTED = tomllib.loads((TESTS / "mcp-conformance.toml").read_text())["expected"]
# A delay holds a call with no person to ask, which makes it a task.
POLICY = f"""{PERMIT_ALL}
@delay("2s")
forbid (principal, action in [Action::"up.slow_compute", Action::"up.failing_job"], resource);"""


@pytest.fixture
def url(site):
    """The suite can send no token, so this adds one and changes nothing else."""

    class WithToken(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = dict(self.headers) | {"Authorization": f"Bearer {token('agent')}"}
            with closing(http.client.HTTPConnection("127.0.0.1", site.port)) as link:
                link.request(self.command, self.path, body, headers)
                response = link.getresponse()
                self.send_response_only(response.status)
                for name, value in [*response.getheaders(), ("Connection", "close")]:
                    if name.lower() != "transfer-encoding":
                        self.send_header(name, value)
                self.end_headers()
                with suppress(ConnectionError, http.client.IncompleteRead):
                    while chunk := response.read1():
                        self.wfile.write(chunk)

        do_GET = do_POST = do_DELETE = forward

    conformant(site, POLICY, prefix=False).start()
    with ThreadingHTTPServer(("127.0.0.1", 0), WithToken) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/mcp"
        server.shutdown()


@pytest.mark.parametrize("version", [HANDSHAKE, STATELESS])
def test_exactly_the_expected_checks_fail(site, url, version):
    suite = NODE_MODULES / "@modelcontextprotocol/conformance/dist/index.js"
    options = ["--url", url, "--requirements", version, "--output-dir", site.folder / "results"]
    done = subprocess.run(
        [NODE_22, suite, "server", *options], capture_output=True, text=True, timeout=600
    )
    scenarios, failures = set(), {}
    for path in site.folder.glob("results/*/checks.json"):
        scenario = re.fullmatch(r"server-(.*)-\d{4}-\d\d-\d\dT.*", path.parent.name)[1]
        scenarios.add(scenario)
        for check in json.loads(path.read_text()):
            if check["status"] in ("FAILURE", "WARNING"):
                failures[f"{scenario}:{check['id']}"] = check.get("errorMessage")
    assert len(scenarios) >= 30, done.stdout + done.stderr

    excuses = {name for group in EXPECTED if group["reason"] for name in group.get(version, [])}
    covers = {name: {name, name.split(":")[0]} & excuses for name in failures}
    assert {name: why for name, why in failures.items() if not covers[name]} == {}
    assert excuses - set().union(*covers.values()) == set(), "these pass now"
