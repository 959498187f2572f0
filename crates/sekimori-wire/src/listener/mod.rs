//! An HTTP listener, with the timeouts that keep a slow peer from holding a connection for ever, and the checks that
//! both the agents' listener and the console make of a request.

mod allow_list;
mod body;
mod in_place;
mod socket;
#[cfg(test)]
mod tests;
mod throttle;
mod tls;
mod tokens;

use std::convert::Infallible;
use std::error::Error;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use http::header::CONNECTION;
use http::{HeaderValue, Request, Response};
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustix::process::{Resource, getrlimit};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::allow_list::AllowList;
pub use self::body::RequestBody;
use self::in_place::in_place;
use self::socket::Socket;
pub use self::throttle::{LogDecision, Throttle};
pub use self::tls::{Tls, TlsError};
pub use self::tokens::{Tokens, name_and_password, offered_token};

/// An extension of a response whose body is still being worked on. A full listener keeps the connection for as long as
/// the value lives, as it does for a request that has no response yet.
#[derive(Clone, Default)]
pub struct Unfinished(pub Weak<()>);

/// How long a request's head may take to arrive, and so how long an idle connection is kept.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
/// How long unread input is drained before a connection is closed.
const LINGER: Duration = Duration::from_secs(5);
/// How long a full listener waits for a free place before it ends its connections.
const CROWDED: Duration = Duration::from_millis(100);
/// How long a connection with no request in progress then has to close.
const GRACE: Duration = Duration::from_millis(500);
const MOST_CONNECTIONS: u64 = 10_000;
const BETWEEN_WARNINGS: Duration = Duration::from_secs(60);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Hands each request and its peer's address to `respond` until `shutdown`, then waits for the requests in progress.
/// `tls` is asked for each connection. A handshake runs in its connection's task, so a slow one holds up no other.
pub async fn serve_connections<F, B>(
    listener: TcpListener,
    tls: impl Fn() -> Option<Tls>,
    shutdown: CancellationToken,
    respond: impl Fn(Request<RequestBody>, IpAddr) -> F + Clone + Send + 'static,
) where
    F: Future<Output = Response<B>> + Send + 'static,
    B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    let connections = TaskTracker::new();
    let room = Arc::new(Semaphore::new(most_connections()));
    let mut ending = shutdown.child_token();
    let mut warned_at = None;
    while let Some(accepted) = shutdown.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, peer)) => {
                if room.available_permits() == 0 {
                    warn_of_crowd(&mut warned_at);
                }
                let Some(place) = shutdown.run_until_cancelled(make_room(&room, &mut ending, &shutdown)).await else {
                    break;
                };
                let respond = respond.clone();
                let respond = move |request| respond(request, peer.ip());
                let serving = serve(stream, tls(), respond, ending.child_token(), shutdown.clone());
                connections.spawn(async move {
                    serving.await;
                    drop(place);
                });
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

fn warn_of_crowd(warned_at: &mut Option<Instant>) {
    if warned_at.is_none_or(|at| at.elapsed() >= BETWEEN_WARNINGS) {
        *warned_at = Some(Instant::now());
        let most = most_connections();
        tracing::warn!(
            "a listener is at its limit of {most} connections, so each ends after the request that it is in"
        );
    }
}

/// A third of the process's files, so that neither listener can take those of the store and the upstreams.
fn most_connections() -> usize {
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    usize::try_from((files / 3).clamp(1, MOST_CONNECTIONS)).unwrap_or(usize::MAX)
}

/// Anyone can fill a listener with idle connections. So when it is full, all end after the request that they are in.
async fn make_room(
    room: &Arc<Semaphore>,
    ending: &mut CancellationToken,
    shutdown: &CancellationToken,
) -> Option<OwnedSemaphorePermit> {
    loop {
        match timeout(CROWDED, room.clone().acquire_owned()).await {
            Ok(place) => return place.ok(),
            Err(_) => std::mem::replace(ending, shutdown.child_token()).cancel(),
        }
    }
}

async fn serve<F, B>(
    mut stream: TcpStream,
    tls: Option<Tls>,
    respond: impl Fn(Request<RequestBody>) -> F,
    ending: CancellationToken,
    shutdown: CancellationToken,
) where
    F: Future<Output = Response<B>>,
    B: Body<Error: Into<Box<dyn Error + Send + Sync>>> + 'static,
{
    let _ = stream.set_nodelay(true);
    let socket = Socket::new(&mut stream);
    let ended_well = match tls {
        None => serve_requests(socket, respond, &ending, &shutdown).await,
        Some(tls) => match ending.run_until_cancelled(tls.accept(socket)).await.flatten() {
            Some(secured) => serve_requests(secured, respond, &ending, &shutdown).await,
            None => false,
        },
    };
    if ended_well {
        ending.run_until_cancelled(linger(stream)).await;
    }
}

/// Answers requests, and says whether the connection ended in good order before `ending`. An
/// error on it concerns its peer alone, and hyper has told it what it could.
async fn serve_requests<F, B>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    respond: impl Fn(Request<RequestBody>) -> F,
    ending: &CancellationToken,
    shutdown: &CancellationToken,
) -> bool
where
    F: Future<Output = Response<B>>,
    B: Body<Error: Into<Box<dyn Error + Send + Sync>>> + 'static,
{
    let is_answering = &AtomicBool::new(false);
    let unfinished = &watch::Sender::new(Unfinished::default());
    let is_busy = || is_answering.load(Ordering::Relaxed) || unfinished.borrow().0.strong_count() > 0;
    let is_read = &Arc::new(AtomicBool::new(false));
    let service = service_fn(move |request: Request<Incoming>| {
        is_answering.store(true, Ordering::Relaxed);
        let response = respond(request.map(|body| RequestBody::new(body, is_read.clone())));
        async move {
            let mut response = response.await;
            // hyper closes after a body that it cannot skip, but without saying so, and the client's next request is lost.
            if !is_read.load(Ordering::Relaxed) {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            if let Some(body) = response.extensions_mut().remove() {
                unfinished.send_replace(body);
            }
            is_answering.store(false, Ordering::Relaxed);
            Ok::<_, Infallible>(response)
        }
    });
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT)
            .serve_connection(TokioIo::new(stream), service)
    );
    if let Some(ended) = ending.run_until_cancelled(in_place(connection.as_mut())).await {
        return ended.is_ok();
    }
    connection.as_mut().graceful_shutdown();
    loop {
        let may_stay = is_busy() || shutdown.is_cancelled();
        if timeout(GRACE, connection.as_mut()).await.is_ok() || !(may_stay || is_busy()) {
            return false;
        }
    }
}

/// Closing with unread input resets the connection, and a client that is still sending a refused
/// body would see that instead of the refusal.
async fn linger(mut stream: TcpStream) {
    let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
