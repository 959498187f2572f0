//! MCP on Streamable HTTP, for a request whose caller is known.

use std::sync::Arc;
use std::time::Duration;

use http::header::ACCEPT;
use http::{HeaderMap, HeaderValue};
use sekimori_engine::{Caller, Engine};
use sekimori_wire::headers::{self, EVENT_STREAM};
use sekimori_wire::mcp::{SESSION_HEADER, STATELESS_REVISION, VERSION_HEADER};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::body::{self, AgentBody};
use super::events::{Events, Started};
use super::response::{self, Answer};
use super::routing::routing;
use crate::DoorLimits;
use crate::mcp::{self, Era, Id, InFlight, Message, Operation, Rejection, Subscription, Transport};
use crate::refusal::Refusal;

/// How long a client may listen on a token that can expire, before it must show one again.
const EXPIRING_STREAM: Duration = Duration::from_secs(10 * 60);

pub(super) struct McpEndpoint {
    engine: Arc<Engine>,
    limits: DoorLimits,
    /// These two are shared with the endpoints before and after a reload.
    in_flight: Arc<InFlight<RequestKey>>,
    closing: CancellationToken,
    /// A call that streams its answer keeps this, since it outlasts its request's handler.
    in_use: Option<Arc<DropGuard>>,
}

/// Clients of one agent all count their ids from the same start, so the session id that each was
/// given keeps them apart. It is never verified and grants nothing.
#[derive(Clone, Eq, Hash, PartialEq)]
struct RequestKey {
    agent: String,
    task: Option<String>,
    user: Option<String>,
    session: HeaderValue,
    id: Id,
}

impl RequestKey {
    fn new(caller: &Caller, headers: &HeaderMap, id: &Id) -> Option<Self> {
        let session = headers.get(SESSION_HEADER)?.clone();
        Some(Self {
            agent: caller.name().to_owned(),
            task: caller.task_id().map(str::to_owned),
            user: caller.user_name().map(str::to_owned),
            session,
            id: id.clone(),
        })
    }
}

impl McpEndpoint {
    pub(super) fn new(
        engine: Arc<Engine>,
        limits: DoorLimits,
        in_use: Option<Arc<DropGuard>>,
        replaces: Option<&Self>,
    ) -> Self {
        let in_flight = replaces.map_or_else(InFlight::new, |earlier| earlier.in_flight.clone());
        let closing =
            replaces.map(|earlier| earlier.closing.clone()).filter(|it| !it.is_cancelled()).unwrap_or_default();
        Self { engine, limits, in_flight, closing, in_use }
    }

    /// Ends the streams on which clients listen, which would otherwise keep the process from ending.
    pub(super) fn close_streams(&self) {
        self.closing.cancel();
    }

    /// A client of the handshake era opens its stream with a GET. Any other gets 405, which is nothing to audit.
    pub(super) async fn get(&self, caller: &Caller, headers: &HeaderMap) -> Answer {
        if !takes_events(headers) || headers.get(VERSION_HEADER).is_some_and(|it| it == STATELESS_REVISION) {
            return response::rejected(&Refusal::HttpMethod.into(), "POST").into();
        }
        self.listen(caller, Subscription::implied(&self.engine, caller).await)
    }

    pub(super) async fn post(
        &self,
        caller: &Caller,
        headers: &HeaderMap,
        body: AgentBody,
    ) -> Result<Answer, Rejection> {
        if !headers::is_json(headers) {
            return Err(Refusal::MediaType.into());
        }
        let transport = Transport::Http(routing(headers)?);
        let bytes = body::read(body, self.limits.request_bytes).await?;
        let message = mcp::receive(&self.engine, caller, &bytes, self.limits.depth, &transport)?;
        drop(bytes);
        match message {
            Message::Request(request) => return Ok(self.answer(caller, headers, request).await),
            Message::Listen { id, kinds } => {
                return Ok(
                    self.listen(caller, Box::pin(Subscription::requested(&self.engine, caller, id, kinds)).await)
                );
            }
            Message::Cancel(id) => {
                if let Some(key) = RequestKey::new(caller, headers, &id) {
                    self.in_flight.cancel(&key);
                }
            }
            Message::Notice => {}
        }
        Ok(response::accepted().into())
    }

    /// A closed connection cancels too: hyper then drops this future, or the stream that it gives.
    async fn answer(&self, caller: &Caller, headers: &HeaderMap, request: mcp::Request) -> Answer {
        let opens_session = matches!(request.operation, Operation::Initialize { .. });
        let key = match request.era {
            Era::Handshake => RequestKey::new(caller, headers, &request.id),
            Era::Stateless => None,
        };
        let reply = if request.progress_token.is_some() && takes_events(headers) {
            match self.answer_with_progress(caller, key, request).start().await {
                Started::Ended(reply) => reply,
                Started::Streaming(events) => return Answer::Progress(events),
            }
        } else {
            let work = mcp::answer(&self.engine, caller, request, None);
            match key {
                Some(key) => Box::pin(self.in_flight.track(key, work)).await,
                None => Some(work.await),
            }
        };
        Answer::Whole(match reply {
            Some(reply) if opens_session => response::with_new_session(reply),
            Some(reply) => response::json(reply),
            None => response::cancelled(),
        })
    }

    fn answer_with_progress(&self, caller: &Caller, key: Option<RequestKey>, request: mcp::Request) -> Events {
        let (engine, caller, in_use) = (self.engine.clone(), caller.clone(), self.in_use.clone());
        let in_flight = self.in_flight.clone();
        Events::of(|outbox| async move {
            let _in_use = in_use;
            let work = mcp::answer(&engine, &caller, request, Some(&outbox));
            match key {
                Some(key) => in_flight.track(key, work).await,
                None => Some(work.await),
            }
        })
    }

    fn listen(&self, caller: &Caller, subscription: Subscription) -> Answer {
        let closing = self.closing.clone();
        let may_expire = caller.task_id().is_some() || caller.user().is_some();
        let life = if may_expire { EXPIRING_STREAM } else { Duration::MAX };
        Answer::Listening(Events::of(|outbox| async move {
            closing.run_until_cancelled(timeout(life, subscription.run(outbox))).await?.ok()?
        }))
    }
}

fn takes_events(headers: &HeaderMap) -> bool {
    headers.get_all(ACCEPT).iter().any(|line| line.to_str().is_ok_and(|line| line.contains(EVENT_STREAM)))
}
