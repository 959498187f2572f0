//! One issuer: its endpoints and keys, fetched when they are first needed, and the check of a token against them.

use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use http::HeaderMap;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header, Validation};
use sekimori_wire::client::{WebClient, WebRequest, is_safe_url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

use crate::{Claims, OidcError};

/// How long a key that the provider has withdrawn goes on working, and how long while the provider is down.
const FRESH: Duration = Duration::from_secs(5 * 60);
const USABLE: Duration = Duration::from_secs(60 * 60);
/// The shortest time between fetches. Anyone can cause one, by sending a token with an unknown key.
const BETWEEN_FETCHES: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(5);
const REPLY_BYTES: usize = 1 << 20;
const CLOCK_SKEW_SECONDS: u64 = 30;

/// An identity provider, with the keys that it has published.
pub struct Provider {
    issuer: String,
    ca_file: Option<PathBuf>,
    published: RwLock<Option<Arc<Published>>>,
    /// When the last fetch began, and how it went unless its caller hung up. Whoever holds this is the one who fetches.
    last_fetch: Mutex<Option<(Instant, Option<Fetched>)>>,
}

type Fetched = Result<Arc<Published>, OidcError>;

pub(crate) struct Published {
    pub(crate) metadata: Metadata,
    keys: Vec<(Option<String>, DecodingKey)>,
    at: Instant,
}

#[derive(Deserialize)]
pub(crate) struct Metadata {
    issuer: String,
    jwks_uri: String,
    pub(crate) authorization_endpoint: Option<String>,
    pub(crate) token_endpoint: Option<String>,
    pub(crate) scopes_supported: Option<Vec<String>>,
}

impl Provider {
    /// A provider that is not contacted until a token is checked. `ca_file` adds to the system's certificates.
    pub fn new(issuer: String, ca_file: Option<PathBuf>) -> Self {
        Self { issuer, ca_file, published: RwLock::default(), last_fetch: Mutex::default() }
    }

    /// The issuer, as tokens name it.
    pub fn issuer(&self) -> &str {
        &self.issuer
    }

    /// Fails unless the provider publishes a key that can be used.
    pub async fn probe(&self) -> Result<(), OidcError> {
        self.published(|_| true).await.map(drop)
    }

    /// Checks a JWT's signature, issuer, audience and times.
    pub async fn verify(&self, token: &str, audience: &str) -> Result<Claims, OidcError> {
        let header =
            jsonwebtoken::decode_header(token).map_err(|_| OidcError::Refused("the token is not a signed JWT"))?;
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.issuer]);
        validation.set_audience(&[audience]);
        validation.set_required_spec_claims(&["iss", "aud", "exp"]);
        validation.validate_nbf = true;
        validation.leeway = CLOCK_SKEW_SECONDS;
        let published = self.published(|it| it.keys_for(&header).next().is_some()).await?;
        let mut refusal = "the token's key is not one of the provider's";
        for key in published.keys_for(&header) {
            match jsonwebtoken::decode(token, key, &validation) {
                Ok(verified) => return Ok(Claims(verified.claims)),
                Err(error) => refusal = in_words(error.kind()),
            }
        }
        Err(OidcError::Refused(refusal))
    }

    /// What the provider publishes: as remembered if that is fresh and `suffices`, or else fetched again.
    pub(crate) async fn published(&self, suffices: impl Fn(&Published) -> bool) -> Result<Arc<Published>, OidcError> {
        let asked_at = Instant::now();
        let known = self.published.read().unwrap_or_else(PoisonError::into_inner).clone();
        let known = known.filter(|it| it.at.elapsed() < USABLE && suffices(it));
        if let Some(fresh) = known.as_ref().filter(|it| it.at.elapsed() < FRESH) {
            return Ok(fresh.clone());
        }
        let mut last_fetch = match (self.last_fetch.try_lock(), &known) {
            (Ok(turn), _) => turn,
            (Err(_), Some(known)) => return Ok(known.clone()),
            (Err(_), None) => self.last_fetch.lock().await,
        };
        match &*last_fetch {
            Some((began, Some(outcome))) if *began >= asked_at => return outcome.clone(),
            Some((began, _)) => sleep_until(*began + BETWEEN_FETCHES).await,
            None => {}
        }
        let began = Instant::now();
        let had_failed = matches!(last_fetch.replace((began, None)), Some((_, Some(Err(_)))));
        let outcome = self.fetch().await.map(Arc::new);
        match &outcome {
            Ok(published) => *self.published.write().unwrap_or_else(PoisonError::into_inner) = Some(published.clone()),
            Err(error) if !had_failed => tracing::warn!("{error}"),
            Err(_) => {}
        }
        *last_fetch = Some((began, Some(outcome.clone())));
        outcome.or_else(|error| known.ok_or(error))
    }

    async fn fetch(&self) -> Result<Published, OidcError> {
        #[derive(Deserialize)]
        struct KeySet {
            keys: Vec<Value>,
        }

        let url = format!("{}/.well-known/openid-configuration", self.issuer.trim_end_matches('/'));
        let metadata: Metadata = self.ask(&url, HeaderMap::new(), None).await?;
        if metadata.issuer != self.issuer {
            return Err(unavailable("it names another issuer than `oidc.issuer`; a final `/` counts"));
        }
        let KeySet { keys } = self.ask(&metadata.jwks_uri, HeaderMap::new(), None).await?;
        let keys: Vec<_> = keys.into_iter().filter_map(signing_key).collect();
        if keys.is_empty() {
            return Err(unavailable("it publishes no RSA, P-256, P-384 or Ed25519 key for signing"));
        }
        Ok(Published { metadata, keys, at: Instant::now() })
    }

    pub(crate) async fn ask<T: DeserializeOwned>(
        &self,
        url: &str,
        headers: HeaderMap,
        body: Option<String>,
    ) -> Result<T, OidcError> {
        if !is_safe_url(url) {
            return Err(unavailable("one of its endpoints is not https://"));
        }
        let client = WebClient::new(url, self.ca_file.as_deref()).map_err(OidcError::Unavailable)?;
        let outgoing =
            WebRequest { path: "", headers, body: body.map(Into::into), timeout: TIMEOUT, reply_bytes: REPLY_BYTES };
        let reply = client.send(outgoing).await.map_err(OidcError::Unavailable)?;
        if !reply.status().is_success() {
            return Err(OidcError::Unavailable(format!("it answered {}", reply.status())));
        }
        serde_json::from_slice(reply.body()).map_err(|_| unavailable("its answer does not follow OpenID Connect"))
    }
}

