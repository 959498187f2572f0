//! Asks for the token of a client that needs no person, and leaves the provider alone for a while after a failure.

use std::time::Duration;

use http::HeaderValue;
use secrecy::ExposeSecret;
use tokio::time::Instant;

use super::client::Client;
use super::http::{Declined, OAuthHttp};
use super::refresh::RefreshTokenStore;
use super::token::{Life, header};
use crate::{Failure, Settings};

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);

/// An access token, and when to replace it.
#[derive(Clone)]
pub(super) struct Token {
    pub(super) header: HeaderValue,
    pub(super) due: Instant,
    pub(super) retired: Instant,
}

/// The provider's token endpoint, with the client's credentials.
pub(super) struct TokenEndpoint {
    http: OAuthHttp,
    /// The client and its scope, once the provider has been found.
    client: Option<(Client, Option<String>)>,
    store: Option<RefreshTokenStore>,
    timeout: Duration,
    /// The last failure, which is the answer to all until that moment.
    failed: Option<(Failure, Instant)>,
    /// How long to pause after the next failure.
    pause: Duration,
}

impl TokenEndpoint {
    pub(super) fn new(http: OAuthHttp, settings: &Settings) -> Self {
        let store = http.oauth.refresh_token.clone().map(|source| RefreshTokenStore::new(source, &settings.name));
        Self { http, client: None, store, timeout: settings.start_timeout, failed: None, pause: SHORTEST_PAUSE }
    }

    pub(super) async fn obtain(&mut self) -> Result<Token, Failure> {
        if let Some((failure, _)) = self.failed.as_ref().filter(|(_, until)| Instant::now() < *until) {
            return Err(failure.clone());
        }
        let outcome = self.redeem().await.map_err(|Declined { failure, wait, .. }| {
            self.pause = self.pause.max(wait.unwrap_or_default().min(LONGEST_RETRY_AFTER));
            failure.during("cannot get an OAuth token")
        });
        self.failed = outcome.as_ref().err().map(|failure| (failure.clone(), Instant::now() + self.pause));
        self.pause = if outcome.is_ok() { SHORTEST_PAUSE } else { LONGEST_PAUSE.min(self.pause * 2) };
        outcome
    }

    async fn redeem(&mut self) -> Result<Token, Declined> {
        let (client, scope) = match &mut self.client {
            Some(known) => known,
            unknown => unknown.insert(self.http.given_client().await?),
        };
        let tokens = match &mut self.store {
            Some(store) => {
                let checkout = store.check_out(Instant::now() + self.timeout).await?;
                let tokens = self.http.refresh(client, checkout.token.expose_secret(), scope.as_deref()).await?;
                // This comes first: the old token is spent even if the rest of the answer is of no use.
                store.check_in(checkout, tokens.refresh()).await;
                tokens
            }
            None => self.http.own_tokens(client, scope.as_deref()).await?,
        };
        let (now, Life { due, retired }) = (Instant::now(), tokens.life());
        Ok(Token { header: header(tokens.access()?)?, due: now + due, retired: now + retired })
    }
}
