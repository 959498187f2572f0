//! The OAuth access token of one REST upstream: fetched on first use, shared by all calls, and
//! renewed before it expires.

mod grant;
mod refresh;
mod token;

use std::{
    path::Path,
    sync::{Arc, Mutex},
};

use tokio::{
    sync::{Mutex as AsyncMutex, OwnedMutexGuard},
    task::JoinHandle,
    time::{Instant, timeout_at},
};

use self::{grant::Grant, token::Token};
use crate::{Failure, FailureKind, OAuth, Settings, StartError, lock, log::PrivateLog};

pub(crate) struct Tokens {
    current: Mutex<Option<Arc<Token>>>,
    /// Whoever holds this is the only one to ask for a token.
    grant: Arc<AsyncMutex<Grant>>,
    may_rotate: bool,
}

impl Tokens {
    pub(crate) fn new(
        oauth: &OAuth,
        ca_file: Option<&Path>,
        settings: &Settings,
        log: Arc<PrivateLog>,
    ) -> Result<Arc<Self>, StartError> {
        let grant = Arc::new(AsyncMutex::new(Grant::new(oauth, ca_file, settings, log)?));
        Ok(Arc::new(Self { current: Mutex::default(), grant, may_rotate: oauth.refresh_token.is_some() }))
    }

    /// A token that has not expired. A failure here is always `NotSent`.
    pub(crate) async fn get(self: &Arc<Self>, deadline: Instant) -> Result<Arc<Token>, Failure> {
        if let Some(token) = self.current().filter(|token| token.is_usable(Instant::now())) {
            if token.is_due(Instant::now())
                && let Ok(grant) = self.grant.clone().try_lock_owned()
            {
                self.renew(grant);
            }
            return Ok(token);
        }
        let renewed = async { self.renew(self.grant.clone().lock_owned().await).await };
        match timeout_at(deadline, renewed).await {
            Ok(outcome) => outcome.unwrap_or_else(|_| Err(Failure::stopped())),
            Err(_) => Err(Failure::not_sent(FailureKind::TimedOut, "no OAuth token came in time")),
        }
    }

    /// Forgets a token that the service refused, unless another call has replaced it already.
    pub(crate) fn discard(&self, refused: &Arc<Token>) {
        lock(&self.current).take_if(|current| Arc::ptr_eq(current, refused));
    }

    /// Waits until a refresh that is under way has saved its new refresh token.
    pub(crate) async fn settle(&self) {
        if self.may_rotate {
            drop(self.grant.lock().await);
        }
    }

    fn current(&self) -> Option<Arc<Token>> {
        lock(&self.current).clone()
    }

    /// In a task of its own: once the request has left, the old refresh token may be spent, so the
    /// answer must be read even if the call that wanted it is cancelled.
    fn renew(self: &Arc<Self>, mut grant: OwnedMutexGuard<Grant>) -> JoinHandle<Result<Arc<Token>, Failure>> {
        let tokens = self.clone();
        tokio::spawn(async move {
            if let Some(token) = tokens.current().filter(|token| !token.is_due(Instant::now())) {
                return Ok(token);
            }
            let token = Arc::new(grant.obtain().await?);
            *lock(&tokens.current) = Some(token.clone());
            Ok(token)
        })
    }
}
