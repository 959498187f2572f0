"""An approver's client of the console's API."""

import http.client
import json
from contextlib import closing

from . import openapi
from .agents import PATIENCE, outcome, text, until


def held(result):
    """The id of the approval that a call waits for."""
    assert outcome(result) == "pending", result
    approval = result["_meta"]["sekimori/approval"]
    assert approval in text(result)
    return approval


class Approver:
    def __init__(self, port, token):
        self.port, self.token = port, token

    def send(self, method, path, body=None):
        """Returns the response, with its `text` and, if that is JSON, its `json`."""
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as link:
            link.request(method, path, None if body is None else json.dumps(body), headers)
            response = link.getresponse()
            response.text = response.read().decode()
        is_json = "json" in response.headers.get("Content-Type", "")
        response.json = json.loads(response.text) if is_json else None
        openapi.check(method, path, body, response)
        return response

    def ask(self, method, path, body=None):
        response = self.send(method, path, body)
        assert response.status in (200, 201), (response.status, response.text)
        return response.json

    def get(self, approval):
        return self.ask("GET", f"/api/approvals/{approval}")

    def list(self, query=""):
        return self.ask("GET", f"/api/approvals?{query}")

    def attempt(self, verb, approval, **body):
        """Sends a decision, by default with the approval's own digest, and returns the response."""
        body = body if "digest" in body else body | {"digest": self.get(approval)["digest"]}
        return self.send("POST", f"/api/approvals/{approval}/{verb}", body)

    def decide(self, verb, approval, **body):
        """As `attempt`, but it must be accepted. Returns the approval that the API answers with."""
        response = self.attempt(verb, approval, **body)
        assert response.status in (200, 201), (response.status, response.text)
        return response.json

    def approve(self, approval):
        return self.decide("approve", approval)

    def set_switch(self, stopped):
        return self.ask("POST", "/api/switch", {"stopped": stopped})

    def await_state(self, approval, state):
        """Waits for a state, and fails at once if the approval ends in another."""
        passing = {"pending", "approved", "scheduled", "executing"} - {state}
        found = until(lambda: (now := self.get(approval))["state"] not in passing and now)
        assert found["state"] == state, found
        return found
