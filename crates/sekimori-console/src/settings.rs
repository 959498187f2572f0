//! What the operator's config says about the console.

use std::net::IpAddr;
use std::time::Duration;

use axum::Router;
use secrecy::SecretString;
use sekimori_core::Approver;
use sekimori_oidc::RelyingParty;
use sekimori_upstream::Accounts;

/// An approver in the config, with their credentials.
pub struct ApproverLogin {
    /// Their name and roles.
    pub approver: Approver,
    /// Their bearer token for the API.
    pub token: Option<SecretString>,
    /// Their password, as an argon2 hash in PHC form.
    pub password_hash: Option<SecretString>,
}

/// How approvers sign in at an identity provider.
pub struct SingleSignOn {
    /// The console's registration at the provider.
    pub client: RelyingParty,
    /// The claim of the ID token that holds the person's name.
    pub name_claim: String,
    /// The claim of the ID token that lists their groups.
    pub groups_claim: String,
    /// The claim by which agents' tokens name their user, if agents have such tokens.
    pub user_claim: Option<String>,
    /// Each role, and the groups that have it.
    pub roles: Vec<(String, Vec<String>)>,
}

impl SingleSignOn {
    /// The path to which the provider sends people back.
    pub const CALLBACK: &str = "/sign-in/callback";
}

/// Who may use the console, and under which names it is served.
pub struct ConsoleSettings {
    /// The URL at which people reach the console, with no final slash.
    pub url: String,
    /// Those of each upstream to which people connect their own account. With any, people need no role to sign in.
    pub accounts: Vec<Accounts>,
    /// The approvers that the config names.
    pub approvers: Vec<ApproverLogin>,
    /// The name and bearer token of each app that may start tasks.
    pub apps: Vec<(String, SecretString)>,
    /// Names that are served to other machines only: `host` for any port, or `host:port`.
    pub remote_hosts: Vec<String>,
    /// The proxies whose `X-Forwarded-For` and `X-Forwarded-Proto` headers are believed.
    pub trusted_proxies: Vec<IpAddr>,
    /// Whether loopback names are served.
    pub loopback: bool,
    /// How long a session lasts from its sign-in.
    pub session_length: Duration,
    /// Whether the console's own listener speaks HTTPS.
    pub has_tls: bool,
    /// The identity provider, if approvers can sign in at one.
    pub single_sign_on: Option<SingleSignOn>,
    /// The bearer token for `/metrics`. Without one, that path is not served.
    pub metrics_token: Option<SecretString>,
    /// Routes that the calling program serves on the console's address. No config key adds any. They pass the checks
    /// of host and origin, need no session, and can extract a [`Visitor`](crate::Visitor).
    pub extra_routes: Router,
}
