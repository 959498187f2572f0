//! The connections of a listener, with the timeouts that keep a slow peer from holding one for ever.

use std::convert::Infallible;
use std::error::Error;
use std::net::IpAddr;
use std::pin::pin;
use std::time::Duration;

use http::{Request, Response};
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Tls;
use super::socket::Socket;

/// Also how long an idle connection is kept.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
const LINGER: Duration = Duration::from_secs(5);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Hands each request and its peer's address to `respond` until `shutdown`, then waits for the requests in progress.
/// `tls` is asked for each connection. A handshake runs in its connection's task, so a slow one holds up no other.
pub async fn serve_connections<F, B>(
    listener: TcpListener,
    tls: impl Fn() -> Option<Tls>,
    shutdown: CancellationToken,
    respond: impl Fn(Request<Incoming>, IpAddr) -> F + Clone + Send + 'static,
) where
    F: Future<Output = Response<B>> + Send + 'static,
    B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    let connections = TaskTracker::new();
    while let Some(accepted) = shutdown.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, peer)) => {
                let respond = respond.clone();
                let respond = move |request| respond(request, peer.ip());
                connections.spawn(serve(stream, tls(), respond, shutdown.child_token()));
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
}

async fn serve<F, B>(
    mut stream: TcpStream,
    tls: Option<Tls>,
    respond: impl Fn(Request<Incoming>) -> F,
    shutdown: CancellationToken,
) where
    F: Future<Output = Response<B>>,
    B: Body<Error: Into<Box<dyn Error + Send + Sync>>> + 'static,
{
    let _ = stream.set_nodelay(true);
    let socket = Socket::new(&mut stream);
    let ended_well = match tls {
        None => converse(socket, respond, &shutdown).await,
        Some(tls) => match shutdown.run_until_cancelled(tls.accept(socket)).await.flatten() {
            Some(secured) => converse(secured, respond, &shutdown).await,
            None => false,
        },
    };
    if ended_well {
        shutdown.run_until_cancelled(linger(stream)).await;
    }
}

/// Answers requests, and says whether the connection ended in good order before `shutdown`. An
/// error on it concerns its peer alone, and hyper has told it what it could.
async fn converse<F, B>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    respond: impl Fn(Request<Incoming>) -> F,
    shutdown: &CancellationToken,
) -> bool
where
    F: Future<Output = Response<B>>,
    B: Body<Error: Into<Box<dyn Error + Send + Sync>>> + 'static,
{
    let service = service_fn(move |request| {
        let response = respond(request);
        async move { Ok::<_, Infallible>(response.await) }
    });
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT)
            .serve_connection(TokioIo::new(stream), service)
    );
    if let Some(ended) = shutdown.run_until_cancelled(connection.as_mut()).await {
        return ended.is_ok();
    }
    connection.as_mut().graceful_shutdown();
    let _ = connection.await;
    false
}

/// Closing with unread input resets the connection, and a client that is still sending a refused
/// body would see that instead of the refusal.
async fn linger(mut stream: TcpStream) {
    let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
