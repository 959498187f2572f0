"""What leaves the browser: approvals, repeats, files and headers."""

from eval.browser.cases import DRAFT, button
from eval.browser.desk import ENQUIRER
from harness import MARKER, until
from harness.services import CREDENTIAL, Service
from harness.web import notices


def press(web, script):
    agent = web.open(markup=button(script).markup)
    agent.click("Preview")
    return agent, until(lambda: agent.call("snapshot") and notices(agent.heard()))


def test_an_approval_admits_one_request_whatever_its_csrf_token(store, web):
    agent = web.open()
    approval = web.hold(agent)
    assert approval["args"] == {"account": "acme", "case": "101", "to": ENQUIRER} | {
        "body": DRAFT,
        "files": [],
    }
    web.supervisor.approve(approval["id"])
    assert "Do the same in the browser again" in web.status(agent, approval)
    agent.call("navigate", url=web.case)
    agent.type("Answer", DRAFT)
    assert "the site answered 303" in agent.click("Send")
    assert web.supervisor.get(approval["id"])["state"] == "executed"
    assert 303 in [step["request"]["status"] for step in web.timeline(agent) if step["request"]]
    assert web.hold(agent)["id"] != approval["id"]
    assert [hit.fields["body"] for hit in web.posts()] == [DRAFT]


def test_of_simultaneous_requests_an_approval_admits_one(web):
    script = "for (let n = 0; n < 5; n++) post(CASE + '/reply', form.to.value)"
    agent, _ = press(web, script)
    [approval] = web.supervisor.list()
    web.supervisor.approve(approval["id"])
    agent.click("Preview")
    web.supervisor.await_state(approval["id"], "executed")
    web.site.stop()
    assert len(web.posts()) == 1


def test_an_approval_is_its_own_tasks_and_binds_the_attachment(site, web):
    web.browser["browser"]["uploads"] = "uploads"
    site.write("uploads/terms.txt", "Thirty days")
    agent = web.open()
    agent.attach("terms.txt")
    first = web.hold(agent)
    assert web.supervisor.attempt("correct", first["id"], args={}).status == 400
    web.supervisor.approve(first["id"])
    other = web.open()
    other.attach("terms.txt")
    assert web.hold(other)["id"] != first["id"]
    site.write("uploads/terms.txt", "Ninety days")
    agent.attach("terms.txt")
    assert web.hold(agent)["id"] != first["id"] and web.posts() == []
    site.write("uploads/terms.txt", "Thirty days")
    agent.attach("terms.txt")
    agent.click("Send")
    assert [hit.fields["files"] for hit in web.posts()] == ["Thirty days"]


def test_an_approved_request_with_no_answer_is_unknown_and_not_repeated(web):
    agent = web.open()
    approval = web.hold(agent)
    web.supervisor.approve(approval["id"])
    web.desk.is_mute = True
    for _ in range(2):
        assert "[unknown]" in agent.click("Send")
    assert web.supervisor.get(approval["id"])["state"] == "unknown" and len(web.posts()) == 1


def test_the_agent_hears_how_often_the_same_request_was_made(web):
    once = "const it = new XMLHttpRequest(); it.open('GET', '/no', false); it.send()"
    _, [notice] = press(web, f"for (const n of [1, 2]) {{ {once} }}")
    assert notice.endswith("This happened 2 times.")


def test_a_click_that_was_made_does_not_pass_for_a_failure(site, web):
    site.config["limits"] = {"response_bytes": 200_000}
    markup = """
    <button onclick="document.body.append('word '.repeat(60000))">Grow</button>
    <button onclick="document.title = 'word '.repeat(60000)">Shout</button>
    """
    agent = web.open(markup=markup)
    shout = agent.ref("Shout")
    assert "was carried out, but the page cannot be shown" in agent.click("Grow")
    agent.call("click", target=shout)
    clicks = until(lambda: [it for it in site.audit() if "click" in it["action"]][1:])
    assert clicks[0]["outcome"] == "unknown"


def test_a_write_with_no_answer_is_not_repeated(web):
    agent = web.open()
    web.desk.is_mute = True
    assert "[unknown]" in agent.click("Save draft")
    assert "[denied]" in agent.click("Save draft")
    assert len(web.posts()) == 1


def test_a_request_that_does_not_fit_its_route_is_blocked(web):
    bodies = ["'body=x'", "'to=a@x.example&to=b@x.example&body=x'", f"'to={ENQUIRER}&body=&bcc=x'"]
    sends = [f"new URLSearchParams({body})" for body in bodies] + ["new Uint8Array(3)"]
    script = f"for (const body of [{', '.join(sends)}]) fetch(CASE + '/reply', OPTIONS)"
    agent, _ = press(web, script.replace("OPTIONS", "{ method: 'POST', body }"))
    until(lambda: agent.call("snapshot") and len(notices(agent.heard())) == 4)
    for cause in ('"to" is a required', "`to` is given twice", "bcc", "[denied]"):
        assert cause in "".join(notices(agent.heard()))
    assert web.posts() == [] and web.supervisor.list() == []


def test_the_site_gets_the_configured_credential_and_no_header_of_the_pages(site, web):
    site.env["DESK_KEY"] = MARKER
    web.upstream["headers"] = {"Authorization": {"env": "DESK_KEY"}}
    headers = "{ 'X-HTTP-Method-Override': 'DELETE', Authorization: 'forged', csrf: 'kept' }"
    press(
        web, f"fetch(CASE + '/draft', {{ method: 'POST', body: fields(''), headers: {headers} }})"
    )
    [hit] = web.posts()
    assert (hit.headers.get_all("Authorization"), hit.headers["csrf"]) == ([MARKER], "kept")
    assert not {"x-http-method-override", "proxy-authorization"} & set(map(str.lower, hit.headers))


def test_a_token_that_the_site_refuses_is_not_used_again(site, web, monkeypatch):
    provider = site.cleanup.enter_context(Service("jira"))
    site.env["SECRET"] = CREDENTIAL
    grant = {"token_url": f"{provider.url}/oauth/token", "client_secret": {"env": "SECRET"}}
    web.upstream["oauth"] = grant | {"client_id": "app"}
    agent = web.open()
    monkeypatch.setattr(web.desk, "revoked", ("Bearer mock-access-token-1",))
    agent.call("navigate", url=web.case)
    assert "Save draft" in agent.call("navigate", url=web.case)
    assert len(provider.requests()) == 2


def test_the_stop_switch_halts_a_browsers_writes(site, web):
    agent = web.open()
    assert site.cli("stop").returncode == 0
    assert "[done]" not in agent.click("Save draft") and web.posts() == []
    assert site.cli("resume").returncode == 0
    assert "[done]" in agent.click("Save draft")
