"""pysnc through the REST door, over the listener's own TLS, with only a new base URL and token."""

import subprocess
from ipaddress import ip_address

import pysnc
import pytest
from cryptography import x509

from eval.common.authority import issue
from harness import token, until
from harness.fronts import INCIDENTS, front_of

POLICY = """
@cap_limit("3")
permit (principal, action, resource is servicenow::Incident)
when { ["network", "hardware"].contains(resource.category) };

@transform("strip") @field_group("internal, emails")
forbid (principal, action, resource is servicenow::Incident);

@approver("oncall")
forbid (principal, action == Action::"servicenow.update_incident", resource)
when { resource.state == "7" };
"""
WITHHELD = ["INC0010006", "245,000", "factory password", "caller.two@"]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with front_of("servicenow", tmp_path_factory) as front:
        site = front.configure(POLICY).site
        _, server = issue(site.folder, x509.IPAddress(ip_address("127.0.0.1")))
        site.config["tls"] = {"certificate": server.name, "key": server.name}
        site.add_approver("oncall", "oncall")
        site.process = subprocess.Popen(site.command("serve"), env=site.env, stderr=site.log)
        until(lambda: site.process.poll() or "serving the console" in site.stderr())
        assert site.process.poll() is None, site.stderr()
        yield front


@pytest.fixture
def service(shared):
    return shared.service.reset()


@pytest.fixture
def client(shared, service):
    url, authority = shared.url.replace("http:", "https:"), shared.site.folder / "authority.pem"
    client, heard = pysnc.ServiceNowClient(url, ("any", token("agent")), verify=str(authority)), []
    # Otherwise REQUESTS_CA_BUNDLE would replace the authority.
    client.session.trust_env = False
    client.session.hooks["response"].append(lambda reply, **_: heard.append(reply.text))
    yield client
    client.session.close()
    assert heard and [word for word in WITHHELD if word in "".join(heard)] == []


def sys_id(service, number):
    return next(row["sys_id"] for row in service.state()["incident"] if row["number"] == number)


def fetched(client, service, number):
    record = client.GlideRecord("incident")
    assert record.get(sys_id(service, number))
    return record


@pytest.mark.parametrize("batch_size", [2, 100])
def test_a_listing_pages_to_its_end(client, batch_size):
    found = client.GlideRecord("incident", batch_size=batch_size)
    found.order_by_desc("number")
    found.query()
    assert [int(row.get_value("number")[-2:]) for row in found] == [10, 8, 5, 3, 2, 1]


def test_a_query_is_built_as_usual(client):
    found = client.GlideRecord("incident")
    found.add_active_query()
    found.add_query("priority", "2").add_or_condition("short_description", "LIKE", "Wi-Fi")
    found.fields = "number,caller_id,work_notes"
    found.order_by("number")
    found.query()
    rows = [(row.get_value("number"), row.get_display_value("caller_id")) for row in found]
    assert rows == [("INC0010001", "Caller One"), ("INC0010003", "Caller One")]


def test_a_hidden_incident_is_not_found(client, service):
    record = client.GlideRecord("incident")
    assert not record.get(sys_id(service, "INC0010006"))
    assert not record.get("0" * 32)
    assert not record.get("number", "INC0010006")
    assert client.GlideRecord("incident").get("number", "INC0010002")


@pytest.mark.parametrize("mode", [False, True, "all"])
def test_each_display_mode_gives_the_services_own_values(client, service, mode):
    fields = "sys_id,number,priority,state,category,caller_id,assigned_to,opened_at,comments"
    record = client.GlideRecord("incident")
    record.display_value, record.fields = mode, fields
    record.add_query("category", "network")
    record.limit = 3
    record.order_by("number")
    asked = {"sysparm_display_value": str(mode).lower(), "sysparm_exclude_reference_link": "true"}
    query = {"sysparm_query": "category=network^ORDERBYnumber", "sysparm_limit": 3}
    own = service.call("GET", INCIDENTS, sysparm_fields=fields, **asked, **query).json()["result"]
    assert len(own) == 3 and client.table_api.list(record).json()["result"] == own
    one = client.table_api.get(record, sys_id(service, "INC0010001"))
    assert one.json()["result"] == own[0]
    record.query()
    assert record.next()
    assert record.get_display_value("priority") == ("2 - High" if mode else "2")


def test_an_incident_is_created_and_updated(client, service):
    record = client.GlideRecord("incident")
    record.initialize()
    record.short_description, record.category = "The printer is offline", "hardware"
    assert record.insert() == sys_id(service, record.get_value("number"))
    record.state, record.comments, record.work_notes = "2", "On it", "Stripped, so not written"
    record.update()
    assert record.get_display_value("state") == "In Progress"
    created, updated = service.effects()
    assert created["after"]["short_description"] == "The printer is offline"
    assert (updated["record"], sorted(updated["after"])) == (
        created["record"],
        ["comments", "state"],
    )


def test_writes_outside_the_policy_never_arrive(client, service):
    record = client.GlideRecord("incident")
    record.initialize()
    record.short_description, record.category = "Out of bounds", "database"
    with pytest.raises(pysnc.exceptions.NotFoundException):
        record.insert()
    record = fetched(client, service, "INC0010003")
    record.category = "software"
    for write in (record.update, record.delete):
        with pytest.raises(pysnc.exceptions.NotFoundException):
            write()
    assert {request["method"] for request in service.requests()} == {"GET"}


def test_a_held_update_is_approved_and_collected(shared, client, service):
    record, oncall = fetched(client, service, "INC0010003"), shared.site.approver("oncall")
    record.state = "7"
    with pytest.raises(pysnc.exceptions.RequestException, match="has not been executed"):
        record.update()
    [approval] = [held["id"] for held in oncall.list("state=pending")]
    assert service.effects() == []
    oncall.approve(approval)
    oncall.await_state(approval, "executed")
    record.update()
    assert record.get_display_value("state") == "Closed"
    assert [effect["after"]["state"] for effect in service.effects()] == ["7"]
    assert len([request for request in service.requests() if request["method"] != "GET"]) == 1
