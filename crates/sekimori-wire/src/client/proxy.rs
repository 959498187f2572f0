//! The company's proxy, as `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY` name it.

use std::net::IpAddr;
use std::sync::LazyLock;

use http::{HeaderValue, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tokio::net::TcpStream;
use tower_service::Service;

/// The variables that name a proxy, and the hosts that are reached without one.
pub const VARIABLES: [&str; 8] =
    ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "all_proxy", "http_proxy", "https_proxy", "no_proxy"];

static PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);

/// The proxy through which one server is reached.
#[derive(Clone)]
pub struct Proxy(Intercept);

/// Why the proxy gave no connection. The words never hold its URL, which may have a password.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ProxyError(pub &'static str);

const UNREACHABLE: ProxyError = ProxyError("the proxy in HTTPS_PROXY or HTTP_PROXY cannot be reached");
const NO_TUNNEL: ProxyError =
    ProxyError("the proxy gave no connection to it; check the proxy's password, or list the host in NO_PROXY");

/// Whether a URL's host is this machine by its very name.
pub fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default();
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

impl Proxy {
    /// `None` if `url` is reached directly. Loopback always is, since to a proxy it would mean the proxy's own machine.
    pub fn for_url(url: &Uri) -> Option<Self> {
        if is_loopback(url) {
            return None;
        }
        PROXIES.intercept(url).map(Self)
    }

    /// Has the proxy connect to the host and port of `url`.
    pub async fn tunnel(&self, url: Uri) -> Result<TcpStream, ProxyError> {
        let mut tunnel = Tunnel::new(self.address()?, tcp());
        if let Some(authorization) = self.authorization() {
            tunnel = tunnel.with_auth(authorization);
        }
        match tunnel.call(url).await {
            Ok(stream) => Ok(stream.into_inner()),
            // The library does not export its error's type. Only a failure of the connection itself has a source.
            Err(error) if std::error::Error::source(&error).is_some() => Err(UNREACHABLE),
            Err(_) => Err(NO_TUNNEL),
        }
    }

    /// Connects to the proxy itself, which then takes requests in plain HTTP.
    pub(super) async fn connect(&self) -> Result<TcpStream, ProxyError> {
        tcp().call(self.address()?).await.map(|stream| stream.into_inner()).map_err(|_| UNREACHABLE)
    }

    pub(super) fn authorization(&self) -> Option<HeaderValue> {
        self.0.basic_auth().cloned()
    }

    fn address(&self) -> Result<Uri, ProxyError> {
        if self.0.uri().scheme_str() != Some("http") {
            return Err(ProxyError("the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY must be an http:// URL"));
        }
        Ok(self.0.uri().clone())
    }
}

pub(super) fn tcp() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp
}
