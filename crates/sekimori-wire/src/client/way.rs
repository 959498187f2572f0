//! The way to one web server: directly or through the company's proxy, and with TLS if its URL says so.

use std::error::Error;
use std::io;
use std::path::Path;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use http::header::PROXY_AUTHORIZATION;
use http::{HeaderMap, Uri};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tower_service::Service;

use super::proxy::{Proxy, tcp};
use super::trust::{self, TrustError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

type BoxError = Box<dyn Error + Send + Sync>;

/// Makes connections to one server.
#[derive(Clone)]
pub struct Way {
    /// The connector to give to hyper.
    pub connector: HttpsConnector<Dialer>,
    /// The proxy, if it is sent the requests themselves. That is so without TLS, since proxies often tunnel only to
    /// port 443.
    forwarder: Option<Proxy>,
}

/// Opens the TCP connection under a [`Way`].
#[derive(Clone)]
pub struct Dialer(Option<Proxy>);

/// A connection that can tell hyper whether its peer is a forwarding proxy.
pub struct Stream {
    tcp: TcpStream,
    is_forwarded: bool,
}

impl Way {
    /// Trusts the certificates in `ca_file` beside the system's.
    pub fn to(url: &Uri, ca_file: Option<&Path>) -> Result<Self, TrustError> {
        let has_tls = url.scheme_str() == Some("https");
        let tls = if has_tls { trust::system_and(ca_file) } else { trust::nothing() }?;
        let proxy = Proxy::for_url(url);
        Ok(Self { forwarder: proxy.clone().filter(|_| !has_tls), connector: (Dialer(proxy), tls).into() })
    }

    /// Whether requests go to a proxy, and so must name their whole URL.
    pub fn is_forwarded(&self) -> bool {
        self.forwarder.is_some()
    }

    /// Adds the proxy's credential to a request that the proxy will read.
    pub fn authorize(&self, headers: &mut HeaderMap) {
        headers.extend(self.forwarder.as_ref().and_then(Proxy::authorization).map(|it| (PROXY_AUTHORIZATION, it)));
    }
}

impl Dialer {
    async fn dial(self, url: Uri) -> Result<Stream, BoxError> {
        let is_forwarded = self.0.is_some() && url.scheme_str() != Some("https");
        let tcp = match self.0 {
            Some(proxy) if is_forwarded => proxy.connect().await?,
            Some(proxy) => proxy.tunnel(url).await?,
            None => tcp().call(url).await?.into_inner(),
        };
        Ok(Stream { tcp, is_forwarded })
    }
}

impl Service<Uri> for Dialer {
    type Response = TokioIo<Stream>;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, BoxError>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, url: Uri) -> Self::Future {
        let dialing = timeout(CONNECT_TIMEOUT, self.clone().dial(url));
        Box::pin(async move { Ok(TokioIo::new(dialing.await??)) })
    }
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        Connected::new().proxy(self.is_forwarded)
    }
}

impl AsyncRead for Stream {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Stream {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.tcp).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.tcp).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.tcp.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_shutdown(cx)
    }
}
