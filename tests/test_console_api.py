"""The shape of the console's JSON API, and what it says to bad input."""

import re


def test_an_approval_has_its_subject_and_status(desk):
    approval = desk.hold()
    shown = desk.lead.get(approval)
    change = {"target": "T-1", "field": "title"}
    expected = {
        "id": approval,
        "state": "pending",
        "kind": "update",
        "agent": "assistant",
        "task": None,
        "action": "desk.update_ticket",
        "targets": ["T-1"],
        "args": {"id": "T-1", "title": "Checkout is down"},
        "diff": [change | {"before": "Checkout is slow", "after": "Checkout is down"}],
        "effects": [],
        "sender": "support@shop.example",
        "missing_roles": ["oncall"],
        "erased": False,
    }
    assert {key: shown[key] for key in expected} == expected
    assert "lease_until" not in shown


def test_a_listing_is_paged_by_link_and_keeps_its_filters(desk):
    approvals = [desk.hold(id="T-1", title=f"Title {number}") for number in range(5)]
    desk.oncall.decide("reject", approvals.pop(2))
    pages, path = [], "/api/approvals?state=pending,unknown&agent=assistant&limit=2"
    while path:
        response = desk.oncall.send("GET", path)
        pages.append([approval["id"] for approval in response.json])
        link = re.fullmatch(r'<(.*)>; rel="next"', response.headers.get("Link", ""))
        path = link and link[1]
    assert pages == [approvals[:1:-1], approvals[1::-1]]
    assert desk.oncall.list("agent=nobody") == []


def test_bad_input_is_refused_with_its_cause(desk):
    path = f"/api/approvals/{(approval := desk.hold())}"
    digest = {"digest": desk.oncall.get(approval)["digest"]}
    for method, target, body, status, words in [
        ("GET", "/api/approvals?state=open", None, 400, "pending"),
        ("GET", "/api/approvals?limit=0", None, 400, "limit"),
        ("GET", "/api/approvals?status=pending", None, 400, "status"),
        ("GET", "/api/approvals/none", None, 404, "approval"),
        ("GET", "/api/approvals/%ff", None, 404, "path"),
        ("GET", "/api/nothing", None, 404, "path"),
        ("GET", f"{path}/approve", None, 405, "method"),
        ("POST", f"{path}/bless", digest, 404, "path"),
        ("POST", f"{path}/approve", {}, 400, "digest"),
        ("POST", f"{path}/approve", [digest["digest"], None, None], 400, "object"),
        ("POST", f"{path}/approve", digest | {"args": {}}, 400, "alone"),
        ("POST", f"{path}/settle", digest, 400, "outcome"),
        ("POST", f"{path}/settle", digest | {"outcome": "executed"}, 409, "state"),
        ("POST", f"{path}/correct", digest | {"args": {"id": 2**70}}, 400, "number"),
        ("POST", "/api/switch", {"stopped": "yes"}, 400, "boolean"),
    ]:
        response = desk.oncall.send(method, target, body)
        assert response.status == status and words in response.json["error"], (
            target,
            response.text,
        )
    assert desk.oncall.get(approval)["state"] == "pending"
