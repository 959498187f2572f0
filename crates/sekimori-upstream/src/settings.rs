//! How to reach an upstream, and what can be wrong with those settings.

use std::{io, path::PathBuf, time::Duration};

use http::HeaderName;
use secrecy::SecretString;
use sekimori_wire::client::trust::TrustError;

use crate::{Transport, Vault};

/// Everything that is configured about the way to one upstream.
#[derive(Clone)]
pub struct Settings {
    /// The upstream's name in the config.
    pub name: String,
    /// How it is reached.
    pub transport: Transport,
    /// The limit for one call.
    pub timeout: Duration,
    /// The limit for a call of an MCP server that keeps reporting progress.
    pub max_timeout: Duration,
    /// The limit for starting, shaking hands and listing the tools, or for getting an OAuth token.
    pub start_timeout: Duration,
    /// The largest message that is accepted from it.
    pub max_response_bytes: usize,
    /// The private log, for the child's stderr and the upstream's error text.
    pub log: PathBuf,
    /// Parts of the command or the URL that are secret, to be kept out of that log.
    pub hidden: Vec<SecretString>,
    /// What it is asked to list beside its tools, if it is an MCP server.
    pub extras: Extras,
    /// How clients share it, if it is an MCP server.
    pub sharing: Sharing,
    /// The absolute paths of the folders that an MCP server is given as its roots.
    pub roots: Vec<PathBuf>,
    /// Where its accounts are kept, if it uses OAuth.
    pub vault: Vault,
    /// The console's page on which people connect their accounts.
    pub accounts_url: String,
}

impl Settings {
    /// Whether an upstream that runs on `other` can go on running on these.
    pub fn is_same(&self, other: &Self) -> bool {
        let terms = |it: &Self| {
            let limits = (it.timeout, it.max_timeout, it.start_timeout, it.max_response_bytes);
            (it.name.clone(), it.log.clone(), limits, it.extras, it.sharing, it.roots.clone())
        };
        let has_same_accounts = self.vault.is_same(&other.vault) && self.accounts_url == other.accounts_url;
        terms(self) == terms(other)
            && self.transport.is_same(&other.transport)
            && (self.transport.oauth().is_none() || has_same_accounts)
    }
}

/// How the clients of an MCP server share it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sharing {
    /// Whether the server keeps no state for its client, so that all may use one session.
    pub is_stateless: bool,
    /// Whether a write may run beside other calls. By default it may over HTTP, and may not in a child.
    pub parallel_writes: Option<bool>,
    /// How many clients may have a session at a time. The default depends on the transport.
    pub max_sessions: Option<usize>,
    /// How long a client's session lasts without a call.
    pub idle: Duration,
}

impl Default for Sharing {
    fn default() -> Self {
        Self { is_stateless: false, parallel_writes: None, max_sessions: None, idle: Duration::from_secs(60 * 60) }
    }
}

/// What an MCP server is asked to list beside its tools.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Extras {
    /// Whether its resources are listed.
    pub resources: bool,
    /// Whether its prompts are listed.
    pub prompts: bool,
}

/// A setting that can never work. The message holds no URL and no header value.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The command has no program.
    #[error("`command` is empty")]
    EmptyCommand,
    /// A path of the sandbox cannot be passed on.
    #[error("a path of its `sandbox` is not UTF-8")]
    SandboxPath,
    /// The URL is not one of a web server.
    #[error("`url` must begin with http:// or https:// and name a host")]
    Url,
    /// The URL holds a user name or a password.
    #[error("`url` holds a user name or password; put credentials in `headers`")]
    CredentialsInUrl,
    /// The base of a REST service has a query.
    #[error("the `url` of a REST service is its base, and cannot have a query")]
    QueryInBase,
    /// The URL of the token endpoint cannot be used.
    #[error("`token_url` must be an http:// or https:// URL with a host, and no user name or password")]
    TokenUrl,
    /// There are both OAuth settings and an `Authorization` header.
    #[error("`oauth` and an Authorization header cannot be used together")]
    TwoCredentials,
    /// The value of this header cannot be sent.
    #[error("the value of header `{0}` has a character that HTTP does not allow")]
    HeaderValue(HeaderName),
    /// This header belongs to the protocol.
    #[error("header `{0}` belongs to the protocol and cannot be configured")]
    ReservedHeader(HeaderName),
    /// Certificates are given for a plain connection.
    #[error("`ca_file` is set, but `url` does not begin with https://")]
    CaFileWithoutTls,
    /// No TLS client can be set up.
    #[error(transparent)]
    Trust(#[from] TrustError),
    /// The private log cannot be opened.
    #[error("cannot open the private log {}: {reason}", path.display())]
    Log {
        /// Its file.
        path: PathBuf,
        /// What the system said.
        reason: io::Error,
    },
}
