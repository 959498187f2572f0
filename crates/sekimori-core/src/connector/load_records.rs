//! Loads a connector's `[records]` and `[parts]`.

use indexmap::IndexMap;

use super::features;
use super::file::{FieldFile, Name, QueryFile, RecordFile};
use super::word_or::WordOr;
use super::{Connector, Field, FieldType, Finder, Layout, Loader, Path, QueryVocabulary, RecordType};
use crate::dialect::{Feature, QueryLanguage};
use crate::problem::Problem;

/// Cedar lets no namespace reuse the name of a global type.
const RESERVED: [&str; 4] = ["Action", "Agent", "Group", "Tool"];

pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl Loader<'_> {
    pub(super) fn record(&self, name: &Name, file: &RecordFile) -> Result<RecordType, Problem> {
        self.require(is_identifier(name.get_ref()), name, "a record's name is letters, digits and `_`")?;
        self.require(!RESERVED.contains(&name.get_ref().as_str()), name, "policies already use this name")?;
        let fields = self.fields(&file.fields, Some(file))?;
        let id_name = file.id.as_ref().ok_or_else(|| self.problem(name, format!("`{name}` needs an `id`")))?;
        let id = self.field_named(id_name, &fields)?;
        let is_id =
            |field: &&Field| matches!(field.kind, FieldType::String | FieldType::Integer) && !field.path.is_list();
        let id_field = fields.get(id).filter(is_id);
        self.require(id_field.is_some(), id_name, "an id is one string or integer")?;
        let lookup = match file.lookup.as_ref().map(|lookup| lookup.get_ref()) {
            None => None,
            Some(WordOr::Word(tool)) => Some(Finder::Tool(tool.clone())),
            Some(WordOr::Table(table)) => {
                self.require(table.codec.get_ref() == "path", &table.codec, "the only look-up codec is `path`")?;
                let id_is_path = id_field.is_some_and(|field| field.path == Path::key("path"));
                self.require(id_is_path, id_name, "a file's id is its `path`")?;
                Some(Finder::Path { roots: table.roots.get_ref().clone() })
            }
        };
        let selector_depth = file.selector.as_ref().map(|selector| selector.keys.len() + 1);
        Ok(RecordType {
            name: name.get_ref().clone(),
            id,
            label: file.label.as_ref().map(|label| self.field_named(label, &fields)).transpose()?,
            lookup,
            layout: self.layout(file, &fields)?.with_nulls_at(selector_depth.filter(|_| self.file.is_rest())),
            selector_depth,
            has_link: file.link.is_some(),
            wire_form: file.wire_form(),
            vocabulary: file.query.as_ref().map(|query| self.vocabulary(name, query, &fields)).transpose()?,
            fields,
        })
    }

    pub(super) fn part(&self, name: &Name, files: &IndexMap<Name, FieldFile>) -> Result<RecordType, Problem> {
        self.require(!self.file.records.contains_key(name), name, "a record has this name too")?;
        let fields = self.fields(files, None)?;
        Ok(RecordType {
            name: name.get_ref().clone(),
            id: fields.len(),
            label: None,
            lookup: None,
            layout: Layout::new(fields.iter().map(|field| field.path.keys.as_slice())),
            selector_depth: None,
            has_link: false,
            wire_form: None,
            vocabulary: None,
            fields,
        })
    }

    fn layout(&self, file: &RecordFile, fields: &[Field]) -> Result<Layout, Problem> {
        let link = file.link.as_ref().map(|key| Path::key(key.get_ref()));
        if let Some((key, path)) = file.link.as_ref().zip(link.as_ref()) {
            self.require(self.file.is_rest() && file.lookup.is_some(), key, "a `link` needs a REST `lookup`")?;
            self.require(!fields.iter().any(|field| field.path.overlaps(path)), key, "a field is there")?;
        }
        Ok(Layout::new(fields.iter().map(|field| &field.path).chain(&link).map(|path| path.keys.as_slice())))
    }

    pub(super) fn language(&self, file: &QueryFile) -> Result<Option<&'static Feature<dyn QueryLanguage>>, Problem> {
        let Some(name) = &file.language else { return Ok(None) };
        let languages = self.dialects.all(|dialect| dialect.query_languages);
        features::find(languages, name, "query language", |message| self.problem(name, message)).map(Some)
    }

    fn vocabulary(&self, record: &Name, file: &QueryFile, fields: &[Field]) -> Result<QueryVocabulary, Problem> {
        let span = |(name, members): (&Name, &Vec<Name>)| {
            let members = self.fields_named(members, fields)?;
            let is_queried = |member: &usize| fields.get(*member).is_some_and(|field| !field.query.is_empty());
            self.require(members.iter().all(is_queried), name, "each field that it spans needs a `query` name")?;
            Ok((name.get_ref().clone(), members))
        };
        Ok(QueryVocabulary {
            language: self.language(file)?.ok_or_else(|| self.problem(record, "its `query` needs a `language`"))?,
            functions: file.functions.clone(),
            sorts: file.sorts.clone(),
            spans: file.spans.iter().map(span).collect::<Result<_, Problem>>()?,
        })
    }

    /// Checks that each record's `lookup` names a tool that can do the job.
    pub(super) fn check_lookups(&self, connector: &Connector) -> Result<(), Problem> {
        for (file, record) in self.file.records.values().zip(connector.records.values()) {
            let (Some(written), Some(finder)) = (&file.lookup, &record.lookup) else { continue };
            let problem = |message: String| self.problem_at(written.span(), message);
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
