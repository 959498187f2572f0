//! Builds the tool definition that one agent is shown, with schemas that fit what it can send and get back.

use serde_json::{Map, Value, json};

use super::Plan;
use crate::catalog::{Offering, output_schema};
use crate::connector::{Field, FieldType, Links, Path, Returns, Role, Rows, Section, Verb};
use crate::dialect::QueryNames;
use crate::policy::Slice;

/// It is said of every tool and to every agent, so that it tells nothing of what is hidden.
const NOTICE: &str = "Policy may limit this tool's results.";

pub(super) fn of(plan: &Plan) -> Value {
    if plan.offering() == Offering::Tool { of_tool(plan) } else { of_listed(plan) }
}

/// A resource's or a prompt's.
fn of_listed(plan: &Plan) -> Value {
    let texts = |object: &Value, keys: &[&str]| -> Map<_, _> {
        keys.iter().filter_map(|key| Some((key.to_string(), object.get(key)?.as_str()?.into()))).collect()
    };
    let (tool, listed) = (&plan.tool, plan.tool.pinned.get("listed").unwrap_or(&Value::Null));
    let mut members = texts(listed, &["uri", "uriTemplate", "name", "title", "description", "mimeType"]);
    members.extend(tool.spec.description.clone().map(|text| ("description".into(), text.into())));
    if let (Offering::Prompt, name) = Offering::of(&tool.exposed) {
        let argument = |listed: &Value| {
            let name = listed.get("name")?.as_str().filter(|name| tool.signature.at(&Path::key(name)).is_some())?;
            let mut members = texts(listed, &["name", "title", "description"]);
            members.insert("required".into(), tool.signature.is_required(name).into());
            Some(Value::Object(members))
        };
        let arguments = listed.get("arguments").and_then(Value::as_array).into_iter().flatten().filter_map(argument);
        members.extend([("name".into(), name.into()), ("arguments".into(), arguments.collect())]);
    }
    Value::Object(members)
}

fn of_tool(plan: &Plan) -> Value {
    let (tool, spec) = (&plan.tool, &plan.tool.spec);
    let pinned_text = |key: &str| tool.pinned.get(key).and_then(Value::as_str);
    let description = spec.description.as_deref().or(pinned_text("description")).unwrap_or_default();
    let members = [
        ("name", Some(tool.exposed.as_str().into())),
        ("title", pinned_text("title").map(Value::from)),
        ("description", Some(format!("{description}\n\n{NOTICE}").trim_start().into())),
        ("inputSchema", Some(input_schema(plan))),
        ("outputSchema", result_schema(plan).and_then(output_schema::with_notices)),
        // The upstream's own hints are not reliable; the connector's verb is what policy goes by.
        ("annotations", Some(json!({ "readOnlyHint": spec.verb == Verb::Read }))),
    ];
    members.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

/// Leaves out the optional arguments that would only get the call denied.
fn input_schema(plan: &Plan) -> Value {
    let (signature, mut schema) = (&plan.tool.signature, plan.tool.signature.schema.clone());
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for name in plan.barred.iter().filter_map(|path| path.as_key()).filter(|name| !signature.is_required(name)) {
            properties.shift_remove(name);
        }
        let cursor = json!({ "type": "string", "description": "The cursor from the previous page of the same query." });
        properties.extend(plan.tool.argument(&Role::Cursor).map(|name| (name.to_owned(), cursor)));
        if let Some(offset) = plan.tool.argument(&Role::Offset).filter(|_| plan.seals_cursors()) {
            properties.shift_remove(offset);
        }
        if let Some(Value::Object(query)) = plan.tool.argument(&Role::Query).and_then(|name| properties.get_mut(name)) {
            query.insert(
                "description".into(),
                QueryNames::of(plan).map(|names| names.description()).unwrap_or_default().into(),
            );
        }
    }
    schema
}

fn result_schema(plan: &Plan) -> Option<Value> {
    match &plan.tool.spec.returns {
        Returns::Nothing => Some(json!({ "type": "object" })),
        // A masked value may no longer fit a format or an enum.
        Returns::Content if !plan.gate.may.content.is_untouched() => None,
        Returns::Content => output_schema::passed_on(plan.tool.pinned.get("outputSchema")?, plan.is_write()),
        Returns::Records(rows) => {
            let record = record_schema(rows, plan.rows.as_deref().or(plan.agent_view.view(&rows.record)), &plan.gate);
            if rows.at.keys.is_empty() && !rows.at.is_list() {
                return Some(record);
            }
            Some(rows.envelope.schema(&|section| match Rows::SECTIONS.get(section)? {
                Section::Records => Some(list_if(rows.at.is_list(), record.clone())),
                Section::Links => rows.links.as_ref().map(|links| list_if(true, link_schema(links))),
                Section::Next => Some(json!({ "type": "string" })),
                Section::Total | Section::Start | Section::Length => Some(json!({ "type": "integer" })),
                Section::Last => Some(json!({ "type": "boolean" })),
            }))
        }
    }
}

/// An echo is shaped by the write's own rules, `gate`, as well as by `shown`. No rules are about a part.
fn record_schema(rows: &Rows, shown: Option<&Slice>, gate: &Slice) -> Value {
    let same_type = gate.record.as_ref().is_some_and(|record| record.name == rows.record.name);
    rows.record.layout.schema(&|position| {
        let Some(field) = rows.record.fields.get(position) else { return Some(json!({ "type": "string" })) };
        let redacts = |slice: &Slice| slice.may.field(position).redacted;
        let may_be_redacted = shown.is_some_and(redacts) || (same_type && redacts(gate));
        let is_removed = field.kind == FieldType::Links
            || rows.only.as_ref().is_some_and(|only| !only.contains(&position))
            || shown.is_some_and(|shown| shown.always.field(position).removed);
        let schema =
            if rows.record.wire_form.is_some() { json!({ "type": ["string", "object"] }) } else { field_schema(field) };
        match (is_removed, may_be_redacted) {
            (true, _) => None,
            (_, true) if schema != json!({ "type": "string" }) => {
                Some(json!({ "anyOf": [schema, { "type": "string" }] }))
            }
            _ => Some(schema),
        }
    })
}

fn field_schema(field: &Field) -> Value {
    let name = if field.path.enters_items() { Some("object") } else { field.json_type() };
    let item = name.map_or(json!({}), |name| json!({ "type": name }));
    list_if(field.path.is_list(), item)
}

fn link_schema(links: &Links) -> Value {
    let properties: Map<_, _> = links.ends.iter().chain(&links.text).map(|key| (key.clone(), json!({}))).collect();
    json!({ "type": "object", "properties": properties })
}

fn list_if(is_list: bool, item: Value) -> Value {
    if is_list { json!({ "type": "array", "items": item }) } else { item }
}
