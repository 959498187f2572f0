//! Requests to an upstream's provider. They carry none of the upstream's own headers, and follow no redirect.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::header::ACCEPT;
use http::{HeaderMap, HeaderValue, Response, Uri};
use oauth2::{AsyncHttpClient, HttpRequest, HttpResponse};
use sekimori_wire::client::{WebClient, WebRequest, is_public, is_safe_url};
use sekimori_wire::headers::JSON;
use serde_json::Value;
use tokio::net::lookup_host;

use super::OAuth;
use crate::web::retry_after;
use crate::{Failure, FailureKind, Settings, StartError, Transport, log::PrivateLog};

const ANSWER_BYTES: usize = 256 << 10;
/// The errors that are named to the operator. A provider's other words could be anything, and go to the private log.
const KNOWN_ERRORS: [&str; 12] = [
    "access_denied",
    "bad_refresh_token",
    "invalid_client",
    "invalid_client_metadata",
    "invalid_grant",
    "invalid_redirect_uri",
    "invalid_refresh_token",
    "invalid_request",
    "invalid_scope",
    "invalid_target",
    "unauthorized_client",
    "unsupported_grant_type",
];

/// One upstream's OAuth settings, and the means to reach its provider.
pub(super) struct OAuthHttp {
    pub(super) oauth: OAuth,
    /// The upstream's own URL.
    pub(super) url: Uri,
    pub(super) is_mcp: bool,
    pub(super) log: Arc<PrivateLog>,
    ca_file: Option<PathBuf>,
    timeout: Duration,
}

/// A request that the provider did not grant.
#[derive(Debug, thiserror::Error)]
#[error("{failure}")]
pub(super) struct Declined {
    pub(super) failure: Failure,
    /// Its `error`, if that is a known one.
    pub(super) error: Option<&'static str>,
    /// How long it asks to be left alone.
    pub(super) wait: Option<Duration>,
}

/// How far inside a host is.
#[derive(PartialEq, PartialOrd)]
enum Place {
    Internet,
    PrivateNetwork,
    ThisMachine,
}

impl Place {
    /// A name that is not known here can be reached only through a proxy, whose own rules then decide.
    async fn of(url: &Uri) -> Self {
        let found = lookup_host(format!("{}:443", url.host().unwrap_or_default())).await;
        let addresses: Vec<_> = found.into_iter().flatten().map(|it| it.ip().to_canonical()).collect();
        if addresses.iter().any(|ip| ip.is_loopback() || ip.is_unspecified()) {
            Self::ThisMachine
        } else if addresses.into_iter().all(is_public) {
            Self::Internet
        } else {
            Self::PrivateNetwork
        }
    }
}

impl From<Failure> for Declined {
    fn from(failure: Failure) -> Self {
        Self { failure, error: None, wait: None }
    }
}

/// A failure that the provider or the config has caused, before any call was sent.
pub(super) fn unusable(cause: impl Into<String>) -> Failure {
    Failure::not_sent(FailureKind::Down, cause.into())
}

pub(super) fn known_error(error: &str) -> Option<&'static str> {
    KNOWN_ERRORS.into_iter().find(|known| *known == error)
}

impl OAuthHttp {
    pub(super) fn new(
        url: &Uri,
        oauth: &OAuth,
        ca_file: Option<&Path>,
        settings: &Settings,
        log: Arc<PrivateLog>,
    ) -> Result<Self, StartError> {
        let is_web = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https"));
        let has_user = |url: &Uri| url.authority().is_none_or(|authority| authority.as_str().contains('@'));
        if oauth.token_url.as_ref().is_some_and(|url| !is_web(url) || has_user(url)) {
            return Err(StartError::TokenUrl);
        }
        Ok(Self {
            oauth: oauth.clone(),
            url: url.clone(),
            is_mcp: matches!(settings.transport, Transport::Http { .. }),
            log,
            ca_file: ca_file.map(Path::to_owned),
            timeout: settings.start_timeout,
        })
    }

