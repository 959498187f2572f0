//! Carries a stdio client's messages to the `/mcp` of another process, which does all the judging.

use std::io;
use std::pin::pin;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Response};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::task::JoinSet;

use super::lines::{Line, Lines};
use super::{MAX_UNANSWERED, as_line};
use crate::DoorLimits;
use crate::mcp::{self, InFlight, Rejection, VERSION_KEY, name_key};
use crate::refusal::{INTERNAL_ERROR, Refusal};

/// The other side has its own limit, which is usually lower.
const LONGEST_LINE: usize = 64 << 20;

/// Relays until `input` ends and every request has its reply. `post` fails with the cause, in plain words.
pub async fn relay_stdio<F>(
    post: impl Fn(HeaderMap, Bytes) -> F,
    input: impl AsyncRead,
    output: impl AsyncWrite,
) -> io::Result<()>
where
    F: Future<Output = Result<Response<Bytes>, String>> + Send + 'static,
{
    let (mut lines, mut output) = (Lines::new(Box::pin(input), LONGEST_LINE), pin!(output));
    let (in_flight, mut running, mut open) = (InFlight::new(), JoinSet::new(), true);
    loop {
        let reply = tokio::select! {
            biased;
            Some(finished) = running.join_next() => Option::flatten(finished?),
            line = lines.next(), if open && running.len() < MAX_UNANSWERED => match line? {
                Some(Line::Whole(bytes)) => {
                    let message = mcp::parse(&bytes, DoorLimits::MAX_DEPTH).unwrap_or_default();
                    match message.pointer("/params/requestId").filter(|_| is_cancellation(&message)) {
                        // Closing its connection cancels a call in both eras.
                        Some(id) => in_flight.cancel(&id.to_string()),
                        None => {
                            let id = message.get("id").cloned().unwrap_or_default();
                            let sent = post(routing(&message), bytes.into());
                            running.spawn(in_flight.track(id.to_string(), async { answer(id, sent.await) }));
                        }
                    }
                    None
                }
                Some(Line::TooLong(outline)) => {
                    Some(Rejection { refusal: Refusal::TooLarge { limit: LONGEST_LINE }, id: outline.id(), era: None }.response())
                }
                None => {
                    open = false;
                    None
                }
            },
            else => return Ok(()),
        };
        if let Some(reply) = reply {
            output.write_all(&as_line(reply)).await?;
            output.flush().await?;
        }
    }
}

fn is_cancellation(message: &Value) -> bool {
    message.get("method").is_some_and(|method| method == "notifications/cancelled")
}

/// The headers in which HTTP repeats parts of a stateless request.
fn routing(message: &Value) -> HeaderMap {
    let (method, params) = (message.get("method").and_then(Value::as_str), message.get("params"));
    let Some(version) = params.and_then(|it| it.get("_meta")?.get(VERSION_KEY)?.as_str()) else {
        return HeaderMap::new();
    };
    let name = method.and_then(|method| params?.get(name_key(method)?)?.as_str());
    let name = name.map(|name| format!("=?base64?{}?=", BASE64_STANDARD.encode(name)));
    let headers = [("mcp-protocol-version", Some(version)), ("mcp-method", method), ("mcp-name", name.as_deref())];
    headers
        .into_iter()
        .filter_map(|(key, text)| Some((key.parse().ok()?, HeaderValue::from_str(text?).ok()?)))
        .collect()
}

/// A client waits for its own id, which a refusal at the other side's door does not have.
fn answer(id: Value, sent: Result<Response<Bytes>, String>) -> Option<Vec<u8>> {
    let error = match sent {
        Ok(reply) if reply.status().is_success() => {
            return Some(reply.into_body().into()).filter(|body: &Vec<u8>| !body.is_empty());
        }
        Ok(reply) => {
            match serde_json::from_slice::<Value>(reply.body()).ok().filter(|it| it.pointer("/error/code").is_some()) {
                Some(refusal) if id.is_null() => return Some(refusal.to_string().into()),
                Some(refusal) => refusal.get("error").cloned().unwrap_or_default(),
                None => unanswered(&format!("it answered {}", reply.status())),
            }
        }
        Err(cause) => unanswered(&cause),
    };
    (!id.is_null()).then(|| json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string().into())
}

fn unanswered(cause: &str) -> Value {
    tracing::warn!("no answer from `sekimori serve`: {cause}");
    let message =
        format!("No answer from `sekimori serve`: {cause}. If a write had reached it, that may have happened.");
    json!({ "code": INTERNAL_ERROR, "message": message })
}
