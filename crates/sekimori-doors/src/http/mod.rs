//! MCP on Streamable HTTP, REST and A2A, on the agents' listener.

mod a2a;
mod access_tokens;
mod body;
mod door;
mod events;
mod mcp;
mod response;
mod rest;
mod routing;

use std::sync::Arc;

use secrecy::SecretString;
use tokio_util::sync::DropGuard;

pub use self::access_tokens::AccessTokens;
pub use self::door::AgentDoor;
pub use self::response::ResponseBody;
use crate::DoorLimits;

/// The settings of the agents' listener.
pub struct HttpSettings {
    /// Each agent's name and bearer token.
    pub tokens: Vec<(String, SecretString)>,
    /// How OIDC access tokens are checked, if agents may use them.
    pub access_tokens: Option<AccessTokens>,
    /// Whether the listener speaks HTTPS.
    pub has_tls: bool,
    /// The hosts that it answers to beside the loopback names: `host` for any port, or `host:port`.
    pub allowed_hosts: Vec<String>,
    /// The origins that it accepts beside its own.
    pub allowed_origins: Vec<String>,
    /// The bounds on one message.
    pub limits: DoorLimits,
    /// It is kept until the door has been dropped, and its last call answered.
    pub in_use: Option<Arc<DropGuard>>,
}
