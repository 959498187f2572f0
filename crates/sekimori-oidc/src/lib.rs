//! OpenID Connect, toward the company's identity provider: checking agents' access tokens, and signing people in.

#![warn(missing_docs)]

mod claims;
mod provider;
mod sign_in;
mod subject;

pub use self::claims::Claims;
pub use self::provider::Provider;
pub use self::sign_in::{Attempt, RelyingParty};

/// Why a token was not accepted. Neither kind quotes the token or the provider.
#[derive(Clone, Debug, thiserror::Error)]
pub enum OidcError {
    /// The token is not good, for this reason.
    #[error("{0}")]
    Refused(&'static str),
    /// Nothing is known of the token, so its holder should try again.
    #[error("the identity provider cannot be used: {0}")]
    Unavailable(String),
}
