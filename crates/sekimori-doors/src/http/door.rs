//! One HTTP request's way through the door: identity, allow-lists, path, body, message.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use bytes::Bytes;
use http::header::{CONNECTION, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use http_body_util::Full;
use sekimori_engine::{Caller, Engine, Share};
use sekimori_oidc::OidcError;
use sekimori_wire::headers;
use sekimori_wire::listener::{AllowList, LogDecision, RequestBody, Throttle, Tokens, offered_token};
use sekimori_wire::mcp::SESSION_HEADER;
use tokio::sync::OwnedSemaphorePermit;

use super::access_tokens::{AccessTokens, METADATA};
use super::body::{self, AgentBody};
use super::response::{self, Response, Unsent};
use super::routing::routing;
use super::{HttpSettings, a2a, rest};
use crate::DoorLimits;
use crate::mcp::{self, Era, Id, InFlight, Message, Operation, Rejection, Transport};
use crate::refusal::Refusal;

const TRACE_HEADER: HeaderName = HeaderName::from_static("traceparent");
const HEALTH_PATH: &str = "/healthz";
const READY_PATH: &str = "/readyz";

/// Serves `/mcp`, `/rest/…`, `/a2a/…`, `/healthz` and `/readyz`.
pub struct AgentDoor {
    engine: Arc<Engine>,
    tokens: Tokens<Caller>,
    access_tokens: Option<AccessTokens>,
    allowed: AllowList,
    limits: DoorLimits,
    has_tls: bool,
    in_flight: Arc<InFlight<RequestKey>>,
    unidentified_throttle: Throttle,
    is_draining: AtomicBool,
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

/// Why a request has no caller.
#[derive(Clone, Copy)]
enum Unidentified {
    Unknown,
    /// Its access token is not good, for this reason.
    Refused(&'static str),
    /// Nothing can be said of its token just now. A 401 would tell its client to give the token up.
    Unchecked(&'static str),
}

impl AgentDoor {
    /// Requests that are still running in the door that this `replaces` can be cancelled through it.
    pub fn new(engine: Arc<Engine>, settings: HttpSettings, replaces: Option<&Self>) -> Self {
        let callers = settings.tokens.into_iter().filter_map(|(agent, token)| Some((engine.caller(&agent)?, token)));
        Self {
            tokens: Tokens::new(callers.collect()),
            access_tokens: settings.access_tokens,
            allowed: AllowList::new(settings.allowed_hosts, settings.allowed_origins),
            limits: settings.limits,
            has_tls: settings.has_tls,
            in_flight: replaces.map_or_else(InFlight::new, |door| door.in_flight.clone()),
            unidentified_throttle: Throttle::default(),
            is_draining: AtomicBool::new(false),
            engine,
        }
    }

    /// From now on `/readyz` fails, and each reply closes its connection.
    pub fn drain(&self) {
        self.is_draining.store(true, Ordering::Relaxed);
    }

    /// Answers one request. A refusal is audited before it is sent.
    pub async fn respond(&self, request: http::Request<RequestBody>) -> http::Response<Full<Bytes>> {
        let identified = self.identify(request.headers(), request.uri().path().starts_with(rest::PREFIX)).await;
        self.respond_to(identified, request).await
    }

    /// Answers a request whose sender is known by where it comes from. Any credential in it is ignored.
    pub async fn respond_as(&self, caller: Caller, request: http::Request<RequestBody>) -> http::Response<Full<Bytes>> {
        self.respond_to(Ok(caller), request).await
    }

    async fn respond_to(
        &self,
        identified: Result<Caller, Unidentified>,
        request: http::Request<RequestBody>,
    ) -> http::Response<Full<Bytes>> {
        let unidentified = identified.as_ref().err().copied();
        let traced = identified.ok().map(|caller| match headers::single(request.headers(), TRACE_HEADER) {
            Ok(Some(parent)) => caller.traced(parent),
            _ => caller,
        });
        let (caller, share) = traced.map(|caller| self.engine.with_share(caller)).unzip();
        let request = request.map(|body| AgentBody { body, share: share.clone() });
        let caller = caller.as_ref();
        if let Some(Unidentified::Unchecked(why)) = unidentified {
            self.audit(None, why).await;
            return self.send(response::unavailable(why), None, None);
        }
        let allow = if matches!(request.uri().path(), HEALTH_PATH | READY_PATH) { "GET, HEAD" } else { "POST" };
        let place = caller.and_then(Caller::open_request);
        let is_crowded = caller.is_some() && place.is_none();
        let routed = if is_crowded { Err(Refusal::TooMany.into()) } else { self.route(caller, request).await };
        let mut rejection = match routed {
            Ok(response) => return self.send(response, place, share),
            Err(rejection) => rejection,
        };
        if let (Refusal::Unauthenticated, Some(Unidentified::Refused(why))) = (&rejection.refusal, unidentified) {
            rejection.refusal = Refusal::AccessToken(why);
        }
        self.audit(caller, rejection.refusal.reason()).await;
        let mut response = response::rejected(&rejection, allow);
        if let (Some(oidc), StatusCode::UNAUTHORIZED) = (&self.access_tokens, response.status()) {
            let challenge = oidc.challenge(rejection.refusal != Refusal::Unauthenticated);
            response.headers_mut().extend(challenge.map(|challenge| (WWW_AUTHENTICATE, challenge)));
        }
        self.send(response, place, share)
    }

    fn send(
        &self,
        mut response: Response,
        place: Option<OwnedSemaphorePermit>,
        share: Option<Arc<Share>>,
    ) -> http::Response<Full<Bytes>> {
        if self.is_draining.load(Ordering::Relaxed) {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response.map(|bytes| Full::new(Bytes::from_owner(Unsent { bytes, _place: place, _share: share })))
    }

    async fn identify(&self, headers: &HeaderMap, is_rest: bool) -> Result<Caller, Unidentified> {
        let token = offered_token(headers, is_rest).ok_or(Unidentified::Unknown)?;
        if let Some(caller) = self.tokens.holder(&token) {
            return Ok(caller.clone());
        }
        let in_task = self.engine.caller_by_task_token(&token).await;
        match (in_task.map_err(|_| Unidentified::Unchecked("the store is not available"))?, &self.access_tokens) {
            (Some(caller), _) => Ok(caller),
            (None, Some(oidc)) => match Box::pin(oidc.holder(&token, &self.engine)).await {
                Ok(caller) => Ok(caller),
                Err(OidcError::Refused(why)) => Err(Unidentified::Refused(why)),
                Err(OidcError::Unavailable(_)) => {
                    Err(Unidentified::Unchecked("the identity provider is not available"))
                }
            },
            (None, None) => Err(Unidentified::Unknown),
        }
    }

    async fn route(&self, caller: Option<&Caller>, request: http::Request<AgentBody>) -> Result<Response, Rejection> {
        let (head, body) = request.into_parts();
        if !self.allowed.allows_host(&head.headers) {
            return Err(Refusal::HostNotAllowed.into());
        }
        if !self.allowed.allows_origin(&head.headers) {
            return Err(Refusal::OriginNotAllowed.into());
        }
        match (head.uri.path(), &head.method, caller) {
            (HEALTH_PATH, &Method::GET | &Method::HEAD, _) => Ok(response::health(self.engine.is_healthy())),
            (READY_PATH, &Method::GET | &Method::HEAD, _) => Ok(self.readiness().await),
            (HEALTH_PATH | READY_PATH, ..) => Err(Refusal::HttpMethod.into()),
            (path, &Method::GET, _) if matches!(path.strip_prefix(METADATA), Some("" | "/mcp")) => {
                let oidc = self.access_tokens.as_ref().ok_or(Refusal::NoSuchPath)?;
                Ok(response::json(oidc.metadata().to_string().into()))
            }
            ("/mcp", _, None) => Err(Refusal::Unauthenticated.into()),
            ("/mcp", &Method::POST, Some(caller)) => self.post(caller, &head.headers, body).await,
            // Clients ask for a stream and end their session as a matter of course. There is
            // neither, and 405 is the protocol's way to say so: nothing to audit.
            ("/mcp", &Method::GET | &Method::DELETE, _) => Ok(response::rejected(&Refusal::HttpMethod.into(), "POST")),
            ("/mcp", ..) => Err(Refusal::HttpMethod.into()),
            (path, _, caller) if path.starts_with(rest::PREFIX) => {
                let caller = caller.ok_or(Refusal::Unauthenticated)?;
                Ok(Box::pin(rest::respond(&self.engine, caller, &head, body, self.limits)).await)
            }
            (path, _, caller) if path.starts_with(a2a::PREFIX) => {
                let caller = caller.ok_or(Refusal::Unauthenticated)?;
                Ok(Box::pin(a2a::respond(&self.engine, caller, &head, body, self.limits, self.has_tls)).await?)
            }
            _ => Err(Refusal::NoSuchPath.into()),
        }
    }

    async fn readiness(&self) -> Response {
        match self.is_draining.load(Ordering::Relaxed) {
            true => response::unavailable("it is shutting down"),
            false if self.engine.is_ready().await => response::health(true),
            false => response::unavailable("the store cannot be used"),
        }
    }

    async fn post(&self, caller: &Caller, headers: &HeaderMap, body: AgentBody) -> Result<Response, Rejection> {
        if !headers::is_json(headers) {
            return Err(Refusal::MediaType.into());
        }
        let transport = Transport::Http(routing(headers)?);
        let bytes = body::read(body, self.limits.request_bytes).await?;
        let message = mcp::receive(&self.engine, caller, &bytes, self.limits.depth, &transport)?;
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
            Some(key) => Box::pin(self.in_flight.track(key, work)).await,
            None => Some(work.await),
        };
        match reply {
            Some(reply) if opens_session => response::with_new_session(reply),
            Some(reply) => response::json(reply),
            None => response::cancelled(),
        }
    }

    async fn audit(&self, caller: Option<&Caller>, reason: &'static str) {
        let decision =
            if caller.is_some() { LogDecision::Log } else { self.unidentified_throttle.decide(Instant::now()) };
        match decision {
            LogDecision::Log => self.engine.refuse(caller, reason).await,
            LogDecision::FirstSkipped => self.engine.refuse(None, "more unauthenticated requests").await,
            LogDecision::Skip => self.engine.count_refusal(reason),
        }
    }
}
