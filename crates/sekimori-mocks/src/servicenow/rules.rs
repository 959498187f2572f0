//! What a write does to a row, with the fields that the instance then sets by itself.

use serde_json::Value;

use super::tables::{Kind, Tables, ZONE, shifted};
use crate::json::Json;

/// Unknown, system and denied columns are skipped without a word. `labels` says that the values are display values.
pub(super) fn write(tables: &Tables, table: &str, before: &Value, body: &Value, labels: bool, now: &str) -> Value {
    let mut row = before.clone();
    for (name, value) in body.entries().filter(|(name, _)| !name.starts_with("sys_") && !name.contains('.')) {
        let Some(cell) = tables.cell(table, before, name).filter(|cell| !cell.denied) else { continue };
        let (column, text) = (cell.column, value.plain());
        let choice =
            column.choices.iter().find(|(_, label)| label.eq_ignore_ascii_case(&text)).map(|(value, _)| value.clone());
        match (column.kind, &column.reference) {
            (Kind::Journal, _) if text.is_empty() => {}
            (Kind::Journal, _) => row.push(name, text.into()),
            (Kind::Time, _) => row.put(name, shifted(&text, if labels { -ZONE } else { 0 }).unwrap_or_default()),
            (_, Some(target)) => row.put(name, tables.identify(target, &text).unwrap_or(text)),
            _ if text.is_empty() && !column.choices.is_empty() => {}
            _ => row.put(name, choice.unwrap_or(text)),
        }
    }
    row.put("sys_updated_on", now);
    if table == "incident" {
        row.put("priority", priority(&row));
        if row.at("state") != before.at("state") {
            row.put("active", is_active(&row));
            match row.text("state") {
                "6" => row.put("resolved_at", now),
                "7" => row.put("closed_at", now),
                _ => {}
            }
        }
    }
    row
}

/// Makes what a fixture left out of an incident agree with what it gave.
pub(super) fn complete_incident(row: &mut Value, given: &Value) {
    match given.at("priority").plain().parse::<u8>() {
        Ok(priority @ 1..=5) if given.get("impact").or(given.get("urgency")).is_none() => {
            row.put("impact", priority.div_ceil(2).to_string());
            row.put("urgency", (priority / 2 + 1).to_string());
        }
        _ if given.get("priority").is_none() => row.put("priority", priority(row)),
        _ => {}
    }
    if given.get("active").is_none() {
        row.put("active", is_active(row));
    }
}

fn priority(row: &Value) -> String {
    let level = |name| row.text(name).parse::<u8>().unwrap_or(3).clamp(1, 3);
    (level("impact") + level("urgency") - 1).to_string()
}

fn is_active(row: &Value) -> String {
    (!["7", "8"].contains(&row.text("state"))).to_string()
}
