//! Decodes one JSON-RPC message into the few typed operations that the boundary serves. Whatever
//! else a message carries, the rest of `_meta` included, ends here.

use sekimori_engine::Offering;
use sekimori_wire::json;
use sekimori_wire::rpc::Outline;
use serde_json::{Map, Value};

use super::era::{Era, Transport};
use super::notices::LISTS;
use super::operation::Operation;
use crate::refusal::Refusal;

pub(crate) enum Message {
    Request(Request),
    /// `subscriptions/listen`, which stays open.
    Listen {
        id: Id,
        kinds: Vec<Offering>,
    },
    Cancel(Id),
    /// Any other notification: acknowledged and dropped.
    Notice,
}

pub(crate) struct Request {
    pub(crate) id: Id,
    pub(crate) era: Era,
    pub(crate) operation: Operation,
    pub(crate) traceparent: Option<String>,
    /// The token under which a tool's caller wants to hear of its progress.
    pub(crate) progress_token: Option<Value>,
}

/// A request's id as JSON text, which keeps `1` and `"1"` apart.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Id(String);

impl Id {
    pub(super) fn new(value: Value) -> Option<Self> {
        (value.is_string() || value.is_i64() || value.is_u64()).then(|| Self(value.to_string()))
    }

    /// The id of a request that cannot be decoded, if its outline shows one.
    pub(crate) fn in_outline(outline: &Outline) -> Option<Self> {
        Self::new(outline.request_id()?)
    }

    pub(crate) fn as_json(&self) -> &str {
        &self.0
    }
}

/// A refusal, with as much as is known of the request that it answers.
pub(crate) struct Rejection {
    pub(crate) refusal: Refusal,
    pub(crate) id: Option<Id>,
    pub(crate) era: Option<Era>,
}

impl From<Refusal> for Rejection {
    fn from(refusal: Refusal) -> Self {
        Self { refusal, id: None, era: None }
    }
}

pub(super) fn decode(bytes: &[u8], depth: usize, transport: &Transport) -> Result<Message, Rejection> {
    let Envelope { id, method, params } = json::parse(bytes, depth)
        .map_err(Refusal::Json)
        .and_then(Envelope::open)
        .map_err(|refusal| Rejection { refusal, id: Id::in_outline(&Outline::of(bytes)), era: None })?;
    let Some(id) = id else {
        return Ok(notification(&method, params));
    };
    let reject = |refusal, era| Rejection { refusal, id: Some(id.clone()), era };
    let era = transport.era(&method, &params).map_err(|refusal| reject(refusal, None))?;
    if (method.as_str(), era) == ("subscriptions/listen", Era::Stateless) {
        let is_wanted =
            |key| params.get("notifications").and_then(|wanted| wanted.get(key)) == Some(&Value::Bool(true));
        let kinds = LISTS.into_iter().filter(|(.., key)| is_wanted(*key)).map(|(kind, ..)| kind).collect();
        return Ok(Message::Listen { id, kinds });
    }
    let token = params.get("_meta").and_then(|meta| meta.get("progressToken")).filter(|_| method == "tools/call");
    let progress_token = token.filter(|token| token.is_string() || token.is_number()).cloned();
    let traceparent = params.get("_meta").and_then(|meta| meta.get("traceparent")?.as_str()).map(str::to_owned);
    let operation = Operation::decode(era, &method, params, transport).map_err(|refusal| reject(refusal, Some(era)))?;
    Ok(Message::Request(Request { id, era, operation, traceparent, progress_token }))
}

struct Envelope {
    id: Option<Id>,
    method: String,
    params: Map<String, Value>,
}

impl Envelope {
    fn open(message: Value) -> Result<Self, Refusal> {
        let mut members = match message {
            Value::Object(members) => members,
            Value::Array(_) => return Err(Refusal::Batch),
            _ => return Err(Refusal::NotJsonRpc("A message must be an object")),
        };
        if members.get("jsonrpc").and_then(Value::as_str) != Some("2.0") {
            return Err(Refusal::NotJsonRpc("jsonrpc must be \"2.0\""));
        }
        // The boundary asks a client nothing, so a response is refused here too.
        let Some(Value::String(method)) = take(&mut members, "method") else {
            return Err(Refusal::NotJsonRpc("method must be a string"));
        };
        let id = take(&mut members, "id")
            .map(|id| Id::new(id).ok_or(Refusal::NotJsonRpc("id must be a string or an integer")))
            .transpose()?;
        let params = take_object(&mut members, "params").ok_or(Refusal::NotJsonRpc("params must be an object"))?;
        Ok(Self { id, method, params })
    }
}

fn notification(method: &str, mut params: Map<String, Value>) -> Message {
    match take(&mut params, "requestId").and_then(Id::new) {
        Some(id) if method == "notifications/cancelled" => Message::Cancel(id),
        _ => Message::Notice,
    }
}

pub(super) fn take(members: &mut Map<String, Value>, key: &str) -> Option<Value> {
    members.get_mut(key).map(Value::take)
}

/// An optional object. Clients in some languages write null for an absent one.
pub(super) fn take_object(members: &mut Map<String, Value>, key: &str) -> Option<Map<String, Value>> {
    match take(members, key) {
        None | Some(Value::Null) => Some(Map::new()),
        Some(Value::Object(object)) => Some(object),
        Some(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fuzzed_message_is_one_that_serde_reads_or_is_answered_in_json() {
        let samples = [
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{"b":[1.5,"\u00e9"]}}}"#,
            r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"x"}}"#,
        ];
        sekimori_fuzz::bytes(&samples, |bytes| {
            let outcome = decode(bytes, 64, &Transport::Stdio).map_err(|rejection| rejection.response());
            let json = outcome.as_ref().err().map_or(bytes, Vec::as_slice);
            assert!(serde_json::from_slice::<serde_json::Value>(json).unwrap().is_object());
            outcome.is_ok()
        });
    }
}
