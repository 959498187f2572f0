//! Connectors: data that says what an upstream's tools mean. What a connector does not name does not pass.

mod consequences;
mod file;
mod layout;
mod load_records;
mod load_returns;
mod load_tools;
mod path;
mod record;
mod tool;

use std::sync::Arc;

use indexmap::IndexMap;

pub(crate) use self::consequences::{AttachmentParts, Consequences, Effect, MessageParts, Piece};
use self::file::{ConnectorFile, Name};
pub(crate) use self::layout::Layout;
pub(crate) use self::path::{Path, Site};
pub(crate) use self::record::{Field, Finder, Kind, RecordType, Side};
pub use self::tool::Verb;
pub(crate) use self::tool::{Argument, Codec, Links, Operation, Part, Returns, Role, Rows, ToolSpec};
use crate::problem::{Problem, Source, parse_toml};

/// The names of the connectors that ship in the binary.
pub const BUNDLED: [&str; 4] = ["filesystem", "git", "memory", "opaque"];

/// The text of a connector that ships in the binary.
pub fn bundled_connector(name: &str) -> Option<&'static str> {
    match name {
        "filesystem" => Some(include_str!("../../connectors/filesystem.toml")),
        "git" => Some(include_str!("../../connectors/git.toml")),
        "memory" => Some(include_str!("../../connectors/memory.toml")),
        "opaque" => Some(include_str!("../../connectors/opaque.toml")),
        _ => None,
    }
}

/// As a tool's or an argument's name: all those that are not named.
pub(crate) const ANY: &str = "*";

pub(crate) type RecordTypes = IndexMap<String, Arc<RecordType>>;

#[derive(Debug)]
pub(crate) struct Connector {
    pub(crate) records: RecordTypes,
    pub(crate) tools: IndexMap<String, Arc<ToolSpec>>,
}

impl Connector {
    pub(crate) fn parse(source: &Source) -> Result<Self, Problem> {
        let file: ConnectorFile = parse_toml(source)?;
        if let Some(version) = file.version.as_ref().filter(|version| *version.get_ref() != 1) {
            return Err(Problem::at(source, version.span(), "this release reads connectors of version 1"));
        }
        let loader = Loader { source, file: &file };
        let mut connector = Self { records: IndexMap::new(), tools: IndexMap::new() };
        for (name, record) in &file.records {
            connector.records.insert(name.get_ref().clone(), Arc::new(loader.record(name, record)?));
        }
        for (name, tool) in &file.tools {
            connector.tools.insert(name.get_ref().clone(), Arc::new(loader.tool(name, tool, &connector.records)?));
        }
        loader.check_lookups(&connector)?;
        Ok(connector)
    }
}

/// Resolves a connector file's names, reporting mistakes at their lines.
struct Loader<'a> {
    source: &'a Source,
    file: &'a ConnectorFile,
}

impl Loader<'_> {
    fn problem(&self, name: &Name, message: impl Into<String>) -> Problem {
        Problem::at(self.source, name.span(), message)
    }

    fn require(&self, holds: bool, name: &Name, message: &str) -> Result<(), Problem> {
        if holds { Ok(()) } else { Err(self.problem(name, format!("`{name}`: {message}"))) }
    }

    fn unknown_record(&self, name: &Name) -> Problem {
        let known = self.file.records.keys().map(|known| known.get_ref().as_str());
        self.problem(name, format!("unknown record `{name}`")).suggest(name.get_ref(), known)
    }

    fn record_named(&self, name: &Name, records: &RecordTypes) -> Result<Arc<RecordType>, Problem> {
        records.get(name.get_ref()).cloned().ok_or_else(|| self.unknown_record(name))
    }

    fn field_named(&self, name: &Name, fields: &[Field]) -> Result<usize, Problem> {
        fields.iter().position(|field| field.name == *name.get_ref()).ok_or_else(|| {
            let known = fields.iter().map(|field| field.name.as_str());
            self.problem(name, format!("unknown field `{name}`")).suggest(name.get_ref(), known)
        })
    }
}
