//! What the generators and the model know of `desk.toml`: its fields, its tools, and calls of them.

use std::fmt;

use serde_json::{Map, Value, json};

pub(super) const FIELDS: [&str; 8] = ["id", "team", "level", "score", "note", "email", "tags", "links"];
pub(super) const OPTIONAL: [&str; 4] = ["note", "email", "tags", "links"];
pub(super) const TEXT: [&str; 5] = ["team", "note", "email", "tags", "links"];
pub(super) const WRITABLE: [&str; 4] = ["team", "level", "score", "note"];
pub(super) const LEVELS: [&str; 3] = ["low", "mid", "high"];
pub(super) const DEFAULT_LEVEL: &str = "mid";

/// Each pattern, with the only texts of its kind that records hold.
pub(super) const SECRETS: [(&str, [&str; 2]); 2] =
    [("email", ["ann@example.com", "robert@example.org"]), ("phone", ["415-555-0100", "03-1234-5678"])];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    List,
    Get,
    View,
    Update,
    Create,
}

impl Action {
    pub(super) const READS: [Self; 3] = [Self::List, Self::Get, Self::View];
    pub(super) const WRITES: [Self; 2] = [Self::Update, Self::Create];

    pub(super) fn tool(self) -> &'static str {
        match self {
            Self::List => "list_cases",
            Self::Get => "get_case",
            Self::View => "view",
            Self::Update => "update_case",
            Self::Create => "create_case",
        }
    }

    pub(super) fn is_write(self) -> bool {
        Self::WRITES.contains(&self)
    }

    pub(super) fn cedar(self) -> String {
        let separator = if self == Self::View { ':' } else { '.' };
        format!(r#"Action::"desk{separator}{}""#, self.tool())
    }

    pub(super) fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::List => &["team", "text", "limit"],
            Self::Get => &["id"],
            Self::View => &[],
            Self::Update => &["id", "team", "level", "score", "note"],
            Self::Create => &WRITABLE,
        }
    }

    /// The definition that the backend gives the tool.
    pub(super) fn definition(self) -> Value {
        let schema = |name: &str| match name {
            "id" | "score" | "limit" => json!({ "type": "integer" }),
            "note" => json!({ "type": ["string", "null"] }),
            _ => json!({ "type": "string" }),
        };
        let properties: Map<_, _> = self.arguments().iter().map(|name| (name.to_string(), schema(name))).collect();
        let required: &[&str] = match self {
            Self::Get | Self::Update => &["id"],
            Self::Create => &["team"],
            Self::List | Self::View => &[],
        };
        let input = json!({ "type": "object", "properties": properties, "required": required });
        json!({ "name": self.tool(), "inputSchema": input })
    }
}

#[derive(Clone, PartialEq)]
pub(super) struct Call {
    pub(super) action: Action,
    pub(super) arguments: Map<String, Value>,
    /// Of a Friday.
    pub(super) hour: i8,
}

impl Call {
    pub(super) fn with(&self, arguments: Map<String, Value>) -> Self {
        Self { arguments, ..*self }
    }

    /// How nested and echoed records are judged during this call.
    pub(super) fn view(&self) -> Self {
        Self { action: Action::View, arguments: Map::new(), hour: self.hour }
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({}) at {}:30", self.action.tool(), json!(self.arguments), self.hour)
    }
}

/// Whether a `@field_group` value covers a field.
pub(super) fn covers(names: &str, field: &str) -> bool {
    names.split(", ").any(|name| match name {
        "summary" => ["id", "team", "level"].contains(&field),
        "private" => ["note", "email"].contains(&field),
        _ => name == field,
    })
}

pub(super) fn get<'a>(record: &'a Value, field: &str) -> Option<&'a Value> {
    if field == "email" { record.pointer("/contact/email") } else { record.get(field) }
}

/// `None` takes the field away.
pub(super) fn put(record: &mut Value, field: &str, value: Option<Value>) {
    let (key, value) = match field {
        "email" => ("contact", value.map(|email| json!({ "email": email }))),
        _ => (field, value),
    };
    let members = record.as_object_mut().unwrap();
    match value {
        Some(value) => members.insert(key.into(), value),
        None => members.shift_remove(key),
    };
}

/// Applies `change` to each text in a value.
pub(super) fn map_text(value: &Value, change: &impl Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => items.iter().map(|item| map_text(item, change)).collect(),
        Value::Object(members) => members.iter().map(|(key, member)| (key.clone(), map_text(member, change))).collect(),
        other => other.clone(),
    }
}

pub(super) fn mask(value: &Value, pattern: &str) -> Value {
    let (_, [one, other]) = SECRETS.into_iter().find(|(name, _)| *name == pattern).unwrap();
    let placeholder = format!("[{pattern}]");
    map_text(value, &|text| text.replace(one, &placeholder).replace(other, &placeholder))
}
