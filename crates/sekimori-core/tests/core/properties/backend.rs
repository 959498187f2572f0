//! An in-memory help desk. Its answers carry more than the connector names.

use std::fmt;

use serde_json::{Map, Value, json};

use super::desk::DEFAULT_LEVEL;

#[derive(Clone, PartialEq)]
pub(super) struct Backend {
    pub(super) records: Vec<Value>,
    /// Whether it heeds filters and limits.
    pub(super) obeys: bool,
}

impl Backend {
    pub(super) fn holding(&self, records: Vec<Value>) -> Self {
        Self { records, obeys: self.obeys }
    }

    pub(super) fn find(&self, id: &Value) -> Option<&Value> {
        self.records.iter().find(|record| record["id"] == *id)
    }

    /// Everything that a query finds, whatever its limit.
    pub(super) fn matching(&self, query: &Map<String, Value>) -> Vec<&Value> {
        let is_found = |record: &Value| {
            let note = record["note"].as_str().unwrap_or_default();
            query.get("team").is_none_or(|team| record["team"] == *team)
                && query.get("text").is_none_or(|text| note.contains(text.as_str().unwrap()))
        };
        self.records.iter().filter(|record| !self.obeys || is_found(record)).collect()
    }

    /// `None` is an error. A write is echoed but not kept, so that calls do not affect each other.
    pub(super) fn answer(&self, tool: &str, arguments: &Map<String, Value>) -> Option<Value> {
        let written = |mut record: Value| {
            record.as_object_mut().unwrap().extend(arguments.clone());
            record
        };
        match tool {
            "list_cases" => {
                let mut cases = self.matching(arguments);
                let total = cases.len();
                if let Some(limit) = arguments.get("limit").filter(|_| self.obeys) {
                    cases.truncate(limit.as_u64().unwrap().try_into().unwrap());
                }
                Some(json!({ "cases": cases, "total": total, "stored": self.records.len() }))
            }
            "get_case" => self.find(&arguments["id"]).cloned(),
            "update_case" => self.find(&arguments["id"]).cloned().map(written),
            "create_case" => Some(written(json!({ "id": 99, "level": DEFAULT_LEVEL, "score": 5 }))),
            _ => panic!("the desk has no tool {tool}"),
        }
    }
}

impl fmt::Debug for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (obeys: {})", json!(self.records), self.obeys)
    }
}
