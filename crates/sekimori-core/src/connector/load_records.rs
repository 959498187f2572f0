//! Loads a connector's `[records]`.

use super::file::{FieldFile, Name, RecordFile, WordOr};
use super::{Connector, Field, Finder, Kind, Layout, Loader, Path, RecordType};
use crate::json::Json;
use crate::problem::Problem;

/// Cedar lets no namespace reuse the name of a global type.
const RESERVED: [&str; 4] = ["Action", "Agent", "Group", "Tool"];

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl Loader<'_> {
    pub(super) fn record(&self, name: &Name, file: &RecordFile) -> Result<RecordType, Problem> {
        self.require(is_identifier(name.get_ref()), name, "a record's name is letters, digits and `_`")?;
        self.require(!RESERVED.contains(&name.get_ref().as_str()), name, "policies already use this name")?;
        let mut fields: Vec<Field> = Vec::new();
        for (name, field) in &file.fields {
            let field = self.field(name, field)?;
            if let Some(other) = fields.iter().find(|other| other.path.overlaps(&field.path)) {
                let problem = self.problem(name, format!("`{name}` and `{}` overlap", other.name));
                return Err(problem.hint("a value hidden under one name would come out under the other"));
            }
            fields.push(field);
        }
        let id = self.field_named(&file.id, &fields)?;
        let is_id = |field: &Field| matches!(field.kind, Kind::String | Kind::Integer) && !field.path.is_list();
        self.require(fields.get(id).is_some_and(is_id), &file.id, "an id is one string or integer")?;
        let lookup = match file.lookup.as_ref().map(|lookup| lookup.get_ref()) {
            None => None,
            Some(WordOr::Word(tool)) => Some(Finder::Tool(tool.clone())),
            Some(WordOr::Table(table)) => {
                self.require(table.codec.get_ref() == "path", &table.codec, "the only look-up codec is `path`")?;
                let id_is_path = fields.get(id).is_some_and(|field| field.path == Path::key("path"));
                self.require(id_is_path, &file.id, "a file's id is its `path`")?;
                Some(Finder::Path { roots: table.roots.get_ref().clone() })
            }
        };
        let layout = Layout::new(fields.iter().map(|field| field.path.keys.as_slice()));
        Ok(RecordType { name: name.get_ref().clone(), id, lookup, fields, layout })
    }

    fn field(&self, name: &Name, file: &FieldFile) -> Result<Field, Problem> {
        let require = |holds, message| self.require(holds, name, message);
        for record in file.record.iter().chain(&file.refers) {
            self.file.records.get(record).ok_or_else(|| self.unknown_record(record))?;
        }
        let kind = match (&file.kind, &file.record) {
            (Some(kind), None) => kind.clone(),
            (None, Some(record)) => Kind::Record { name: record.get_ref().clone(), partial: file.partial },
            _ => {
                return Err(self.problem(name, format!("`{name}` needs either a `type` or a `record`")));
            }
        };
        let path = file.path.clone().unwrap_or_else(|| Path::key(name.get_ref()));
        let is_ordered = !path.is_list() && (!file.order.is_empty() || matches!(kind, Kind::Integer | Kind::Number));
        let can_be_found = |record| self.file.records.get(record).is_some_and(|record| record.lookup.is_some());
        require(is_identifier(name.get_ref()), "a field's name is letters, digits and `_`; its `path` may differ")?;
        require(!path.keys.is_empty() && !path.enters_items(), "a field's path has a key, and `[]` only at its end")?;
        require(!file.partial || file.record.is_some(), "only a nested `record` can be `partial`")?;
        require(file.order.is_empty() || kind == Kind::String, "only a string has an `order`")?;
        require(file.safe.is_none() || is_ordered, "`safe` needs one number, or one string with an `order`")?;
        require(file.refers.is_none() || matches!(kind, Kind::String | Kind::Integer), "ids are strings or integers")?;
        require(file.refers.as_ref().is_none_or(can_be_found), "the record that it `refers` to needs a `lookup`")?;
        let field = Field {
            name: name.get_ref().clone(),
            kind,
            group: file.group.clone(),
            path,
            optional: file.optional,
            order: file.order.clone(),
            safe: file.safe,
            default: file.default.as_ref().map(Json::from),
            refers: file.refers.as_ref().map(|record| record.get_ref().clone()),
        };
        require(field.default.as_ref().is_none_or(|value| field.admits(value)), "its `default` does not fit its type")?;
        Ok(field)
    }

    /// Checks that each record's `lookup` names a tool that can do the job.
    pub(super) fn check_lookups(&self, connector: &Connector) -> Result<(), Problem> {
        for (file, record) in self.file.records.values().zip(connector.records.values()) {
            let (Some(written), Some(finder)) = (&file.lookup, &record.lookup) else { continue };
            let problem = |message: String| Problem::at(self.source, written.span(), message);
            let (Finder::Tool(name) | Finder::Path { roots: name }) = finder;
            let Some(tool) = connector.tools.get(name) else {
                let known = connector.tools.keys().map(String::as_str);
                return Err(problem(format!("unknown tool `{name}`")).suggest(name, known));
            };
            let fits = match finder {
                Finder::Tool(_) => tool.lookup_argument(record).is_some(),
                Finder::Path { .. } => tool.verb == super::Verb::Read,
            };
            if !fits {
                return Err(problem(format!("`{name}` cannot look up a {}", record.name)).hint(
                    "a look-up is a read that returns its one `target`, or lists the records whose id `equals` an argument",
                ));
            }
        }
        Ok(())
    }
}
