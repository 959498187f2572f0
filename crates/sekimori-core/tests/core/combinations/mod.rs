//! However a connector combines its features, backends that differ only in hidden data give the same replies.

mod backend;
mod tool;

use sekimori_core::{Body, Source};
use serde_json::{Value, json};

use self::backend::Backend;
use self::backend::Difference::{self, Address, OrderInNorth, PersonInAudit};
use self::tool::{Argument, Kind, Tool};
use crate::shop::{ALL, Refused, Shop, setup};

/// All that the agent is told: each page, but not why a call was denied.
type Reply = Result<Vec<String>, Option<Refused>>;

fn shop(rule: &str) -> Shop {
    let definition =
        |name: &str, properties| json!({ "name": name, "inputSchema": { "type": "object", "properties": properties } });
    let (text, integer) = (json!({ "type": "string" }), json!({ "type": "integer" }));
    let mut connector = include_str!("records.toml").to_owned();
    let mut tools =
        vec![definition("get_order", json!({ "id": integer })), definition("get_person", json!({ "id": text }))];
    for (number, tool) in Tool::all().into_iter().enumerate() {
        connector += &tool.toml(&format!("t{number}"));
        let arguments = json!({ "id": integer, "take": integer, "q": { "type": tool.argument_type() } });
        tools.push(definition(&format!("t{number}"), arguments));
    }
    let mut setup = setup(&format!("{ALL} {rule}"), None);
    (setup.upstreams[0].connector, setup.upstreams[0].tools) = (Source::new("own.toml", connector), Some(tools));
    Shop::with(&setup, [])
}

fn replies(shop: &mut Shop, backend: Backend) -> Vec<((Tool, Value), Reply)> {
    let tools = Tool::all();
    shop.backend = Some(Box::new(move |name, arguments| match name {
        "get_order" => backend.find(Kind::Order, &arguments["id"]).cloned(),
        "get_person" => backend.find(Kind::Person, &arguments["id"]).cloned(),
        _ => backend.answer(tools[name[1..].parse::<usize>().unwrap()], arguments),
    }));
    let mut replies = Vec::new();
    for (number, tool) in Tool::all().into_iter().enumerate() {
        for call in tool.calls() {
            let reply = pages(shop, &format!("t{number}"), call.clone());
            replies.push(((tool, call), reply.map_err(|it| (!matches!(it, Refused::Denied(_))).then_some(it))));
        }
    }
    replies
}

/// Follows cursors. They are encrypted, so only their length counts.
fn pages(shop: &mut Shop, tool: &str, mut call: Value) -> Result<Vec<String>, Refused> {
    let mut pages = Vec::new();
    loop {
        let shaped = shop.call(tool, call.clone())?;
        let value = match shaped.body() {
            Body::Value(text) => serde_json::from_str(text).unwrap(),
            Body::Content { .. } => Value::Null,
        };
        let cursor = value["next"].as_str();
        let page = format!("{shaped:?}");
        pages.push(cursor.map_or(page.clone(), |cursor| page.replace(cursor, &cursor.len().to_string())));
        let Some(cursor) = cursor else { return Ok(pages) };
        call["q"] = cursor.into();
    }
}

/// The calls by which an agent could tell the two backends apart.
fn telling(shop: &mut Shop, differences: &[Difference]) -> Vec<String> {
    let (plain, other) = (replies(shop, Backend::new(&[])), replies(shop, Backend::new(differences)));
    let is_shapeable =
        |tool: &Tool| tool.argument == Argument::Plain && tool.returns.kind().is_some_and(|it| it != Kind::Remark);
    for ((tool, call), reply) in plain.iter().filter(|((tool, call), _)| is_shapeable(tool) && call["id"] != 2) {
        assert!(reply.is_ok(), "{tool:?} {call}");
    }
    let pairs = plain.into_iter().zip(other).filter(|((_, one), (_, other))| one != other);
    pairs.map(|(((tool, call), _), _)| format!("{tool:?} {call}")).collect()
}

/// `visible` is a difference that the rule does not hide, which shows that the calls can find one.
fn assert_hides(rule: &str, hidden: &[Difference], visible: Difference) {
    let mut shop = shop(rule);
    let leaks = telling(&mut shop, hidden);
    assert!(leaks.is_empty(), "{} calls get past {rule}\n{}", leaks.len(), leaks.join("\n"));
    assert!(!telling(&mut shop, &[visible]).is_empty());
}

#[test]
fn with_nothing_hidden_only_a_query_of_nested_records_is_denied() {
    let replies = replies(&mut shop(""), Backend::new(&[]));
    // The first guess of each is one that the backend accepts.
    for ((tool, call), reply) in replies.iter().filter(|((tool, call), _)| *call == tool.calls()[0]) {
        let is_nested = |field| !["region", "note", "team", "bio", "text"].contains(&field);
        let is_barred = tool.verb == "read"
            && matches!(tool.argument, Argument::Searches(field) | Argument::Equals(field) if is_nested(field));
        assert_eq!(reply.is_err(), is_barred, "{tool:?} {call}");
    }
}

#[test]
fn a_hidden_order_looks_like_none() {
    let rule = r#"forbid (principal, action, resource is shop::Order) when { resource.region == "north" };"#;
    assert_hides(rule, &[OrderInNorth], Address("note"));
}

#[test]
fn a_hidden_person_looks_like_none() {
    let rule =
        r#"forbid (principal, action in Action::"read", resource is shop::Person) when { resource.team == "audit" };"#;
    assert_hides(rule, &[PersonInAudit], OrderInNorth);
}

fn assert_transform_hides(transform: &str) {
    let on = |kind, fields| {
        format!(
            r#"{transform} @field_group("{fields}") forbid (principal, action in Action::"read", resource is shop::{kind});"#
        )
    };
    assert_hides(&on("Order", "note, remarks, related"), &["note", "text", "why"].map(Address), Address("bio"));
    assert_hides(&on("Person", "bio"), &[Address("bio")], Address("note"));
}

#[test]
fn stripped_fields_change_no_reply() {
    assert_transform_hides(r#"@transform("strip")"#);
}

#[test]
fn redacted_fields_change_no_reply() {
    assert_transform_hides(r#"@transform("redact")"#);
}

#[test]
fn masked_fields_change_no_reply() {
    assert_transform_hides(r#"@transform("mask") @pattern("email")"#);
}

#[test]
fn a_mask_of_all_text_leaves_no_address() {
    let rule = r#"@transform("mask") @pattern("email") forbid (principal, action in Action::"read", resource);"#;
    assert_hides(rule, &["note", "text", "why", "bio"].map(Address), OrderInNorth);
}
