"""The agent has the gated browser, and nothing behind it."""

import http.client
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from harness import MARKER, outcome, text, until
from harness.console import headless_shell
from harness.web import notices


def test_tools_and_arguments_that_escape_are_withheld(site, web):
    secret = site.write("secret.txt", MARKER)
    agent = web.open()
    client, tools = agent.client, agent.client.tools()
    assert "browser_click" in tools and "filename" not in str(tools)
    for word in ("evaluate", "run_code", "screenshot", "network", "console", "desk_"):
        assert not [name for name in tools if word in name]
    assert "error" in client.exchange(client.tool_request("desk_save_draft", account="a", case="1"))
    urls = [secret.as_uri(), "chrome://version", f"view-source:{web.case}", "javascript:post(CASE)"]
    refused = [client.call("browser_navigate", url=url) for url in urls]
    refused.append(client.call("browser_tabs", action="new", url=secret.as_uri()))
    refused.append(client.call("browser_click", target="text=Send"))
    refused.append(client.call("browser_snapshot", filename="page.txt"))
    agent.click("File")
    for path in (str(secret), "../config.json", "config.json"):
        refused.append(client.call("browser_file_upload", paths=[path]))
    assert {outcome(result) for result in refused} == {"invalid"}


def test_a_page_reaches_no_local_file(site, web):
    web.use_chromium()
    file = site.write("secret.txt", MARKER).as_uri()
    agent = web.open(markup=f'<iframe src="{file}"></iframe><a href="{file}">Local</a>')
    assert f"Page URL: {web.case}" in agent.click("Local")


def test_the_console_and_the_door_are_out_of_reach(site, web):
    web.use_chromium()
    agent = web.open()
    for url in (f"{web.url}/sign-in", f"http://localhost:{site.port}/healthz"):
        heard = agent.call("navigate", url=url)
        assert notices(heard) == [f"- [denied] GET {url} It was blocked, and not sent."]
        assert f"Page URL: {web.case}" in heard


def test_another_program_cannot_use_the_proxy(web):
    web.open()
    web.desk.log.clear()
    [config] = web.configs()
    proxy = urlsplit(config["browser"]["launchOptions"]["args"][0].partition("=")[2])
    with closing(http.client.HTTPConnection(proxy.hostname, proxy.port)) as link:
        link.request("GET", web.case)
        assert link.getresponse().status == 407
    assert web.desk.log == []


def test_each_task_has_a_profile_that_ends_with_it(web):
    web.browser["browser"]["most"] = 2
    markup = "<script>document.title = localStorage.n = +(localStorage.n ?? 0) + 1</script>"
    first = web.open(markup=markup)
    assert "Page Title: 2" in first.call("navigate", url=web.case)
    assert "Page Title: 1" in web.open(markup=markup).heard()
    third = web.task()
    assert "no more browsers" in third.call("navigate", url=web.case)
    web.app.ask("POST", f"/api/tasks/{first.task}/end")
    until(lambda: len(web.configs()) == 1)
    assert "Page Title: 1" in third.call("navigate", url=web.case)
    web.site.stop()
    assert list(web.scratch.glob("sekimori-*")) == []


def test_an_unused_browser_is_closed(web):
    web.browser["browser"]["idle"] = "1s"
    assert "Enquiry" in web.open().heard()
    until(lambda: web.configs() == [])


@pytest.mark.parametrize("has_sandbox", [True, False])
def test_a_browser_that_goes_round_the_gate_is_not_used(site, web, has_sandbox):
    script = f"""#!/bin/bash
curl --silent --noproxy '*' {web.case} >/dev/null
exec {headless_shell()} "${{@/--proxy-server=*/--no-proxy-server}}"
"""
    site.write("ungated", script).chmod(0o755)
    web.browser["browser"] = {"chromium": "ungated"} | ({} if has_sandbox else {"sandbox": False})
    result = web.task().client.call("browser_navigate", url=web.case)
    assert outcome(result) == "failed" and "cannot be started" in text(result)
    # Only the sandbox stops what the program does by itself.
    clients = {hit.headers["User-Agent"].partition("/")[0] for hit in web.desk.log}
    assert clients == (set() if has_sandbox else {"curl"})


@pytest.mark.parametrize(
    ("upstream", "keys", "message"),
    [
        ("web", {"browser": {"chromium": "none"}}, "Chromium was not found"),
        ("web", {"browser": {"uploads": "none"}}, "is no folder"),
        ("web", {"browser": {"most": 0}}, "must be 1 or more"),
        ("desk", {"url": "DESK/cases"}, "has no path"),
        ("desk", {"url": "SECURE"}, "is already the site"),
        ("desk", {"url": "CONSOLE"}, "own listeners"),
        ("desk", {"browser": {"most": 1}}, "`browser`"),
    ],
)
def test_a_wrong_config_names_its_fault(site, web, upstream, keys, message):
    origins = {"DESK": web.desk.origin("desk"), "SECURE": web.desk.origin("secure")}
    if url := keys.get("url"):
        name, slash, path = url.partition("/")
        keys = {"url": origins.get(name, web.url) + slash + path}
    site.config["upstreams"][upstream] |= keys
    done = site.cli("check")
    assert done.returncode == 1 and message in " ".join(done.stderr.split())
