//! Requests, replies and effects, as the services see them.

use std::collections::BTreeMap;

use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::{Value, json};

use crate::json::Json;

pub(crate) struct Request {
    pub method: String,
    pub path: String,
    pub query: Vec<(String, String)>,
    pub headers: BTreeMap<String, String>,
    pub text: String,
    /// Null unless `text` is JSON.
    pub body: Value,
}

impl Request {
    pub(super) fn new(parts: &Parts, body: &[u8]) -> Request {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Request {
            method: parts.method.to_string(),
            path: parts.uri.path().to_owned(),
            query: serde_urlencoded::from_str(parts.uri.query().unwrap_or_default()).unwrap_or_default(),
            headers: parts.headers.iter().map(|(name, value)| (name.to_string(), text(value.as_bytes()))).collect(),
            text: text(body),
            body: serde_json::from_slice(body).unwrap_or_default(),
        }
    }

    pub(crate) fn segments(&self) -> Vec<&str> {
        self.path.split('/').filter(|segment| !segment.is_empty()).collect()
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub(crate) fn param(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Every value of a parameter, in the query or at the top of the body.
    pub(crate) fn args(&self, name: &str) -> Vec<String> {
        let in_query = self.query.iter().filter(|(key, _)| key == name).map(|(_, value)| value.clone());
        in_query.chain(self.body.list(name).iter().map(Json::plain)).collect()
    }

    pub(crate) fn arg(&self, name: &str) -> String {
        self.args(name).into_iter().next().unwrap_or_default()
    }

    /// The words of a parameter that may be repeated, or be a comma list.
    pub(crate) fn words(&self, name: &str) -> Vec<String> {
        self.args(name).join(",").split(',').map(str::trim).filter(|word| !word.is_empty()).map(Into::into).collect()
    }

    pub(super) fn logged(&self, reply: &Reply) -> Value {
        let one_or_many = |values: Vec<&String>| if let [one] = values.as_slice() { json!(one) } else { json!(values) };
        let values = |name| self.query.iter().filter(|(key, _)| key == name).map(|(_, value)| value).collect();
        let query: Value = self.query.iter().map(|(name, _)| (name, one_or_many(values(name)))).collect();
        let body = if self.body.is_null() && !self.text.is_empty() { json!(self.text) } else { self.body.clone() };
        json!({
            "method": self.method, "path": self.path, "query": query, "headers": self.headers, "body": body,
            "status": reply.status, "answer": reply.body, "bytes": reply.body.len(),
        })
    }
}

pub(crate) struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

/// Either way a reply is sent; an `Err` lets a refusal leave early.
pub(crate) type Answer = Result<Reply, Reply>;

impl Reply {
    pub(crate) fn empty(status: u16) -> Reply {
        Reply { status, headers: Vec::new(), body: String::new() }
    }

    pub(crate) fn typed(status: u16, media_type: &str, body: String) -> Reply {
        Reply { body, ..Reply::empty(status) }.with("content-type", format!("{media_type};charset=UTF-8"))
    }

    pub(crate) fn json(status: u16, body: Value) -> Reply {
        Reply::typed(status, "application/json", body.to_string())
    }

    pub(crate) fn with(mut self, name: &str, value: impl ToString) -> Reply {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let mut response = Response::new(self.body.into());
        *response.status_mut() = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        for (name, value) in self.headers {
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
                response.headers_mut().insert(name, value);
            }
        }
        response
    }
}

/// One change to one record. `before` and `after` hold the fields that differ, in the fixture's form.
#[derive(Clone, Debug, Serialize)]
pub struct Effect {
    pub kind: &'static str,
    pub table: String,
    pub record: String,
    pub before: Value,
    pub after: Value,
}

impl Effect {
    pub(crate) fn new(kind: &'static str, table: &str, record: &str, before: &Value, after: &Value) -> Effect {
        const BOOKKEEPING: [&str; 3] = ["updated", "changelog", "sys_updated_on"];
        let changed = |this: &Value, other: &Value| {
            let differs =
                |(key, value): &(&String, &Value)| other.at(key) != *value && !BOOKKEEPING.contains(&key.as_str());
            this.entries().filter(differs).map(|(key, value)| (key, value.clone())).collect()
        };
        let (before, after) = (changed(before, after), changed(after, before));
        Effect { kind, table: table.to_owned(), record: record.to_owned(), before, after }
    }
}
