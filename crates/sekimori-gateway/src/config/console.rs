//! The settings of the console, and of the approvals that people decide there.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use secrecy::SecretString;
use sekimori_console::{ApproverLogin, ConsoleSettings};
use sekimori_core::parse_duration;

use super::file::ConfigFile;
use super::reader::Reader;
use super::tls::TlsConfig;
use super::values;

/// Some clients give up on a call after 5 s, and must have the approval's id by then.
const USUAL_APPROVAL_WAIT: Duration = Duration::from_secs(3);

/// Where the console is served unless the config says otherwise.
pub const DEFAULT_CONSOLE: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 8401);
const HOUR: Duration = Duration::from_secs(60 * 60);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// The checked settings of the console's listener.
pub struct Console {
    /// The address to listen on.
    pub address: SocketAddr,
    pub(crate) tls: Option<TlsConfig>,
    url: Option<String>,
    hosts: Vec<String>,
    loopback: bool,
    trusted_proxies: Vec<IpAddr>,
    session_length: Duration,
}

/// The config's lengths of time for waiting and for retention.
pub struct Timing {
    pub(crate) approval_wait: Duration,
    pub(crate) drain: Duration,
    pub(crate) keep_results: Duration,
    pub(crate) keep_diffs: Duration,
    pub(crate) keep_tasks: Duration,
    /// How long audit entries are kept, or `None` if that is for ever.
    pub keep_audit: Option<Duration>,
}

impl Console {
    pub(super) fn read(file: &ConfigFile, reader: &mut Reader) -> Console {
        if let Some(loopback) = &file.console_loopback
            && !loopback.get_ref()
            && file.console_hosts.is_empty()
        {
            reader.refuse(loopback, "with no `console_hosts`, this leaves the console no name to answer to");
        }
        Console {
            address: reader.optional(&file.console, values::address).unwrap_or(DEFAULT_CONSOLE),
            tls: file.console_tls.as_ref().map(|tls| TlsConfig::read(tls, reader)),
            url: reader.optional(&file.console_url, values::console_url),
            hosts: reader.each(&file.console_hosts, values::host),
            loopback: file.console_loopback.as_ref().is_none_or(|loopback| *loopback.get_ref()),
            trusted_proxies: reader.each(&file.trusted_proxies, values::ip_address),
            session_length: reader.optional(&file.session_length, parse_duration).unwrap_or(8 * HOUR),
        }
    }

    /// How people reach a console that listens on `address`. It has no final slash.
    pub fn url(&self, address: SocketAddr) -> String {
        let address = reachable(address);
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        self.url.clone().unwrap_or_else(|| format!("{scheme}://{address}"))
    }

    pub(crate) fn settings(&self, approvers: Vec<ApproverLogin>, apps: Vec<(String, SecretString)>) -> ConsoleSettings {
        ConsoleSettings {
            url: self.url(self.address),
            accounts: Vec::new(),
            approvers,
            apps,
            remote_hosts: self.hosts.clone(),
            trusted_proxies: self.trusted_proxies.clone(),
            loopback: self.loopback,
            session_length: self.session_length,
            has_tls: self.tls.is_some(),
            single_sign_on: None,
            metrics_token: None,
            extra_routes: Default::default(),
        }
    }
}

impl Timing {
    pub(super) fn read(file: &ConfigFile, reader: &mut Reader) -> Timing {
        let wait = |text: &str| if text == "0s" { Ok(Duration::ZERO) } else { parse_duration(text) };
        Timing {
            drain: reader.optional(&file.drain, wait).unwrap_or_default(),
            approval_wait: reader.optional(&file.approval_wait, wait).unwrap_or(USUAL_APPROVAL_WAIT),
            keep_results: reader.optional(&file.retention.results, parse_duration).unwrap_or(7 * DAY),
            keep_diffs: reader.optional(&file.retention.diffs, parse_duration).unwrap_or(90 * DAY),
            keep_audit: reader.optional(&file.retention.audit, parse_duration),
            keep_tasks: reader.optional(&file.retention.tasks, parse_duration).unwrap_or(7 * DAY),
        }
    }
}

/// Where a program on this machine finds a listener.
pub fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}
