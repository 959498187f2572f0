//! A small HTTP client for the boundary's own requests: to the webhook, the identity provider, the collector of traces
//! and its own listeners. It follows no redirect, and its errors never hold the URL, which may be a credential.
//!
//! Calls to upstreams do not use it, because they must know whether a failed request had left.

pub mod proxy;
mod public;
pub mod trust;
mod way;

use std::error::Error;
use std::path::Path;
use std::time::Duration;
use std::{io, iter};

use bytes::Bytes;
use http::header::{CONTENT_TYPE, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method, Request, Response, Uri};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;

use self::proxy::ProxyError;
pub use self::public::is_public;
use self::trust::TrustError;
pub use self::way::{Dialer, Way};
use crate::headers::{JSON, SEKIMORI_AGENT};

/// A URL, and the means to reach its server.
pub struct WebClient {
    url: String,
    way: Way,
    client: Client<HttpsConnector<Dialer>, Full<Bytes>>,
}

/// One request to a [`WebClient`].
pub struct WebRequest<'a> {
    /// Text that is added to the client's URL.
    pub path: &'a str,
    /// The headers to send.
    pub headers: HeaderMap,
    /// A body makes the request a POST, of JSON unless `headers` say otherwise. Without one it is a GET.
    pub body: Option<Bytes>,
    /// The time limit for everything, from connecting to the reply's last byte.
    pub timeout: Duration,
    /// The largest reply body that is accepted.
    pub reply_bytes: usize,
}

impl WebClient {
    /// Checks `url`, and trusts the certificates in `ca_file` beside the system's. The error is the cause, in plain
    /// words.
    pub fn new(url: &str, ca_file: Option<&Path>) -> Result<WebClient, String> {
        let is_web = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https"));
        let parsed = url.parse().ok().filter(is_web).ok_or("it is not an http:// or https:// URL")?;
        if parsed.authority().is_some_and(|authority| authority.as_str().contains('@')) {
            return Err("it holds a user name or password, which would not be sent".into());
        }
        let way = Way::to(&parsed, ca_file).map_err(|error| match error {
            TrustError::NoRoots => "this system has no root certificates; install them or set SSL_CERT_FILE".into(),
            other => other.to_string(),
        })?;
        // Requests are rare, and a kept connection could fail one by having been closed meanwhile.
        let client = Client::builder(TokioExecutor::new()).pool_max_idle_per_host(0).build(way.connector.clone());
        Ok(WebClient { url: url.to_owned(), way, client })
    }

    /// Sends the request once. A reply of any status is `Ok`, and the error is the cause in plain words.
    pub async fn send(&self, request: WebRequest<'_>) -> Result<Response<Bytes>, String> {
        let WebRequest { path, headers, body, timeout, reply_bytes } = request;
        let exchange = async {
            let (head, body) = self.open(path, headers, body).await?.into_parts();
            let body = Limited::new(body, reply_bytes).collect().await.map_err(|error| cause_of(&*error))?;
            Ok(Response::from_parts(head, body.to_bytes()))
        };
        let late = |_| format!("no answer within {} s", timeout.as_secs());
        tokio::time::timeout(timeout, exchange).await.map_err(late)?
    }

    /// Sends a request as [`Self::send`] does, and leaves the reply's body and all limits to the caller.
    pub async fn open(
        &self,
        path: &str,
        mut headers: HeaderMap,
        body: Option<Bytes>,
    ) -> Result<Response<Incoming>, String> {
        headers.insert(USER_AGENT, HeaderValue::from_static(SEKIMORI_AGENT));
        self.way.authorize(&mut headers);
        let method = if body.is_some() { Method::POST } else { Method::GET };
        if body.is_some() {
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(JSON));
        }
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let mut request = request.body(Full::from(body.unwrap_or_default())).map_err(|_| "the URL is not valid")?;
        *request.headers_mut() = headers;
        self.client.request(request).await.map_err(|error| cause_of(&error))
    }
}

/// Whether `url` is https:// or on loopback, so that nobody on the network could answer in its place.
pub fn is_safe_url(url: &str) -> bool {
    url.parse().is_ok_and(|url: Uri| match url.scheme_str() {
        Some("https") => true,
        Some("http") => proxy::is_loopback(&url),
        _ => false,
    })
}

/// Libraries' own messages can quote the host or its certificate, so only their kind is told.
pub fn cause_of(error: &(dyn Error + 'static)) -> String {
    let Some(root) = iter::successors(Some(error), |error| inner(*error)).last() else { return String::new() };
    if let Some(error) = root.downcast_ref::<rustls::Error>() {
        let is_certificate = matches!(error, rustls::Error::InvalidCertificate(_));
        return if is_certificate { "its certificate is not trusted" } else { "the TLS handshake failed" }.to_owned();
    }
    match root.downcast_ref::<io::Error>() {
        Some(error) if error.raw_os_error().is_some() => error.kind().to_string(),
        _ if root.is::<ProxyError>() => root.to_string(),
        _ if root.is::<LengthLimitError>() => "the reply is too large".to_owned(),
        _ if root.is::<hyper::Error>() => "the connection ended without a reply in HTTP".to_owned(),
        _ => "its name is unknown or the connection failed".to_owned(),
    }
}

/// `io::Error::source` skips the error that it wraps.
fn inner<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    }
}
