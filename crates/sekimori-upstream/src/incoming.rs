//! Decodes a JSON-RPC message from an upstream in one pass. Payloads stay raw JSON, as slices of
//! the received buffer.

use std::borrow::Cow;

use bytes::Bytes;
use sekimori_core::mend_json;
use sekimori_engine::ProgressReport;
use sekimori_wire::mcp::{HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION, URL_ELICITATION_REQUIRED};
use sekimori_wire::rpc::{INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

use crate::{Delivery, Failure, FailureKind, ToolReply};

/// An answer repeats the request's id, so a long id would make the queue of answers large.
const LONGEST_ID: usize = 256;

pub(crate) enum Message {
    /// `id` is `None` unless it is of the kind that this client sends.
    Response {
        id: Option<u64>,
        outcome: Result<RpcResult, RpcError>,
    },
    Request(ServerRequest),
    Notice(Notice),
}

/// A request from the upstream. Its parameters are never read.
pub(crate) struct ServerRequest {
    pub(crate) id: Value,
    pub(crate) method: String,
}

pub(crate) enum Notice {
    ToolsChanged,
    /// Of the call with this id. Only its numbers are taken.
    Progress(u64, ProgressReport),
    Ignored,
}

/// The `result` of a JSON-RPC response, with the members of a tool's result picked out as `reply`.
pub(crate) struct RpcResult {
    message: Bytes,
    pub(crate) is_complete: bool,
    pub(crate) reply: ToolReply,
}

pub(crate) struct RpcError {
    pub(crate) code: i64,
    /// The whole message, for the private log.
    pub(crate) text: Bytes,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: Option<String>,
    #[serde(borrow)]
    result: Option<Members<'a>>,
    error: Option<Coded>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Members<'a> {
    result_type: Option<String>,
    is_error: Option<bool>,
    #[serde(borrow)]
    structured_content: Option<&'a RawValue>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Coded {
    code: i64,
}

/// An upstream's JSON with each half character replaced. It is copied only if it has any.
pub(crate) fn mended(json: &Bytes) -> Bytes {
    match mend_json(json) {
        Cow::Borrowed(_) => json.clone(),
        Cow::Owned(text) => text.into(),
    }
}

impl Message {
    /// `None` if `bytes` is not a JSON-RPC message.
    pub(crate) fn decode(bytes: &Bytes) -> Option<Self> {
        // serde would also fill the envelope from an array.
        if !bytes.trim_ascii_start().starts_with(b"{") {
            return None;
        }
        let bytes = &mended(bytes);
        let Envelope { id, method, result, error } = serde_json::from_slice(bytes).ok()?;
        let outcome = match (method, result, error) {
            (Some(method), None, None) => return Self::from_upstream(id, method, bytes),
            (None, Some(members), None) => Ok(RpcResult::new(bytes, members)),
            (None, None, Some(Coded { code })) => Err(RpcError { code, text: bytes.clone() }),
            _ => return None,
        };
        Some(Self::Response { id: id.and_then(|id| id.get().parse().ok()), outcome })
    }

    fn from_upstream(id: Option<&RawValue>, method: String, bytes: &[u8]) -> Option<Self> {
        match id.map(RawValue::get) {
            Some(id) if id.len() > LONGEST_ID => None,
            Some(id) => Some(Self::Request(ServerRequest { id: serde_json::from_str(id).ok()?, method })),
            None if method.starts_with("notifications/") && method.ends_with("/list_changed") => {
                Some(Self::Notice(Notice::ToolsChanged))
            }
            None if method == "notifications/progress" => {
                Some(Self::Notice(progress(bytes).unwrap_or(Notice::Ignored)))
            }
            None => Some(Self::Notice(Notice::Ignored)),
        }
    }
}

fn progress(message: &[u8]) -> Option<Notice> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Params {
        progress_token: u64,
        progress: f64,
        total: Option<f64>,
    }
    #[derive(Deserialize)]
    struct Notification {
        params: Params,
    }

    let Notification { params } = serde_json::from_slice(message).ok()?;
    Some(Notice::Progress(params.progress_token, ProgressReport { done: params.progress, total: params.total }))
}

impl RpcResult {
    fn new(message: &Bytes, members: Members<'_>) -> Self {
        let slice = |raw: &RawValue| message.slice_ref(raw.get().as_bytes());
        Self {
            message: message.clone(),
            is_complete: members.result_type.is_none_or(|kind| kind == "complete"),
            reply: ToolReply {
                is_error: members.is_error.unwrap_or(false),
                structured: members.structured_content.map(slice),
                content: members.content.map(slice),
                ..ToolReply::default()
            },
        }
    }

    /// Reads the result again as a `T`. A tool's call does not pay for this.
    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Option<T> {
        #[derive(Deserialize)]
        struct Whole<T> {
            result: T,
        }
        serde_json::from_slice(&self.message).ok().map(|Whole { result }| result)
    }

    pub(crate) fn size(&self) -> usize {
        self.message.len()
    }
}

impl RpcError {
    pub(crate) fn failure(&self) -> Failure {
        let cause = format!("JSON-RPC error {}", self.code);
        match self.code {
            PARSE_ERROR | INVALID_REQUEST | METHOD_NOT_FOUND | INVALID_PARAMS => {
                Failure::new(FailureKind::Refused, Delivery::Refused, cause).with_words(self.message())
            }
            // Either means that the upstream is no longer what the handshake found.
            HEADER_MISMATCH | UNSUPPORTED_VERSION => {
                Failure::new(FailureKind::Unsupported, Delivery::Refused, cause).ending_session()
            }
            // A tool can raise these halfway through its work.
            MISSING_CAPABILITY | URL_ELICITATION_REQUIRED => Failure::uncertain(FailureKind::Unsupported, cause),
            _ => Failure::uncertain(FailureKind::Refused, cause).with_words(self.message()),
        }
    }

    fn message(&self) -> Option<String> {
        Some(serde_json::from_slice::<Value>(&self.text).ok()?.pointer("/error/message")?.as_str()?.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use sekimori_wire::rpc::Outline;

    use super::*;

    #[test]
    fn a_fuzzed_answers_outline_has_the_id_that_the_whole_has() {
        sekimori_fuzz::bytes(
            &[r#"{"jsonrpc":"2.0","id":7,"result":{"content":[{"type":"text","text":"a\"}\\"}],"id":8}}"#],
            |bytes| {
                let mut outline = Outline::default();
                bytes.chunks(3).for_each(|chunk| outline.feed(chunk));
                let (seen, whole) = (outline.response_id(), Message::decode(&bytes.to_vec().into()));
                let Some(Message::Response { id, .. }) = whole else { return false };
                assert!(seen.is_none() || seen == id);
                seen.is_some()
            },
        );
    }
}
