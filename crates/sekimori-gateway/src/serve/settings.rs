//! The settings of `serve`, with their secrets fetched.

use std::net::SocketAddr;

use sekimori_console::{ConsoleSettings, Webhook};
use sekimori_core::Problem;
use sekimori_doors::HttpSettings;
use sekimori_wire::listener::Tls;

use crate::checkpoints::Signer;
use crate::config::{Config, TlsConfig};
use crate::problems::Result;

/// What the two listeners and the background tasks need of a config.
pub struct ServeSettings {
    /// The settings of the agents' listener.
    pub agents: HttpSettings,
    pub(super) tls: Option<Tls>,
    /// The settings of the console's listener.
    pub console: ConsoleSettings,
    pub(crate) console_tls: Option<Tls>,
    pub(super) webhook: Option<Webhook>,
    pub(super) signer: Option<Signer>,
}

impl ServeSettings {
    /// Fetches the secrets and reads the certificates. `console` is the address that the console has, or will have.
    pub fn load(config: &Config, console: SocketAddr) -> Result<ServeSettings> {
        let credentials = config.credentials()?;
        let url = config.console.url(console);
        let agents = HttpSettings {
            tokens: credentials.agents,
            access_tokens: config.access_tokens(),
            has_tls: config.tls.is_some(),
            allowed_hosts: config.allowed_hosts.clone(),
            allowed_origins: config.allowed_origins.clone(),
            limits: config.limits.door,
            in_use: None,
        };
        let console = ConsoleSettings {
            single_sign_on: config.single_sign_on(&url)?,
            metrics_token: credentials.metrics,
            url: url.clone(),
            ..config.console.settings(credentials.approvers, credentials.apps)
        };
        let is_for_runs = config.model_apis().next().is_some() || config.network_policy().is_some();
        if agents.tokens.is_empty() && agents.access_tokens.is_none() && !config.has_console() && !is_for_runs {
            let problem = Problem::new("no agent has a `token` and there is no approver or app, so nobody could call");
            return Err(problem.hint("give an agent a token, or use `sekimori stdio --agent NAME`").into());
        }
        Ok(ServeSettings {
            agents,
            tls: config.tls.as_ref().map(TlsConfig::load).transpose()?,
            console,
            console_tls: config.console.tls.as_ref().map(TlsConfig::load).transpose()?,
            webhook: config.webhook(&url)?,
            signer: config.audit.as_ref().map(|audit| audit.signer()).transpose()?,
        })
    }
}
