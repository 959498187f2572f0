//! MCP on Streamable HTTP, REST, A2A, and the parts of a listener that the console shares.

mod a2a;
mod allow_list;
mod body;
mod connections;
mod door;
mod headers;
mod response;
mod rest;
mod socket;
mod throttle;
mod tls;
mod tokens;

use std::io;
use std::sync::Arc;

use secrecy::SecretString;
use sekimori_engine::{Caller, Engine};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub use self::allow_list::AllowList;
pub use self::connections::serve_connections;
use self::door::Door;
pub use self::throttle::{Throttle, Turn};
pub use self::tls::{Tls, TlsError};
pub use self::tokens::Tokens;
use crate::DoorLimits;

pub struct HttpSettings {
    pub tokens: Vec<(Caller, SecretString)>,
    /// Beside the loopback names: `host` for any port, or `host:port`.
    pub allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<String>,
    pub limits: DoorLimits,
}

/// Serves `/mcp`, `/rest/…`, `/a2a/…` and `/healthz` until `shutdown`, then waits for the requests in progress.
pub async fn serve_http(
    listener: TcpListener,
    tls: Option<Tls>,
    engine: Arc<Engine>,
    settings: HttpSettings,
    shutdown: CancellationToken,
) -> io::Result<()> {
    let door = Arc::new(Door::new(engine, settings, tls.is_some()));
    let respond = move |request, _peer| {
        let door = Arc::clone(&door);
        async move { door.respond(request).await }
    };
    connections::accept_all(listener, tls, shutdown, respond).await;
    Ok(())
}
