//! `check`, `pin` and the lock.

use std::thread;

use serde_json::{Value, json};

use crate::site::Site;

fn lock(site: &Site) -> Value {
    serde_json::from_str(&site.read("sekimori.lock")).unwrap()
}

fn make_opaque(site: &Site) {
    site.edit("sekimori.toml", "crm.toml", "opaque");
    site.write("owner.cedar", "permit (principal, action, resource);");
    site.write("assistant.cedar", "permit (principal, action, resource);");
}

#[test]
fn check_lists_each_tool_with_its_agents() {
    let site = Site::new();
    let tools = site.run(&["check", "--json"]).succeeded().lines_of_kind("tool");
    let tool = |name: &str| tools.iter().find(|tool| tool["name"] == name).unwrap();
    assert_eq!(tool("crm_get_customer")["agents"], json!(["assistant", "manager"]));
    assert_eq!(tool("crm_get_customer")["guarantee"].as_str().map(str::is_empty), Some(false));
    assert_eq!(tool("crm_delete_customer")["agents"], json!(["manager"]));
    assert_eq!(tool("crm_delete_customer")["verb"], "delete");
    assert!(site.run(&["check"]).succeeded().out.contains("assistant, manager"));
}

#[test]
fn an_unreachable_upstream_fails_the_check_only_until_it_is_pinned() {
    let mut site = Site::with_backend_down();
    site.run(&["check"]).failed_with(&["`crm` cannot be reached", "never been pinned", "logs/crm.log"]);
    site.start_backend();
    site.run(&["check"]).succeeded();
    site.write("crm.key", "revoked");
    assert!(site.run(&["check"]).succeeded().err.contains("checked against its pins"));
    site.run(&["pin"]).failed_with(&["pins stay as they are"]);
}

#[test]
fn a_changed_tool_is_withheld_until_it_is_pinned() {
    let site = Site::new();
    site.run(&["check"]).succeeded();
    let before = site.read("sekimori.lock");
    site.crm().redefine(|tools| tools[0]["description"] = "Lists\u{200b}\u{e0041}\u{202e}\u{9b} 顧客".into());
    let list = || site.call(&[("crm_list_customers", json!({}))]).remove(0);

    let withheld = site.run(&["check", "--json"]).succeeded().lines_of_kind("withheld");
    assert_eq!((withheld.len(), &withheld[0]["name"]), (1, &json!("list_customers")));
    assert!(list()["result"]["structuredContent"].is_null());
    let diff = site.run(&["pin", "--dry-run"]).failed_with(&["differ"]).out;
    assert!(diff.contains(r#"-  "description": "Lists customers.""#), "{diff}");
    assert!(diff.contains(r#"+  "description": "Lists\u{200b}\u{e0041}\u{202e}\u{9b} 顧客""#), "{diff}");
    assert_eq!(site.read("sekimori.lock"), before);

    assert!(site.run(&["pin", "crm"]).succeeded().out.starts_with(&diff));
    assert!(list()["result"]["structuredContent"].is_object());
    site.run(&["pin", "--dry-run"]).succeeded();
    site.run(&["pin", "cmr"]).failed_with(&["did you mean `crm`"]);
}

#[test]
fn the_order_of_tools_and_keys_is_no_difference() {
    let site = Site::new();
    site.run(&["check"]).succeeded();
    site.crm().redefine(|tools| {
        tools.reverse();
        tools.iter_mut().for_each(Value::sort_all_objects);
    });
    assert!(site.run(&["pin", "--dry-run"]).succeeded().out.contains("up to date"));
}

#[test]
fn pin_refuses_pins_that_break_a_policy_and_replaces_ones_that_do() {
    let site = Site::new();
    make_opaque(&site);
    site.run(&["check"]).succeeded();
    let rule = r#"permit (principal, action == Action::"crm.ping", resource);"#;
    site.write("assistant.cedar", rule);
    site.crm().redefine(|tools| tools.push(json!({"name": "ping", "inputSchema": {"type": "object"}})));
    site.run(&["check"]).failed_with(&["assistant.cedar:1"]);
    site.run(&["pin"]).succeeded();
    site.run(&["check"]).succeeded();

    let before = site.read("sekimori.lock");
    site.crm().redefine(|tools| drop(tools.pop()));
    site.run(&["pin"]).failed_with(&["assistant.cedar:1", "nothing was pinned"]);
    assert_eq!(site.read("sekimori.lock"), before);
}

#[test]
fn a_pinned_connector_stays_in_use_until_a_newer_one_is_accepted() {
    let site = Site::new();
    make_opaque(&site);
    site.run(&["check"]).succeeded();
    let mut older = lock(&site);
    older["upstreams"]["crm"]["connector"]["lines"] = json!(["[tools.get_deal]", "verb = 'read'", "args.id = {}"]);
    site.write("sekimori.lock", &older.to_string());

    let check = site.run(&["check", "--json"]).succeeded();
    assert_eq!(check.lines_of_kind("tool").len(), 1);
    assert_eq!(check.lines_of_kind("withheld")[0]["subject"], "connector");
    assert!(site.run(&["pin"]).succeeded().out.contains("-[tools.get_deal]"));
    assert_eq!(site.run(&["check", "--json"]).lines_of_kind("tool").len(), 5);
}

#[test]
fn naming_another_connector_takes_effect_and_keeps_the_tools_pinned() {
    let site = Site::new();
    site.run(&["check"]).succeeded();
    let first = lock(&site);
    site.crm().redefine(|tools| tools[0]["description"] = "Changed.".into());
    make_opaque(&site);
    site.run(&["check"]).succeeded();
    assert_eq!(lock(&site)["upstreams"]["crm"]["connector"]["name"], "opaque");
    site.edit("sekimori.toml", "opaque", "crm.toml");
    site.run(&["check"]).succeeded();
    assert_eq!(lock(&site), first);
}

#[test]
fn pin_forgets_an_upstream_that_left_the_config() {
    let site = Site::new();
    site.run(&["check"]).succeeded();
    site.edit("sekimori.lock", r#""crm": {"#, r#""gone": {"tools": []}, "crm": {"#);
    site.run(&["pin", "crm", "--dry-run"]).succeeded();
    assert!(site.run(&["pin"]).succeeded().out.contains("gone: pinned, but no longer"));
    assert!(lock(&site)["upstreams"]["gone"].is_null());
}

#[test]
fn a_damaged_or_newer_lock_is_never_overwritten() {
    let site = Site::new();
    for (text, words) in [("{\n<<<<<<<", "sekimori.lock:2"), (r#"{"version": 2, "x": 1}"#, "version 2")] {
        site.write("sekimori.lock", text);
        site.run(&["check"]).failed_with(&[words]);
        assert_eq!(site.read("sekimori.lock"), text);
    }
}

#[test]
fn processes_that_start_together_share_one_lock_and_one_chain() {
    let site = Site::new();
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| site.call(&[("crm_get_deal", json!({"id": "D-1"}))]));
        }
    });
    assert_eq!(lock(&site)["upstreams"]["crm"]["tools"].as_array().unwrap().len(), 5);
    assert!(site.run(&["audit", "verify"]).succeeded().out.contains("intact: 4 entries"));
}
