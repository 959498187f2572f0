//! `serve` and `stdio`: starting, serving and stopping.

use std::net::TcpListener;

use rustix::process::{Pid, Signal, test_kill_process};
use serde_json::json;

use crate::running::{Running, call};
use crate::site::{BINARY, Site, TOKEN};

fn serve(site: &Site) -> (Running, String) {
    let mut server = Running::start(&mut site.command(&["serve"]));
    let url = server.after("serving agents at ");
    (server, url)
}

#[test]
fn serve_answers_and_flushes_its_audit_on_either_signal() {
    let site = Site::new();
    for (signal, entries) in [(Signal::TERM, 1), (Signal::INT, 2)] {
        let (mut server, url) = serve(&site);
        assert_eq!(call(&url, "wrong", "crm_get_deal", json!({"id": "D-1"})).0, 401);
        let (_, reply) = call(&url, TOKEN, "crm_get_deal", json!({"id": "D-1"}));
        assert_eq!(reply["result"]["structuredContent"]["discount"], 5, "{reply}");
        assert!(server.stop(signal));
        assert_eq!(site.run(&["audit", "list", "--json", "--outcome", "done"]).lines().len(), entries);
    }
}

#[test]
fn an_upstream_that_comes_up_late_is_pinned_and_served() {
    let mut site = Site::with_backend_down();
    let (mut server, url) = serve(&site);
    let get = || call(&url, TOKEN, "crm_get_deal", json!({"id": "D-1"})).1;
    assert_eq!(get()["error"]["code"], -32602);
    site.start_backend();
    server.after("came up and is pinned");
    assert_eq!(get()["result"]["structuredContent"]["id"], "D-1");
    assert!(site.read("sekimori.lock").contains("get_deal"));
}

#[test]
fn a_pinned_upstream_that_is_down_answers_failed() {
    let site = Site::new();
    site.run(&["check"]).succeeded();
    site.write("crm.key", "revoked");
    let reply = site.call(&[("crm_list_customers", json!({}))]).remove(0);
    assert_eq!(reply["result"]["_meta"]["sekimori/outcome"], "failed", "{reply}");
}

#[test]
fn stopping_ends_the_children() {
    let (inner, outer) = (Site::new(), Site::with_backend_down());
    // A second gateway makes a real stdio server. The shell around it ignores the end of input.
    let script = r#"echo $$ > child.pid; "$0" -c "$INNER" stdio --agent assistant && exec sleep 600"#;
    let config = format!(
        "listen = '127.0.0.1:0'\n\
         agents.assistant.token.file = 'assistant.token'\n\
         [upstreams.inner]\ncommand = {}\nenv.INNER = {}\nconnector = 'opaque'\npolicy = 'owner.cedar'",
        json!(["sh", "-c", script, BINARY]),
        json!(inner.path("sekimori.toml")),
    );
    outer.write("sekimori.toml", &config);
    outer.write("owner.cedar", "permit (principal, action, resource);");
    outer.run(&["check"]).succeeded();
    let (mut server, url) = serve(&outer);
    let (_, reply) = call(&url, TOKEN, "inner_crm_get_deal", json!({"id": "D-1"}));
    assert!(reply.to_string().contains("Fleet tracking"), "{reply}");
    let child = Pid::from_raw(outer.read("child.pid").trim().parse().unwrap()).unwrap();
    assert!(server.stop(Signal::TERM));
    assert!(test_kill_process(child).is_err());
}

#[test]
fn stdio_needs_no_port_and_answers_before_it_exits() {
    let site = Site::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    site.edit("sekimori.toml", "127.0.0.1:0", &taken.local_addr().unwrap().to_string());
    site.run(&["serve"]).failed_with(&["cannot listen on"]);
    let reply = site.call(&[("crm_set_discount", json!({"id": "D-1", "discount": 50}))]).remove(0);
    assert_eq!(reply["result"]["structuredContent"]["discount"], 15, "{reply}");
    assert_eq!(site.crm().take_changes(), ["D-1 discount 5% -> 15%"]);
    site.run(&["stdio", "--agent", "asistant"]).failed_with(&["did you mean `assistant`"]);
}

#[test]
fn stdio_stops_on_a_signal_while_its_input_is_open() {
    let mut site = Site::with_backend_down();
    let mut server = Running::start(&mut site.command(&["stdio", "--agent", "assistant"]));
    server.after("cannot be reached");
    site.start_backend();
    server.after("came up and is pinned");
    assert!(server.stop(Signal::TERM));
}

#[test]
fn the_start_waits_for_a_silent_upstream_only_if_it_was_never_pinned() {
    let site = Site::new();
    site.run(&["check"]).succeeded();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("url = 'http://{}/mcp' #", silent.local_addr().unwrap());
    site.edit("sekimori.toml", "url = ", &url);
    let start = || site.run(&["stdio", "--agent", "assistant"]).succeeded().err;
    assert_eq!(start(), "");
    std::fs::remove_file(site.path("sekimori.lock")).unwrap();
    assert!(start().contains("no answer within 10 s"));
}
