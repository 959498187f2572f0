//! The access token of a client that needs no person: fetched on first use, shared by all calls, and renewed before it
//! expires.

use std::sync::{Arc, Mutex};

use http::HeaderValue;
use tokio::{
    sync::{Mutex as AsyncMutex, OwnedMutexGuard},
    task::JoinHandle,
    time::{Instant, timeout_at},
};

use super::endpoint::{Token, TokenEndpoint};
use super::http::OAuthHttp;
use crate::{Failure, Settings, lock};

pub(crate) struct MachineTokens {
    current: Mutex<Option<Token>>,
    /// Whoever holds this is the only one to ask for a token.
    endpoint: Arc<AsyncMutex<TokenEndpoint>>,
    may_rotate: bool,
}

impl MachineTokens {
    pub(super) fn new(http: OAuthHttp, settings: &Settings) -> Arc<Self> {
        let may_rotate = http.oauth.refresh_token.is_some();
        let endpoint = Arc::new(AsyncMutex::new(TokenEndpoint::new(http, settings)));
        Arc::new(Self { current: Mutex::default(), endpoint, may_rotate })
    }

    /// A token that has not expired. A failure here is always `NotSent`.
    pub(super) async fn get(self: &Arc<Self>, deadline: Instant) -> Result<HeaderValue, Failure> {
        if let Some(token) = self.current().filter(|token| Instant::now() < token.retired) {
            if Instant::now() >= token.due
                && let Ok(endpoint) = self.endpoint.clone().try_lock_owned()
            {
                self.renew(endpoint);
            }
            return Ok(token.header);
        }
        let renewed = async { self.renew(self.endpoint.clone().lock_owned().await).await };
        let outcome = timeout_at(deadline, renewed).await.map_err(|_| Failure::no_token_in_time())?;
        outcome.unwrap_or_else(|_| Err(Failure::stopped()))
    }

    /// Forgets a token that the service refused, unless another call has replaced it already.
    pub(super) fn discard(&self, refused: &HeaderValue) {
        lock(&self.current).take_if(|current| current.header == refused);
    }

    /// Waits until a refresh that is under way has saved its new refresh token.
    pub(super) async fn finish_refresh(&self) {
        if self.may_rotate {
            drop(self.endpoint.lock().await);
        }
    }

    fn current(&self) -> Option<Token> {
        lock(&self.current).clone()
    }

    /// In a task of its own: once the request has left, the old refresh token may be spent, so the
    /// answer must be read even if the call that wanted it is cancelled.
    fn renew(
        self: &Arc<Self>,
        mut endpoint: OwnedMutexGuard<TokenEndpoint>,
    ) -> JoinHandle<Result<HeaderValue, Failure>> {
        let tokens = self.clone();
        tokio::spawn(async move {
            if let Some(token) = tokens.current().filter(|token| Instant::now() < token.due) {
                return Ok(token.header);
            }
            let token = endpoint.obtain().await?;
            Ok(lock(&tokens.current).insert(token).header.clone())
        })
    }
}
