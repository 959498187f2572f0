//! The exit of a child server. Its operator lists its hosts, and no agent's policy has a say.

use http::{Request, Response, StatusCode};
use hyper::body::Incoming;
use sekimori_engine::async_trait;
use tokio::net::TcpStream;

use crate::addresses::{self, Unreached};
use crate::{Body, Exit, Refused, Target};

/// `name`, `name:port`, or either after `*.` for all the names below it. The port is 443 unless it is given.
#[derive(Clone, Debug)]
pub struct HostPattern {
    target: Target,
    is_wildcard: bool,
}

impl HostPattern {
    /// Reads a pattern.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let below = text.strip_prefix("*.");
        let target =
            Target::parse(below.unwrap_or(text), Some(443)).filter(|it| below.is_none() || it.address().is_none());
        let target = target.ok_or("a host is `name`, `name:port` or `*.name`, with no scheme or path")?;
        Ok(Self { target, is_wildcard: below.is_some() })
    }

    fn covers(&self, target: &Target) -> bool {
        let is_below = || target.host.strip_suffix(&self.target.host).is_some_and(|start| start.ends_with('.'));
        target.port == self.target.port && if self.is_wildcard { is_below() } else { target.host == self.target.host }
    }
}

/// Connects to the listed hosts. Only one that is listed by its whole name may have a private address.
pub struct HostList(pub Vec<HostPattern>);

impl HostList {
    /// The listed servers on this machine's loopback, whose ports must be forwarded.
    pub fn on_loopback(&self) -> Vec<Target> {
        Target::to_forward(self.0.iter().filter(|it| !it.is_wildcard).map(|it| &it.target))
    }
}

#[async_trait]
impl Exit for HostList {
    async fn open(&self, target: &Target) -> Result<TcpStream, Refused> {
        let blocked = |why| {
            tracing::warn!("the sandbox blocked a connection to {target}: {why}");
            Refused::blocked(target, why)
        };
        let covering: Vec<_> = self.0.iter().filter(|pattern| pattern.covers(target)).collect();
        if covering.is_empty() {
            return Err(blocked("it is not among the `hosts` of this server's `sandbox`"));
        }
        match addresses::connect(target, covering.iter().any(|pattern| !pattern.is_wildcard), &[]).await {
            Ok(stream) => Ok(stream),
            Err(Unreached::Failed(why)) => Err(Refused::failed(target, why)),
            Err(_) => Err(blocked("its address is private, so `hosts` must give its whole name")),
        }
    }

    async fn answer(&self, _: Request<Incoming>) -> Response<Body> {
        Refused::other(StatusCode::NOT_FOUND, "this is only a proxy").into_response()
    }

    async fn note_other_name(&self, target: &Target) {
        tracing::warn!("the sandbox cut a connection to {target}, which asked for another name in TLS");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(pattern: &str, target: &str) -> bool {
        HostPattern::parse(pattern).unwrap().covers(&Target::parse(target, None).unwrap())
    }

    #[test]
    fn a_pattern_covers_its_own_names_and_port() {
        assert!(covers("PyPI.org", "pypi.org:443") && covers("*.example.com:8443", "a.b.example.com:8443"));
        assert!(!covers("pypi.org", "pypi.org:80") && !covers("pypi.org", "a.pypi.org:443"));
        assert!(!covers("*.example.com", "example.com:443") && !covers("*.example.com", "badexample.com:443"));
        for text in ["*", "https://pypi.org", "pypi.org/simple", "a.*.example", "*.1.2.3.4"] {
            assert!(HostPattern::parse(text).is_err(), "{text}");
        }
    }
}
