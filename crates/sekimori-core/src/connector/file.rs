//! A connector's TOML as it is written, before its names are resolved.

use std::fmt;
use std::marker::PhantomData;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::{Map, Value};
use toml::Spanned;

use super::{Adapter, Codec, Kind, Language, MessageParts, Path, RestCodec, Side, SiteFile, Verb};

pub(super) type Name = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ConnectorFile {
    pub(super) version: Option<Spanned<u32>>,
    pub(super) extends: Option<Name>,
    pub(super) adapter: Option<Adapter>,
    #[serde(default)]
    pub(super) browser: bool,
    pub(super) rest: Option<RestFile>,
    pub(super) site: Option<SiteFile>,
    #[serde(default)]
    pub(super) records: IndexMap<Name, RecordFile>,
    #[serde(default)]
    pub(super) parts: IndexMap<Name, IndexMap<Name, FieldFile>>,
    #[serde(default)]
    pub(super) tools: IndexMap<Name, ToolFile>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RestFile {
    pub(super) codec: Option<RestCodec>,
    #[serde(default)]
    pub(super) ignore: Vec<String>,
    pub(super) error: Option<Value>,
    #[serde(default)]
    pub(super) replies: IndexMap<Name, ReplyFile>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub(super) enum ReplyFile {
    Body(Value),
    FieldsOf(Name),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RecordFile {
    pub(super) id: Option<Name>,
    pub(super) label: Option<Name>,
    pub(super) lookup: Option<Spanned<WordOr<PathLookupFile>>>,
    pub(super) selector: Option<Path>,
    pub(super) link: Option<Name>,
    pub(super) display_values: Option<bool>,
    pub(super) query: Option<QueryFile>,
    pub(super) untrusted: Option<bool>,
    pub(super) private: Option<bool>,
    #[serde(default)]
    pub(super) fields: IndexMap<Name, FieldFile>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct QueryFile {
    pub(super) language: Option<Language>,
    #[serde(default)]
    pub(super) functions: Vec<String>,
    #[serde(default)]
    pub(super) sorts: Vec<String>,
    #[serde(default)]
    pub(super) spans: IndexMap<Name, Vec<Name>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PathLookupFile {
    pub(super) codec: Name,
    pub(super) roots: Name,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FieldFile {
    #[serde(rename = "type")]
    pub(super) kind: Option<Kind>,
    pub(super) record: Option<Name>,
    pub(super) refers: Option<Name>,
    pub(super) group: Option<String>,
    pub(super) path: Option<Path>,
    #[serde(default)]
    pub(super) optional: bool,
    #[serde(default)]
    pub(super) partial: bool,
    #[serde(default)]
    pub(super) order: Vec<String>,
    pub(super) safe: Option<Side>,
    pub(super) default: Option<Value>,
    pub(super) if_missing: Option<Value>,
    #[serde(default)]
    pub(super) lookup: bool,
    pub(super) select: Option<String>,
    pub(super) query: Option<Vec<String>>,
    pub(super) pushdown: Option<bool>,
    #[serde(default)]
    pub(super) identifies: bool,
    #[serde(default)]
    pub(super) reference: bool,
    #[serde(default)]
    pub(super) writable: bool,
    pub(super) pattern: Option<Name>,
    pub(super) free_text: Option<bool>,
    pub(super) or_else: Option<Path>,
    #[serde(default)]
    pub(super) follows: Vec<Name>,
    pub(super) trusted: Option<Name>,
    #[serde(default)]
    pub(super) trusted_links: bool,
    pub(super) untrusted: Option<bool>,
    pub(super) private: Option<bool>,
    #[serde(default)]
    pub(super) secret: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ToolFile {
    pub(super) verb: Verb,
    pub(super) description: Option<String>,
    pub(super) returns: Option<WordOr<ReturnsFile>>,
    pub(super) creates: Option<Name>,
    pub(super) reveals: Option<Vec<Name>>,
    #[serde(default)]
    pub(super) affects: Vec<Name>,
    #[serde(default)]
    pub(super) implies: IndexMap<Name, Value>,
    #[serde(default)]
    pub(super) args: IndexMap<Name, ArgumentFile>,
    #[serde(default)]
    pub(super) depends_on: Vec<Name>,
    #[serde(default)]
    pub(super) effects: Vec<Spanned<WordOr<EffectFile>>>,
    pub(super) transition: Option<Name>,
    pub(super) message: Option<MessageParts>,
    pub(super) route: Option<Name>,
    #[serde(default)]
    pub(super) also: Vec<Name>,
    pub(super) status: Option<u16>,
    #[serde(default)]
    pub(super) sets_writable: bool,
    #[serde(default)]
    pub(super) json_args: Vec<String>,
    #[serde(default)]
    pub(super) unsure_errors: bool,
    #[serde(default)]
    pub(super) repeatable: bool,
    pub(super) untrusted: Option<bool>,
    pub(super) private: Option<bool>,
    #[serde(default)]
    pub(super) secret: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct EffectFile {
    pub(super) text: String,
    pub(super) field: Name,
    pub(super) becomes: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReturnsFile {
    pub(super) record: Name,
    #[serde(default)]
    pub(super) at: Path,
    pub(super) total: Option<Path>,
    pub(super) total_header: Option<String>,
    #[serde(default)]
    pub(super) total_at_end: bool,
    pub(super) next: Option<Path>,
    pub(super) start: Option<Path>,
    pub(super) length: Option<Path>,
    pub(super) last: Option<Path>,
    #[serde(default)]
    pub(super) sparse: bool,
    #[serde(default)]
    pub(super) lookup: bool,
    #[serde(default)]
    pub(super) bare_ids: bool,
    pub(super) of: Option<Name>,
    #[serde(default)]
    pub(super) partial: bool,
    #[serde(default)]
    pub(super) codec: Codec,
    pub(super) field: Option<Name>,
    pub(super) links: Option<LinksFile>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LinksFile {
    pub(super) field: Name,
    pub(super) at: Path,
    pub(super) ends: Vec<String>,
    #[serde(default)]
    pub(super) text: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ArgumentFile {
    pub(super) target: Option<Name>,
    pub(super) equals: Option<Name>,
    pub(super) searches: Option<Vec<Name>>,
    #[serde(default)]
    pub(super) limit: bool,
    #[serde(default)]
    pub(super) offset: bool,
    #[serde(default)]
    pub(super) cursor: bool,
    pub(super) sets: Option<Name>,
    pub(super) adds: Option<Name>,
    pub(super) removes: Option<Name>,
    pub(super) changes: Option<Name>,
    #[serde(default)]
    pub(super) moves: bool,
    #[serde(default)]
    pub(super) absence_safe: bool,
    pub(super) default: Option<Value>,
    #[serde(default)]
    pub(super) query: bool,
    #[serde(default)]
    pub(super) selects: bool,
    #[serde(default)]
    pub(super) display: bool,
    #[serde(default)]
    pub(super) bare_references: bool,
    pub(super) via: Option<ViaFile>,
    #[serde(default)]
    pub(super) reveals: Vec<Name>,
    pub(super) refers: Option<Name>,
    pub(super) send: Option<Value>,
    pub(super) schema: Option<Map<String, Value>>,
    pub(super) description: Option<String>,
    #[serde(default)]
    pub(super) required: bool,
    pub(super) at: Option<Path>,
    #[serde(default)]
    pub(super) also: Vec<Path>,
    #[serde(default)]
    pub(super) in_query: bool,
    pub(super) destination: Option<Name>,
    pub(super) field: Option<String>,
    #[serde(default)]
    pub(super) files: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ViaFile {
    pub(super) tool: Name,
    pub(super) key: Name,
    pub(super) value: Name,
}

/// A string or a table. Unlike an untagged enum, it keeps the table's own errors and their lines.
pub(super) enum WordOr<T> {
    Word(String),
    Table(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for WordOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Either(PhantomData))
    }
}

struct Either<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
    type Value = WordOr<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a table")
    }

    fn visit_str<E: Error>(self, word: &str) -> Result<Self::Value, E> {
        Ok(WordOr::Word(word.to_owned()))
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(table)).map(WordOr::Table)
    }
}
