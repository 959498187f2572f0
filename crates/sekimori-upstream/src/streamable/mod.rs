//! MCP over Streamable HTTP. A call runs in its caller's task on a pooled connection, and is never resumed
//! or redirected. It is repeated only if its token was turned away.

mod body;
mod forgotten;
mod mirrors;
mod redirect;
mod status;

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use bytes::Bytes;
use http::{HeaderValue, Method, Response, StatusCode, Uri};
use sekimori_wire::mcp::{METHOD_HEADER, SESSION_HEADER, VERSION_HEADER};
use tokio::{runtime::Handle, time::Instant};

use self::forgotten::SessionError;
pub(crate) use self::{mirrors::Mirrors, redirect::on_same_server, status::failure};
use crate::{
    Delivery, Failure,
    incoming::{RpcError, RpcResult},
    link::{Context, Outcome},
    outgoing::{self, INITIALIZE, Request, Revision},
    web::{Body, Connection, ERROR_BYTES, Endpoint, HttpRequest},
};

/// An answer may come in either form.
pub(crate) const ACCEPTED: &str = "application/json, text/event-stream";
/// The time for a message that is only a courtesy: a cancellation, or the end of a session.
const COURTESY: Duration = Duration::from_secs(2);
/// The time for the request that shows whether the server still knows the session.
const PROBE: Duration = Duration::from_secs(5);

/// What came back for a request.
enum Received {
    Message(Result<RpcResult, RpcError>),
    /// A status other than success, and its body.
    Refusal(StatusCode, Bytes),
}

impl Received {
    fn session_error(&self) -> Option<SessionError> {
        match self {
            Self::Message(Ok(_)) => None,
            Self::Message(Err(error)) => SessionError::of(StatusCode::OK, &error.text),
            Self::Refusal(status, text) => SessionError::of(*status, text),
        }
    }
}

pub(crate) struct HttpLink {
    endpoint: Endpoint,
    /// The path at which the server took the handshake.
    target: OnceLock<Uri>,
    context: Arc<Context>,
    session: OnceLock<HeaderValue>,
    revision: OnceLock<Revision>,
}

impl HttpLink {
    pub(crate) fn new(endpoint: Endpoint, context: Arc<Context>) -> Arc<Self> {
        Arc::new(Self {
            endpoint,
            target: OnceLock::new(),
            context,
            session: OnceLock::new(),
            revision: OnceLock::new(),
        })
    }

    pub(crate) fn is_in_session(&self) -> bool {
        self.session.get().is_some()
    }

    pub(crate) async fn ask(self: &Arc<Self>, request: Request, deadline: Instant) -> Outcome {
        let id = request.id;
        let revision = request.revision;
        // In the stateless era, closing the connection is the cancellation.
        let is_armed = revision != Revision::STATELESS && request.is_cancellable();
        let mut cancel = CancelOnDrop { link: self, id, revision, is_armed };
        let outcome = match self.exchange(request, deadline).await {
            Ok(received) => self.interpret(received, revision).await,
            Err(failure) => Err(failure),
        };
        cancel.is_armed &= matches!(&outcome, Err(e) if e.delivery == Delivery::Uncertain);
        outcome
    }

    async fn exchange(&self, request: Request, deadline: Instant) -> Result<Received, Failure> {
        let id = request.id;
        let method = request.method;
        let revision = request.revision;
        let (response, connection) = match request.is_opening() {
            true => Box::pin(self.send_opening(request, deadline)).await?,
            false => self.endpoint.send(self.post(request), deadline, true).await?,
        };
        if method == INITIALIZE {
            self.keep_session(&response);
        }
        let receive = self.receive(response, connection, id, revision, deadline);
        self.context.reports.within(id, deadline, receive).await.unwrap_or_else(|| Err(Failure::unanswered()))
    }

    async fn send_opening(&self, request: Request, deadline: Instant) -> Result<(Response<Body>, Connection), Failure> {
        let following = self.endpoint.send_following(self.post(request), deadline);
        let (response, connection, target) = following.await?;
        // A refusal can come from something in front of the server, before any redirect.
        if response.status().is_success() {
            self.target.get_or_init(|| target);
        }
        Ok((response, connection))
    }

    fn request(&self, body: Vec<u8>) -> HttpRequest {
        let mut request = self.endpoint.request(body);
        if let Some(target) = self.target.get() {
            request.uri_mut().clone_from(target);
        }
        request
    }

