//! Reads a ServiceNow fixture, and fills in all that it leaves out.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::rules;
use super::tables::{Columns, Kind, Tables, label, sys_id};
use crate::json::{Json, merged};

const DEFAULT: &str = include_str!("../../fixtures/servicenow.json");
const COLUMNS: &str = include_str!("../../fixtures/servicenow-columns.json");
const TASKS: [&str; 2] = ["incident", "change_request"];

pub(super) fn load(given: Option<&Value>) -> Result<Tables, String> {
    let mut fixture: Value = parse(DEFAULT)?;
    if let Some(given) = given {
        given.as_object().ok_or("the fixture is not an object")?;
        TASKS.iter().for_each(|table| fixture.put(table, json!([])));
        fixture = merged(fixture, given);
    }
    let built_in: BTreeMap<String, Columns> = parse(COLUMNS)?;
    let mut tables = Tables::default();
    for (table, rows) in fixture.entries().filter(|(table, _)| *table != "_columns") {
        let bases = ["*", if TASKS.contains(&table.as_str()) { "task" } else { "*" }, table];
        let mut columns: Columns = bases.iter().filter_map(|base| built_in.get(*base)).flat_map(Clone::clone).collect();
        if let Some(declared) = fixture.at("_columns").get(table) {
            columns.extend(parse::<Columns>(&declared.to_string())?);
        }
        for (name, _) in rows.items().iter().flat_map(Json::entries).filter(|(name, _)| !name.starts_with('_')) {
            columns.entry(name.clone()).or_default();
        }
        let rows = rows.items().iter().map(|given| row(table, &columns, given)).collect::<Result<_, _>>()?;
        tables.rows.insert(table.clone(), rows);
        tables.columns.insert(table.clone(), columns);
    }
    resolve_references(&mut tables)?;
    Ok(tables)
}

/// A complete row. Its sys_id derives from its number or name, or else from all that is given.
pub(super) fn row(table: &str, columns: &Columns, given: &Value) -> Result<Value, String> {
    given.as_object().ok_or(format!("a row of {table} is not an object"))?;
    let mut row = json!({});
    for (name, column) in columns {
        let text = given.get(name).map_or(column.default.clone(), Json::plain);
        row.put(name, if column.kind == Kind::Journal { json!(given.list(name)) } else { json!(text) });
    }
    for (name, value) in given.entries().filter(|(name, _)| name.starts_with('_')) {
        ["_hidden", "_denied"]
            .contains(&name.as_str())
            .then_some(())
            .ok_or(format!("{table}: `{name}` is not a known key"))?;
        row.put(name, value.clone());
    }
    if row.text("sys_id").is_empty() {
        let name = Some(label(&row).to_owned()).filter(|name| !name.is_empty()).unwrap_or_else(|| given.to_string());
        row.put("sys_id", sys_id(table, &name));
    }
    if table == "incident" {
        rules::complete_incident(&mut row, given);
    }
    Ok(row)
}

/// Turns the names in reference columns into sys_ids. A row that is named and missing is added.
fn resolve_references(tables: &mut Tables) -> Result<(), String> {
    let all = tables.columns.clone();
    for (table, name, column) in
        all.iter().flat_map(|(table, columns)| columns.iter().map(move |(name, column)| (table, name, column)))
    {
        let Some(target) = &column.reference else { continue };
        let columns = all.get(target).ok_or(format!("{table}.{name} refers to {target}, which the fixture lacks"))?;
        let mut ids = Vec::new();
        for text in tables.rows(table).iter().map(|row| row.at(name).plain()).collect::<Vec<_>>() {
            let is_id = text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
            if !text.is_empty() && !is_id && tables.identify(target, &text).is_none() {
                let key = if columns.contains_key("number") { "number" } else { "name" };
                tables.rows.entry(target.clone()).or_default().push(row(target, columns, &json!({key: text}))?);
            }
            ids.push(tables.identify(target, &text).unwrap_or(text));
        }
        tables.rows.entry(table.clone()).or_default().iter_mut().zip(ids).for_each(|(row, id)| row.put(name, id));
    }
    Ok(())
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_str(text).map_err(|error| format!("the fixture: {error}"))
}
