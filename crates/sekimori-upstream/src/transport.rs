//! The ways to reach an upstream, with their credentials.

use std::path::PathBuf;
use std::sync::Arc;

use http::{HeaderName, Uri};
use secrecy::{ExposeSecret, SecretString};
use sekimori_sandbox::Confinement;

use crate::{CustomAdapterSettings, RestAdapterSettings};

/// The way to one upstream.
#[derive(Clone)]
pub enum Transport {
    /// An MCP server that runs as a child process.
    Stdio {
        /// The program and its arguments.
        command: Vec<String>,
        /// Where the child runs.
        folder: PathBuf,
        /// Variables that are added to its minimal environment.
        env: Vec<(String, SecretString)>,
        /// What it is confined to, if it is.
        sandbox: Option<Confinement>,
    },
    /// An MCP server on Streamable HTTP.
    Http {
        /// The server's endpoint.
        url: Uri,
        /// Headers that every request carries.
        headers: Vec<(HeaderName, SecretString)>,
        /// Certificates to trust beside the system's.
        ca_file: Option<PathBuf>,
    },
    /// A JSON API, or a website.
    Rest {
        /// The service's base, which may have a path but no query.
        url: Uri,
        /// Headers that every request carries.
        headers: Vec<(HeaderName, SecretString)>,
        /// Certificates to trust beside the system's.
        ca_file: Option<PathBuf>,
        /// How to get bearer tokens, if `headers` hold no credential.
        oauth: Option<OAuth>,
        /// The adapter that makes the requests. Without one, the connector's routes are the requests.
        adapter: Option<Arc<dyn RestAdapterSettings>>,
    },
    /// A service to which an adapter makes its own connections.
    Custom(Arc<dyn CustomAdapterSettings>),
}

/// How to get access tokens: by the refresh-token grant if there is such a token, else by client credentials.
#[derive(Clone)]
pub struct OAuth {
    /// The provider's token endpoint.
    pub token_url: Uri,
    /// The id of the OAuth client.
    pub client_id: String,
    /// The client's secret.
    pub client_secret: SecretString,
    /// The refresh token, for the refresh-token grant.
    pub refresh_token: Option<RefreshToken>,
    /// The `scope` to ask for.
    pub scope: Option<String>,
    /// The `audience` to ask for.
    pub audience: Option<String>,
}

/// Where a refresh token is kept.
#[derive(Clone)]
pub enum RefreshToken {
    /// In a file, which is read before each refresh and replaced when the token is rotated.
    File(PathBuf),
    /// In memory, so that a rotated token lasts only as long as this process.
    Value(SecretString),
}

impl Transport {
    /// Whether both lead to the same place with the same credentials. Secrets count by value, because another
    /// credential may be another account than the one for which a call was approved.
    pub fn is_same(&self, other: &Transport) -> bool {
        use Transport::{Custom, Http, Rest, Stdio};
        match (self, other) {
            (
                Stdio { command, folder, env, sandbox },
                Stdio { command: other, folder: other_folder, env: other_env, sandbox: other_sandbox },
            ) => command == other && folder == other_folder && same_secrets(env, other_env) && sandbox == other_sandbox,
            (Http { url, headers, ca_file }, Http { url: other, headers: other_headers, ca_file: other_file }) => {
                url == other && ca_file == other_file && same_secrets(headers, other_headers)
            }
            (
                Rest { url, headers, ca_file, oauth, adapter },
                Rest {
                    url: other,
                    headers: other_headers,
                    ca_file: other_file,
                    oauth: other_oauth,
                    adapter: other_adapter,
                },
            ) => {
                url == other
                    && ca_file == other_file
                    && same_secrets(headers, other_headers)
                    && oauth.as_ref().map(account) == other_oauth.as_ref().map(account)
                    && same_adapter(adapter.as_deref(), other_adapter.as_deref())
            }
            (Custom(adapter), Custom(other)) => adapter.is_same(&**other),
            _ => false,
        }
    }
}

fn same_adapter(left: Option<&dyn RestAdapterSettings>, right: Option<&dyn RestAdapterSettings>) -> bool {
    match (left, right) {
        (Some(left), Some(right)) => left.is_same(right),
        (None, None) => true,
        _ => false,
    }
}

/// A refresh token's file counts by its path, because rotation rewrites it.
fn account(oauth: &OAuth) -> impl PartialEq {
    let OAuth { token_url, client_id, client_secret, refresh_token, scope, audience } = oauth;
    let refresh_token = refresh_token.as_ref().map(|token| match token {
        RefreshToken::File(path) => (Some(path), None),
        RefreshToken::Value(value) => (None, Some(value.expose_secret())),
    });
    (token_url, client_id, client_secret.expose_secret(), refresh_token, scope, audience)
}

fn same_secrets<K: PartialEq>(left: &[(K, SecretString)], right: &[(K, SecretString)]) -> bool {
    let is_in_right = |(key, value): &(K, SecretString)| {
        right.iter().any(|(other, theirs)| key == other && value.expose_secret() == theirs.expose_secret())
    };
    left.len() == right.len() && left.iter().all(is_in_right)
}