    async fn interpret(&self, received: Received, revision: Revision) -> Outcome {
        let session_error = if self.is_in_session() { received.session_error() } else { None };
        let (status, outcome) = match received {
            Received::Message(outcome) => (StatusCode::OK, Ok(outcome)),
            Received::Refusal(status, text) => {
                (status, status::refusal(status, &text, self.is_in_session(), &self.context))
            }
        };
        // A 404 needs no second opinion.
        let Some(session_error) = session_error.filter(|_| status != StatusCode::NOT_FOUND) else { return outcome };
        let Some(next) = Box::pin(self.probe_session(revision)).await else { return outcome };
        if session_error.was_turned_away(&next) {
            return Err(status::expired(status));
        }
        self.context.signals.lose(status::expired(status));
        outcome
    }

    /// What the server has against a request that it took earlier in this session, if anything.
    async fn probe_session(&self, revision: Revision) -> Option<SessionError> {
        let request = self.context.probe(revision).ok()?;
        self.exchange(request, Instant::now() + PROBE).await.ok()?.session_error()
    }

    pub(crate) async fn tell(&self, revision: Revision, body: Vec<u8>, deadline: Instant) -> Result<(), Failure> {
        self.revision.get_or_init(|| revision);
        let request = self.in_session(self.request(body), revision);
        let (response, _connection) = self.endpoint.send(request, deadline, true).await?;
        match response.status() {
            status if status.is_success() => Ok(()),
            status => Err(status::failure(status, self.is_in_session())),
        }
    }

    /// Lets the upstream free the session, if there is one.
    pub(crate) async fn close(&self) {
        if self.is_in_session() {
            let revision = self.revision.get().copied().unwrap_or(Revision::OFFERED);
            let mut request = self.in_session(self.request(Vec::new()), revision);
            *request.method_mut() = Method::DELETE;
            let _ = self.endpoint.send(request, Instant::now() + COURTESY, false).await;
        }
    }

    fn post(&self, Request { method, revision, body, mirrored, .. }: Request) -> HttpRequest {
        let mut request = self.request(body);
        if revision == Revision::STATELESS {
            let headers = request.headers_mut();
            headers.insert(VERSION_HEADER, HeaderValue::from_static(revision.name()));
            headers.insert(METHOD_HEADER, HeaderValue::from_static(method));
            headers.extend(mirrored);
        } else if method != INITIALIZE {
            return self.in_session(request, revision);
        }
        request
    }

    fn in_session(&self, mut request: HttpRequest, revision: Revision) -> HttpRequest {
        request.headers_mut().insert(VERSION_HEADER, HeaderValue::from_static(revision.name()));
        if let Some(session) = self.session.get() {
            request.headers_mut().insert(SESSION_HEADER, session.clone());
        }
        request
    }

    fn keep_session(&self, response: &Response<Body>) {
        let session = response.headers().get(SESSION_HEADER);
        if let Some(session) = session.filter(|_| response.status().is_success()) {
            self.session.get_or_init(|| session.clone());
        }
    }

    async fn receive(
        &self,
        response: Response<Body>,
        connection: Connection,
        id: u64,
        revision: Revision,
        deadline: Instant,
    ) -> Result<Received, Failure> {
        let status = response.status();
        if !status.is_success() {
            return Ok(Received::Refusal(status, response.into_body().collect(ERROR_BYTES).await.unwrap_or_default()));
        }
        let (outcome, is_drained) = match body::framing(&response)? {
            body::Framing::Json => (body::read_json(response, id, &self.context).await?, true),
            body::Framing::Events => {
                let answer = |body| self.tell(revision, body, deadline.max(Instant::now() + COURTESY));
                body::read_events(response, id, &self.context, answer).await?
            }
        };
        if is_drained {
            self.endpoint.put_back(connection);
        }
        Ok(Received::Message(outcome))
    }
}

/// In the handshake era a closed connection does not cancel a call; a notification does.
struct CancelOnDrop<'a> {
    link: &'a Arc<HttpLink>,
    id: u64,
    revision: Revision,
    is_armed: bool,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if self.is_armed
            && let Ok(runtime) = Handle::try_current()
        {
            let link = self.link.clone();
            let revision = self.revision;
            let body = outgoing::cancelled(self.id);
            let deadline = Instant::now() + COURTESY;
            runtime.spawn(async move { link.tell(revision, body, deadline).await });
        }
    }
}
