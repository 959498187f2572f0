//! One HTTP request's way through the door: identity, allow-lists, path, body, message.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use bytes::Bytes;
use http::header::{CONNECTION, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use http_body_util::{Either, Full};
use sekimori_engine::{Caller, Engine, Share};
use sekimori_oidc::OidcError;
use sekimori_wire::headers;
use sekimori_wire::listener::{AllowList, LogDecision, RequestBody, Throttle, Tokens, offered_token};
use tokio::sync::OwnedSemaphorePermit;

use super::access_tokens::{AccessTokens, METADATA};
use super::body::AgentBody;
use super::mcp::McpEndpoint;
use super::response::{self, Answer, Response, ResponseBody, Unsent};
use super::{HttpSettings, a2a, rest};
use crate::DoorLimits;
use crate::mcp::Rejection;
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
    mcp: McpEndpoint,
    unidentified_throttle: Throttle,
    is_draining: AtomicBool,
}

/// Why a request has no caller.
#[derive(Clone, Copy)]
enum Unidentified {
    Unknown,
    /// Its access token is not good, for this reason.
    Refused(&'static str),
    /// Its access token is good, but does not grant enough.
    LacksScope,
    /// Nothing can be said of its token just now. A 401 would tell its client to give the token up.
    Unchecked(&'static str),
}

impl AgentDoor {
    /// Requests that are still running in the door that this `replaces` can be cancelled through it.
    pub fn new(engine: Arc<Engine>, settings: HttpSettings, replaces: Option<&Self>) -> Self {
        let callers = settings.tokens.into_iter().filter_map(|(agent, token)| Some((engine.caller(&agent)?, token)));
        let tokens = Tokens::new(callers.collect());
        // Whoever listens must then show a token again.
        if let Some(earlier) = replaces.filter(|earlier| !tokens.includes(&earlier.tokens)) {
            earlier.mcp.close_streams();
        }
        Self {
            tokens,
            access_tokens: settings.access_tokens,
            allowed: AllowList::new(settings.allowed_hosts, settings.allowed_origins),
            limits: settings.limits,
            has_tls: settings.has_tls,
            mcp: McpEndpoint::new(engine.clone(), settings.limits, settings.in_use, replaces.map(|door| &door.mcp)),
            unidentified_throttle: Throttle::default(),
            is_draining: AtomicBool::new(false),
            engine,
        }
    }

    /// From now on `/readyz` fails, each reply closes its connection, and no client is kept listening.
    pub fn drain(&self) {
        self.is_draining.store(true, Ordering::Relaxed);
        self.mcp.close_streams();
    }

    /// Answers one request. A refusal is audited before it is sent.
    pub async fn respond(&self, request: http::Request<RequestBody>) -> http::Response<ResponseBody> {
        let identified = self.identify(request.headers(), request.uri().path().starts_with(rest::PREFIX)).await;
        self.respond_to(identified, request).await
    }

    /// Answers a request whose sender is known by where it comes from. Any credential in it is ignored.
    pub async fn respond_as(
        &self,
        caller: Caller,
        request: http::Request<RequestBody>,
    ) -> http::Response<ResponseBody> {
        self.respond_to(Ok(caller), request).await
    }

    async fn respond_to(
        &self,
        identified: Result<Caller, Unidentified>,
        request: http::Request<RequestBody>,
    ) -> http::Response<ResponseBody> {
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
            return self.send(response::unavailable(why).into(), None, None);
        }
        let allow = if matches!(request.uri().path(), HEALTH_PATH | READY_PATH) { "GET, HEAD" } else { "POST" };
        let place = caller.and_then(Caller::open_request);
        let is_crowded = caller.is_some() && place.is_none();
        let routed = if is_crowded { Err(Refusal::TooMany.into()) } else { self.route(caller, request).await };
        let mut rejection = match routed {
            Ok(response) => return self.send(response, place, share),
            Err(rejection) => rejection,
        };
        match (&rejection.refusal, unidentified) {
            (Refusal::Unauthenticated, Some(Unidentified::Refused(why))) => {
                rejection.refusal = Refusal::AccessToken(why)
            }
            (Refusal::Unauthenticated, Some(Unidentified::LacksScope)) => rejection.refusal = Refusal::Scope,
            _ => {}
        }
        self.audit(caller, rejection.refusal.reason()).await;
        let mut response = response::rejected(&rejection, allow);
        let challenge = self.access_tokens.as_ref().and_then(|oidc| oidc.challenge(&rejection.refusal));
        response.headers_mut().extend(challenge.map(|challenge| (WWW_AUTHENTICATE, challenge)));
        self.send(response.into(), place, share)
    }

    /// A client that only listens gives its place back, or none might be left for calls. A full listener drops it.
    fn send(
        &self,
        answer: Answer,
        place: Option<OwnedSemaphorePermit>,
        share: Option<Arc<Share>>,
    ) -> http::Response<ResponseBody> {
        let mut response = match answer {
            Answer::Whole(whole) => whole.map(|bytes| {
                Either::Left(Full::new(Bytes::from_owner(Unsent { bytes, _place: place, _share: share })))
            }),
            Answer::Progress(mut events) => {
                let mut response = response::event_stream();
                response.extensions_mut().insert(events.keep(place, share));
                response.map(|_| Either::Right(events))
            }
            Answer::Listening(events) => response::event_stream().map(|_| Either::Right(events)),
        };
        if self.is_draining.load(Ordering::Relaxed) {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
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
                Ok(caller) => caller.ok_or(Unidentified::LacksScope),
                Err(OidcError::Refused(why)) => Err(Unidentified::Refused(why)),
                Err(OidcError::Unavailable(_)) => {
                    Err(Unidentified::Unchecked("the identity provider is not available"))
                }
            },
            (None, None) => Err(Unidentified::Unknown),
        }
    }

