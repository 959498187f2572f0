//! MCP over Streamable HTTP. A call runs in its caller's task on a pooled connection, and is never
//! repeated, resumed or redirected.

mod body;
mod events;
mod mirrors;
mod status;

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use http::{HeaderName, HeaderValue, Method, Response};
use hyper::body::Incoming;
use tokio::{
    runtime::Handle,
    time::{Instant, timeout_at},
};

pub(crate) use self::mirrors::Mirrors;
use crate::{
    Delivery, Failure,
    incoming::{Answer, RpcError},
    link::Context,
    outgoing::{self, INITIALIZE, Request, Revision},
    web::{Connection, Endpoint, HttpRequest},
};

const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const METHOD: HeaderName = HeaderName::from_static("mcp-method");
/// An answer may come in either form.
pub(crate) const ACCEPTED: &str = "application/json, text/event-stream";
/// The time for a message that is only a courtesy: a cancellation, or the end of a session.
const COURTESY: Duration = Duration::from_secs(2);

type Outcome = Result<Result<Answer, RpcError>, Failure>;

pub(crate) struct HttpLink {
    endpoint: Arc<Endpoint>,
    context: Arc<Context>,
    session: OnceLock<HeaderValue>,
    revision: OnceLock<Revision>,
}

impl HttpLink {
    pub(crate) fn new(endpoint: Arc<Endpoint>, context: Arc<Context>) -> Arc<Self> {
        Arc::new(Self { endpoint, context, session: OnceLock::new(), revision: OnceLock::new() })
    }

    pub(crate) async fn ask(self: &Arc<Self>, request: Request, deadline: Instant) -> Outcome {
        let (id, method, revision) = (request.id, request.method, request.revision);
        // In the stateless era, closing the connection is the cancellation.
        let is_armed = revision != Revision::STATELESS && request.is_cancellable();
        let mut cancel = CancelOnDrop { link: self, id, revision, is_armed };
        let outcome = match self.endpoint.pool.send(self.post(request), deadline).await {
            Ok((response, connection)) => {
                if method == INITIALIZE {
                    self.keep_session(&response);
                }
                let receive = self.receive(response, connection, id, revision, deadline);
                timeout_at(deadline, receive).await.unwrap_or_else(|_| Err(Failure::unanswered()))
            }
            Err(failure) => Err(failure),
        };
        cancel.is_armed &= matches!(&outcome, Err(e) if e.delivery == Delivery::Uncertain);
        outcome
    }

    pub(crate) async fn tell(&self, revision: Revision, body: Vec<u8>, deadline: Instant) -> Result<(), Failure> {
        self.revision.get_or_init(|| revision);
        let request = self.in_session(self.endpoint.request(body), revision);
        let (response, _connection) = self.endpoint.pool.send(request, deadline).await?;
        match response.status() {
            status if status.is_success() => Ok(()),
            status => Err(status::failure(status, self.session.get().is_some())),
        }
    }

    /// Lets the upstream free the session, if there is one.
    pub(crate) async fn close(&self) {
        if self.session.get().is_some() {
            let revision = self.revision.get().copied().unwrap_or(Revision::OFFERED);
            let mut request = self.in_session(self.endpoint.request(Vec::new()), revision);
            *request.method_mut() = Method::DELETE;
            let _ = self.endpoint.pool.send(request, Instant::now() + COURTESY).await;
        }
    }

    fn post(&self, Request { method, revision, body, mirrored, .. }: Request) -> HttpRequest {
        let mut request = self.endpoint.request(body);
        if revision == Revision::STATELESS {
            let headers = request.headers_mut();
            headers.insert(VERSION, HeaderValue::from_static(revision.name()));
            headers.insert(METHOD, HeaderValue::from_static(method));
            headers.extend(mirrored);
        } else if method != INITIALIZE {
            return self.in_session(request, revision);
        }
        request
    }

    fn in_session(&self, mut request: HttpRequest, revision: Revision) -> HttpRequest {
        request.headers_mut().insert(VERSION, HeaderValue::from_static(revision.name()));
        if let Some(session) = self.session.get() {
            request.headers_mut().insert(SESSION, session.clone());
        }
        request
    }

    fn keep_session(&self, response: &Response<Incoming>) {
        let session = response.headers().get(SESSION);
        if let Some(session) = session.filter(|_| response.status().is_success()) {
            self.session.get_or_init(|| session.clone());
        }
    }

    async fn receive(
        &self,
        response: Response<Incoming>,
        connection: Connection,
        id: u64,
        revision: Revision,
        deadline: Instant,
    ) -> Outcome {
        if !response.status().is_success() {
            return status::read_refusal(response, self.session.get().is_some(), &self.context).await;
        }
        let (outcome, is_drained) = match body::framing(&response)? {
            body::Framing::Json => (body::read_json(response, id, &self.context).await?, true),
            body::Framing::Events => {
                let answer = |body| self.tell(revision, body, deadline);
                body::read_events(response, id, &self.context, answer).await?
            }
        };
        if is_drained {
            self.endpoint.pool.put_back(connection);
        }
        Ok(outcome)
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
            let (link, revision) = (self.link.clone(), self.revision);
            let (body, deadline) = (outgoing::cancelled(self.id), Instant::now() + COURTESY);
            runtime.spawn(async move { link.tell(revision, body, deadline).await });
        }
    }
}
