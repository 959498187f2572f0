//! Builds a reply from pieces that are JSON already, without parsing them again.

use serde_json::Value;

use super::message::Id;

const RESPONSE_START: &str = r#"{"jsonrpc":"2.0","id":"#;

/// Whether a message of the boundary's own is a response, as opposed to a notification.
pub(crate) fn is_response(message: &[u8]) -> bool {
    message.starts_with(RESPONSE_START.as_bytes())
}

/// A message as one line, with its end. In JSON text a raw line break can only be white space.
pub(crate) fn on_one_line(mut message: Vec<u8>) -> Vec<u8> {
    for byte in &mut message {
        *byte = if matches!(*byte, b'\n' | b'\r') { b' ' } else { *byte };
    }
    message.push(b'\n');
    message
}

pub(super) struct Writer(Vec<u8>);

impl Writer {
    /// Opens a response, up to the name of its `result` or `error`.
    pub(super) fn response(id: Option<&Id>) -> Self {
        let mut writer = Self(Vec::with_capacity(256));
        writer.json(RESPONSE_START).json(id.map_or("null", Id::as_json)).json(",");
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
