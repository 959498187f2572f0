//! Bearer tokens. Only their digests are kept, and a comparison takes the same time wherever they
//! differ.

use std::borrow::Cow;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use http::HeaderMap;
use http::header::AUTHORIZATION;
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::headers;

/// The known bearer tokens. `T` is whom a token stands for.
pub struct Tokens<T>(Vec<(T, [u128; 2])>);

impl<T> Tokens<T> {
    /// Keeps the digest of each token with its holder.
    pub fn new(tokens: Vec<(T, SecretString)>) -> Self {
        let digests = tokens.into_iter().map(|(who, token)| (who, digest(token.expose_secret())));
        Self(digests.collect())
    }

    /// Whether every token of `earlier` is still known.
    pub fn includes(&self, earlier: &Self) -> bool {
        earlier.0.iter().all(|(_, old)| self.0.iter().any(|(_, known)| known == old))
    }

    /// Whom the request's bearer token stands for.
    pub fn identify(&self, headers: &HeaderMap) -> Option<&T> {
        self.holder(credential(headers, "bearer")?)
    }

    /// Whom `token` stands for. It is compared with every known token, so that the time does not tell which matched.
    pub fn holder(&self, token: &str) -> Option<&T> {
        if token.is_empty() {
            return None;
        }
        let offered = digest(token);
        self.0.iter().fold(None, |found, (who, known)| if known.ct_eq(&offered).into() { Some(who) } else { found })
    }
}

/// A request's bearer token. With `or_password`, the password of HTTP Basic authentication counts as one, with any user
/// name, because that is all that some SDKs can send.
pub fn offered_token(headers: &HeaderMap, or_password: bool) -> Option<Cow<'_, str>> {
    if or_password && let Some((_, password)) = name_and_password(headers) {
        return Some(password.into());
    }
    credential(headers, "bearer").map(Cow::Borrowed)
}

/// The user's name and the password of a request that has HTTP Basic authentication.
pub fn name_and_password(headers: &HeaderMap) -> Option<(String, String)> {
    let pair = String::from_utf8(BASE64_STANDARD.decode(credential(headers, "basic")?).ok()?).ok()?;
    let (name, password) = pair.split_once(':')?;
    Some((name.to_owned(), password.to_owned()))
}

fn credential<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let (given, credential) = headers::single(headers, AUTHORIZATION).ok()??.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| credential.trim_start())
}

/// As two words, because `subtle` pays for an optimisation barrier on each element.
fn digest(token: &str) -> [u128; 2] {
    let bytes = Sha256::digest(token);
    let mut words = [0; 2];
    for (word, half) in words.iter_mut().zip(bytes.as_chunks().0) {
        *word = u128::from_ne_bytes(*half);
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn identify(values: &[&str]) -> Option<&'static str> {
        let tokens = [("a", "first"), ("b", "second"), ("c", "")];
        let tokens = Tokens::new(tokens.map(|(who, token)| (who, token.into())).into());
        let headers = values.iter().map(|value| (AUTHORIZATION, value.parse().unwrap())).collect();
        tokens.identify(&headers).copied()
    }

    #[test]
    fn a_token_names_its_holder() {
        assert_eq!(identify(&["Bearer first"]), Some("a"));
        assert_eq!(identify(&["bearer  second"]), Some("b"));
    }

    #[test]
    fn anything_else_names_nobody() {
        for value in ["Bearer firs", "Bearer First", "Bearer first x", "Bearer ", "Basic first"] {
            assert_eq!(identify(&[value]), None, "{value}");
        }
        assert_eq!(identify(&[]), None);
        assert_eq!(identify(&["Bearer first", "Bearer second"]), None);
    }
}
