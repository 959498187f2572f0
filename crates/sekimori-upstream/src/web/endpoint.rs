//! An upstream's checked URL and credentials, and the connections to it.

use std::path::Path;
use std::sync::Arc;

use http::header::{
    ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HOST, LOCATION, TRANSFER_ENCODING, USER_AGENT,
};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Response, StatusCode, Uri};
use hyper::body::Incoming;
use secrecy::{ExposeSecret, SecretString};
use sekimori_wire::client::Way;
use sekimori_wire::client::proxy::is_loopback;
use sekimori_wire::headers::{JSON, SEKIMORI_AGENT};
use tokio::time::{Instant, timeout_at};

use super::body::ENCODINGS;
use super::{Body, Connection, ERROR_BYTES, HttpRequest, pool::Pool};
use crate::oauth::Bearer;
use crate::streamable::on_same_server;
use crate::{Account, Failure, FailureKind, PrivateLog, StartError};

const MOST_REDIRECTS: usize = 3;

/// Clones share the connections. HTTP's state is in its headers, so a connection belongs to no account.
#[derive(Clone)]
pub(crate) struct Endpoint {
    shared: Arc<Shared>,
    pub(crate) bearer: Option<Bearer>,
}

struct Shared {
    target: Uri,
    headers: HeaderMap,
    pool: Pool,
    log: Arc<PrivateLog>,
}

