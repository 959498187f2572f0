//! Loads what a connector says that a tool returns.

use std::sync::Arc;

use super::file::{LinksFile, Name, ReturnsFile, ToolFile};
use super::word_or::WordOr;
use super::{Codec, FieldType, Layout, Links, Loader, Path, RecordType, RecordTypes, Returns, Rows};
use crate::dialect::Prose;
use crate::problem::Problem;
use crate::response::Notice;

/// Where a list goes that the upstream returns bare, since structured content is always an object.
const BARE_LIST: &str = "items";

impl Loader<'_> {
    pub(super) fn returns(
        &self,
        name: &Name,
        file: &ToolFile,
        records: &RecordTypes,
        subject: Option<&Arc<RecordType>>,
    ) -> Result<Returns, Problem> {
        match &file.returns {
            None => Ok(Returns::Nothing),
            Some(WordOr::Word(word)) if word == "content" => Ok(Returns::Content),
            Some(WordOr::Word(word)) => Err(self
                .problem(name, format!("`{name}` cannot return `{word}`"))
                .hint(r#"write `returns = "content"`, or a table such as { record = "Order", at = "orders[]" }"#)),
            Some(WordOr::Table(table)) => {
                let record = self.record_named(&table.record, records)?;
                let is_subject = subject.is_some_and(|subject| Arc::ptr_eq(subject, &record));
                let codec = self.codec(table.codec.as_ref())?;
                self.check_codec(codec, table, &record, is_subject)?;
                let of = self.owning_field(table, &record, subject)?;
                Ok(Returns::Records(Box::new(Rows { of, ..self.rows(table, codec, record)? })))
            }
        }
    }

    /// Policy reaches parts only through the field that they belong to.
    fn owning_field(
        &self,
        file: &ReturnsFile,
        record: &RecordType,
        subject: Option<&Arc<RecordType>>,
    ) -> Result<Option<usize>, Problem> {
        let fits = record.is_part() == file.of.is_some() && (file.of.is_none() || subject.is_some());
        self.require(fits, &file.record, "a part, and no record, is returned as `of` a field of the tool's target")?;
        file.of.as_ref().zip(subject).map(|(field, subject)| self.field_named(field, &subject.fields)).transpose()
    }

    fn codec(&self, name: Option<&Name>) -> Result<Codec, Problem> {
        let Some(name) = name else { return Ok(Codec::Json) };
        let built_in = Codec::BUILT_IN.iter().map(|codec| (codec.name, *codec.code));
        let of_dialects = self.dialects.all(|dialect| dialect.text_codecs);
        let known = built_in.chain(of_dialects.map(|codec| (codec.name, Codec::Dialect(codec.code))));
        match known.clone().find(|(known, _)| known == name.get_ref()) {
            Some((_, codec)) => Ok(codec),
            None => Err(self
                .problem(name, format!("unknown codec `{name}`"))
                .suggest(name.get_ref(), known.map(|(name, _)| name))),
        }
    }

    fn check_codec(
        &self,
        codec: Codec,
        file: &ReturnsFile,
        record: &RecordType,
        is_subject: bool,
    ) -> Result<(), Problem> {
        let require = |holds, message| self.require(holds, &file.record, message);
        require(
            codec.fills_field() == file.field.is_some(),
            "a codec that gives a target's text, and no other, fills a `field`",
        )?;
        if codec.is_json() {
            return Ok(());
        }
        if codec.returns_targets() {
            return require(is_subject, "this codec returns the tool's own target");
        }
        let needs_no_folder = matches!(codec.prose(), Some(Prose::PathLines));
        require(is_subject || needs_no_folder, "this codec lists the folder that the tool targets")?;
        require(record.is_file() && file.at.is_list(), "this codec gives a list of records found by `path`")
    }

    fn rows(&self, file: &ReturnsFile, codec: Codec, record: Arc<RecordType>) -> Result<Rows, Problem> {
        let require = |holds, message| self.require(holds, &file.record, message);
        let links = file.links.as_ref().map(|links| self.links(links, &record)).transpose()?;
        let at = if file.at.is_list() && file.at.keys.is_empty() { &Path::key(BARE_LIST) } else { &file.at };
        let figures = [&file.total, &file.next, &file.start, &file.length, &file.last].map(Option::as_ref);
        let sections: Vec<_> = [Some(at), links.as_ref().map(|links| &links.at)].into_iter().chain(figures).collect();
        let given = || sections.iter().flatten();
        let overlaps = |a: &&Path| given().filter(|b| a.overlaps(b)).count() > 1;
        require(!file.at.enters_items(), "`at` has `[]` only at its end")?;
        require(file.at.is_list() || given().count() == 1, "`total`, `links` and paging need a list")?;
        require(!figures.into_iter().flatten().any(Path::is_list), "`total` and paging are single values")?;
        require(!given().any(overlaps), "two of its paths overlap")?;
        let is_reserved = |path: &Path| path.keys.first().is_some_and(|key| key == Notice::MEMBER);
        let fields_at_root = record.fields.iter().map(|field| &field.path).filter(|_| at.keys.is_empty());
        require(
            !given().copied().chain(fields_at_root).any(is_reserved),
            "the key `_sekimori` is reserved for notices",
        )?;
        require(!file.lookup || record.lookup.is_some(), "`lookup` needs a record that has one")?;
        let lists_records = file.at.is_list() && codec.is_json() && !record.is_part();
        require(!file.bare_ids || lists_records, "`bare_ids` needs a JSON list of records")?;
        let field = file.field.as_ref().map(|name| self.field_named(name, &record.fields)).transpose()?;
        let is_text = |position| record.fields.get(position).is_some_and(|f: &super::Field| f.kind == FieldType::Text);
        require(field.is_none_or(is_text), "the `field` that a codec fills has the type `text`")?;
        let envelope = Layout::new(sections.iter().map(|section| section.map_or(&[][..], |path| &path.keys)));
        Ok(Rows {
            only: file.only.as_ref().map(|names| self.fields_named(names, &record.fields)).transpose()?,
            record,
            at: file.at.clone(),
            partial: file.partial || file.lookup,
            lookup: file.lookup,
            bare_ids: file.bare_ids,
            of: None,
            codec,
            field,
            links,
            next: file.next.clone(),
            total: file.total.clone(),
            total_header: file.total_header.clone(),
            total_at_end: file.total_at_end,
            sparse: file.sparse,
            envelope,
        })
    }

    fn links(&self, file: &LinksFile, record: &RecordType) -> Result<Links, Problem> {
        let require = |holds, message| self.require(holds, &file.field, message);
        let field = self.field_named(&file.field, &record.fields)?;
        require(
            record.fields.get(field).is_some_and(|field| field.kind == FieldType::Links),
            "its type must be `links`",
        )?;
        require(file.at.is_list() && !file.at.enters_items(), "links are `at` a list")?;
        require(!file.ends.is_empty() && record.lookup.is_some(), "links need `ends`, and a `lookup` to find them")?;
        require(!file.text.iter().any(|key| file.ends.contains(key)), "a link's end is not also its `text`")?;
        Ok(Links { field, at: file.at.clone(), ends: file.ends.clone(), text: file.text.clone() })
    }
}
