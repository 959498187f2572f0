//! What the two listeners need of a config, with its secrets fetched: one is for agents, and one for people.

use std::net::SocketAddr;

use sekimori_console::{ConsoleSettings, Webhook};
use sekimori_core::Problem;
use sekimori_doors::{HttpSettings, Tls};
use tokio::net::TcpListener;

use crate::checkpoints::Signer;
use crate::config::{Config, TlsConfig};
use crate::problems::{Context, Result};

pub(crate) struct Port {
    pub(crate) listener: TcpListener,
    pub(crate) address: SocketAddr,
}

pub(crate) struct Entrances {
    pub(crate) agents: HttpSettings,
    pub(super) tls: Option<Tls>,
    pub(crate) console: ConsoleSettings,
    pub(super) console_tls: Option<Tls>,
    pub(super) webhook: Option<Webhook>,
    pub(super) signer: Option<Signer>,
}

impl Port {
    pub(crate) async fn bind(address: SocketAddr) -> Result<Port> {
        let bound = TcpListener::bind(address).await;
        let port = bound.and_then(|listener| Ok(Port { address: listener.local_addr()?, listener }));
        port.context(format!("cannot listen on {address}"))
    }
}

impl Entrances {
    /// `console` is the address that the console has, or will have.
    pub(crate) fn load(config: &Config, console: SocketAddr) -> Result<Entrances> {
        let (credentials, url) = (config.credentials()?, config.console.url(console));
        let agents = HttpSettings {
            tokens: credentials.agents,
            access_tokens: config.access_tokens(),
            has_tls: config.tls.is_some(),
            allowed_hosts: config.allowed_hosts.clone(),
            allowed_origins: config.allowed_origins.clone(),
            limits: config.limits.door,
        };
        let console = ConsoleSettings {
            single_sign_on: config.single_sign_on(&url)?,
            metrics_token: credentials.metrics,
            ..config.console.settings(credentials.approvers, credentials.apps)
        };
        if agents.tokens.is_empty() && agents.access_tokens.is_none() && !config.has_console() {
            let problem = Problem::new("no agent has a `token` and there is no approver or app, so nobody could call");
            return Err(problem.hint("give an agent a token, or use `sekimori stdio --agent NAME`").into());
        }
        Ok(Entrances {
            agents,
            tls: config.tls.as_ref().map(TlsConfig::load).transpose()?,
            console,
            console_tls: config.console.tls.as_ref().map(TlsConfig::load).transpose()?,
            webhook: config.webhook(&url)?,
            signer: config.audit.as_ref().map(|audit| audit.signer()).transpose()?,
        })
    }
}
