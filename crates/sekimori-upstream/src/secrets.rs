//! The values that must stay out of the private log, in the forms in which an upstream may repeat them.

use std::{collections::VecDeque, sync::Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderName, Uri};
use memchr::memmem;
use secrecy::{ExposeSecret, SecretString};
use sekimori_wire::client::proxy;

use crate::{Settings, Transport, lock};

/// Scrubbing a value such as `1` would shred the log and hide nothing.
const SHORTEST: usize = 4;
/// How many forms of OAuth tokens are remembered. Older ones have long been replaced.
const MOST_LEARNED: usize = 1024;

pub(crate) struct Secrets {
    configured: Vec<SecretString>,
    /// Oldest first.
    learned: Mutex<VecDeque<SecretString>>,
}

impl Secrets {
    pub(crate) fn of(settings: &Settings) -> Self {
        let mut values: Vec<String> = match &settings.transport {
            Transport::Stdio { env, .. } => {
                let given = env.iter().flat_map(|(_, value)| value.expose_secret().lines()).map(String::from);
                given.chain(proxy_passwords()).collect()
            }
            Transport::Http { url, headers, .. } => in_headers(headers).chain(in_query(url)).collect(),
            Transport::Rest { headers, .. } => in_headers(headers).collect(),
            Transport::Custom(adapter) => adapter.secrets().iter().map(|it| it.expose_secret().to_owned()).collect(),
        };
        if let Some((_, oauth, _)) = settings.transport.oauth() {
            values.extend(oauth.client_secret.iter().map(|secret| secret.expose_secret().to_owned()));
            values.extend(oauth.token_url.iter().flat_map(in_query));
        }
        values.extend(settings.hidden.iter().map(|value| value.expose_secret().to_owned()));
        Self { configured: values.iter().flat_map(|value| forms(value)).collect(), learned: Mutex::default() }
    }

    pub(crate) fn learn(&self, token: &str) {
        let mut learned = lock(&self.learned);
        // An account's token is learned again at each use.
        if learned.iter().rev().take(MOST_LEARNED / 2).any(|known| known.expose_secret() == token) {
            return;
        }
        for form in forms(token) {
            learned.retain(|known| known.expose_secret() != form.expose_secret());
            if learned.len() == MOST_LEARNED {
                learned.pop_front();
            }
            learned.push_back(form);
        }
    }

    /// For each of the first `length` bytes of `text`, whether it is part of a secret.
    pub(crate) fn positions(&self, text: &[u8], length: usize) -> Vec<bool> {
        let mut hidden = vec![false; text.len().min(length)];
        let learned = lock(&self.learned);
        for secret in self.configured.iter().chain(&*learned).map(|secret| secret.expose_secret()) {
            // Looking past the cut catches a secret that straddles it.
            let window = text.get(..length + secret.len()).unwrap_or(text);
            for start in memmem::find_iter(window, secret) {
                for is_hidden in hidden.iter_mut().skip(start).take(secret.len()) {
                    *is_hidden = true;
                }
            }
        }
        hidden
    }
}

/// Each value, and for one such as `Bearer abc` the credential alone, and the password inside `Basic`.
fn in_headers(headers: &[(HeaderName, SecretString)]) -> impl Iterator<Item = String> {
    headers.iter().flat_map(|(_, value)| {
        let value = value.expose_secret();
        let credential = value.rsplit(' ').next().unwrap_or(value);
        [value.to_owned(), credential.to_owned()].into_iter().chain(basic_password(credential))
    })
}

/// A child inherits the proxy's URL, and may print it.
fn proxy_passwords() -> impl Iterator<Item = String> {
    let password = |name| Some(url::Url::parse(&std::env::var(name).ok()?).ok()?.password()?.to_owned());
    proxy::VARIABLES.into_iter().filter_map(password)
}

fn basic_password(credential: &str) -> Option<String> {
    let pair = String::from_utf8(BASE64_STANDARD.decode(credential).ok()?).ok()?;
    Some(pair.split_once(':')?.1.to_owned())
}

fn in_query(url: &Uri) -> impl Iterator<Item = String> {
    let pairs = url.query().into_iter().flat_map(|query| query.split('&'));
    pairs.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value).to_owned())
}

/// As written, escaped as JSON with and without its slashes, and encoded as in a form.
fn forms(value: &str) -> Vec<SecretString> {
    if value.len() < SHORTEST {
        return Vec::new();
    }
    let quoted = serde_json::Value::from(value).to_string();
    let escaped = quoted.get(1..quoted.len() - 1).unwrap_or(value);
    let encoded = form_urlencoded::byte_serialize(value.as_bytes()).collect();
    let mut forms = vec![value.to_owned(), escaped.to_owned(), escaped.replace('/', "\\/"), encoded];
    forms.dedup();
    forms.into_iter().map(SecretString::from).collect()
}