impl Published {
    fn keys_for<'a>(&'a self, header: &'a Header) -> impl Iterator<Item = &'a DecodingKey> {
        self.keys.iter().filter(|(id, _)| header.kid.is_none() || *id == header.kid).map(|(_, key)| key)
    }
}

/// A set can hold keys of kinds that are not known here. A shared secret in it would let every reader sign.
fn signing_key(key: Value) -> Option<(Option<String>, DecodingKey)> {
    let key: Jwk = serde_json::from_value(key).ok()?;
    let is_for_signing = matches!(key.common.public_key_use, None | Some(PublicKeyUse::Signature));
    let decoding =
        DecodingKey::from_jwk(&key).ok().filter(|it| is_for_signing && it.family() != AlgorithmFamily::Hmac)?;
    Some((key.common.key_id, decoding))
}

pub(crate) fn unavailable(cause: &str) -> OidcError {
    OidcError::Unavailable(cause.to_owned())
}

fn in_words(error: &ErrorKind) -> &'static str {
    match error {
        ErrorKind::ExpiredSignature => "the token has expired",
        ErrorKind::ImmatureSignature => "the token is not valid yet",
        ErrorKind::InvalidIssuer => "the token is from another issuer",
        ErrorKind::InvalidAudience => "the token is for another audience",
        ErrorKind::MissingRequiredClaim(_) => "the token lacks an issuer, an audience or an expiry",
        _ => "the token's signature is not valid",
    }
}
