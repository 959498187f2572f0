//! Calls to a JSON API. A write is sent once; a read is repeated only when the service turns it
//! away for now. Nothing is redirected.

mod call;
mod relay;
mod status;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, Response, StatusCode, response::Parts};
use hyper::body::Incoming;
use sekimori_wire::headers::JSON;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

pub use self::call::RestCall;
use crate::{
    Account, Failure, FailureKind, Settings, StartError, ToolReply,
    log::PrivateLog,
    outages::Outages,
    web::{ERROR_BYTES, Endpoint, retry_after},
};

/// How many times one read obeys `Retry-After`.
const MOST_WAITS: usize = 3;

/// A success, or a 4xx that turns this very call down. 401, 407, 408 and 429 are failures instead.
pub struct RestResponse {
    /// The HTTP status.
    pub status: StatusCode,
    /// The response's headers.
    pub headers: HeaderMap,
    /// The body. That of a refusal is already in the private log, and must go nowhere else.
    pub body: Bytes,
}

/// The connections to one JSON API, and its credentials.
#[derive(Clone)]
pub struct RestClient {
    endpoint: Endpoint,
    prefix: String,
    timeout: Duration,
    max_response_bytes: usize,
    log: Arc<PrivateLog>,
    outages: Arc<Outages>,
}

impl RestClient {
    pub(crate) fn new(endpoint: Endpoint, settings: &Settings, log: &Arc<PrivateLog>) -> Result<Self, StartError> {
        if endpoint.url().query().is_some() {
            return Err(StartError::QueryInBase);
        }
        Ok(Self {
            prefix: endpoint.url().path().trim_end_matches('/').to_owned(),
            endpoint,
            timeout: settings.timeout,
            max_response_bytes: settings.max_response_bytes,
            log: log.clone(),
            outages: Arc::new(Outages::new(settings, log.clone())),
        })
    }

    /// The same client, for calls in the name of `account`.
    pub(crate) fn for_account(&self, account: &Account) -> Self {
        Self { endpoint: self.endpoint.for_account(Some(account)), ..self.clone() }
    }

    pub(crate) async fn fetch(&self, call: RestCall) -> Result<ToolReply, Failure> {
        let RestResponse { status, headers, body } = self.ask(&call).await?;
        if !status.is_success() {
            return Ok(ToolReply {
                is_error: true,
                is_missing: status::is_missing(status, &body),
                content: Some(json!([{ "type": "text", "text": self.log.without_secrets(&body) }]).to_string().into()),
                ..ToolReply::default()
            });
        }
        let structured = Some(body).filter(|body| !body.is_empty());
        Ok(ToolReply { structured, count: call.count(&headers), ..ToolReply::default() })
    }

    /// Makes a call. A write is sent once, and a read is repeated only if the service asks for that.
    pub async fn ask(&self, call: &RestCall) -> Result<RestResponse, Failure> {
        self.ask_as(call, JSON).await
    }

    /// Makes a call as [`Self::ask`] does, with a body of another media type.
    pub async fn ask_as(&self, call: &RestCall, media_type: &'static str) -> Result<RestResponse, Failure> {
        let outcome = self.send_with_retries(call, media_type, Instant::now() + self.timeout).await;
        match &outcome {
            Ok(_) => self.outages.answered(),
            // One person's account is no outage.
            Err(failure) if failure.kind == FailureKind::NoAccount => {}
            Err(failure) => self.outages.failed(failure),
        }
        outcome
    }

    /// The time limit for one call.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// Keeps a token that was not in the settings out of the private log.
    pub fn hide(&self, token: &str) {
        self.log.hide(token);
    }

    /// Keeps the service's own words in the private log, for an error that came with a status of success.
    pub fn note(&self, what: &str, detail: &[u8]) {
        self.log.note(what, detail);
    }

    async fn send_with_retries(
        &self,
        call: &RestCall,
        media_type: &'static str,
        deadline: Instant,
    ) -> Result<RestResponse, Failure> {
        let mut waits = 0;
        loop {
            let (head, body) = self.attempt(call, media_type, deadline).await?;
            if call.is_signed_out(&head.headers) {
                status::note(&self.log, &head, b"[a header says that the credential was not accepted]");
                return Err(status::signed_out(head.status));
            }
            if head.status.is_success() {
                let body = status::own_reply(&self.log, head.status, &body, call.is_write)?;
                return Ok(RestResponse { status: head.status, headers: head.headers, body });
            }
            status::note(&self.log, &head, &body);
            match retry_after(&head.headers).filter(|_| status::is_busy(head.status) && !call.is_write) {
                Some(wait) if waits < MOST_WAITS && wait < deadline - Instant::now() => {
                    waits += 1;
                    sleep(wait).await;
                }
                Some(_) => return Err(status::out_of_patience(head.status)),
                None => {
                    status::outcome(head.status)?;
                    return Ok(RestResponse { status: head.status, headers: head.headers, body });
                }
            }
        }
    }

    async fn attempt(
        &self,
        call: &RestCall,
        media_type: &'static str,
        deadline: Instant,
    ) -> Result<(Parts, Bytes), Failure> {
        let request = call.request(&self.endpoint, &self.prefix, media_type)?;
        let is_refusal =
            |it: &Response<Incoming>| it.status() == StatusCode::UNAUTHORIZED || call.is_signed_out(it.headers());
        let (response, connection) = self.endpoint.send_unless(request, deadline, !call.is_write, is_refusal).await?;
        let (head, body) = response.into_parts();
        let limit = if head.status.is_success() { self.max_response_bytes } else { ERROR_BYTES };
        match timeout_at(deadline, body.collect(limit)).await.unwrap_or_else(|_| Err(Failure::unanswered())) {
            Ok(body) => {
                self.endpoint.put_back(connection);
                Ok((head, body))
            }
            Err(failure) if head.status.is_success() => Err(failure),
            // The status has already said what became of the call.
            Err(_) => Ok((head, Bytes::from_static(b"[a body that is too long or incomplete]"))),
        }
    }
}
