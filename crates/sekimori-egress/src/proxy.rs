//! The HTTP proxy on a sandbox's listeners.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONNECTION, CONTENT_TYPE, HOST};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, Uri};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::ext::ReasonPhrase;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use sekimori_engine::async_trait;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{Target, tunnel};

/// How many connections one sandbox may have open. Further ones wait.
const MOST_CONNECTIONS: usize = 256;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// How long a refused client's bytes are read, so that it sees the refusal and not a reset.
const LINGER: Duration = Duration::from_secs(1);
const FOR_ONE_HOP: [&str; 6] = ["connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "upgrade"];

/// The body of an answer, which may be streamed.
pub type Body = BoxBody<Bytes, hyper::Error>;

/// A body that is complete.
pub fn whole(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed()
}

/// Decides where a sandbox's connections may go.
#[async_trait]
pub trait Exit: Send + Sync + 'static {
    /// Connects to a server, if that is allowed.
    async fn open(&self, target: &Target) -> Result<TcpStream, Refused>;

    /// Answers a request that is for the boundary itself.
    async fn answer(&self, request: Request<Incoming>) -> Response<Body>;

    /// Learns that a connection was cut, because its TLS client asked for another name.
    async fn note_other_name(&self, target: &Target);
}

/// What a program is told in place of a connection.
pub struct Refused {
    status: StatusCode,
    /// One line of ASCII.
    message: String,
}

impl Refused {
    /// The connection is not allowed.
    pub fn blocked(target: &Target, why: &str) -> Self {
        Self { status: StatusCode::FORBIDDEN, message: format!("Sekimori blocked the connection to {target}: {why}") }
    }

    /// The connection is allowed, or could not be judged, and was not made.
    pub fn failed(target: &Target, why: &str) -> Self {
        Self { status: StatusCode::BAD_GATEWAY, message: format!("Sekimori could not connect to {target}: {why}") }
    }

    /// Something else is wrong.
    pub fn other(status: StatusCode, why: &str) -> Self {
        Self { status, message: format!("Sekimori: {why}") }
    }

    /// The message is in the status line too, since few clients show the body of a proxy's refusal.
    pub fn into_response(self) -> Response<Body> {
        let mut response = Response::new(whole(format!("{}.\n", self.message)));
        *response.status_mut() = self.status;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
        if let Ok(phrase) = ReasonPhrase::try_from(self.message) {
            response.extensions_mut().insert(phrase);
        }
        response
    }
}

struct Proxy {
    exit: Arc<dyn Exit>,
    own_port: u16,
    places: Arc<Semaphore>,
    stop: CancellationToken,
}

/// Serves until the guard is dropped, which closes every connection. The first listener is the proxy's. Each of the
/// others stands for the target in `forwarded` that has its place.
pub fn serve(
    listeners: Vec<std::net::TcpListener>,
    forwarded: &[Target],
    exit: Arc<dyn Exit>,
) -> io::Result<DropGuard> {
    let own_port = listeners.first().ok_or(io::ErrorKind::NotConnected)?.local_addr()?.port();
    let stop = CancellationToken::new();
    let guard = stop.clone().drop_guard();
    let proxy = Arc::new(Proxy { exit, own_port, places: Arc::new(Semaphore::new(MOST_CONNECTIONS)), stop });
    let targets = [None].into_iter().chain(forwarded.iter().cloned().map(Some));
    for (listener, target) in listeners.into_iter().zip(targets) {
        listener.set_nonblocking(true)?;
        proxy.spawn(proxy.clone().accept(TcpListener::from_std(listener)?, target));
    }
    Ok(guard)
}

