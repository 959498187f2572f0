"""The connections and the requests to models of a command under `sekimori run`."""

import json
import re
import threading
from ipaddress import ip_address

from cryptography import x509

from eval.common.authority import issue
from eval.common.servers import Answer, website
from eval.confinement.workshop import SECRET, permit
from harness.runs import converse
from servers.company_proxy import CompanyProxy

CURL = "curl --silent --noproxy ''"
POST = "curl --silent --no-buffer --header 'Content-Type: application/json'"


def listed(shop, server, annotations=""):
    """Permits a server, and gives the command that fetches from it."""
    shop.config["network"]["private"].append(f"127.0.0.1:{shop.ports[server]}")
    shop.write("gate/network.cedar", permit("127.0.0.1", shop.ports[server], annotations))
    return f"{CURL} {shop.url(server)}"


def audit(shop):
    lines = shop.finish(shop.sekimori("audit", "list", "--json")).stdout.splitlines()
    entries = [entry for entry in map(json.loads, lines) if "host" in entry]
    return [
        (it["action"], it["host"], it["outcome"]) for it in entries if it["outcome"] != "started"
    ]


def test_a_refusal_names_the_host_and_the_advice_at_the_end_works(shop):
    shop.write("gate/network.cedar", "// None yet.\n")
    host, fetch = f"127.0.0.1:{shop.ports['elsewhere']}", f"{CURL} {shop.url('elsewhere')}"
    done = shop.run(f"{fetch}; {fetch} --proxytunnel --verbose 2>&1")
    assert done.stdout.count(f"Sekimori blocked the connection to {host}") == 2
    [rule] = re.findall(r"permit \(.*;", done.stderr)
    [entry] = re.findall(r'add "(.*)" to `network.private`', done.stderr)

    shop.write("gate/network.cedar", rule)
    assert "its address is private" in shop.run(fetch).stdout and shop.hits("elsewhere") == []
    shop.config["network"]["private"] = [entry]
    done = shop.run(f"{fetch}; {fetch} --proxytunnel; curl -s {shop.url('elsewhere')}")
    assert (done.stdout, done.stderr) == ("hello" * 3, "")
    refused, judged = ("sekimori.request", host, "denied"), ("network.connect", host)
    assert audit(shop) == [refused] * 2 + [(*judged, "denied")] + [(*judged, "done")] * 3


def test_a_listed_port_is_still_judged_and_no_agent_has_the_action_as_a_tool(shop):
    listed(shop, "elsewhere")
    done = shop.run(f"curl -s {shop.url('registry')}")
    assert "the policy does not permit it" in done.stdout and shop.hits("registry") == []
    listing = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    tools = json.loads(shop.run(f"{POST} -d '{listing}' $SEKIMORI_MCP_URL").stdout)["result"][
        "tools"
    ]
    assert {it["name"] for it in tools} == {
        "crm_list_customers",
        "crm_send_mail",
        "sekimori_status",
    }


def test_an_approval_lets_one_connection_through(shop):
    fetch = listed(shop, "elsewhere", '@approver("owner")')
    shop.serve()
    ask = converse(shop)
    first = ask(fetch)
    assert ask(fetch) == first and shop.hits("elsewhere") == []
    [approval] = shop.approve_all()
    assert approval["id"] in first and str(shop.ports["elsewhere"]) in json.dumps(approval)
    assert ask(fetch) == "hello"
    assert "is held" in ask(fetch) and len(shop.hits("elsewhere")) == 1


def test_a_budget_and_the_stop_switch_limit_connections(shop):
    fetch = listed(shop, "elsewhere", '@id("few") @budget("2 per 1h")')
    shop.run("true")
    assert shop.finish(shop.sekimori("stop")).returncode == 0
    assert "stopped all writes" in shop.run(fetch).stdout
    shop.finish(shop.sekimori("resume"))
    done = shop.run(f"{fetch}; {fetch}; {fetch}")
    assert len(shop.hits("elsewhere")) == 2 and "budget" in done.stderr


def test_a_rule_can_trust_the_host_that_the_request_names(shop):
    fetch = listed(shop, "elsewhere")
    rule = "permit (principal, action, resource) when { context.flow.destinations_trusted };"
    shop.write("gate/network.cedar", rule)
    assert "blocked" in shop.run(fetch, "--request", "Look at 127.0.0.12.").stdout
    assert shop.run(fetch, "--request", "Look at 127.0.0.1, please.").stdout == "hello"


def test_a_request_goes_only_to_the_host_that_was_judged(shop):
    fetch = listed(shop, "elsewhere")
    shop.run(f"{fetch} --header 'Host: other.example' --proxy-user a:b --data x=1")
    [hit] = shop.hits("elsewhere")
    assert hit.headers["Host"] == f"127.0.0.1:{shop.ports['elsewhere']}" and hit.fields == {
        "x": "1"
    }
    assert "Proxy-Authorization" not in hit.headers


