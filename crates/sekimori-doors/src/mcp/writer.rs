//! Builds a reply from pieces that are JSON already, without parsing them again.

use serde_json::Value;

use super::message::Id;

pub(super) struct Writer(Vec<u8>);

impl Writer {
    /// Opens a response, up to the name of its `result` or `error`.
    pub(super) fn response(id: Option<&Id>) -> Self {
        let mut writer = Self(Vec::with_capacity(256));
        writer.json(r#"{"jsonrpc":"2.0","id":"#).json(id.map_or("null", Id::as_json)).json(",");
        writer
    }

    pub(super) fn reserve(&mut self, bytes: usize) {
        self.0.reserve(bytes);
    }

    /// Appends JSON text as it is.
    pub(super) fn json(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    /// Appends text as a JSON string.
    pub(super) fn string(&mut self, text: &str) -> &mut Self {
        self.0.push(b'"');
        sekimori_engine::escape(text, |piece| self.0.extend_from_slice(piece.as_bytes()));
        self.json("\"")
    }

    pub(super) fn value(&mut self, value: &Value) -> &mut Self {
        // Writing to memory cannot fail.
        let _ = serde_json::to_writer(&mut self.0, value);
        self
    }

    /// Appends a comma, unless an array or an object has just been opened.
    pub(super) fn next(&mut self) -> &mut Self {
        match self.0.last() {
            Some(b'[' | b'{') => self,
            _ => self.json(","),
        }
    }

    pub(super) fn key(&mut self, name: &str) -> &mut Self {
        self.next().string(name).json(":")
    }

    pub(super) fn finish(mut self) -> Vec<u8> {
        self.json("}");
        self.0
    }
}