impl Proxy {
    fn spawn(&self, work: impl Future<Output: Send> + Send + 'static) {
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(work));
    }

    async fn accept(self: Arc<Self>, listener: TcpListener, forwarded: Option<Target>) {
        while let Ok(place) = self.places.clone().acquire_owned().await {
            let Ok((client, _)) = listener.accept().await else {
                sleep(ACCEPT_PAUSE).await;
                continue;
            };
            client.set_nodelay(true).ok();
            match forwarded.clone() {
                Some(target) => self.spawn(self.clone().forward_port(client, target, place)),
                None => self.spawn(self.clone().serve_requests(client, Arc::new(place))),
            }
        }
    }

    async fn forward_port(self: Arc<Self>, mut client: TcpStream, target: Target, _place: OwnedSemaphorePermit) {
        match self.exit.open(&target).await {
            Ok(server) => drop(tunnel::carry(client, server, &target).await),
            // If the server is only down, the connection closes as it would without a sandbox.
            Err(refused) if refused.status != StatusCode::FORBIDDEN => {}
            Err(Refused { status, message }) => {
                // The protocol is not known, but it is most often HTTP.
                let text = format!("HTTP/1.1 {} {message}\r\nconnection: close\r\n\r\n{message}.\n", status.as_u16());
                if client.write_all(text.as_bytes()).await.is_ok() && client.shutdown().await.is_ok() {
                    timeout(LINGER, tokio::io::copy(&mut client, &mut tokio::io::sink())).await.ok();
                }
            }
        }
    }

    async fn serve_requests(self: Arc<Self>, client: TcpStream, place: Arc<OwnedSemaphorePermit>) {
        let service = service_fn(|request| {
            let (proxy, place) = (self.clone(), place.clone());
            async move { Ok::<_, Infallible>(proxy.respond(request, place).await.unwrap_or_else(Refused::into_response)) }
        });
        // A broken connection is its client's to report.
        let connection = hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(client), service);
        connection.with_upgrades().await.ok();
    }

    async fn respond(
        self: Arc<Self>,
        request: Request<Incoming>,
        place: Arc<OwnedSemaphorePermit>,
    ) -> Result<Response<Body>, Refused> {
        let Some(authority) = request.uri().authority() else { return Ok(self.exit.answer(request).await) };
        let is_tunnel = request.method() == Method::CONNECT;
        let target = match request.uri().scheme_str() {
            None if is_tunnel => Target::parse(authority.as_str(), None),
            Some("http") => Target::parse(authority.as_str(), Some(80)),
            _ => return Err(Refused::other(StatusCode::BAD_REQUEST, "use CONNECT for anything but http://")),
        };
        let target = target.ok_or(Refused::other(StatusCode::BAD_REQUEST, "this is not a host and a port"))?;
        if !is_tunnel && target.is_loopback() && target.port == self.own_port {
            return Ok(self.exit.answer(request).await);
        }
        let server = self.exit.open(&target).await?;
        if !is_tunnel {
            return self
                .pass_request(request, server)
                .await
                .ok_or_else(|| Refused::failed(&target, "it gave no answer"));
        }
        self.clone().spawn(async move {
            let Ok(client) = hyper::upgrade::on(request).await else { return };
            // It stays open until the refusal is noted, so that the run cannot end before that.
            let mut client = TokioIo::new(client);
            if tunnel::carry(&mut client, server, &target).await.is_err() {
                self.exit.note_other_name(&target).await;
            }
            drop(place);
        });
        Ok(Response::new(whole("")))
    }

    /// Sends one request in plain HTTP. Its `Host` becomes the one that was judged.
    async fn pass_request(&self, mut request: Request<Incoming>, server: TcpStream) -> Option<Response<Body>> {
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(server)).await.ok()?;
        self.spawn(connection);
        let host = HeaderValue::from_str(request.uri().authority()?.as_str()).ok()?;
        *request.uri_mut() = request.uri().path_and_query().cloned().map_or_else(Uri::default, Uri::from);
        remove_hop_headers(request.headers_mut());
        request.headers_mut().insert(HOST, host);
        request.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        let mut response = sender.send_request(request).await.ok()?;
        remove_hop_headers(response.headers_mut());
        Some(response.map(BodyExt::boxed))
    }
}

fn remove_hop_headers(headers: &mut HeaderMap) {
    for name in FOR_ONE_HOP {
        headers.remove(name);
    }
}
