//! Signing a person in, by the authorization code flow with PKCE.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use sekimori_wire::client::is_safe_url;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use url::{Url, form_urlencoded};

use crate::provider::unavailable;
use crate::{Claims, OidcError, Provider};

/// The console, as a client of the provider.
pub struct RelyingParty {
    /// The provider that signs people in.
    pub provider: Arc<Provider>,
    /// The id of the console's client there.
    pub client_id: String,
    /// That client's secret.
    pub client_secret: SecretString,
    /// Where the provider sends the browser back to.
    pub redirect_uri: String,
    /// The scopes to ask for beside `openid`, if not the usual ones.
    pub scopes: Option<Vec<String>>,
}

/// The values that tie one sign-in to the browser that began it.
pub struct Attempt {
    /// Comes back with the browser, and shows that this browser began the sign-in.
    pub state: String,
    /// Comes back in the ID token, and shows that the token is for this sign-in.
    pub nonce: String,
    /// The PKCE secret, which shows the provider that whoever redeems the code also asked for it.
    pub verifier: String,
}

impl RelyingParty {
    /// Returns the URL at the provider to which the browser is sent.
    pub async fn begin(&self, attempt: &Attempt) -> Result<String, OidcError> {
        let published = self.provider.published(|_| true).await?;
        let endpoint = published.metadata.authorization_endpoint.as_deref().filter(|url| is_safe_url(url));
        // Okta gives groups only if they are asked for, and others refuse a scope that they do not know.
        let has_groups = published.metadata.scopes_supported.iter().flatten().any(|scope| scope == "groups");
        let usual = if has_groups { "email profile groups" } else { "email profile" };
        let scopes = self.scopes.as_ref().map_or(usual.to_owned(), |scopes| scopes.join(" "));
        let scope = format!("openid {scopes}");
        let query = [
            ("response_type", "code"),
            ("client_id", &self.client_id),
            ("redirect_uri", &self.redirect_uri),
            ("scope", scope.trim_end()),
            ("state", &attempt.state),
            ("nonce", &attempt.nonce),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&attempt.verifier))),
            ("code_challenge_method", "S256"),
        ];
        let url = endpoint.and_then(|url| Url::parse_with_params(url, query).ok());
        url.map(String::from).ok_or_else(|| unavailable("it has no https:// authorization endpoint"))
    }

    /// Trades the code that the browser came back with for the ID token's claims.
    pub async fn finish(&self, attempt: &Attempt, code: &str) -> Result<Claims, OidcError> {
        #[derive(Deserialize)]
        struct Tokens {
            id_token: String,
        }

        let published = self.provider.published(|_| true).await?;
        let endpoint =
            published.metadata.token_endpoint.as_ref().ok_or_else(|| unavailable("it has no token endpoint"))?;
        let form = form_urlencoded::Serializer::new(String::new())
            .append_pair("grant_type", "authorization_code")
            .append_pair("code", code)
            .append_pair("redirect_uri", &self.redirect_uri)
            .append_pair("code_verifier", &attempt.verifier)
            .finish();
        let Tokens { id_token } = self.provider.ask(endpoint, self.headers()?, Some(form)).await?;
        let mut claims = self.provider.verify(&id_token, &self.client_id).await?;
        // An ID token may name its client only as its audience.
        let is_ours = *claims.0.entry("azp").or_insert_with(|| self.client_id.clone().into()) == self.client_id;
        match is_ours && claims.text("nonce") == Some(&attempt.nonce) {
            true => Ok(claims),
            false => Err(OidcError::Refused("the ID token is from another sign-in")),
        }
    }

    fn headers(&self) -> Result<HeaderMap, OidcError> {
        let parts = [self.client_id.as_str(), self.client_secret.expose_secret()];
        let pair = parts.map(|part| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>()).join(":");
        let basic = HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(pair)));
        let mut basic = basic.map_err(|_| unavailable("the client's secret cannot be sent"))?;
        basic.set_sensitive(true);
        let form = HeaderValue::from_static("application/x-www-form-urlencoded");
        Ok(HeaderMap::from_iter([(AUTHORIZATION, basic), (CONTENT_TYPE, form)]))
    }
}
