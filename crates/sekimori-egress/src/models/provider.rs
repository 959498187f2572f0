//! Sends a cleared request to a model's provider with the key, and passes the answer back as it arrives.

use std::path::PathBuf;

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode, Uri};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use secrecy::{ExposeSecret, SecretString};
use sekimori_engine::Refusal;
use sekimori_wire::client::{Dialer, Way, cause_of};

use super::{Api, error_response};
use crate::{Body, Target, whole};

const LONGEST_ERROR: usize = 1 << 20;
/// The headers that are passed on to the provider. The sandbox's own credential, if it sends one, is not among them.
const OUTWARD: [&str; 6] = ["accept", "anthropic-beta", "anthropic-version", "openai-beta", "user-agent", "x-app"];
/// How the names start of the headers that are passed back.
const INWARD: [&str; 7] = [
    "anthropic-ratelimit-",
    "content-type",
    "request-id",
    "retry-after",
    "x-ratelimit-",
    "x-request-id",
    "x-should-retry",
];

/// How one API is reached.
pub struct ModelSettings {
    /// Which API it is.
    pub api: Api,
    /// Its base URL.
    pub url: Uri,
    /// The headers that are added to each request, the key's among them.
    pub headers: Vec<(HeaderName, SecretString)>,
    /// Certificates to trust beside the system's.
    pub ca_file: Option<PathBuf>,
}

pub(super) struct Provider {
    pub(super) api: Api,
    pub(super) target: Target,
    base: String,
    headers: HeaderMap,
    way: Way,
    client: Client<HttpsConnector<Dialer>, Full<Bytes>>,
}

impl Provider {
    pub(super) fn new(ModelSettings { api, url, headers, ca_file }: ModelSettings) -> Result<Self, String> {
        let way = Way::to(&url, ca_file.as_deref()).map_err(|error| error.to_string())?;
        let header = |(name, value): (HeaderName, SecretString)| match HeaderValue::from_str(value.expose_secret()) {
            Ok(value) => Ok((name, value)),
            Err(_) => Err(format!("the value of `{name}` has a character that HTTP does not allow")),
        };
        Ok(Self {
            api,
            target: Target::of_url(&url).ok_or("its `url` names no host")?,
            base: url.to_string().trim_end_matches('/').to_owned(),
            headers: headers.into_iter().map(header).collect::<Result<_, _>>()?,
            client: Client::builder(TokioExecutor::new()).build(way.connector.clone()),
            way,
        })
    }

    /// `path` has been checked, and includes its query.
    pub(super) async fn send(
        &self,
        path: &str,
        given: &HeaderMap,
        body: Option<Bytes>,
    ) -> Result<Response<Body>, Refusal> {
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.base));
        for (name, value) in given.iter().filter(|(name, _)| OUTWARD.contains(&name.as_str())) {
            request = request.header(name, value);
        }
        let request = request.header(CONTENT_TYPE, "application/json").body(Full::new(body.unwrap_or_default()));
        let mut request = request.map_err(|_| Refusal::Failed("the request cannot be built"))?;
        request.headers_mut().extend(self.headers.clone());
        self.way.authorize(request.headers_mut());
        match self.client.request(request).await {
            Ok(response) => self.pass_back(response).await,
            Err(error) => {
                tracing::warn!("the model `{}` cannot be reached: {}", self.api.name(), cause_of(&error));
                Err(Refusal::Failed("the model's provider cannot be reached"))
            }
        }
    }

    async fn pass_back(&self, response: Response<Incoming>) -> Result<Response<Body>, Refusal> {
        let (mut head, body) = response.into_parts();
        let is_kept =
            |name: &HeaderName| *name == CONTENT_LENGTH || INWARD.iter().any(|it| name.as_str().starts_with(it));
        head.headers =
            head.headers.iter().filter(|(name, _)| is_kept(name)).map(|(n, v)| (n.clone(), v.clone())).collect();
        head.extensions.clear();
        if head.status.is_success() {
            return Ok(Response::from_parts(head, body.boxed()));
        }
        // This answer quotes a part of the key.
        if head.status == StatusCode::UNAUTHORIZED {
            tracing::warn!("the provider has refused the key of `[models.{}]`", self.api.name());
            return Ok(error_response(head.status, "the provider has refused the key that the boundary holds"));
        }
        let bytes = Limited::new(body, LONGEST_ERROR).collect().await;
        let bytes = bytes.map_err(|_| Refusal::Failed("the provider's error cannot be read"))?.to_bytes();
        let mut text = String::from_utf8_lossy(&bytes).into_owned();
        for value in self.headers.values().filter_map(|value| value.to_str().ok()?.split_whitespace().last()) {
            text = text.replace(value, "[secret]");
        }
        head.headers.remove(CONTENT_LENGTH);
        Ok(Response::from_parts(head, whole(text)))
    }
}
