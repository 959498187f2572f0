//! MCP over HTTP+SSE, the transport of 2024-11-05. One stream stays open and carries every answer. Its first event
//! names the URL to which messages are posted.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderValue, Method, Uri};
use sekimori_wire::headers::{EVENT_STREAM, has_type};
use sekimori_wire::sse::{Event, Events};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::incoming::Message;
use crate::link::{Context, Outcome};
use crate::outgoing::{self, Request};
use crate::streamable::{self, on_same_server};
use crate::web::{Body, Connection, ERROR_BYTES, Endpoint};
use crate::{Delivery, Failure, FailureKind, lock};

/// The time for a message that no call waits for.
const COURTESY: Duration = Duration::from_secs(2);

pub(crate) struct SseLink {
    poster: Arc<Poster>,
    stop: CancellationToken,
}

/// What the callers share with the task that reads the stream.
struct Poster {
    endpoint: Endpoint,
    target: Uri,
    context: Arc<Context>,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Outcome>>>,
}

struct Stream {
    body: Body,
    events: Events,
    limit: usize,
    _connection: Connection,
}

/// Forgets a call when its caller stops waiting, and cancels it at the server if it is unanswered.
struct Waiting<'a> {
    poster: &'a Arc<Poster>,
    id: u64,
    is_cancellable: bool,
}

impl SseLink {
    pub(crate) async fn open(endpoint: Endpoint, context: Arc<Context>, deadline: Instant) -> Result<Self, Failure> {
        let mut request = endpoint.request(Vec::new());
        *request.method_mut() = Method::GET;
        request.headers_mut().remove(CONTENT_TYPE);
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        let (response, _connection, _) = endpoint.send_following(request, deadline).await?;
        if !response.status().is_success() || !has_type(response.headers(), EVENT_STREAM) {
            return Err(Failure::not_sent(FailureKind::Down, "it gives no event stream"));
        }
        let limit = context.max_response_bytes;
        let mut stream = Stream { body: response.into_body(), events: Events::new(limit), limit, _connection };
        let first = timeout_at(deadline, stream.next()).await.map_err(|_| Failure::unanswered())??;
        let named = str::from_utf8(&first.data).ok().filter(|_| first.kind.as_deref() == Some(b"endpoint"));
        let target = named.and_then(|named| on_same_server(endpoint.url(), named));
        let target = target.ok_or_else(|| Failure::malformed("its stream names no endpoint on the same server"))?;
        let poster = Arc::new(Poster { endpoint, target, context, waiting: Mutex::default() });
        let stop = CancellationToken::new();
        tokio::spawn(poster.clone().read(stream, stop.clone()));
        Ok(Self { poster, stop })
    }

    pub(crate) async fn ask(&self, request: Request, deadline: Instant) -> Outcome {
        let (poster, id) = (&self.poster, request.id);
        let (sender, answer) = oneshot::channel();
        lock(&poster.waiting).insert(id, sender);
        let _waiting = Waiting { poster, id, is_cancellable: request.is_cancellable() };
        if let Some(loss) = poster.context.signals.loss() {
            return Err(loss.clone().with_delivery(Delivery::NotSent));
        }
        poster.post(request.body, deadline).await?;
        let answer = poster.context.reports.within(id, deadline, answer).await.ok_or_else(Failure::unanswered)?;
        answer.unwrap_or_else(|_| Err(stream_ended()))
    }

    pub(crate) async fn tell(&self, body: Vec<u8>, deadline: Instant) -> Result<(), Failure> {
        self.poster.post(body, deadline).await
    }

    pub(crate) fn close(&self) {
        self.stop.cancel();
    }
}

impl Drop for SseLink {
    fn drop(&mut self) {
        self.close();
    }
}

impl Poster {
    async fn post(&self, body: Vec<u8>, deadline: Instant) -> Result<(), Failure> {
        let mut request = self.endpoint.request(body);
        *request.uri_mut() = self.target.clone();
        let (response, connection) = self.endpoint.send(request, deadline, true).await?;
        let status = response.status();
        let text = timeout_at(deadline, response.into_body().collect(ERROR_BYTES)).await.ok().and_then(Result::ok);
        if text.is_some() {
            self.endpoint.put_back(connection);
        }
        if status.is_success() {
            return Ok(());
        }
        self.context.log.note(&format!("HTTP {}", status.as_u16()), &text.unwrap_or_default());
        Err(streamable::failure(status, true))
    }

    /// Sends a message whose fate says nothing about any call.
    fn post_later(self: &Arc<Self>, body: Vec<u8>) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let poster = self.clone();
            runtime.spawn(async move { poster.post(body, Instant::now() + COURTESY).await });
        }
    }

    async fn read(self: Arc<Self>, mut stream: Stream, stop: CancellationToken) {
        let failure = loop {
            match stop.run_until_cancelled(stream.next()).await {
                Some(Ok(Event { kind: None, data })) => self.deliver(&data).await,
                Some(Ok(_)) => {}
                Some(Err(failure)) => break failure,
                None => break stream_ended(),
            }
        };
        self.context.signals.lose(failure.clone());
        for (_, caller) in lock(&self.waiting).drain() {
            caller.send(Err(failure.clone())).ok();
        }
    }

    async fn deliver(&self, data: &Bytes) {
        match Message::decode(data) {
            Some(Message::Response { id, outcome }) => {
                if let Some(caller) = id.and_then(|id| lock(&self.waiting).remove(&id)) {
                    caller.send(Ok(outcome)).ok();
                }
            }
            Some(Message::Request(request)) => {
                self.post(self.context.answer(&request), Instant::now() + COURTESY).await.ok();
            }
            Some(Message::Notice(notice)) => self.context.take_in(notice),
            None => self.context.log.note("event", data),
        }
    }
}

impl Stream {
    async fn next(&mut self) -> Result<Event, Failure> {
        loop {
            if let Some(event) = self.events.next_event().map_err(|_| Failure::too_large(self.limit))? {
                return Ok(event);
            }
            self.events.push(&self.body.next_chunk().await?.ok_or_else(stream_ended)?);
        }
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let is_unanswered = lock(&self.poster.waiting).remove(&self.id).is_some();
        if is_unanswered && self.is_cancellable && self.poster.context.signals.loss().is_none() {
            self.poster.post_later(outgoing::cancelled(self.id));
        }
    }
}

fn stream_ended() -> Failure {
    Failure::uncertain(FailureKind::Down, "its event stream has ended")
}
