//! The console's cookies, and the random secrets in them from which each form's token is derived.

use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use http::header::COOKIE;
use http::{HeaderMap, HeaderValue};
use sha2::Sha256;
use subtle::ConstantTimeEq;

use super::Client;
use crate::refusal::Refusal;

const SIGN_IN_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Copy)]
pub(crate) enum Cookie {
    Session,
    /// Ties the sign-in form to the browser that asked for it.
    SignIn,
    /// Ties a sign-in at the provider to the browser that began it.
    Provider,
    Language,
}

impl Cookie {
    /// A browser takes a `__Host-` cookie only from this very host, over HTTPS.
    fn name(self, client: Client) -> &'static str {
        match (self, client.is_secure) {
            (Self::Session, false) => "sekimori-session",
            (Self::Session, true) => "__Host-sekimori-session",
            (Self::SignIn, false) => "sekimori-sign-in",
            (Self::SignIn, true) => "__Host-sekimori-sign-in",
            (Self::Provider, false) => "sekimori-provider",
            (Self::Provider, true) => "__Host-sekimori-provider",
            (Self::Language, _) => "sekimori-language",
        }
    }

    /// Works on bytes, as other programs on the same host may have set cookies that are not ASCII.
    pub(crate) fn read(self, headers: &HeaderMap, client: Client) -> Option<&str> {
        let name = self.name(client).as_bytes();
        let mut pairs =
            headers.get_all(COOKIE).into_iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
        str::from_utf8(pairs.find_map(|pair| pair.trim_ascii().strip_prefix(name)?.strip_prefix(b"="))?).ok()
    }

    /// The value of a `Set-Cookie` header. The cookie is `Lax`, so that a link in a chat message opens its approval.
    /// That is safe because no `GET` decides anything.
    pub(crate) fn set(self, value: &str, length: Duration, client: Client) -> Result<HeaderValue, Refusal> {
        let (name, seconds) = (self.name(client), length.as_secs());
        let secure = if client.is_secure { "; Secure" } else { "" };
        let cookie = format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
        cookie.try_into().map_err(|_| Refusal::Unavailable)
    }
}

/// The random value in a cookie.
pub(crate) struct Secret([u8; 32]);

impl Secret {
    pub(crate) fn random() -> Result<Self, Refusal> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).map_err(|_| Refusal::Unavailable)?;
        Ok(Self(bytes))
    }

    pub(crate) fn from_sign_in_cookie(headers: &HeaderMap, client: Client) -> Option<Self> {
        Self::parse(Cookie::SignIn.read(headers, client)?)
    }

    pub(crate) fn sign_in_cookie(&self, client: Client) -> Result<HeaderValue, Refusal> {
        Cookie::SignIn.set(&self.to_hex(), SIGN_IN_LIFETIME, client)
    }

    /// The token that forms carry. Another site can make a browser send the cookie, but cannot work this out.
    pub(crate) fn form_token(&self) -> Result<String, Refusal> {
        self.derive(&["form"])
    }

    pub(crate) fn matches_form_token(&self, form_token: &str) -> bool {
        self.form_token().is_ok_and(|own| own.as_bytes().ct_eq(form_token.as_bytes()).into())
    }

    /// The token of a link that starts something. A URL can end up in logs, so it is not that of the forms.
    pub(crate) fn link_token(&self) -> Result<String, Refusal> {
        self.derive(&["link"])
    }

    pub(crate) fn matches_link_token(&self, link_token: &str) -> bool {
        self.link_token().is_ok_and(|own| own.as_bytes().ct_eq(link_token.as_bytes()).into())
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        hex::FromHex::from_hex(text).ok().map(Self)
    }

    pub(super) fn to_hex(&self) -> String {
        hex::encode(self.0)
    }

    /// Derives a value for one purpose, which tells nothing of the secret.
    pub(super) fn derive(&self, purpose: &[&str]) -> Result<String, Refusal> {
        let mac = Hmac::<Sha256>::new_from_slice(&self.0).map_err(|_| Refusal::Unavailable)?;
        Ok(hex::encode(mac.chain_update(purpose.join("\0")).finalize().into_bytes()))
    }
}