    async fn route(&self, caller: Option<&Caller>, request: http::Request<AgentBody>) -> Result<Answer, Rejection> {
        let (head, body) = request.into_parts();
        // A probe names a pod by its address, which no config can know. It learns nothing that needs guarding.
        let is_probe = matches!(head.uri.path(), HEALTH_PATH | READY_PATH);
        if !is_probe && !self.allowed.allows_host(&head.headers) {
            return Err(Refusal::HostNotAllowed.into());
        }
        if !self.allowed.allows_origin(&head.headers) {
            return Err(Refusal::OriginNotAllowed.into());
        }
        let whole = match (head.uri.path(), &head.method, caller) {
            (HEALTH_PATH, &Method::GET | &Method::HEAD, _) => Ok(response::health(self.engine.is_healthy())),
            (READY_PATH, &Method::GET | &Method::HEAD, _) => Ok(self.readiness().await),
            (HEALTH_PATH | READY_PATH, ..) => Err(Refusal::HttpMethod.into()),
            (path, &Method::GET, _) if matches!(path.strip_prefix(METADATA), Some("" | "/mcp")) => {
                let oidc = self.access_tokens.as_ref().ok_or(Refusal::NoSuchPath)?;
                Ok(response::json(oidc.metadata().to_string().into()))
            }
            ("/mcp", _, None) => Err(Refusal::Unauthenticated.into()),
            ("/mcp", &Method::POST, Some(caller)) => return self.mcp.post(caller, &head.headers, body).await,
            ("/mcp", &Method::GET, Some(caller)) => return Ok(Box::pin(self.mcp.get(caller, &head.headers)).await),
            // Clients end their session as a matter of course. There is none, and 405 is the protocol's way to say so.
            ("/mcp", &Method::DELETE, _) => Ok(response::rejected(&Refusal::HttpMethod.into(), "POST")),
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
        };
        whole.map(Answer::Whole)
    }

    async fn readiness(&self) -> Response {
        match self.is_draining.load(Ordering::Relaxed) {
            true => response::unavailable("it is shutting down"),
            false if self.engine.is_ready().await => response::health(true),
            false => response::unavailable("the store cannot be used"),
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
