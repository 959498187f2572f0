//! What is sent to an upstream.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::catalog::{Tool, ToolPin};
use crate::connector::{Field, Path, Role, Verb};
use crate::response::Answer;
use crate::rest::{self, HttpCall};

/// How deep the blocks of an error may nest for its text to be read.
const ERROR_DEPTH: usize = 16;

/// A call for an upstream. Only this crate makes one: a look-up, or a call that has passed the gate.
#[derive(Clone, Debug)]
pub struct Request {
    pub(crate) tool: Arc<Tool>,
    pub(super) arguments: Map<String, Value>,
}

impl Request {
    /// `fetches` says which fields of the returned records to ask for, if the tool has a selector.
    pub(super) fn new(tool: &Arc<Tool>, arguments: Value, fetches: impl Fn(usize, &Field) -> bool) -> Self {
        let mut arguments = if let Value::Object(members) = arguments { members } else { Map::new() };
        let fixed = tool.spec.arguments.iter().filter_map(|it| Some((it.send.clone()?, it.path.as_key()?)));
        arguments.extend(fixed.map(|(value, name)| (name.to_owned(), value)));
        arguments.extend(selector(tool, fetches));
        tool.spec.encode_json_args(&mut arguments);
        Self { tool: tool.clone(), arguments }
    }

    /// The upstream's own name for the tool.
    pub fn tool(&self) -> &str {
        &self.tool.name
    }

    /// The arguments, as the gate has narrowed them.
    pub fn arguments(&self) -> &Map<String, Value> {
        &self.arguments
    }

    /// Whether the tool changes anything, and so must be sent at most once.
    pub fn is_write(&self) -> bool {
        self.tool.spec.verb != Verb::Read
    }

    /// Whether it is for one page of a listing, so that a further request of the same call gets other records.
    pub fn is_paged(&self) -> bool {
        let has = |role| self.tool.argument(&role).is_some();
        !self.is_write() && (has(Role::PageNumber) || has(Role::Offset) || has(Role::Cursor))
    }

    /// Whether the gate has left these arguments as they were given. A null counts as absent.
    pub fn has_arguments(&self, given: &Map<String, Value>) -> bool {
        // An argument that holds JSON as text has been parsed and written anew, which changes only its spelling.
        let is_respelt = |name: &String| self.tool.spec.json_args.contains(name);
        let is_within = |some: &Map<String, Value>, all: &Map<String, Value>| {
            some.iter().all(|(name, value)| value.is_null() || is_respelt(name) || all.get(name) == Some(value))
        };
        is_within(given, &self.arguments) && is_within(&self.arguments, given)
    }

    /// The definition that the upstream must still give the tool.
    pub fn pin(&self) -> ToolPin<'_> {
        ToolPin(&self.tool)
    }

    /// Whether an error in answer to it says that the record is missing. `None` if its connector cannot tell.
    pub fn finds_missing(&self, error: Answer<'_>) -> Option<bool> {
        let words = self.tool.spec.not_found.as_ref()?;
        Some(error.text(ERROR_DEPTH).is_ok_and(|text| text.contains(words)))
    }

    /// The URI to read; `None` if it is for no resource, or a value cannot stay in its place.
    pub fn uri(&self) -> Option<String> {
        self.tool.uri.as_ref()?.expand(&self.arguments)
    }

    /// The request for a REST upstream; `None` for any other, or if an id cannot stay in its place in the path.
    pub fn http(&self) -> Option<HttpCall> {
        rest::call(&self.tool.spec, &self.arguments)
    }

    /// The arguments without what the boundary did only to be able to send the call and read its reply.
    pub(super) fn as_asked(&self, judged: &Value) -> Map<String, Value> {
        let (spec, mut arguments) = (&self.tool.spec, self.arguments.clone());
        let reworked = spec.arguments.iter().filter(|it| it.send.is_some() || it.role.is_about_reply());
        // More lines may be fetched than are handed over.
        let counts =
            self.tool.line_arguments().iter().filter_map(|name| Some((name.to_string(), judged.get(name)?.clone())));
        arguments.extend(counts);
        for name in reworked.filter_map(|it| it.path.as_key()).chain(spec.json_args.iter().map(String::as_str)) {
            arguments.shift_remove(name);
            arguments.extend(judged.get(name).map(|value| (name.to_owned(), value.clone())));
        }
        arguments
    }
}

fn selector(tool: &Tool, fetches: impl Fn(usize, &Field) -> bool) -> Option<(String, Value)> {
    let (name, kind) = (tool.argument(&Role::Selects)?, &tool.spec.rows()?.record);
    let fetched =
        kind.fields.iter().enumerate().filter(|(position, it)| *position == kind.id || fetches(*position, it));
    // An empty selector would ask for everything, so the id is named even if it comes unasked.
    let names = fetched.filter_map(|(position, it)| it.select.as_ref().or((position == kind.id).then_some(&it.name)));
    let names: Vec<_> = names.map(String::as_str).collect::<indexmap::IndexSet<_>>().into_iter().collect();
    let is_list = tool.signature.keyword(&Path::key(name), "type").is_some_and(|kind| kind == "array");
    Some((name.to_owned(), if is_list { names.into() } else { names.join(",").into() }))
}
