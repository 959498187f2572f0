//! Calls to a JSON API. A write is sent once; a read is repeated only when the service turns it
//! away for now. Nothing is redirected, and no error's body goes back to the caller.

mod call;
mod outages;
mod status;

use std::{path::Path, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderName, StatusCode, Uri, header::AUTHORIZATION, response::Parts};
use secrecy::SecretString;
use tokio::time::{Instant, sleep, timeout_at};

pub use self::call::RestCall;
use self::outages::Outages;
use crate::{
    Failure, OAuth, Settings, StartError, ToolReply,
    log::PrivateLog,
    oauth::Tokens,
    web::{ERROR_BYTES, Endpoint, HttpRequest, JSON, collect, retry_after},
};

/// How many times one read obeys `Retry-After`.
const MOST_WAITS: usize = 3;

pub(crate) struct RestClient {
    endpoint: Endpoint,
    prefix: String,
    tokens: Option<Arc<Tokens>>,
    timeout: Duration,
    max_response_bytes: usize,
    log: Arc<PrivateLog>,
    outages: Outages,
}

impl RestClient {
    pub(crate) fn new(
        url: &Uri,
        headers: &[(HeaderName, SecretString)],
        ca_file: Option<&Path>,
        oauth: Option<&OAuth>,
        settings: &Settings,
        log: &Arc<PrivateLog>,
    ) -> Result<Self, StartError> {
        if url.query().is_some() {
            return Err(StartError::QueryInBase);
        }
        if oauth.is_some() && headers.iter().any(|(name, _)| name == AUTHORIZATION) {
            return Err(StartError::TwoCredentials);
        }
        Ok(Self {
            endpoint: Endpoint::new(url, headers, ca_file, JSON)?,
            prefix: url.path().trim_end_matches('/').to_owned(),
            tokens: oauth.map(|oauth| Tokens::new(oauth, ca_file, settings, log.clone())).transpose()?,
            timeout: settings.timeout,
            max_response_bytes: settings.max_response_bytes,
            log: log.clone(),
            outages: Outages::new(settings, log.clone()),
        })
    }

    pub(crate) async fn fetch(&self, call: RestCall) -> Result<ToolReply, Failure> {
        let outcome = self.persist(&call, Instant::now() + self.timeout).await;
        outcome.inspect(|_| self.outages.answered()).inspect_err(|failure| self.outages.failed(failure))
    }

    /// Waits for work that the end of the process must not cut short.
    pub(crate) async fn settle(&self) {
        if let Some(tokens) = &self.tokens {
            tokens.settle().await;
        }
    }

    async fn persist(&self, call: &RestCall, deadline: Instant) -> Result<ToolReply, Failure> {
        let (mut may_renew, mut waits) = (self.tokens.is_some(), 0);
        loop {
            let (head, body) = self.attempt(call, deadline).await?;
            if head.status.is_success() {
                let structured = Some(body).filter(|body| !body.is_empty());
                return Ok(ToolReply { is_error: false, structured, content: None, count: call.count(&head.headers) });
            }
            status::note(&self.log, &head, &body);
            if call.is_write {
                return status::outcome(head.status);
            }
            match retry_after(&head.headers).filter(|_| status::is_busy(head.status)) {
                Some(wait) if waits < MOST_WAITS && wait < deadline - Instant::now() => {
                    waits += 1;
                    sleep(wait).await;
                }
                Some(_) => return Err(status::out_of_patience(head.status)),
                None if head.status == StatusCode::UNAUTHORIZED && may_renew => may_renew = false,
                None => return status::outcome(head.status),
            }
        }
    }

    async fn attempt(&self, call: &RestCall, deadline: Instant) -> Result<(Parts, Bytes), Failure> {
        let mut request = call.request(&self.endpoint, &self.prefix)?;
        let Some(tokens) = &self.tokens else { return self.exchange(request, deadline).await };
        let token = tokens.get(deadline).await?;
        request.headers_mut().insert(AUTHORIZATION, token.header.clone());
        let (head, body) = self.exchange(request, deadline).await?;
        if head.status == StatusCode::UNAUTHORIZED {
            tokens.discard(&token);
        }
        Ok((head, body))
    }

    async fn exchange(&self, request: HttpRequest, deadline: Instant) -> Result<(Parts, Bytes), Failure> {
        let (response, connection) = self.endpoint.pool.send(request, deadline).await?;
        let (head, body) = response.into_parts();
        let limit = if head.status.is_success() { self.max_response_bytes } else { ERROR_BYTES };
        match timeout_at(deadline, collect(body, limit)).await.unwrap_or_else(|_| Err(Failure::unanswered())) {
            Ok(body) => {
                self.endpoint.pool.put_back(connection);
                Ok((head, body))
            }
            Err(failure) if head.status.is_success() => Err(failure),
            // The status has already said what became of the call.
            Err(_) => Ok((head, Bytes::from_static(b"[a body that is too long or incomplete]"))),
        }
    }
}
