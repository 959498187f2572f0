//! Connectors: data that says what an upstream's tools mean. What a connector does not name does not pass.

mod consequences;
mod extension;
mod features;
mod field;
mod file;
mod layout;
mod load_arguments;
mod load_fields;
mod load_flow;
mod load_records;
mod load_rest;
mod load_returns;
mod load_tools;
mod misfit;
mod paging;
mod path;
mod record;
mod rest;
mod returns;
mod site;
mod tool;
mod word_or;

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;

pub(crate) use self::consequences::{AttachmentParts, Consequences, Effect, MessageParts, Piece};
pub use self::extension::ConnectorOutline;
pub use self::features::connector_schema;
pub(crate) use self::field::{Field, FieldType, Nesting, Side};
use self::file::{ConnectorFile, Name};
pub(crate) use self::layout::Layout;
pub(crate) use self::misfit::{Flaw, Misfit};
pub use self::paging::Paging;
pub(crate) use self::path::{Location, Path};
pub(crate) use self::record::{Finder, QueryVocabulary, RecordType};
pub(crate) use self::rest::{Carrier, Endpoint, Http, Rest, Template, Wire};
pub(crate) use self::returns::{Codec, Links, Returns, Rows, Section};
use self::site::SiteFile;
pub(crate) use self::site::{ASSET, PAGE, Website};
pub use self::tool::Verb;
pub(crate) use self::tool::{Argument, Operation, Role, ToolSpec, Via};
use crate::dialect::{Dialects, Driver, Feature, TextGuard};
use crate::problem::{Problem, Source};

/// As a tool's or an argument's name: all those that are not named.
pub(crate) const ANY: &str = "*";

pub(crate) type RecordTypes = IndexMap<String, Arc<RecordType>>;

#[derive(Debug)]
pub(crate) struct Connector {
    /// Records and parts.
    pub(crate) records: RecordTypes,
    pub(crate) tools: IndexMap<String, Arc<ToolSpec>>,
    pub(crate) rest: Option<Rest>,
    pub(crate) site: Option<Website>,
    /// There is one if its tools drive a program that shows pages.
    pub(crate) driver: Option<&'static Feature<dyn Driver>>,
    /// Whether it defines its tools, as no server lists them.
    pub(crate) defines_tools: bool,
}

impl Connector {
    /// `base` is the pinned text of the connector that it extends.
    pub(crate) fn parse(source: &Source, base: Option<&Source>, dialects: Dialects) -> Result<Self, Problem> {
        let file = extension::read(source, base, dialects)?;
        let loader = Loader { source, file: &file, dialects, text_guards: dialects.text_guards(&file.feature_names()) };
        let defines_tools = file.is_rest() || file.adapter.is_some();
        let mut connector = Self {
            records: IndexMap::new(),
            tools: IndexMap::new(),
            rest: None,
            site: None,
            driver: file.driver,
            defines_tools,
        };
        for (name, record) in &file.records {
            connector.records.insert(name.get_ref().clone(), Arc::new(loader.record(name, record)?));
        }
        for (name, fields) in &file.parts {
            connector.records.insert(name.get_ref().clone(), Arc::new(loader.part(name, fields)?));
        }
        for (name, tool) in &file.tools {
            connector.tools.insert(name.get_ref().clone(), Arc::new(loader.tool(name, tool, &connector.records)?));
        }
        connector.site = loader.site(&mut connector.tools)?;
        if connector.tools.is_empty() {
            return Err(loader.problem_at(0..0, "a connector names at least one tool, under `[tools.NAME]`"));
        }
        loader.check_lookups(&connector)?;
        loader.check_choices(&connector)?;
        connector.rest = loader.rest(&connector)?;
        Ok(connector)
    }
}

/// Resolves a connector file's names, reporting mistakes at their lines.
struct Loader<'a> {
    source: &'a Source,
    file: &'a ConnectorFile,
    dialects: Dialects,
    /// The guards of the dialects that the file uses.
    text_guards: Vec<TextGuard>,
}

impl Loader<'_> {
    fn problem(&self, name: &Name, message: impl Into<String>) -> Problem {
        self.problem_at(name.span(), message)
    }

    /// What an extension breaks in the bundled connector is reported at its `extends`.
    fn problem_at(&self, span: Range<usize>, message: impl Into<String>) -> Problem {
        let extends = self.file.extends.as_ref().filter(|_| span.start > self.source.text().len());
        Problem::at(self.source, extends.map_or(span, Name::span), message)
    }

    fn require(&self, holds: bool, name: &Name, message: &str) -> Result<(), Problem> {
        if holds { Ok(()) } else { Err(self.problem(name, format!("`{name}`: {message}"))) }
    }

    fn unknown_record(&self, name: &Name) -> Problem {
        let known = self.file.records.keys().chain(self.file.parts.keys()).map(|known| known.get_ref().as_str());
        self.problem(name, format!("unknown record `{name}`")).suggest(name.get_ref(), known)
    }

    fn record_named(&self, name: &Name, records: &RecordTypes) -> Result<Arc<RecordType>, Problem> {
        records.get(name.get_ref()).cloned().ok_or_else(|| self.unknown_record(name))
    }

    fn can_be_found(&self, record: &Name) -> bool {
        self.file.records.get(record).is_some_and(|record| record.lookup.is_some())
    }

    fn fields_named(&self, names: &[Name], fields: &[Field]) -> Result<Vec<usize>, Problem> {
        names.iter().map(|name| self.field_named(name, fields)).collect()
    }

    fn field_named(&self, name: &Name, fields: &[Field]) -> Result<usize, Problem> {
        fields.iter().position(|field| field.name == *name.get_ref()).ok_or_else(|| {
            let known = fields.iter().map(|field| field.name.as_str());
            self.problem(name, format!("unknown field `{name}`")).suggest(name.get_ref(), known)
        })
    }
}
