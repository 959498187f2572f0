//! OAuth toward an upstream, as MCP's authorization specification has a client do it.
//!
//! | Module | Job |
//! |---|---|
//! | `discovery`, `client`, `http` | Find the provider, become its client, and ask it for tokens |
//! | `machine`, `endpoint`, `refresh` | Keep the token of a client that needs no person, in memory |
//! | `accounts`, `sign_in`, `renewal` | Keep the accounts of people, in the store |
//! | `vault` | Encrypt what goes into the store |

mod accounts;
mod client;
mod discovery;
mod endpoint;
mod http;
mod machine;
mod refresh;
mod renewal;
mod settings;
mod sign_in;
mod token;
mod vault;

use std::sync::Arc;

use ::http::{HeaderMap, HeaderValue};
use tokio::time::Instant;

pub use self::accounts::{Account, Accounts, Owner};
use self::discovery::Challenge;
use self::http::OAuthHttp;
use self::machine::MachineTokens;
pub use self::settings::{ClientAuth, Grant, OAuth, RefreshToken};
pub use self::sign_in::Callback;
pub use self::vault::{KeySource, Vault};
use crate::{Failure, Settings, StartError, log::PrivateLog};

/// Where an upstream's bearer tokens come from.
#[derive(Clone)]
pub(crate) enum Bearer {
    Machine(Arc<MachineTokens>),
    /// The account that lists the tools, or none until one has been signed in.
    Unbound(Accounts),
    /// One account. Once another has taken its place, nothing is sent.
    Bound(Account),
}

/// The token that one request carries.
pub(crate) struct Carried {
    pub(crate) header: HeaderValue,
    account: Option<Account>,
}

impl Bearer {
    /// `None` if the upstream uses no OAuth.
    pub(crate) fn of(settings: &Settings, log: &Arc<PrivateLog>) -> Result<Option<Self>, StartError> {
        let Some((url, oauth, ca_file)) = settings.transport.oauth() else { return Ok(None) };
        let http = OAuthHttp::new(url, oauth, ca_file, settings, log.clone())?;
        Ok(Some(match oauth.grant {
            Grant::Machine => Self::Machine(MachineTokens::new(http, settings)),
            _ => Self::Unbound(Accounts::new(http, settings)),
        }))
    }

    /// A token that has not expired. A failure here is always `NotSent`.
    pub(crate) async fn token(&self, deadline: Instant) -> Result<Option<Carried>, Failure> {
        let account = match self {
            Self::Machine(tokens) => return Ok(Some(Carried { header: tokens.get(deadline).await?, account: None })),
            Self::Unbound(accounts) => accounts.for_listing().await?,
            Self::Bound(account) => Some(account.clone()),
        };
        let Some(account) = account else { return Ok(None) };
        Ok(Some(Carried { header: account.token(None, deadline).await?, account: Some(account) }))
    }

    /// Learns that the upstream did not accept a request's token, or wants one. Returns whether another is to be had.
    pub(crate) async fn refused(&self, carried: Option<&Carried>, deadline: Instant) -> Result<bool, Failure> {
        match (self, carried) {
            (_, Some(Carried { header, account: Some(account) })) => {
                account.token(Some(header), deadline).await.map(|_| true)
            }
            (Self::Machine(tokens), Some(carried)) => {
                tokens.discard(&carried.header);
                Ok(true)
            }
            (Self::Unbound(accounts), None) => {
                accounts.note_demand();
                Ok(accounts.for_listing().await?.is_some())
            }
            _ => Ok(false),
        }
    }

    /// Looks at a 403. If it asks an account for further scopes, the next sign-in will include them, and this fails.
    pub(crate) async fn check_scope(&self, carried: Option<&Carried>, headers: &HeaderMap) -> Result<(), Failure> {
        let challenge = Challenge::in_headers(headers);
        match carried.and_then(|carried| carried.account.as_ref()) {
            Some(account) if challenge.lacks_scope => Err(account.want_scope(challenge.scope).await),
            _ => Ok(()),
        }
    }

    /// The accounts behind it, unless its client needs no person.
    pub(crate) fn accounts(&self) -> Option<&Accounts> {
        match self {
            Self::Machine(_) => None,
            Self::Unbound(accounts) => Some(accounts),
            Self::Bound(account) => Some(account.accounts()),
        }
    }

    /// Waits until each refresh that is under way has saved its new refresh token.
    pub(crate) async fn finish_refresh(&self) {
        match self {
            Self::Machine(tokens) => tokens.finish_refresh().await,
            Self::Unbound(accounts) => {
                accounts.finish_renewals().await;
                accounts.close().await;
            }
            Self::Bound(_) => {}
        }
    }
}
