//! Keeps an account's access token fresh. Many providers take each refresh token once, and end the whole account if it
//! comes twice. So a process takes a lease in the store before it uses one, and the others wait for its result.

use std::time::Duration;

use http::HeaderValue;
use oauth2::TokenResponse;
use sekimori_store::SealedRecord;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::Account;
use super::accounts::{ACCOUNT, now};
use super::client::Client;
use super::http::Declined;
use super::token::{Life, Tokens, header};
use crate::Failure;

/// The time for the provider's answer, and then for saving it. The lease outlasts both.
pub(super) const PATIENCE: Duration = Duration::from_secs(20);
const LEASE: Duration = Duration::from_secs(60);
/// How long the provider is left alone after a failure, unless it asks for longer.
const PAUSE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(100);
/// The errors by which providers say that a refresh token will never work again.
const FINAL: [&str; 3] = ["invalid_grant", "bad_refresh_token", "invalid_refresh_token"];

/// What is sealed in an account's record.
#[derive(Serialize, Deserialize)]
pub(super) struct Credentials {
    pub(super) client: Client,
    /// The scopes that were asked for.
    pub(super) scope: String,
    access_token: String,
    refresh_token: Option<String>,
    /// When the access token is to be renewed, and is no longer sent, in milliseconds.
    due_at: i64,
    retired_at: i64,
}

impl Credentials {
    pub(super) fn new(client: Client, tokens: &Tokens, scope: String) -> Result<Self, Failure> {
        let mut credentials =
            Self { client, scope, access_token: String::new(), refresh_token: None, due_at: 0, retired_at: 0 };
        credentials.take(tokens)?;
        Ok(credentials)
    }

    pub(super) fn is_due(&self) -> bool {
        now() >= self.due_at
    }

    pub(super) fn is_retired(&self) -> bool {
        now() >= self.retired_at
    }

    /// Revoking a refresh token ends the access tokens too.
    pub(super) fn longest_lived(&self) -> &str {
        self.refresh_token.as_deref().unwrap_or(&self.access_token)
    }

    /// Keeps the new refresh token even if this fails.
    fn take(&mut self, tokens: &Tokens) -> Result<(), Failure> {
        self.refresh_token = tokens.refresh().map(str::to_owned).or(self.refresh_token.take());
        self.access_token = tokens.access()?.to_owned();
        let Life { due, retired } = tokens.life();
        self.due_at = now() + millis(due);
        // A token that cannot be renewed may last far longer than we would assume. A 401 will tell when it has ended.
        self.retired_at = match (&self.refresh_token, tokens.expires_in()) {
            (Some(_), _) => now() + millis(retired),
            (None, life) => life.map_or(i64::MAX, |life| now().saturating_add(millis(life))),
        };
        Ok(())
    }
}

impl Account {
    /// The header for a token that has not expired, and is not the `refused` one. A failure is always `NotSent`.
    pub(super) async fn token(&self, refused: Option<&HeaderValue>, deadline: Instant) -> Result<HeaderValue, Failure> {
        let found = Box::pin(timeout_at(deadline, self.fresh_token(refused))).await;
        found.map_err(|_| Failure::no_token_in_time())?
    }

    async fn fresh_token(&self, refused: Option<&HeaderValue>) -> Result<HeaderValue, Failure> {
        loop {
            let found = self.accounts.get::<Credentials>(ACCOUNT, self.owner.key()).await?;
            let (record, credentials) = found.filter(|(it, _)| it.id == self.id).ok_or_else(Failure::not_signed_in)?;
            self.accounts.0.http.log.hide(&credentials.access_token);
            let current = header(&credentials.access_token)?;
            let usable = Some(current).filter(|it| !credentials.is_retired() && Some(it) != refused);
            let can_renew = credentials.refresh_token.is_some();
            match usable {
                Some(token) if !credentials.is_due() || !can_renew => return Ok(token),
                None if !can_renew => return Err(self.end().await),
                _ => {}
            }
            // In a task of its own: once the request has left, its answer must be saved even if this call is cancelled.
            let renewal = self.accounts.0.renewals.spawn(self.clone().renew(record, credentials));
            if let Some(token) = usable {
                return Ok(token);
            }
            match renewal.await.map_err(|_| Failure::stopped())?? {
                Some(token) => return Ok(token),
                None => sleep(POLL).await,
            }
        }
    }

    /// `None` if another renewal is under way, or has just been made.
    async fn renew(self, record: SealedRecord, mut credentials: Credentials) -> Result<Option<HeaderValue>, Failure> {
        let (shared, shelf) = (&self.accounts.0, self.accounts.shelf(ACCOUNT, self.owner.key()));
        let records = shared.vault.records().await?;
        if !records.lease(shelf, &record, now(), millis(LEASE)).await? {
            return Ok(None);
        }
        let refresh = shared.http.refresh(&credentials.client, credentials.longest_lived(), None);
        let answer = timeout(PATIENCE, refresh).await.unwrap_or_else(|_| Err(Failure::no_token_in_time().into()));
        let (outcome, pause) = match answer {
            Ok(tokens) => (credentials.take(&tokens), PAUSE),
            Err(Declined { error: Some(error), .. }) if self.is_final(error) => return Err(self.end().await),
            Err(Declined { failure, wait, .. }) => (Err(failure), wait.unwrap_or(PAUSE).clamp(PAUSE, LEASE)),
        };
        let until = if outcome.is_ok() { 0 } else { now() + millis(pause) };
        let sealed = shared.vault.seal(&credentials, &self.accounts.place(shelf, &self.id)).await?;
        let give_up_at = Instant::now() + PATIENCE;
        let is_connected = loop {
            match records.renew(shelf, &self.id, &sealed, until).await {
                Err(_) if Instant::now() < give_up_at => sleep(POLL).await,
                saved => break saved?,
            }
        };
        let outcome = outcome.map_err(|failure| failure.during("cannot renew an OAuth token"));
        self.accounts.note_renewal(outcome.as_ref().err());
        outcome?;
        if !is_connected {
            // A disconnection meanwhile could revoke only the tokens that these replace.
            if records.get(shelf).await?.is_none() {
                shared.http.revoke(&credentials.client, credentials.longest_lived()).await.ok();
            }
            return Err(Failure::not_signed_in());
        }
        header(&credentials.access_token).map(Some)
    }

    /// A provider can forget a client that registered itself. A configured one's secret is the operator's to mend.
    fn is_final(&self, error: &str) -> bool {
        FINAL.contains(&error) || (error == "invalid_client" && self.accounts.0.http.oauth.client_id.is_none())
    }

    /// Forgets an account that has expired or been revoked, and gives the failure of the call that found that out.
    async fn end(&self) -> Failure {
        let event = self.accounts.event(&self.owner, "an account has expired, or was revoked");
        let event = Some(event).filter(|_| !self.accounts.grant().is_exchange());
        let shelf = self.accounts.shelf(ACCOUNT, self.owner.key());
        let remove = async { Ok(self.accounts.0.vault.records().await?.remove(shelf, &self.id, event).await?) };
        remove.await.err().unwrap_or(Failure::no_account("the account has expired, or was revoked"))
    }
}

fn millis(length: Duration) -> i64 {
    i64::try_from(length.as_millis()).unwrap_or(i64::MAX)
}
