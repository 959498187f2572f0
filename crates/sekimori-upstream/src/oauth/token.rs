//! What a token endpoint grants, and when to replace it.

use std::time::Duration;

use http::HeaderValue;
use oauth2::basic::BasicTokenType;
use oauth2::{AccessToken, RefreshToken, Scope, TokenResponse};
use sekimori_wire::headers::bearer;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Failure;

/// Assumed when the endpoint does not say. If it is too long, a 401 corrects it.
const USUAL_SECONDS: u64 = 3600;
const MOST_SECONDS: u64 = 24 * 3600;
/// Renewal starts this long before expiry, or halfway through a short life.
const RENEW_AHEAD: Duration = Duration::from_secs(60);
/// A request needs time to arrive, so a token is not sent in its last moments.
const RETIRE_AHEAD: Duration = Duration::from_secs(10);

/// A token endpoint's answer. It is read more leniently than the library would, since a rotated refresh token must be
/// saved even if the rest is of no use.
#[derive(Debug, Deserialize, Serialize)]
pub(super) struct Tokens {
    #[serde(default = "no_token")]
    access_token: AccessToken,
    #[serde(default)]
    token_type: Option<String>,
    /// Some providers give it as text.
    #[serde(default)]
    expires_in: Value,
    #[serde(default)]
    refresh_token: Option<RefreshToken>,
}

/// How long after it was issued a token is due for renewal, and is no longer sent.
#[derive(Debug, PartialEq)]
pub(super) struct Life {
    pub(super) due: Duration,
    pub(super) retired: Duration,
}

fn no_token() -> AccessToken {
    AccessToken::new(String::new())
}

impl Tokens {
    pub(super) fn access(&self) -> Result<&str, Failure> {
        if self.access_token.secret().is_empty() {
            return Err(Failure::malformed("the answer has no `access_token`"));
        }
        // Slack names the kind of account here.
        let is_bearer = |kind: &String| ["bearer", "bot", "user"].iter().any(|it| kind.eq_ignore_ascii_case(it));
        if !self.token_type.as_ref().is_none_or(is_bearer) {
            return Err(Failure::malformed("the token is not a bearer token"));
        }
        Ok(self.access_token.secret())
    }

    pub(super) fn refresh(&self) -> Option<&str> {
        self.refresh_token.as_ref().map(|token| token.secret().as_str()).filter(|token| !token.is_empty())
    }

    pub(super) fn secrets(&self) -> impl Iterator<Item = &str> {
        [self.access_token.secret().as_str()].into_iter().chain(self.refresh())
    }

    pub(super) fn life(&self) -> Life {
        let seconds = self.expires_in().map_or(USUAL_SECONDS, |life| life.as_secs());
        let life = Duration::from_secs(seconds.clamp(1, MOST_SECONDS));
        Life { due: life - RENEW_AHEAD.min(life / 2), retired: life - RETIRE_AHEAD.min(life / 10) }
    }
}

/// The `Authorization` header for an access token.
pub(super) fn header(token: &str) -> Result<HeaderValue, Failure> {
    bearer(token).map_err(Failure::malformed)
}

impl TokenResponse for Tokens {
    type TokenType = BasicTokenType;

    fn access_token(&self) -> &AccessToken {
        &self.access_token
    }

    fn token_type(&self) -> &BasicTokenType {
        &BasicTokenType::Bearer
    }

    fn expires_in(&self) -> Option<Duration> {
        self.expires_in.as_u64().or_else(|| self.expires_in.as_str()?.parse().ok()).map(Duration::from_secs)
    }

    fn refresh_token(&self) -> Option<&RefreshToken> {
        self.refresh_token.as_ref()
    }

    fn scopes(&self) -> Option<&Vec<Scope>> {
        None
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_token_is_due_while_it_is_still_usable() -> serde_json::Result<()> {
        for (life, due, retired) in [(json!(3600), 3540, 3590), (json!("20"), 10, 18), (json!(null), 3540, 3590)] {
            let tokens = Tokens::deserialize(json!({"access_token": "a", "expires_in": life}))?;
            assert_eq!(tokens.life(), Life { due: Duration::from_secs(due), retired: Duration::from_secs(retired) });
        }
        Ok(())
    }
}
