//! Loose reading and writing of JSON, in which whatever is absent reads as null or as empty.

use serde_json::Value;

pub(crate) trait Json {
    fn at(&self, key: &str) -> &Value;
    fn text(&self, key: &str) -> &str;
    /// A list's items. Null has none, and any other value stands for a list of one.
    fn items(&self) -> &[Value];
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)>;
    /// A string without its quotes, nothing for null, or else the JSON.
    fn plain(&self) -> String;
    fn put(&mut self, key: &str, value: impl Into<Value>);

    fn list(&self, key: &str) -> &[Value] {
        self.at(key).items()
    }

    fn push(&mut self, key: &str, item: Value) {
        self.put(key, [self.list(key), &[item]].concat());
    }
}

impl Json for Value {
    fn at(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&Value::Null)
    }

    fn text(&self, key: &str) -> &str {
        self.at(key).as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        match self {
            Value::Array(items) => items,
            Value::Null => &[],
            one => std::slice::from_ref(one),
        }
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    fn plain(&self) -> String {
        match self {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        }
    }

    fn put(&mut self, key: &str, value: impl Into<Value>) {
        if let Some(object) = self.as_object_mut() {
            object.insert(key.to_owned(), value.into());
        }
    }
}

/// `base` with the entries of `over` laid on it.
pub(crate) fn merged(mut base: Value, over: &Value) -> Value {
    over.entries().for_each(|(key, value)| base.put(key, value.clone()));
    base
}

/// FNV-1a. Ids derive from a record's own name, so that they say nothing of other records.
pub(crate) fn digest(name: &str) -> u64 {
    name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

pub(crate) fn escape_markup(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
