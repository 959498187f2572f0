//! The types under which rules see a tool's arguments, derived from its JSON Schema.

use serde_json::Value;

use super::input_schema::{required, without_null};

#[derive(Debug)]
pub(crate) enum ArgumentType {
    String,
    Integer,
    Decimal,
    Boolean,
    Set(Box<ArgumentType>),
    Record(Vec<Attribute>),
}

#[derive(Debug)]
pub(crate) struct Attribute {
    pub(crate) name: String,
    pub(crate) kind: ArgumentType,
    pub(crate) default: Option<Value>,
    /// Whether a rule can read it without asking `has` first.
    pub(crate) is_certain: bool,
}

impl Attribute {
    /// An object's properties. One that has no single type is left out, so a rule that reads it does not load.
    pub(super) fn all_of(schema: &Value) -> Vec<Self> {
        let properties = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
        let attribute = |(name, property): (&String, &Value)| {
            let default = property.get("default").filter(|default| !default.is_null()).cloned();
            let is_required = required(schema).any(|required| required == name) && !allows_null(property);
            let is_certain = is_required || default.is_some();
            Some(Self { name: name.clone(), kind: ArgumentType::of(property)?, default, is_certain })
        };
        properties.filter_map(attribute).collect()
    }
}

impl ArgumentType {
    fn of(schema: &Value) -> Option<Self> {
        let schema = without_null(schema);
        let names: Vec<_> = type_names(schema).filter(|name| *name != "null").collect();
        let lists_strings =
            schema.get("enum").and_then(Value::as_array).is_some_and(|all| all.iter().all(Value::is_string));
        Some(match names.as_slice() {
            ["string"] => Self::String,
            [] if lists_strings => Self::String,
            ["integer"] => Self::Integer,
            ["number"] => Self::Decimal,
            ["boolean"] => Self::Boolean,
            ["array"] => Self::Set(Box::new(Self::of(schema.get("items")?)?)),
            ["object"] => Self::Record(Attribute::all_of(schema)),
            _ => return None,
        })
    }
}

fn type_names(schema: &Value) -> impl Iterator<Item = &str> {
    let names = match schema.get("type") {
        Some(Value::Array(names)) => names.as_slice(),
        name => name.map(std::slice::from_ref).unwrap_or_default(),
    };
    names.iter().filter_map(Value::as_str)
}

pub(super) fn allows_null(schema: &Value) -> bool {
    let alternatives = ["anyOf", "oneOf"].into_iter().filter_map(|key| schema.get(key)?.as_array()).flatten();
    alternatives.chain([schema]).flat_map(type_names).any(|name| name == "null")
}
