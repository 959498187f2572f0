//! The browser's only way out. It opens no connection itself: it ends each tunnel, and hands on the requests inside.

mod tls;

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::header::{PROXY_AUTHENTICATE, PROXY_AUTHORIZATION};
use http::uri::{Authority, Scheme};
use http::{HeaderValue, Method, Request, Response, StatusCode, Uri};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use subtle::ConstantTimeEq;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::{CancellationToken, DropGuard};

/// Requests for it are answered here, with nothing.
pub(crate) const OWN_HOST: &str = "sekimori.invalid";
pub(crate) const USER: &str = "browser";
const TLS_HANDSHAKE: u8 = 0x16;

pub(crate) trait Handler: Send + Sync + 'static {
    /// The request's URI is absolute.
    fn handle(&self, request: Request<Incoming>) -> BoxFuture<'_, Response<Bytes>>;

    /// The browser has shown that it uses this proxy.
    fn greet(&self) {}
}

/// Dropping it closes the port and every connection.
pub(crate) struct Proxy {
    pub(crate) address: SocketAddr,
    /// By which Chromium knows the proxy's certificate.
    pub(crate) key_digest: String,
    _closes: DropGuard,
}

struct Server {
    handler: Arc<dyn Handler>,
    credential: Option<String>,
    tls: TlsAcceptor,
    stop: CancellationToken,
}

impl Proxy {
    /// Any program on this machine can reach the port, so a proxy that adds credentials needs a `password`.
    pub(crate) async fn start(handler: Arc<dyn Handler>, password: Option<&str>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (address, (tls, key_digest), stop) = (listener.local_addr()?, tls::acceptor()?, CancellationToken::new());
        let credential = password.map(|it| format!("Basic {}", BASE64_STANDARD.encode(format!("{USER}:{it}"))));
        let server = Arc::new(Server { handler, credential, tls, stop: stop.clone() });
        server.spawn(server.clone().accept(listener));
        Ok(Self { address, key_digest, _closes: stop.drop_guard() })
    }
}

impl Server {
    fn spawn(&self, work: impl Future<Output: Send> + Send + 'static) {
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(work));
    }

    async fn accept(self: Arc<Self>, listener: TcpListener) {
        loop {
            match listener.accept().await.and_then(|(stream, _)| stream.set_nodelay(true).map(|()| stream)) {
                Ok(stream) => {
                    let server = self.clone();
                    self.spawn(serve(stream, move |request| server.clone().enter(request).boxed()));
                }
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }

    async fn enter(self: Arc<Self>, request: Request<Incoming>) -> Response<Bytes> {
        let given = request.headers().get(PROXY_AUTHORIZATION).map(HeaderValue::as_bytes).unwrap_or_default();
        if self.credential.as_ref().is_some_and(|own| own.as_bytes().ct_ne(given).into()) {
            let mut challenge = empty(StatusCode::PROXY_AUTHENTICATION_REQUIRED);
            challenge.headers_mut().insert(PROXY_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"sekimori\""));
            return challenge;
        }
        match request.uri().authority().cloned() {
            Some(authority) if request.method() == Method::CONNECT => {
                self.spawn(self.clone().tunnel(request, authority));
                empty(StatusCode::OK)
            }
            Some(_) => self.hand_on(request).await,
            None => empty(StatusCode::BAD_REQUEST),
        }
    }

    /// Whatever is not HTTP, in TLS or not, ends here.
    async fn tunnel(self: Arc<Self>, request: Request<Incoming>, authority: Authority) -> Option<()> {
        let mut stream = BufReader::new(TokioIo::new(hyper::upgrade::on(request).await.ok()?));
        let is_tls = stream.fill_buf().await.ok()?.first() == Some(&TLS_HANDSHAKE);
        let (tls, scheme) = (self.tls.clone(), if is_tls { Scheme::HTTPS } else { Scheme::HTTP });
        let inside = move |request| self.clone().inside(request, scheme.clone(), authority.clone()).boxed();
        match is_tls {
            true => serve(tls.accept(stream).await.ok()?, inside).await,
            false => serve(stream, inside).await,
        }
        Some(())
    }

    async fn inside(self: Arc<Self>, mut request: Request<Incoming>, scheme: Scheme, to: Authority) -> Response<Bytes> {
        let mut parts = request.uri().clone().into_parts();
        (parts.scheme, parts.authority) = (Some(scheme), Some(to));
        let Ok(uri) = Uri::from_parts(parts) else { return empty(StatusCode::BAD_REQUEST) };
        *request.uri_mut() = uri;
        self.hand_on(request).await
    }

    async fn hand_on(&self, request: Request<Incoming>) -> Response<Bytes> {
        match request.uri().host() {
            Some(OWN_HOST) => {
                self.handler.greet();
                empty(StatusCode::NO_CONTENT)
            }
            _ => self.handler.handle(request).await,
        }
    }
}

async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    answer: impl Fn(Request<Incoming>) -> BoxFuture<'static, Response<Bytes>> + Send + 'static,
) {
    let service = service_fn(move |request| answer(request).map(|it| Ok::<_, Infallible>(it.map(Full::new))));
    // A broken connection is the browser's to report.
    http1::Builder::new().serve_connection(TokioIo::new(stream), service).with_upgrades().await.ok();
}

pub(crate) fn empty(status: StatusCode) -> Response<Bytes> {
    let mut response = Response::new(Bytes::new());
    *response.status_mut() = status;
    response
}
