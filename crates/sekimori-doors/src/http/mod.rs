//! MCP on Streamable HTTP: the listener and its connections.

mod allow_list;
mod body;
mod door;
mod headers;
mod response;
mod socket;
mod throttle;
mod tokens;

use std::convert::Infallible;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use secrecy::SecretString;
use sekimori_engine::{Caller, Engine};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::allow_list::AllowList;
use self::door::Door;
use self::socket::Socket;
use crate::DoorLimits;

/// Also how long an idle connection is kept.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
const LINGER: Duration = Duration::from_secs(5);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub struct HttpSettings {
    pub tokens: Vec<(Caller, SecretString)>,
    /// Beside the loopback names: `host` for any port, or `host:port`.
    pub allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<String>,
    pub limits: DoorLimits,
}

/// Serves `/mcp` and `/healthz` until `shutdown`, then waits for the requests in progress.
pub async fn serve_http(
    listener: TcpListener,
    engine: Arc<Engine>,
    settings: HttpSettings,
    shutdown: CancellationToken,
) -> io::Result<()> {
    let door = Arc::new(Door::new(engine, settings));
    let connections = TaskTracker::new();
    while let Some(accepted) = shutdown.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) => {
                connections.spawn(serve(stream, Arc::clone(&door), shutdown.child_token()));
            }
            // Typically out of file descriptors, which ends when some connection does.
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
    drop(listener);
    connections.close();
    connections.wait().await;
    Ok(())
}

/// An error on a connection concerns its peer alone, and hyper has told it what it could.
async fn serve(mut stream: TcpStream, door: Arc<Door>, shutdown: CancellationToken) {
    let _ = stream.set_nodelay(true);
    {
        let service = service_fn(|request| {
            let door = Arc::clone(&door);
            async move { Ok::<_, Infallible>(door.respond(request).await) }
        });
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(HEADER_TIMEOUT)
                .serve_connection(TokioIo::new(Socket::new(&mut stream)), service)
        );
        match shutdown.run_until_cancelled(connection.as_mut()).await {
            Some(Ok(())) => {}
            Some(Err(_)) => return,
            None => {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
                return;
            }
        }
    }
    shutdown.run_until_cancelled(linger(stream)).await;
}

/// Closing with unread input resets the connection, and a client that is still sending a refused
/// body would see that instead of the refusal.
async fn linger(mut stream: TcpStream) {
    let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
