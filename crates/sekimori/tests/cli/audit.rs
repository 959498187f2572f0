//! `audit list` and `audit verify`.

use std::fs;

use serde_json::{Value, json};

use crate::site::Site;

fn site_with_history() -> Site {
    let site = Site::new();
    site.call(&[("crm_get_customer", json!({"id": "C-1"}))]);
    site.call(&[("crm_get_customer", json!({"id": "C-3"}))]);
    site.call(&[("crm_set_discount", json!({"id": "D-1", "discount": 9}))]);
    site
}

#[test]
fn list_filters_and_holds_no_values() {
    let site = site_with_history();
    let outcomes = |filters: &[&str]| -> Vec<Value> {
        let entries = site.run(&[&["audit", "list", "--json"], filters].concat()).succeeded().lines();
        entries.iter().map(|entry| entry["outcome"].clone()).collect()
    };
    assert_eq!(outcomes(&[]), ["done", "denied", "started", "done"]);
    assert_eq!(outcomes(&["--limit", "2", "--since", "1h"]), ["started", "done"]);
    assert_eq!(outcomes(&["--action", "crm.get_customer", "--since", "2020-01-01"]), ["done", "denied"]);
    assert_eq!(outcomes(&["--agent", "assistant", "--outcome", "denied"]), ["denied"]);
    assert!(outcomes(&["--agent", "manager"]).is_empty());
    assert!(outcomes(&["--since", "2999-01-01T00:00:00+09:00"]).is_empty());
    let text = site.run(&["audit", "list"]).succeeded().out;
    assert!(text.contains("small-discounts") && !text.contains("C-1") && !text.contains("Fjord"), "{text}");
    site.run(&["audit", "list", "--since", "lately"]).failed_with(&["--since"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let site = site_with_history();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = site.command(&["audit", "list"]).stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn verify_prints_the_head_and_names_an_altered_entry() {
    let site = site_with_history();
    let newest = site.run(&["audit", "list", "--json", "--limit", "1"]).lines().remove(0);
    let head = newest["hash"].as_str().unwrap();
    assert!(site.run(&["audit", "verify", "--anchor", head]).succeeded().out.contains(head));
    site.run(&["audit", "verify", "--anchor", &"f".repeat(64)]).failed_with(&["cut short"]);

    let files = fs::read_dir(site.path("state")).unwrap().map(|entry| entry.unwrap().file_name());
    assert!(files.into_iter().all(|name| name == "sekimori.db" || name == "logs"));
    let path = site.path("state/sekimori.db");
    let mut bytes = fs::read(&path).unwrap();
    let at = bytes.windows(8).position(|window| window == br#""denied""#).unwrap();
    bytes[at + 1] = b'D';
    fs::write(path, bytes).unwrap();
    site.run(&["audit", "verify"]).failed_with(&["entry 2 does not match its hash"]);
}

#[test]
fn a_missing_store_is_reported_and_not_created() {
    let site = Site::with_backend_down();
    for command in ["list", "verify"] {
        site.run(&["audit", command]).failed_with(&["there is no store at state/sekimori.db"]);
    }
    assert!(!site.path("state").exists());
}