impl Endpoint {
    pub(crate) fn new(
        url: &Uri,
        configured: &[(HeaderName, SecretString)],
        ca_file: Option<&Path>,
        accepted: &'static str,
        bearer: Option<Bearer>,
        log: Arc<PrivateLog>,
    ) -> Result<Self, StartError> {
        let way = match (url.scheme_str(), ca_file) {
            (Some("https"), _) | (Some("http"), None) => Way::to(url, ca_file)?,
            (Some("http"), Some(_)) => return Err(StartError::CaFileWithoutTls),
            _ => return Err(StartError::Url),
        };
        if bearer.is_some() && configured.iter().any(|(name, _)| name == AUTHORIZATION) {
            return Err(StartError::TwoCredentials);
        }
        let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
        let target = format!("{}{query}", url.path()).parse().map_err(|_| StartError::Url)?;
        let mut headers = headers(url, configured)?;
        headers.insert(ACCEPT, HeaderValue::from_static(accepted));
        // On loopback, compression would only cost time.
        if !is_loopback(url) {
            headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static(ENCODINGS));
        }
        Ok(Self { shared: Arc::new(Shared { target, headers, pool: Pool::new(url.clone(), way), log }), bearer })
    }

    /// The same endpoint, for requests in the name of `account` if there is one.
    pub(crate) fn for_account(&self, account: Option<&Account>) -> Self {
        Self { shared: self.shared.clone(), bearer: account.cloned().map(Bearer::Bound).or(self.bearer.clone()) }
    }

    pub(crate) fn url(&self) -> &Uri {
        &self.shared.pool.url
    }

    /// A POST with the headers that every request carries.
    pub(crate) fn request(&self, body: Vec<u8>) -> HttpRequest {
        let mut request = HttpRequest::new(body.into());
        *request.method_mut() = Method::POST;
        *request.uri_mut() = self.shared.target.clone();
        *request.headers_mut() = self.shared.headers.clone();
        request
    }

    /// Sends a request with its token. If that is refused and `may_repeat`, it is sent once more with a new one. The
    /// connection must be kept until the response's body has been read.
    pub(crate) async fn send(
        &self,
        request: HttpRequest,
        deadline: Instant,
        may_repeat: bool,
    ) -> Result<(Response<Body>, Connection), Failure> {
        let is_refusal = |response: &Response<Incoming>| response.status() == StatusCode::UNAUTHORIZED;
        self.send_unless(request, deadline, may_repeat, is_refusal).await
    }

    /// As `send`, for a service that has its own ways to say that it refuses a token.
    pub(crate) async fn send_unless(
        &self,
        request: HttpRequest,
        deadline: Instant,
        may_repeat: bool,
        is_refusal: impl Fn(&Response<Incoming>) -> bool,
    ) -> Result<(Response<Body>, Connection), Failure> {
        let (response, connection) = self.send_raw(request, deadline, may_repeat, is_refusal).await?;
        Ok((Body::decode(response), connection))
    }

    /// As `send_unless`, and leaves the body as the server encoded it.
    pub(crate) async fn send_raw(
        &self,
        request: HttpRequest,
        deadline: Instant,
        may_repeat: bool,
        is_refusal: impl Fn(&Response<Incoming>) -> bool,
    ) -> Result<(Response<Incoming>, Connection), Failure> {
        match &self.bearer {
            Some(bearer) => Box::pin(self.send_with_token(bearer, request, deadline, may_repeat, is_refusal)).await,
            None => self.shared.pool.send(request, deadline).await,
        }
    }

    async fn send_with_token(
        &self,
        bearer: &Bearer,
        request: HttpRequest,
        deadline: Instant,
        may_repeat: bool,
        is_refusal: impl Fn(&Response<Incoming>) -> bool,
    ) -> Result<(Response<Incoming>, Connection), Failure> {
        let mut is_repeat = false;
        loop {
            let carried = bearer.token(deadline).await?;
            let mut request = request.clone();
            request.headers_mut().extend(carried.as_ref().map(|it| (AUTHORIZATION, it.header.clone())));
            let (response, connection) = self.shared.pool.send(request, deadline).await?;
            if response.status() == StatusCode::FORBIDDEN {
                bearer.check_scope(carried.as_ref(), response.headers()).await?;
            }
            if !is_refusal(&response) {
                return Ok((response, connection));
            }
            // An account's fresh token is not renewed yet again. Only a 401 shows that the request did not run.
            let is_for_account = bearer.accounts().is_some();
            let renewal =
                if is_repeat && is_for_account { Ok(false) } else { bearer.refused(carried.as_ref(), deadline).await };
            let was_turned_away = is_for_account && response.status() == StatusCode::UNAUTHORIZED;
            let failure = match renewal {
                Ok(true) if may_repeat && !is_repeat => None,
                Ok(false) if was_turned_away && carried.is_none() => Some(Failure::not_signed_in()),
                Ok(false) if was_turned_away => Some(Failure::no_account("it does not accept the account")),
                Err(failure) if was_turned_away => Some(failure),
                _ => return Ok((response, connection)),
            };
            Box::pin(self.log_refusal(response, deadline)).await;
            if let Some(failure) = failure {
                return Err(failure);
            }
            is_repeat = true;
        }
    }

    /// The words of a refusal often say what is wrong with the token, such as its audience.
    async fn log_refusal(&self, response: Response<Incoming>, deadline: Instant) {
        let (head, body) = Body::decode(response).into_parts();
        if let Ok(Ok(words)) = timeout_at(deadline, body.collect(ERROR_BYTES)).await {
            self.shared.log.note(&format!("HTTP {}", head.status.as_u16()), &words);
        }
    }

    /// Sends the first request to an MCP server, and follows it to other paths on the same server. Also gives the last.
    pub(crate) async fn send_following(
        &self,
        mut request: HttpRequest,
        deadline: Instant,
    ) -> Result<(Response<Body>, Connection, Uri), Failure> {
        for _ in 0..=MOST_REDIRECTS {
            let (response, connection) = self.send(request.clone(), deadline, true).await?;
            let Some(location) = response.headers().get(LOCATION).filter(|_| response.status().is_redirection()) else {
                return Ok((response, connection, request.uri().clone()));
            };
            let Some(target) = location.to_str().ok().and_then(|it| on_same_server(self.url(), it)) else {
                self.shared.log.note("it redirects to", location.as_bytes());
                return Err(Failure::not_sent(FailureKind::Down, "it redirects to another server, so correct `url`"));
            };
            *request.uri_mut() = target;
        }
        Err(Failure::not_sent(FailureKind::Down, "it redirects again and again"))
    }

    /// Keeps a connection whose last response was read to its end.
    pub(crate) fn put_back(&self, connection: Connection) {
        self.shared.pool.put_back(connection);
    }
}

fn headers(url: &Uri, configured: &[(HeaderName, SecretString)]) -> Result<HeaderMap, StartError> {
    let authority = url.authority().filter(|it| !it.host().is_empty()).ok_or(StartError::Url)?;
    if authority.as_str().contains('@') {
        return Err(StartError::CredentialsInUrl);
    }
    let mut headers = HeaderMap::with_capacity(configured.len() + 8);
    headers.insert(HOST, authority.as_str().parse().map_err(|_| StartError::Url)?);
    headers.insert(USER_AGENT, HeaderValue::from_static(SEKIMORI_AGENT));
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
    for (name, secret) in configured {
        if is_reserved(name) {
            return Err(StartError::ReservedHeader(name.clone()));
        }
        let mut value =
            HeaderValue::from_str(secret.expose_secret()).map_err(|_| StartError::HeaderValue(name.clone()))?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}

fn is_reserved(name: &HeaderName) -> bool {
    [ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING].contains(name) || name.as_str().starts_with("mcp-")
}
