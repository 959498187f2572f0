//! Rich text, which is stored as a string or as an Atlassian Document, and is served as either.

use serde_json::{Value, json};

use crate::json::{Json, escape_markup};

pub(super) fn document(stored: &Value) -> Value {
    let Some(text) = stored.as_str() else { return stored.clone() };
    let paragraph = |line: &str| match line {
        "" => json!({"type": "paragraph", "content": []}),
        _ => json!({"type": "paragraph", "content": [{"type": "text", "text": line}]}),
    };
    json!({"type": "doc", "version": 1, "content": text.split('\n').map(paragraph).collect::<Value>()})
}

pub(super) fn text(node: &Value) -> String {
    let children = || node.list("content").iter().map(text).collect::<Vec<_>>();
    match node.text("type") {
        "" => node.plain(),
        "text" => match node.list("marks").iter().find_map(|mark| mark.at("attrs").get("href")) {
            Some(address) => format!("[{}|{}]", node.text("text"), address.plain()),
            None => node.text("text").to_owned(),
        },
        "hardBreak" => "\n".to_owned(),
        "mention" | "emoji" | "status" => node.at("attrs").text("text").to_owned(),
        "inlineCard" => node.at("attrs").text("url").to_owned(),
        "paragraph" | "heading" | "codeBlock" => children().concat(),
        _ => children().join("\n"),
    }
}

pub(super) fn html(stored: &Value) -> String {
    text(stored).lines().map(|line| format!("<p>{}</p>", escape_markup(line))).collect()
}

/// What to store for a written value: a string, unless that would lose something.
pub(super) fn accept(written: &Value, v3: bool) -> Result<Value, String> {
    if !v3 {
        return written.as_str().map(Value::from).ok_or("Operation value must be a string".into());
    }
    if written.text("type") != "doc" || written.at("version") != 1 || !written.at("content").is_array() {
        return Err("Operation value must be an Atlassian Document (see the Atlassian Document Format)".into());
    }
    let flat = json!(text(written));
    Ok(if document(&flat) == *written { flat } else { written.clone() })
}
