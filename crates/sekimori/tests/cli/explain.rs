//! `explain`.

use serde_json::{Value, json};

use crate::site::{Done, Site};

fn explain(site: &Site, words: &[&str]) -> Done {
    site.run(&[&["explain", "--agent", "assistant"], words].concat())
}

fn explained(site: &Site, tool: &str, arguments: Value) -> Value {
    explain(site, &["--json", tool, &arguments.to_string()]).succeeded().lines().remove(0)
}

#[test]
fn a_read_shows_its_rules_its_query_and_what_is_removed() {
    let site = Site::new();
    let text = explain(&site, &["crm_list_customers"]).succeeded().out;
    let query = r#"list_customers {"region":"emea"}"#;
    for words in ["assistant.cedar:1 read-emea", "owner.cedar:3 no-cards", query, "Customer.card"] {
        assert!(text.contains(words), "{words} is not in:\n{text}");
    }
    assert!(!text.contains("4111"), "{text}");
    assert_eq!(explained(&site, "crm.get_customer", json!({"id": "C-3"}))["outcome"], "denied");
}

#[test]
fn a_write_is_shown_as_shaped_and_never_sent() {
    let site = Site::new();
    let found = explained(&site, "crm_set_discount", json!({"id": "D-1", "discount": 90}));
    assert_eq!(found["upstream"]["arguments"], json!({"id": "D-1", "discount": 15}));
    assert_eq!(found["adjusted"], json!(["discount"]));
    assert_eq!(explained(&site, "crm_delete_customer", json!({"id": "C-1"}))["outcome"], "denied");
    assert!(site.crm().take_changes().is_empty());
}

#[test]
fn mistakes_on_the_command_line_are_named() {
    let site = Site::new();
    explain(&site, &["crm_nothing"]).failed_with(&["no tool `crm_nothing`"]);
    explain(&site, &["crm_get_deal", "{id: 1}"]).failed_with(&["not a JSON object", "column 2"]);
    explain(&site, &["crm_get_deal", "[]"]).failed_with(&["not a JSON object"]);
}
