//! An upstream's answer to a tool call, before anything is made of it.

use std::borrow::Cow;
use std::fmt;

use bytes::Bytes;

use super::json_rows;
use crate::connector::{Codec, Rows};
use crate::fault::Fault;
use crate::json::Json;
use crate::mend::mend_json;
use crate::rulebook::AgentView;

/// What a backend answers to a request, before it is shaped. The payloads are JSON that has not been checked.
#[derive(Clone, Default)]
pub struct ToolReply {
    /// Whether the backend says that the call went wrong.
    pub is_error: bool,
    /// Whether the error certainly means that there is no such record.
    pub is_missing: bool,
    /// Whether a write may have happened in spite of the error.
    pub may_have_run: bool,
    /// The records: MCP's `structuredContent`, or the body of a REST response.
    pub structured: Option<Bytes>,
    /// MCP's `content` array.
    pub content: Option<Bytes>,
    /// The number of a listing's rows, if a header gives it.
    pub count: Option<u64>,
}

impl ToolReply {
    /// A successful reply that holds this JSON.
    pub fn json(value: &serde_json::Value) -> Self {
        Self { structured: Some(value.to_string().into()), ..Self::default() }
    }

    /// The reply for a record that does not exist.
    pub fn missing() -> Self {
        Self { is_error: true, is_missing: true, ..Self::default() }
    }

    /// The parts that shaping reads, borrowed.
    pub fn answer(&self) -> Answer<'_> {
        let Self { is_error, structured, content, count, .. } = self;
        Answer { is_error: *is_error, structured: structured.as_deref(), content: content.as_deref(), count: *count }
    }
}

/// Leaves the payloads out, as they have not been shaped.
impl fmt::Debug for ToolReply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolReply").field("is_error", &self.is_error).finish_non_exhaustive()
    }
}

/// The only parts of an MCP result, or of a REST response, that are ever read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Answer<'a> {
    /// Whether the upstream says that the call went wrong.
    pub is_error: bool,
    /// The JSON of `structuredContent`, or a REST body.
    pub structured: Option<&'a [u8]>,
    /// The JSON of the `content` array.
    pub content: Option<&'a [u8]>,
    /// The number of a listing's rows, if a header gives it.
    pub count: Option<u64>,
}

impl<'a> Answer<'a> {
    pub(super) fn blocks(&self, depth: usize) -> Result<Vec<Json<'a>>, Fault> {
        match self.content.map(|content| Json::parse(content, depth.saturating_add(2))).transpose()? {
            Some(Json::Array(blocks)) => Ok(blocks),
            None => Ok(Vec::new()),
            Some(_) => Err(Fault::Malformed),
        }
    }

    /// The first text block.
    pub(crate) fn text(&self, depth: usize) -> Result<String, Fault> {
        let is_text = |block: &Json<'_>| block.get("type").and_then(Json::as_str) == Some("text");
        let mut block = self.blocks(depth)?.into_iter().find(is_text).ok_or(Fault::Malformed)?;
        match block.get_mut("text").map(std::mem::take) {
            Some(Json::String(text)) => Ok(text.into_string()),
            _ => Err(Fault::Malformed),
        }
    }

    /// All of it, for a person to read. A block that is not text is given as its JSON.
    pub(crate) fn whole_text(&self, depth: usize) -> Result<String, Fault> {
        let blocks = self.blocks(depth)?;
        if blocks.is_empty() {
            return Ok(String::from_utf8_lossy(self.structured.unwrap_or_default()).into_owned());
        }
        let mut whole = String::new();
        for (position, block) in blocks.iter().enumerate() {
            if position > 0 {
                whole.push('\n');
            }
            match block.get("text").and_then(Json::as_str) {
                Some(text) => whole.push_str(text),
                None => block.write(&mut whole),
            }
        }
        Ok(whole)
    }

    /// The JSON that holds the records.
    pub(crate) fn document(&self, codec: Codec, depth: usize) -> Result<Cow<'a, [u8]>, Fault> {
        if let Some(structured) = self.structured.filter(|_| matches!(codec, Codec::Json)) {
            return Ok(structured.into());
        }
        // The escapes of JSON inside a string were plain text when the reply itself was mended.
        let mut text = self.text(depth)?;
        if let Cow::Owned(mended) = mend_json(text.as_bytes()) {
            text = mended;
        }
        Ok(text.into_bytes().into())
    }

    /// Whether an answer that should be one record holds none of its form, as `{"ok": false}` or plain words do not.
    pub(crate) fn lacks_record(&self, rows: &Rows, agent_view: &AgentView) -> bool {
        let depth = agent_view.limits.depth;
        let read = || {
            let document = self.document(rows.codec, depth)?;
            json_rows(&mut Json::parse(&document, depth)?, rows, &agent_view.service.records).map(drop)
        };
        !rows.at.is_list() && rows.codec.is_json() && read() == Err(Fault::Malformed)
    }

    /// Whether it has one of the usual forms of an error in a body: `ok` or `success` is false, or there is an `error`
    /// and no `id`. Many servers answer so, and do not mark the reply itself as an error.
    pub(crate) fn tells_of_error(&self, depth: usize) -> bool {
        let Ok(document) = self.document(Codec::Json, depth) else { return false };
        let Ok(body) = Json::parse(&document, depth) else { return false };
        let is_false = |key| matches!(body.get(key), Some(Json::Bool(false)));
        let has_error = match body.get("error") {
            Some(Json::String(words)) => !words.as_str().is_empty(),
            error => matches!(error, Some(Json::Object(_) | Json::Bool(true))),
        };
        is_false("ok") || is_false("success") || (has_error && body.get("id").is_none())
    }
}