    /// Checks a URL that a server has named. It may lead no further inside than the hosts that the config names.
    pub(super) async fn check_named(&self, url: &str) -> Result<(), Failure> {
        if let Some(named) = url.parse().ok().filter(|_| is_safe_url(url)) {
            let place = Place::of(&named).await;
            let issuer = self.oauth.issuer.as_ref().and_then(|issuer| issuer.parse::<Uri>().ok());
            for configured in issuer.iter().chain([&self.url]) {
                if place <= Place::of(configured).await {
                    return Ok(());
                }
            }
        }
        self.log.note("refused a URL for OAuth", url.as_bytes());
        Err(unusable("its sign-in names a URL that is not https://, or is at a private address; set `oauth.issuer`"))
    }

    /// A GET, or with a body a POST.
    pub(super) async fn send(
        &self,
        url: &str,
        mut headers: HeaderMap,
        body: Option<Bytes>,
    ) -> Result<Response<Bytes>, Failure> {
        headers.entry(ACCEPT).or_insert(HeaderValue::from_static(JSON));
        let request = WebRequest { path: "", headers, body, timeout: self.timeout, reply_bytes: ANSWER_BYTES };
        let client = WebClient::new(url, self.ca_file.as_deref()).map_err(unusable)?;
        client.send(request).await.map_err(unusable)
    }

    /// The JSON object at a URL, or `None` if there is none. An outage is a failure, so that it cannot pass for that.
    pub(super) async fn document(&self, url: &str) -> Result<Option<Value>, Failure> {
        self.check_named(url).await?;
        let reply = self.send(url, HeaderMap::new(), None).await?;
        if reply.status().is_server_error() {
            return Err(unusable(format!("HTTP status {} for its metadata", reply.status().as_u16())));
        }
        let document = serde_json::from_slice(reply.body()).ok().filter(Value::is_object);
        Ok(document.filter(|_| reply.status().is_success()))
    }

    /// Posts to one of the provider's endpoints, and gives the body of a success. That is never logged.
    pub(super) async fn post(&self, url: &str, headers: HeaderMap, body: Vec<u8>) -> Result<Bytes, Declined> {
        let (head, body) = self.send(url, headers, Some(body.into())).await?.into_parts();
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        // GitHub and Slack give their errors with the status 200.
        let error = answer.get("error").and_then(Value::as_str);
        if head.status.is_success() && (error.is_none() || answer.get("access_token").is_some()) {
            return Ok(body);
        }
        let code = head.status.as_u16();
        self.log.note(&format!("HTTP {code} from the OAuth provider"), &body);
        let error = error.and_then(known_error);
        let detail = match error {
            Some(error) => format!(", `{error}`"),
            None if head.status.is_redirection() => "; redirects are not followed, so correct `token_url`".to_owned(),
            None => String::new(),
        };
        Err(Declined {
            failure: unusable(format!("HTTP status {code}{detail}")),
            error,
            wait: retry_after(&head.headers),
        })
    }
}

impl<'c> AsyncHttpClient<'c> for OAuthHttp {
    type Error = Declined;
    type Future = BoxFuture<'c, Result<HttpResponse, Declined>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        let (head, body) = request.into_parts();
        Box::pin(async move { Ok(Response::new(self.post(&head.uri.to_string(), head.headers, body).await?.into())) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn every_spelling_of_an_inner_address_is_known() {
        let place = async |host| Place::of(&Uri::from_static(host)).await;
        for host in ["https://0.0.0.0", "https://[::ffff:127.0.0.1]:8", "https://localhost", "https://2130706433"] {
            assert!(place(host).await == Place::ThisMachine, "{host}");
        }
        assert!(place("https://10.0.0.5").await == Place::PrivateNetwork);
        assert!(place("https://1.1.1.1").await == Place::Internet);
    }
}
