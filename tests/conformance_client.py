"""The client that MCP's conformance suite runs: `sekimori login`, and a call through `stdio`.

It does only what an operator would: it writes a config, and signs in again when a call says so.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import httpx

from harness import Deployment, outcome
from harness.login import log_in

ROUNDS = 3
# It is only sent as the client's id. Nobody fetches it.
METADATA_URL = "https://conformance-test.local/client-metadata.json"


def oauth_table(site, url):
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    if "client_id" not in context:
        return {"client_metadata_url": METADATA_URL}
    table = {"client_id": context["client_id"]}
    if "client_secret" in context:
        site.env["CLIENT_SECRET"] = context["client_secret"]
        table |= {"client_secret": {"env": "CLIENT_SECRET"}}
        table["issuer"] = context.get("issuer") or issuer_of(url)
    if "client-credentials" in context["name"]:
        table["grant"] = "client"
    return table


def issuer_of(url):
    """A secret goes only to a provider that the config names, so an operator looks that up."""
    place = httpx.URL(url).join("/.well-known/oauth-protected-resource/mcp")
    return httpx.get(place, trust_env=False).json()["authorization_servers"][0]


def call_works(site):
    checked = site.cli("check")
    if checked.returncode:
        print(checked.stderr, file=sys.stderr)
        return False
    reply = (agent := site.agent(transport="stdio")).exchange(agent.tool_request("up_test-tool"))
    agent.close()
    print(reply, site.stderr(), file=sys.stderr)
    return "result" in reply and outcome(reply["result"]) == "done"


def main(url):
    with tempfile.TemporaryDirectory() as folder, Deployment(Path(folder) / "site") as site:
        oauth = oauth_table(site, url)
        site.write("up.toml", '[tools.test-tool]\nverb = "read"\nreturns = "content"\n')
        site.add_upstream("up", "up.toml", url=url, oauth=oauth)
        for _ in range(ROUNDS):
            if "grant" not in oauth and (done := log_in(site, "up")).returncode:
                sys.exit(done.stderr)
            if call_works(site):
                return
        sys.exit("no call worked")


if __name__ == "__main__":
    main(sys.argv[1])
