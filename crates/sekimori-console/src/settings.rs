//! What the operator's config says about the console.

use std::net::IpAddr;
use std::time::Duration;

use secrecy::SecretString;
use sekimori_core::Approver;

pub struct ApproverLogin {
    pub approver: Approver,
    /// For the API.
    pub token: Option<SecretString>,
    /// For the pages: an argon2 hash as a PHC string.
    pub password_hash: Option<SecretString>,
}

pub struct ConsoleSettings {
    pub approvers: Vec<ApproverLogin>,
    /// Names and tokens.
    pub apps: Vec<(String, SecretString)>,
    /// Names that are served to other machines only: `host` for any port, or `host:port`.
    pub remote_hosts: Vec<String>,
    pub trusted_proxies: Vec<IpAddr>,
    /// Whether loopback names are served.
    pub loopback: bool,
    pub session_length: Duration,
    /// For the demo: a code, and the approver whom `GET /enter?code=…` signs in, once.
    pub demo_sign_in: Option<(SecretString, String)>,
}
