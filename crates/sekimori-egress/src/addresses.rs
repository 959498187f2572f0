//! Which addresses a connection may go to. The proxy runs outside the sandbox, so without these checks a permitted
//! name could lead to the console, to a cloud's metadata service, or to the rest of a private network.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use http::Uri;
use sekimori_wire::client::is_public;
use sekimori_wire::client::proxy::{Proxy, ProxyError};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::{sleep, timeout};

use crate::Target;

const PATIENCE: Duration = Duration::from_secs(20);
const UNKNOWN_NAME: Unreached = Unreached::Failed("its name is not known");
/// How long one address gets before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);

/// A server that no connection may reach, because the boundary stands in front of it or is it.
#[derive(Clone)]
pub struct Governed {
    /// Where it is.
    pub target: Target,
    /// What to use in its place, as the end of a sentence.
    pub advice: String,
}

impl Governed {
    /// A name is governed on every port. An address or `localhost` has other servers too, so its port counts.
    pub(crate) fn is_named_by(&self, target: &Target) -> bool {
        let is_shared = target.address().is_some() || target.is_loopback();
        let is_same_host = self.target.host == target.host || (self.target.is_loopback() && target.is_loopback());
        is_same_host && (self.target.port == target.port || !is_shared)
    }
}

/// Why there is no connection.
#[derive(Debug, PartialEq)]
pub(crate) enum Unreached {
    Private,
    Governed,
    Failed(&'static str),
}

/// Resolves the host once, checks every address, and connects to one of those that were checked. A company's proxy is
/// given the name instead, as its own rules go by names. Behind one, outside names are often not known here at all.
pub(crate) async fn connect(
    target: &Target,
    may_be_private: bool,
    governed: &[Governed],
) -> Result<TcpStream, Unreached> {
    let attempt = async {
        let url: Uri = format!("https://{target}").parse().map_err(|_| UNKNOWN_NAME)?;
        let proxy = Proxy::for_url(&url);
        let addresses = match resolve(target).await {
            Ok(addresses) => addresses,
            Err(_) if proxy.is_some() => Vec::new(),
            Err(_) => return Err(UNKNOWN_NAME),
        };
        let own = if_addrs::get_if_addrs().map_err(|_| Unreached::Failed("this machine's addresses are not known"))?;
        let is_own = |ip: IpAddr| ip.is_loopback() || ip.is_unspecified() || own.iter().any(|it| it.ip() == ip);
        // A name that only the proxy knows could lead anywhere.
        let is_private = addresses.is_empty() || addresses.iter().any(|ip| is_own(*ip) || !is_public(*ip));
        if is_private && !may_be_private {
            return Err(Unreached::Private);
        }
        // Public names often share the addresses of one delivery network, and the tunnel binds those to their name.
        if is_private || target.address().is_some() {
            for other in governed.iter().filter(|other| other.target.port == target.port) {
                let theirs = resolve(&other.target).await.unwrap_or_default();
                if addresses.iter().any(|ip| theirs.iter().any(|their| ip == their || (is_own(*ip) && is_own(*their))))
                {
                    return Err(Unreached::Governed);
                }
            }
        }
        match proxy {
            Some(proxy) => proxy.tunnel(url).await.map_err(|ProxyError(why)| Unreached::Failed(why)),
            None => {
                first_to_answer(addresses, target.port).await.ok_or(Unreached::Failed("it does not take connections"))
            }
        }
    };
    timeout(PATIENCE, attempt).await.unwrap_or(Err(Unreached::Failed("it did not answer in time")))
}

async fn resolve(target: &Target) -> io::Result<Vec<IpAddr>> {
    Ok(lookup_host((target.host.as_str(), target.port)).await?.map(|found| found.ip().to_canonical()).collect())
}

async fn first_to_answer(addresses: Vec<IpAddr>, port: u16) -> Option<TcpStream> {
    let attempt = async |ip| TcpStream::connect(SocketAddr::new(ip, port)).await;
    let (mut waiting, mut attempts) = (addresses.into_iter(), FuturesUnordered::new());
    loop {
        attempts.extend(waiting.next().map(attempt));
        tokio::select! {
            ended = attempts.next() => match ended? {
                Ok(stream) if stream.set_nodelay(true).is_ok() => return Some(stream),
                _ => {}
            },
            () = sleep(HEAD_START) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    fn governed(host: &str, port: u16) -> Governed {
        Governed { target: Target::new(host, port).unwrap(), advice: String::new() }
    }

    #[test]
    fn a_name_is_governed_on_every_port_and_loopback_on_its_own() {
        let names = |governed: Governed, host, port| governed.is_named_by(&Target::new(host, port).unwrap());
        assert!(names(governed("jira.example", 443), "JIRA.example.", 8080));
        assert!(names(governed("127.0.0.1", 8401), "localhost", 8401));
        assert!(!names(governed("127.0.0.1", 8401), "127.0.0.1", 4873));
        assert!(!names(governed("jira.example", 443), "wiki.jira.example", 443));
    }

    #[tokio::test]
    async fn a_local_server_is_reached_only_if_it_is_listed_and_not_governed() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        for host in ["localhost", "127.0.0.1", "0.0.0.0"] {
            let target = Target::new(host, port).unwrap();
            assert_eq!(connect(&target, false, &[]).await.err(), Some(Unreached::Private));
            assert_eq!(connect(&target, true, &[governed("0.0.0.0", port)]).await.err(), Some(Unreached::Governed));
            assert!(connect(&target, true, &[]).await.is_ok());
        }
    }
}
