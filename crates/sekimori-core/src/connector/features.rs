//! Where a connector's file meets the dialects: the keys that they add, the names that they define, and the JSON Schema
//! that lists both.

use schemars::Schema;
use serde::Deserialize;
use serde_json::{Value, json};
use toml::de::{DeTable, DeValue, Deserializer};

use super::Codec;
use super::file::{ConnectorFile, Name};
use super::word_or::WordOr;
use crate::dialect::{Dialects, Feature};
use crate::problem::{Problem, Source};

/// A key that a dialect adds, as a file gives it: `NAME = true` or `NAME = false`.
pub(super) struct Switch<T: ?Sized + 'static> {
    feature: &'static Feature<T>,
    is_on: bool,
}

impl<T: ?Sized> Switch<T> {
    /// The feature, if the file switches it on.
    pub(super) fn feature(&self) -> Option<&'static Feature<T>> {
        self.is_on.then_some(self.feature)
    }
}

/// Parses a connector's text. The keys that dialects add are taken out first, so that any other unknown key is refused.
pub(super) fn parse(source: &Source, dialects: Dialects) -> Result<ConnectorFile, Problem> {
    let problem = |error: toml::de::Error| Problem::at(source, error.span().unwrap_or(0..0), error.message());
    let mut document = DeTable::parse(source.text()).map_err(problem)?;
    let driver = take_switch(document.get_mut(), dialects.all(|dialect| dialect.drivers), source)?;
    let mut wire_forms = Vec::new();
    if let Some(DeValue::Table(records)) = document.get_mut().get_mut("records").map(toml::Spanned::get_mut) {
        for (name, record) in records.iter_mut() {
            let DeValue::Table(record) = record.get_mut() else { continue };
            let switch = take_switch(record, dialects.all(|dialect| dialect.wire_forms), source)?;
            wire_forms.push((name.get_ref().to_string(), switch));
        }
    }
    let mut file = ConnectorFile::deserialize(Deserializer::from(document)).map_err(problem)?;
    file.driver = driver.and_then(|switch| switch.feature());
    for (name, switch) in wire_forms {
        if let Some(record) = file.records.get_mut(name.as_str()) {
            record.wire_form = switch;
        }
    }
    Ok(file)
}

/// Removes the first key of a table that is the name of one of the features.
fn take_switch<T: ?Sized>(
    table: &mut DeTable<'_>,
    features: impl Iterator<Item = &'static Feature<T>>,
    source: &Source,
) -> Result<Option<Switch<T>>, Problem> {
    for feature in features {
        let Some(value) = table.remove(feature.name) else { continue };
        let DeValue::Boolean(is_on) = *value.get_ref() else {
            return Err(Problem::at(source, value.span(), format!("`{}` is `true` or `false`", feature.name)));
        };
        return Ok(Some(Switch { feature, is_on }));
    }
    Ok(None)
}

/// Finds the feature that a connector names. `what` is the kind of feature, and `problem` places a message at the name.
pub(super) fn find<T: ?Sized>(
    features: impl Iterator<Item = &'static Feature<T>> + Clone,
    name: &Name,
    what: &str,
    problem: impl FnOnce(String) -> Problem,
) -> Result<&'static Feature<T>, Problem> {
    features.clone().find(|feature| feature.name == name.get_ref()).ok_or_else(|| {
        problem(format!("unknown {what} `{name}`")).suggest(name.get_ref(), features.map(|feature| feature.name))
    })
}

impl ConnectorFile {
    /// The names of all the features that the file uses.
    pub(super) fn feature_names(&self) -> Vec<&str> {
        let mut written: Vec<&Name> = Vec::new();
        let mut switched = Vec::from_iter(self.driver.map(|driver| driver.name));
        written.extend(&self.adapter);
        written.extend(self.rest.as_ref().and_then(|rest| rest.codec.as_ref()));
        for record in self.records.values() {
            written.extend(record.query.as_ref().and_then(|query| query.language.as_ref()));
            switched.extend(record.wire_form().map(|form| form.name));
        }
        for tool in self.tools.values() {
            if let Some(WordOr::Table(returns)) = &tool.returns {
                written.extend(&returns.codec);
            }
        }
        let mut names: Vec<&str> = switched;
        names.extend(written.into_iter().map(|name| name.get_ref().as_str()));
        names
    }
}

/// The JSON Schema of a connector's file, for editors and the manual. It has the keys and values of these dialects.
pub fn connector_schema(dialects: Dialects) -> Schema {
    let mut schema = schemars::schema_for!(ConnectorFile);
    let mut insert = |pointer: &str, key: &str, value: Value| {
        if let Some(Value::Object(members)) = schema.pointer_mut(pointer) {
            members.insert(key.to_owned(), value);
        }
    };
    let switch = |description: &str| json!({ "description": description, "type": "boolean" });
    for driver in dialects.all(|dialect| dialect.drivers) {
        insert("/properties", driver.name, switch(driver.description));
    }
    for form in dialects.all(|dialect| dialect.wire_forms) {
        insert("/$defs/RecordFile/properties", form.name, switch(form.description));
    }
    let adapters = dialects.all(|dialect| dialect.adapters).map(choice);
    insert("/properties/adapter", "oneOf", adapters.collect());
    let languages = dialects.all(|dialect| dialect.query_languages).map(choice);
    insert("/$defs/QueryFile/properties/language", "oneOf", languages.collect());
    let rest_codecs = dialects.all(|dialect| dialect.rest_codecs).map(choice);
    insert("/$defs/RestFile/properties/codec", "oneOf", rest_codecs.collect());
    let text_codecs = dialects.all(|dialect| dialect.text_codecs).map(choice);
    insert(
        "/$defs/ReturnsFile/properties/codec",
        "oneOf",
        Codec::BUILT_IN.iter().map(choice).chain(text_codecs).collect(),
    );
    schema
}

fn choice<T: ?Sized>(feature: &Feature<T>) -> Value {
    json!({ "description": feature.description, "type": "string", "const": feature.name })
}
