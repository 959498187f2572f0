//! What is known of a record's fields.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::properties::desk::{FIELDS, LEVELS, OPTIONAL, get};

/// A field that is not in the map is unknown. One that is known to be absent is null.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Record {
    pub(super) known: BTreeMap<&'static str, Value>,
    pub(super) is_partial: bool,
}

impl Record {
    pub(crate) fn of(raw: &Value, is_partial: bool) -> Self {
        let know = |field| match get(raw, field) {
            None if is_partial => None,
            None | Some(Value::Null) => OPTIONAL.contains(&field).then_some((field, Value::Null)),
            Some(value) => fits(field, value).then(|| (field, value.clone())),
        };
        Self { known: FIELDS.into_iter().filter_map(know).collect(), is_partial }
    }

    pub(super) fn value(&self, field: &str) -> Option<&Value> {
        self.known.get(field).filter(|value| !value.is_null())
    }
}

fn fits(field: &str, value: &Value) -> bool {
    match field {
        "id" | "score" => value.is_i64(),
        "level" => LEVELS.iter().any(|level| value == level),
        "tags" => value.as_array().is_some_and(|tags| tags.iter().all(Value::is_string)),
        "links" => value.is_array(),
        _ => value.is_string(),
    }
}
