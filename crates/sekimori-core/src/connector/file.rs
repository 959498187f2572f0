//! A connector's TOML as it is written, before its names are resolved.

use std::fmt;
use std::marker::PhantomData;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::Value;
use toml::Spanned;

use super::{Codec, Kind, MessageParts, Path, Side, Verb};

pub(super) type Name = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ConnectorFile {
    pub(super) version: Option<Spanned<u32>>,
    #[serde(default)]
    pub(super) records: IndexMap<Name, RecordFile>,
    pub(super) tools: IndexMap<Name, ToolFile>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RecordFile {
    pub(super) id: Name,
    pub(super) lookup: Option<Spanned<WordOr<PathLookupFile>>>,
    pub(super) fields: IndexMap<Name, FieldFile>,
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
    pub(super) next: Option<Path>,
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

#[derive(Deserialize)]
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
