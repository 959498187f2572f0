"""Metrics, traces and JSON logs, read with the formats' own libraries. None may hold a value."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from harness import MARKER, Approver, HttpAgent, held, token
from servers.ledger_bank import Bank

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


@pytest.fixture
def bank(site):
    return Bank(site)


def make_calls(site, bank):
    """The marker is in records, arguments, an unknown tool's name and a wrong token."""
    agent = site.agent()
    agent.data("get_account", id="A1")
    approval = held(agent.call("pay", id="A1", amount=1, memo=MARKER))
    agent.call("get_account", id=MARKER)
    agent.exchange(agent.tool_request(MARKER))
    HttpAgent(site.port, MARKER).send(agent.request("ping"))
    return approval


def scrape(site):
    response = Approver(site.console_port, token("metrics")).send("GET", "/metrics")
    assert response.status == 200 and MARKER not in response.text
    samples = (
        s for family in text_string_to_metric_families(response.text) for s in family.samples
    )
    return {(s.name.removeprefix("sekimori_"), *s.labels.values()): s.value for s in samples}


def with_metrics(site):
    site.config["metrics"] = {"token": {"file": site.write("metrics.token", token("metrics"))}}


def test_metrics_count_calls_across_a_reload(site, bank):
    with_metrics(site)
    make_calls(site, bank)
    bank.lead.set_switch(True)
    assert site.reload()
    found = scrape(site)
    expected = {
        ("calls_total", "agent", "bank.get_account", "done"): 1,
        ("calls_total", "agent", "bank.get_account", "denied"): 1,
        ("calls_total", "agent", "bank.pay", "pending"): 1,
        ("calls_total", "agent", "", "denied"): 1,
        ("call_duration_seconds_count", "bank.get_account"): 2,
        ("refused_total", "unauthenticated"): 1,
        ("reloads_total", "done"): 1,
        ("approvals_open", "pending"): 1,
        ("upstream_up", "bank"): 1,
        ("writes_stopped",): 1,
        ("audit_writable",): 1,
        ("version", site.audit()[0]["version"]): 1,
    }
    assert {key: found.get(key) for key in expected} == expected


def test_only_its_own_token_reads_metrics_and_it_reads_nothing_else(site, bank):
    site.start()
    assert bank.lead.send("GET", "/metrics").status == 404
    with_metrics(site)
    assert site.reload()
    assert [site.approver(it).send("GET", "/metrics").status for it in ("lead", "agent")] == [
        401
    ] * 2
    assert site.approver("metrics").send("GET", "/api/approvals").status == 401


def test_an_upstreams_name_for_a_tool_cannot_forge_a_sample(site, probe):
    name = 'a"} 1\nsekimori_forged{b="\\'
    site.write("tools.json", json.dumps({name: ""}))
    with_metrics(site)
    agent = site.agent()
    agent.call(next(tool for tool in agent.tools() if "forged" in tool))
    assert scrape(site)["calls_total", "agent", f"probe.{name}", "done"] == 1


@pytest.fixture
def exports(site):
    received = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            received.append((self.path, self.headers["X-Key"], body))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        site.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"
        site.env["OTEL_EXPORTER_OTLP_HEADERS"] = "x-key=abc"
        yield received
        server.shutdown()


def test_spans_join_the_callers_trace_and_hold_only_names(site, bank, exports):
    approval = make_calls(site, bank)
    bank.lead.approve(approval)
    bank.lead.await_state(approval, "executed")
    agent, parent = site.agent(), f"00-{TRACE}-{PARENT}-01"
    agent.send(
        agent.tool_request("list_accounts"), {"traceparent": parent, "tracestate": f"a={MARKER}"}
    )
    agent.rpc("tools/call", {"name": "list_accounts", "_meta": {"traceparent": parent}})
    site.stop()

    assert {(path, key) for path, key, _ in exports} == {("/v1/traces", "abc")}
    assert not any(MARKER.encode() in body for *_, body in exports)
    batches = [
        it
        for *_, body in exports
        for it in ExportTraceServiceRequest.FromString(body).resource_spans
    ]
    assert "sekimori" in {it.value.string_value for it in batches[0].resource.attributes}
    spans = [span for batch in batches for scope in batch.scope_spans for span in scope.spans]
    facts = [{it.key: it.value.string_value for it in span.attributes} for span in spans]
    of_approval = [
        it["sekimori.outcome"] for it in facts if it.get("sekimori.approval") == approval
    ]
    assert of_approval == ["pending", "done"]
    joined = [span for span in spans if span.trace_id.hex() == TRACE]
    calls = {span.span_id for span in joined if span.parent_span_id.hex() == PARENT}
    assert sorted(span.name for span in joined) == ["bank.list_accounts"] * 2 + ["dispatch"] * 2
    assert {span.parent_span_id for span in joined if span.name == "dispatch"} == calls


def test_a_collector_that_is_down_stops_no_call(site, bank):
    site.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{site.replica().port}"
    site.agent().data("get_account", id="A1")
    site.stop()
    assert site.stderr().count("traces do not reach the collector") == 1


def test_json_logs_are_one_object_a_line_errors_too(site, bank):
    site.env |= {"SEKIMORI_LOG_FORMAT": "json", "SEKIMORI_LOG": "debug"}
    make_calls(site, bank)
    site.write("bank.cedar", '@transfrom("strip") permit (principal, action, resource);')
    assert not site.reload()
    site.stop()
    lines = [json.loads(line) for line in site.stderr().splitlines()]
    assert all({"timestamp", "level"} <= set(line) for line in lines)
    [error] = [line for line in lines if "bank.cedar:1" in line.get("message", "")]
    assert (error["level"], error["hint"]) == ("ERROR", "did you mean `transform`?")
