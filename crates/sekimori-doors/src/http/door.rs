//! One HTTP request's way through the door: allow-lists, identity, path, body, message.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use http::{HeaderMap, HeaderValue, Method};
use hyper::body::Incoming;
use sekimori_engine::{Caller, Engine, TaskError};

use super::response::{self, Response};
use super::throttle::{Throttle, Turn};
use super::tokens::{Tokens, offered};
use super::{AllowList, HttpSettings, a2a, body, headers, rest};
use crate::DoorLimits;
use crate::mcp::{self, Era, Id, InFlight, Message, Operation, Rejection, Transport};
use crate::refusal::Refusal;

const HEALTH_PATH: &str = "/healthz";

pub(super) struct Door {
    engine: Arc<Engine>,
    tokens: Tokens<Caller>,
    allowed: AllowList,
    limits: DoorLimits,
    has_tls: bool,
    in_flight: Arc<InFlight<RequestKey>>,
    strangers: Throttle,
}

/// Clients of one agent all count their ids from the same start, so the session id that each was
/// given keeps them apart. It is never verified and grants nothing.
#[derive(Clone, Eq, Hash, PartialEq)]
struct RequestKey {
    agent: String,
    task: Option<String>,
    session: HeaderValue,
    id: Id,
}

impl RequestKey {
    fn new(caller: &Caller, headers: &HeaderMap, id: &Id) -> Option<Self> {
        let session = headers.get(headers::SESSION_ID)?.clone();
        Some(Self {
            agent: caller.name().to_owned(),
            task: caller.task_id().map(str::to_owned),
            session,
            id: id.clone(),
        })
    }
}

impl Door {
    pub(super) fn new(engine: Arc<Engine>, settings: HttpSettings, has_tls: bool) -> Self {
        Self {
            engine,
            tokens: Tokens::new(settings.tokens),
            allowed: AllowList::new(settings.allowed_hosts, settings.allowed_origins),
            limits: settings.limits,
            has_tls,
            in_flight: InFlight::new(),
            strangers: Throttle::default(),
        }
    }

    pub(super) async fn respond(&self, request: http::Request<Incoming>) -> Response {
        let identified = self.identify(request.headers(), request.uri().path().starts_with(rest::PREFIX)).await;
        let Ok(caller) = identified else { return response::health(false) };
        let caller = caller.as_deref();
        let allow = if request.uri().path() == HEALTH_PATH { "GET, HEAD" } else { "POST" };
        match self.route(caller, request).await {
            Ok(response) => response,
            Err(rejection) => {
                self.audit(caller, rejection.refusal.reason()).await;
                response::rejected(&rejection, allow)
            }
        }
    }

    /// Fails if the store cannot say whether a task's token is good, which a 401 would tell an app to give up on.
    async fn identify(&self, headers: &HeaderMap, is_rest: bool) -> Result<Option<Cow<'_, Caller>>, TaskError> {
        let Some(token) = offered(headers, is_rest) else { return Ok(None) };
        match self.tokens.holder(&token) {
            Some(caller) => Ok(Some(Cow::Borrowed(caller))),
            None => Ok(self.engine.caller_by_task_token(&token).await?.map(Cow::Owned)),
        }
    }

    async fn route(&self, caller: Option<&Caller>, request: http::Request<Incoming>) -> Result<Response, Rejection> {
        let (head, body) = request.into_parts();
        if !self.allowed.allows_host(&head.headers) {
            return Err(Refusal::HostNotAllowed.into());
        }
        if !self.allowed.allows_origin(&head.headers) {
            return Err(Refusal::OriginNotAllowed.into());
        }
        match (head.uri.path(), &head.method, caller) {
            (HEALTH_PATH, &Method::GET | &Method::HEAD, _) => Ok(response::health(self.engine.is_healthy())),
            (HEALTH_PATH, ..) => Err(Refusal::HttpMethod.into()),
            ("/mcp", _, None) => Err(Refusal::Unauthenticated.into()),
            ("/mcp", &Method::POST, Some(caller)) => self.post(caller, &head.headers, body).await,
            // Clients ask for a stream and end their session as a matter of course. There is
            // neither, and 405 is the protocol's way to say so: nothing to audit.
            ("/mcp", &Method::GET | &Method::DELETE, _) => Ok(response::rejected(&Refusal::HttpMethod.into(), "POST")),
            ("/mcp", ..) => Err(Refusal::HttpMethod.into()),
            (path, _, caller) if path.starts_with(rest::PREFIX) => {
                let caller = caller.ok_or(Refusal::Unauthenticated)?;
                Ok(rest::respond(&self.engine, caller, &head, body, self.limits).await)
            }
            (path, _, caller) if path.starts_with(a2a::PREFIX) => {
                let caller = caller.ok_or(Refusal::Unauthenticated)?;
                Ok(a2a::respond(&self.engine, caller, (&head, body), (self.limits, self.has_tls)).await?)
            }
            _ => Err(Refusal::NoSuchPath.into()),
        }
    }

    async fn post(&self, caller: &Caller, headers: &HeaderMap, body: Incoming) -> Result<Response, Rejection> {
        if !headers::is_json(headers) {
            return Err(Refusal::MediaType.into());
        }
        let transport = Transport::Http(headers::routing(headers)?);
        let bytes = body::read(body, self.limits.request_bytes).await?;
        let message = mcp::decode(&bytes, self.limits.depth, &transport)?;
        drop(bytes);
        match message {
            Message::Request(request) => return Ok(self.answer(caller, headers, request).await),
            Message::Cancel(id) => {
                if let Some(key) = RequestKey::new(caller, headers, &id) {
                    self.in_flight.cancel(&key);
                }
            }
            Message::Notice => {}
        }
        Ok(response::accepted())
    }

    /// A closed connection cancels too: hyper then drops this future.
    async fn answer(&self, caller: &Caller, headers: &HeaderMap, request: mcp::Request) -> Response {
        let opens_session = matches!(request.operation, Operation::Initialize { .. });
        let key = match request.era {
            Era::Handshake => RequestKey::new(caller, headers, &request.id),
            Era::Stateless => None,
        };
        let work = mcp::answer(&self.engine, caller, request);
        let reply = match key {
            Some(key) => self.in_flight.track(key, work).await,
            None => Some(work.await),
        };
        match reply {
            Some(reply) if opens_session => response::with_new_session(reply),
            Some(reply) => response::json(reply),
            None => response::cancelled(),
        }
    }

    async fn audit(&self, caller: Option<&Caller>, reason: &'static str) {
        let turn = if caller.is_some() { Turn::Log } else { self.strangers.turn(Instant::now()) };
        match turn {
            Turn::Log => self.engine.refuse(caller, reason).await,
            Turn::FirstSkipped => self.engine.refuse(None, "more unauthenticated requests").await,
            Turn::Skip => {}
        }
    }
}
