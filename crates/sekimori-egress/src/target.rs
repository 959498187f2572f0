//! A host and a port, in the one spelling that rules see.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::net::IpAddr;

use http::Uri;
use http::uri::Authority;
use serde::{Deserialize, Serialize};
use url::Host;

const LONGEST_NAME: usize = 253;

/// Where a connection goes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// A name in lower-case ASCII with no final dot, or an IP address in its usual form with no brackets.
    pub(crate) host: String,
    pub(crate) port: u16,
}

impl Target {
    /// Brings a host into its one spelling, so that `0x7f.1` is `127.0.0.1`. `None` if it is no name or address.
    pub fn new(host: &str, port: u16) -> Option<Self> {
        let parsed = host.parse().map(Host::Ipv6).or_else(|_| Host::parse(host.strip_suffix('.').unwrap_or(host)));
        let host = match parsed.ok()? {
            Host::Domain(name) => Some(name).filter(|name| is_name(name))?,
            Host::Ipv4(address) => address.to_string(),
            Host::Ipv6(address) => address.to_canonical().to_string(),
        };
        (port != 0).then_some(Self { host, port })
    }

    /// Reads `host:port`. If `usual_port` is given, the port may be left out.
    pub fn parse(text: &str, usual_port: Option<u16>) -> Option<Self> {
        let authority: Authority = text.parse().ok()?;
        let port = match text.strip_prefix(authority.host())? {
            "" => usual_port?,
            _ => authority.port_u16()?,
        };
        Self::new(authority.host(), port)
    }

    /// The server of an http:// or https:// URL.
    pub fn of_url(url: &Uri) -> Option<Self> {
        let usual_port = if url.scheme_str()? == "https" { 443 } else { 80 };
        Self::new(url.host()?, url.port_u16().unwrap_or(usual_port))
    }

    /// Its port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Whether it names this machine's loopback.
    pub fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.address().is_some_and(|address| address.is_loopback())
    }

    /// Those of `targets` that are on loopback, one for each port. A sandbox reaches them by a port of its own.
    pub fn to_forward<'a>(targets: impl IntoIterator<Item = &'a Self>) -> Vec<Self> {
        let mut ports = HashSet::new();
        targets.into_iter().filter(|target| target.is_loopback() && ports.insert(target.port)).cloned().collect()
    }

    pub(crate) fn address(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }
}

fn is_name(name: &str) -> bool {
    let is_label =
        |label: &str| !label.is_empty() && label.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it));
    name.len() <= LONGEST_NAME && name.split('.').all(is_label)
}

impl Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.address() {
            Some(IpAddr::V6(address)) => write!(formatter, "[{address}]:{}", self.port),
            _ => write!(formatter, "{}:{}", self.host, self.port),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(text: &str) -> Option<String> {
        Target::parse(text, Some(443)).map(|target| target.to_string())
    }

    #[test]
    fn each_host_has_one_spelling() {
        for text in ["PyPI.org", "pypi.org.:443"] {
            assert_eq!(spelled(text).unwrap(), "pypi.org:443");
        }
        for text in ["2130706433:80", "0x7f.1:80", "127.1:80", "[::ffff:127.0.0.1]:80"] {
            assert_eq!(spelled(text).unwrap(), "127.0.0.1:80", "{text}");
        }
        assert_eq!(spelled("[0:0::1]:80").unwrap(), "[::1]:80");
    }

    #[test]
    fn what_is_no_host_is_refused() {
        let long = format!("{}.example", "a".repeat(250));
        for text in
            ["", "a@b.example", "b.example@b.example", "a..example", "*.example", "a:0", "a:65536", "a:", "a/b", &long]
        {
            assert_eq!(spelled(text), None, "{text}");
        }
    }

    #[test]
    fn a_fuzzed_target_reads_back_as_itself_and_is_safe_to_quote() {
        sekimori_fuzz::text(&["pypi.org:443", "[::1]:80", "0x7f.1:8080", "xn--bcher-kva.example."], |text| {
            let Some(target) = Target::parse(text, Some(443)) else { return false };
            assert!(target.host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte)));
            assert_eq!(Target::parse(&target.to_string(), None), Some(target));
            true
        });
    }
}
