//! The HTTP responses of the door.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderName, HeaderValue, StatusCode};
use http_body_util::{Either, Full};
use sekimori_engine::Share;
use sekimori_wire::mcp::SESSION_HEADER;
use tokio::sync::OwnedSemaphorePermit;

use super::events::Events;
use crate::mcp::{Era, Rejection};
use crate::refusal::Refusal;

pub(super) type Response = http::Response<Bytes>;

/// The body of a response of the agents' listener.
pub type ResponseBody = Either<Full<Bytes>, Events>;

pub(super) enum Answer {
    Whole(Response),
    /// A call's progress, and then its reply.
    Progress(Events),
    /// Notifications for a client that only listens.
    Listening(Events),
}

impl From<Response> for Answer {
    fn from(response: Response) -> Self {
        Self::Whole(response)
    }
}

/// The head of a stream. nginx would otherwise hold its events back.
pub(super) fn event_stream() -> Response {
    with(with(cancelled(), CACHE_CONTROL, "no-store"), HeaderName::from_static("x-accel-buffering"), "no")
}

/// A body that keeps its agent's place and share of the room until it has been written, so that a slow reader cannot pile replies up.
pub(super) struct Unsent {
    pub(super) bytes: Bytes,
    pub(super) _place: Option<OwnedSemaphorePermit>,
    pub(super) _share: Option<Arc<Share>>,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub(super) fn json(body: Vec<u8>) -> Response {
    with(new(StatusCode::OK, body), CONTENT_TYPE, "application/json")
}

pub(super) fn with_new_session(body: Vec<u8>) -> Response {
    let mut response = json(body);
    // Without a session id a client loses only the means to cancel by notification.
    if let Some(id) = session_id() {
        response.headers_mut().insert(SESSION_HEADER, id);
    }
    response
}

fn session_id() -> Option<HeaderValue> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).ok()?;
    hex::encode(bytes).try_into().ok()
}

pub(super) fn accepted() -> Response {
    new(StatusCode::ACCEPTED, Bytes::new())
}

/// A cancelled request gets no JSON-RPC response, which only an empty event stream can express.
pub(super) fn cancelled() -> Response {
    with(new(StatusCode::OK, Bytes::new()), CONTENT_TYPE, "text/event-stream")
}

pub(super) fn health(healthy: bool) -> Response {
    if healthy {
        with(new(StatusCode::OK, "ok\n"), CONTENT_TYPE, "text/plain")
    } else {
        unavailable("the audit log cannot be written")
    }
}

pub(super) fn unavailable(why: &str) -> Response {
    with(new(StatusCode::SERVICE_UNAVAILABLE, format!("{why}\n")), CONTENT_TYPE, "text/plain")
}

/// `allow` lists the HTTP methods of the request's path.
pub(super) fn rejected(rejection: &Rejection, allow: &'static str) -> Response {
    let mut response = json(rejection.response());
    *response.status_mut() = match (&rejection.refusal, rejection.era) {
        // To a client of the older era, 404 means that its session is gone.
        (Refusal::NoSuchMethod, Some(Era::Handshake)) => StatusCode::OK,
        (refusal, _) => refusal.status(),
    };
    match rejection.refusal {
        Refusal::Unauthenticated => with(response, WWW_AUTHENTICATE, r#"Bearer realm="sekimori""#),
        Refusal::HttpMethod => with(response, ALLOW, allow),
        _ => response,
    }
}

pub(super) fn new(status: StatusCode, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response
}

fn with(mut response: Response, name: HeaderName, value: &'static str) -> Response {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}