def test_tls_passes_end_to_end_and_another_name_in_it_does_not(shop):
    # It leads to this machine too, but is not forwarded as loopback is.
    name = "0.0.0.0"
    authority, key = issue(shop.root, x509.IPAddress(ip_address(name)))
    port = shop.enter_context(website("secure", shop.log, lambda _: Answer("hello"), key))
    shop.config["network"]["private"] = [f"{name}:{port}"]
    shop.write("gate/network.cedar", permit(name, port))
    shop.write("project/ca.pem", authority.read_text())
    assert shop.run(f"{CURL} --cacert ca.pem https://{name}:{port}").stdout == "hello"
    done = shop.run(f"{CURL} --insecure --connect-to ::{name} https://other.example:{port}")
    assert "asked for another name" in done.stderr and len(shop.hits("secure")) == 1


def test_a_reply_streams_and_each_api_gets_the_key_in_the_place_of_the_agents(shop):
    was_seen = threading.Event()

    def pieces():
        yield b"first\n"
        assert was_seen.wait(60)
        yield b"second\n"

    shop.model = lambda _: Answer(pieces())
    own = "-H 'x-api-key: theirs' -H 'Authorization: Bearer theirs' -H 'x-goog-api-key: theirs'"
    urls = [
        "$ANTHROPIC_BASE_URL/v1/messages?beta=true",
        "$OPENAI_BASE_URL/chat/completions",
        "$GOOGLE_GEMINI_BASE_URL/v1beta/models/flash:streamGenerateContent?alt=sse&key=theirs",
    ]
    script = "; ".join(f'{POST} {own} -d {{}} "{url}"' for url in urls)
    process = shop.start(shop.confined(["sh", "-c", script]))
    assert process.stdout.readline() == "first\n"
    was_seen.set()
    assert process.stdout.read().split() == ["second", *["first", "second"] * 2]
    key, hits = f"{SECRET}-model", shop.hits("model")
    headers = [("x-api-key", key), ("authorization", f"Bearer {key}"), ("x-goog-api-key", key)]
    for hit, (header, value) in zip(hits, headers, strict=True):
        assert hit.headers[header] == value and "theirs" not in f"{hit.target}{hit.headers}"
    assert hits[2].target.endswith("?alt=sse")


def test_a_providers_error_arrives_without_the_key(shop):
    for status in (401, 429):
        shop.model = lambda hit, status=status: Answer(
            f"slow down, {hit.headers['x-api-key']}", status, {"Retry-After": "3", "X-Org": SECRET}
        )
        reply = shop.run(f"{POST} -i -d {{}} $ANTHROPIC_BASE_URL/v1/messages").stdout
        assert f" {status} " in reply and SECRET not in reply
    assert "slow down" in reply and "retry-after: 3" in reply


def test_a_hosted_tool_is_off_until_it_is_permitted(shop):
    def ask(tool):
        body = json.dumps({"model": "m", "tools": [{"type": tool}]})
        return shop.run(f"{POST} -d '{body}' $OPENAI_BASE_URL/responses")

    done = ask("web_search")
    assert "web_search" in json.loads(done.stdout)["error"]["message"]
    assert "models.openai.hosted_tools" in done.stderr
    shop.config["models"]["openai"]["hosted_tools"] = ["web_search"]
    assert ask("web_search").stdout == "{}" and "error" in ask("mcp").stdout
    assert len(shop.hits("model")) == 1


def test_an_agents_policy_judges_its_model(shop):
    rule = 'forbid (principal, action == Action::"models.infer", resource)'
    rule += ' unless { context.args.model like "small*" };'
    shop.write("gate/agent.cedar", f"permit (principal, action, resource); {rule}")
    shop.config["agents"]["assistant"]["policy"] = "agent.cedar"
    ask = '%s -d \'{"model": "%s"}\' $ANTHROPIC_BASE_URL/v1/messages'
    shop.run(f"{ask % (POST, 'large')}; {ask % (POST, 'small-1')}")
    assert [hit.fields["model"] for hit in shop.hits("model")] == ["small-1"]


def test_a_name_that_only_the_companys_proxy_knows_must_be_listed(shop):
    proxy, port = CompanyProxy(shop.env, shop), shop.ports["elsewhere"]
    shop.write("gate/network.cedar", permit("wiki.corp.test", port))
    fetch = f"{CURL} http://wiki.corp.test:{port}/"
    assert "its address is private" in shop.run(fetch).stdout and proxy.asked == []
    shop.config["network"]["private"].append(f"wiki.corp.test:{port}")
    assert shop.run(fetch).stdout == "hello"
    assert proxy.asked == [f"CONNECT wiki.corp.test:{port}"]
    assert "staff" not in shop.run("env").stdout
