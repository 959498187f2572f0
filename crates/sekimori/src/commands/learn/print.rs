//! Writes a draft as TOML. An upstream's text goes only into quoted values, or escaped into a comment.

use sekimori_core::Verb;
use sekimori_gateway::visible;
use serde_json::{Map, Value, json};

use super::draft::{Draft, Record, Tool};
use crate::output::toml_key;

const HEADING: &str = "\
# A draft from `sekimori learn`. Check each line that is marked GUESS: a wrong `verb` lets a write pass as a read.
# What it does not name does not pass.
version = 1";

pub(super) fn connector(draft: &Draft<'_>, left_out: &[String]) -> String {
    let mut lines = vec![HEADING.to_owned()];
    lines.extend(left_out.iter().map(|what| format!("# Left out: {}", visible(what))));
    lines.extend(draft.records.iter().flat_map(|(name, it)| record(name, it)));
    lines.extend(draft.tools.iter().flat_map(tool));
    lines.join("\n")
}

fn record(name: &str, Record { id, lookup, fields }: &Record) -> Vec<String> {
    let mut lines = vec![format!("\n[records.{name}]"), guess(setting("id", json!(id)), "by its name")];
    lines.push(match lookup {
        Some(tool) => guess(setting("lookup", json!(tool)), "it gets one by its id"),
        None => "# No tool seems to get one by its id, so no write can be judged on the record that it changes.".into(),
    });
    lines.push(guess("untrusted = true".into(), "outsiders may have written its text"));
    lines.push(guess("private = true".into(), "it is not public"));
    lines.push(format!("\n[records.{name}.fields]  # GUESS: types, and which are optional, as seen or declared"));
    for field in fields {
        let mut keys = Map::from_iter([("type".to_owned(), json!(field.kind.unwrap_or("json")))]);
        keys.extend((field.path != field.name).then(|| ("path".into(), json!(field.path))));
        keys.extend((field.is_optional && field.name != *id).then(|| ("optional".into(), json!(true))));
        let line = setting(&toml_key(&field.name), keys.into());
        lines.push(if field.kind.is_some() {
            line
        } else {
            format!("# {line}  # left out: its type is not known, or it may hold other records")
        });
    }
    lines
}

fn tool(Tool { operation, returns, creates, roles, undecided }: &Tool<'_>) -> Vec<String> {
    let mut lines = vec![
        format!("\n[tools.{}]", toml_key(&operation.name)),
        guess(setting("verb", json!(operation.verb)), operation.basis),
    ];
    lines.extend(operation.route.iter().map(|route| setting("route", json!(route))));
    lines.extend(operation.description.iter().map(|text| setting("description", json!(text))));
    lines.extend(creates.iter().map(|name| guess(setting("creates", json!(name)), "by its name")));
    let has_target = roles.values().any(|(role, _)| *role == "target");
    lines.push(match returns {
        Some(returns) => guess(setting("returns", returns.clone()), "by the shape of its result"),
        _ if operation.route.is_some() || (operation.verb != Verb::Read && has_target) => {
            "# No record was found in its result, so the agent learns only that it was done.".into()
        }
        _ if operation.program.is_some() => {
            guess(setting("returns", json!("content")), "it takes SQL or a script, so no rule about records can hold")
        }
        _ => guess(setting("returns", json!("content")), "no record was found, so no rule about records covers this"),
    });
    for (name, known) in &operation.arguments {
        let role = roles.get(&**name).map(|(key, value)| (key.to_string(), value.clone()));
        // An MCP server's own schema describes its arguments.
        let is_needed = |(key, _): &(String, Value)| operation.route.is_some() || key == "destination";
        let keys = role.clone().into_iter().chain(known.clone().into_iter().filter(is_needed));
        if let Some(fields) = undecided.get(&**name) {
            lines.push("# DECIDE: rules that hide do not load until this free text has a meaning.".into());
            lines.push(
                "# If it can be SQL or a script, or can rename fields, make the tool gate only or leave it out.".into(),
            );
            lines
                .push(format!("# If it only filters or sorts, add: {}", visible(&setting("searches", fields.clone()))));
        }
        let line = setting(&format!("args.{}", toml_key(name)), keys.collect());
        lines.push(match role {
            Some((key, _)) if key == "searches" => guess(line, "not understood, so taken to ask about every field"),
            Some((key, _)) if key == "first_page" => guess(line, "by its name; write 0 if pages count from 0"),
            Some(_) => guess(line, "by its name"),
            None if operation.program.as_ref() == Some(name) => {
                guess(line, "SQL or a script, which makes the tool gate only; do not give it a meaning")
            }
            None => line,
        });
    }
    lines
}

fn setting(key: &str, value: Value) -> String {
    format!("{key} = {}", toml::Value::try_from(value).unwrap_or_else(|_| toml::Table::new().into()))
}

fn guess(line: String, why: &str) -> String {
    format!("{line}  # GUESS: {why}")
}
