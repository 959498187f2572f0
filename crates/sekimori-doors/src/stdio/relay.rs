//! Carries a stdio client's messages to the `/mcp` of another process, which does all the judging.

use std::sync::Arc;
use std::time::Duration;
use std::{io, mem};

use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION};
use http::{HeaderMap, HeaderValue, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use sekimori_wire::client::{WebClient, cause_of};
use sekimori_wire::headers::{EVENT_STREAM, has_type};
use sekimori_wire::json;
use sekimori_wire::mcp::{METHOD_HEADER, NAME_HEADER, VERSION_HEADER, wrap_header_text};
use sekimori_wire::rpc::{INTERNAL_ERROR, Outline};
use sekimori_wire::sse::Events;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::sleep;

use super::pipes::Pipes;
use crate::mcp::{Id, InFlight, Outbox, VERSION_KEY, is_response, name_key, notification};

/// The longest line that is relayed. The `serve` at the other end has its own limit, which is usually lower.
const LONGEST_LINE: usize = 64 << 20;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// The `/mcp` at the other end.
pub struct Remote {
    /// A client for its URL.
    pub client: WebClient,
    /// Gives the `Authorization` header for one request, or the cause in plain words.
    pub bearer: Box<dyn Fn() -> Result<HeaderValue, String> + Send + Sync>,
}

impl Remote {
    async fn open(&self, mut headers: HeaderMap, body: Option<Bytes>) -> Result<Response<Incoming>, String> {
        headers.insert(AUTHORIZATION, (self.bearer)()?);
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        self.client.open("", headers, body).await
    }

    /// Sends a message, passes on the notifications that come for it, and gives its reply.
    async fn post(&self, headers: HeaderMap, body: Bytes, outbox: &Outbox) -> Result<Response<Bytes>, String> {
        let (head, body) = self.open(headers, Some(body)).await?.into_parts();
        let reply = if has_type(&head.headers, EVENT_STREAM) {
            forward(body, outbox).await?.ok_or("its stream ended before the reply")?
        } else {
            body.collect().await.map_err(|error| cause_of(&error))?.to_bytes()
        };
        Ok(Response::from_parts(head, reply))
    }

    /// Keeps the stream open on which a client of the handshake era hears of changes. Each time that it has been away,
    /// as over a restart, anything may have changed.
    async fn listen(&self, outbox: &Outbox) -> Option<Vec<u8>> {
        let (mut pause, mut was_away) = (SHORTEST_PAUSE, false);
        loop {
            let opened = self.open(HeaderMap::new(), None).await.ok();
            if let Some(stream) = opened.filter(|it| has_type(it.headers(), EVENT_STREAM)) {
                if was_away {
                    outbox.send(notification("notifications/tools/list_changed", &json!({}))).await.ok()?;
                }
                forward(stream.into_body(), outbox).await.ok();
                pause = SHORTEST_PAUSE;
            }
            was_away = true;
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}

/// Passes a stream's notifications on, up to its response if it has one.
async fn forward(mut stream: Incoming, outbox: &Outbox) -> Result<Option<Bytes>, String> {
    let mut events = Events::new(usize::MAX);
    while let Some(frame) = stream.frame().await {
        events.push(&frame.map_err(|error| cause_of(&error))?.into_data().unwrap_or_default());
        while let Ok(Some(message)) = events.next_message() {
            if is_response(&message) {
                return Ok(Some(message));
            }
            outbox.send(message.into()).await.ok();
        }
    }
    Ok(None)
}

/// Relays until `input` ends and every request has its reply.
pub async fn relay_stdio(remote: Remote, input: impl AsyncRead, output: impl AsyncWrite) -> io::Result<()> {
    let remote = Arc::new(remote);
    let mut is_listening = false;
    let mut pipes = Pipes::new(input, output, LONGEST_LINE);
    let in_flight = InFlight::new();
    while let Some(line) = pipes.next().await? {
        let bytes = match line {
            Ok(bytes) => bytes,
            Err(rejection) => {
                pipes.write(rejection.response()).await?;
                continue;
            }
        };
        // The other side refuses what does not parse, but the client still waits for its id.
        let outline =
            || json!({ "id": Id::in_outline(&Outline::of(&bytes)).and_then(|id| id.as_json().parse::<Value>().ok()) });
        let message = json::parse(&bytes, json::MAX_DEPTH).unwrap_or_else(|_| outline());
        let method = message.get("method").and_then(Value::as_str).unwrap_or_default();
        if let Some(id) = message.pointer("/params/requestId").filter(|_| method == "notifications/cancelled") {
            // Closing its connection cancels a call in both eras.
            in_flight.cancel(&id.to_string());
            continue;
        }
        let (remote, outbox) = (remote.clone(), pipes.outbox.clone());
        if method == "notifications/initialized" && !mem::replace(&mut is_listening, true) {
            let (remote, outbox, closed) = (remote.clone(), outbox.clone(), pipes.closed.clone());
            pipes.running.spawn(async move { closed.run_until_cancelled(remote.listen(&outbox)).await? });
        }
        // A subscription has no reply that would be worth waiting for.
        let end = if method == "subscriptions/listen" { pipes.closed.clone() } else { Default::default() };
        let (id, headers) = (message.get("id").cloned().unwrap_or_default(), routing(&message));
        let key = id.to_string();
        let answering = async move { answer(id, end.run_until_cancelled(remote.post(headers, bytes, &outbox)).await?) };
        let answering = in_flight.track(key, answering);
        pipes.running.spawn(async { answering.await? });
    }
    Ok(())
}

/// The headers in which HTTP repeats parts of a stateless request.
fn routing(message: &Value) -> HeaderMap {
    let method = message.get("method").and_then(Value::as_str);
    let params = message.get("params");
    let Some(version) = params.and_then(|it| it.get("_meta")?.get(VERSION_KEY)?.as_str()) else {
        return HeaderMap::new();
    };
    let name = method.and_then(|method| params?.get(name_key(method)?)?.as_str());
    let name = name.map(wrap_header_text);
    let headers = [(VERSION_HEADER, Some(version)), (METHOD_HEADER, method), (NAME_HEADER, name.as_deref())];
    headers.into_iter().filter_map(|(key, text)| Some((key, HeaderValue::from_str(text?).ok()?))).collect()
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
