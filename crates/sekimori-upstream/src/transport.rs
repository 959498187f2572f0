//! The ways to reach an upstream, with their credentials.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use http::{HeaderName, Uri};
use secrecy::{ExposeSecret, SecretString};
use sekimori_sandbox::Confinement;

use crate::{CustomAdapterSettings, OAuth, RestAdapterSettings};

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
    /// An MCP server on Streamable HTTP, or on the older HTTP+SSE.
    Http {
        /// The server's endpoint.
        url: Uri,
        /// Headers that every request carries.
        headers: Vec<(HeaderName, SecretString)>,
        /// Certificates to trust beside the system's.
        ca_file: Option<PathBuf>,
        /// How to get bearer tokens, if `headers` hold no credential.
        oauth: Option<Box<OAuth>>,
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
        oauth: Option<Box<OAuth>>,
        /// The adapter that makes the requests. Without one, the connector's routes are the requests.
        adapter: Option<Arc<dyn RestAdapterSettings>>,
    },
    /// A service to which an adapter makes its own connections.
    Custom(Arc<dyn CustomAdapterSettings>),
}

impl Transport {
    /// Its URL, its OAuth settings and its file of certificates, if it uses OAuth.
    pub fn oauth(&self) -> Option<(&Uri, &OAuth, Option<&Path>)> {
        match self {
            Self::Http { url, oauth, ca_file, .. } | Self::Rest { url, oauth, ca_file, .. } => {
                Some((url, oauth.as_deref()?, ca_file.as_deref()))
            }
            Self::Stdio { .. } | Self::Custom(_) => None,
        }
    }

    /// Whether both lead to the same place with the same credentials. Secrets count by value, because another
    /// credential may be another account than the one for which a call was approved.
    pub fn is_same(&self, other: &Transport) -> bool {
        use Transport::{Custom, Http, Rest, Stdio};
        match (self, other) {
            (
                Stdio { command, folder, env, sandbox },
                Stdio { command: other, folder: other_folder, env: other_env, sandbox: other_sandbox },
            ) => command == other && folder == other_folder && same_secrets(env, other_env) && sandbox == other_sandbox,
            (
                Http { url, headers, ca_file, oauth },
                Http { url: other, headers: other_headers, ca_file: other_file, oauth: other_oauth },
            ) => {
                url == other
                    && ca_file == other_file
                    && same_secrets(headers, other_headers)
                    && oauth.as_deref().map(OAuth::terms) == other_oauth.as_deref().map(OAuth::terms)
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
                    && oauth.as_deref().map(OAuth::terms) == other_oauth.as_deref().map(OAuth::terms)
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

fn same_secrets<K: PartialEq>(left: &[(K, SecretString)], right: &[(K, SecretString)]) -> bool {
    let is_in_right = |(key, value): &(K, SecretString)| {
        right.iter().any(|(other, theirs)| key == other && value.expose_secret() == theirs.expose_secret())
    };
    left.len() == right.len() && left.iter().all(is_in_right)
}
