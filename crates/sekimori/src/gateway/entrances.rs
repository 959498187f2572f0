//! The two listeners, one for agents and one for people, and the work that goes on beside them.

use std::net::SocketAddr;

use secrecy::SecretString;
use sekimori_console::{ConsoleSettings, Webhook, serve_console};
use sekimori_doors::{HttpSettings, Tls, serve_http};
use sekimori_engine::Caller;
use sekimori_inbox::Inbox;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::Gateway;
use crate::problems::{Context, Result};

pub(crate) struct Port {
    listener: TcpListener,
    pub(crate) address: SocketAddr,
}

pub(crate) struct ForAgents {
    pub(crate) port: Port,
    pub(crate) tls: Option<Tls>,
    pub(crate) tokens: Vec<(String, SecretString)>,
}

pub(crate) struct ForPeople {
    pub(crate) port: Port,
    pub(crate) settings: ConsoleSettings,
    pub(crate) webhook: Option<Webhook>,
}

impl Port {
    pub(crate) async fn bind(address: SocketAddr) -> Result<Port> {
        let bound = TcpListener::bind(address).await;
        let port = bound.and_then(|listener| Ok(Port { address: listener.local_addr()?, listener }));
        port.context(format!("cannot listen on {address}"))
    }

    pub(crate) fn into_listener(self) -> TcpListener {
        self.listener
    }
}

impl ForAgents {
    /// The listener's scheme and address, with no path.
    pub(crate) fn url(&self) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        format!("{scheme}://{}", self.port.address)
    }
}

impl Gateway<'_> {
    /// Serves until `shutdown` or until a listener fails, then answers the requests that are in progress.
    pub(crate) async fn serve(
        &self,
        agents: ForAgents,
        people: Option<ForPeople>,
        shutdown: &CancellationToken,
    ) -> Result<()> {
        let stop = shutdown.child_token();
        let serving = async { tokio::join!(self.serve_agents(agents, &stop), self.serve_people(people, &stop)) };
        let (agents, people) = self.tending(None, &stop, Box::pin(serving)).await;
        agents.and(people)
    }

    /// Expires and dispatches approvals, those of one agent or of all, for as long as `work` runs.
    /// It starts no dispatch after `shutdown`.
    pub(crate) async fn tending<T>(
        &self,
        only: Option<Caller>,
        shutdown: &CancellationToken,
        work: impl Future<Output = T>,
    ) -> T {
        let stop = shutdown.child_token();
        let work = async {
            let _ends_the_tending = stop.drop_guard_ref();
            work.await
        };
        tokio::join!(work, self.engine.clone().tend_approvals(only, stop.clone())).0
    }

    async fn serve_agents(&self, ForAgents { port, tls, tokens }: ForAgents, stop: &CancellationToken) -> Result<()> {
        let _ends_the_rest = stop.drop_guard_ref();
        let tokens = tokens.into_iter().map(|(agent, token)| Ok((self.caller(&agent)?, token)));
        let settings = HttpSettings {
            tokens: tokens.collect::<Result<_>>()?,
            allowed_hosts: self.config.allowed_hosts.clone(),
            allowed_origins: self.config.allowed_origins.clone(),
            limits: self.config.limits.door,
        };
        serve_http(port.listener, tls, self.engine.clone(), settings, stop.clone()).await.context("the listener failed")
    }

    async fn serve_people(&self, people: Option<ForPeople>, stop: &CancellationToken) -> Result<()> {
        let Some(ForPeople { port, settings, webhook }) = people else { return Ok(()) };
        let _ends_the_rest = stop.drop_guard_ref();
        let inbox = match self.config.inbox() {
            Some(settings) => Some(Inbox::open(self.engine.clone(), settings.clone()).await.context("the inbox")?),
            None => None,
        };
        let collecting = async {
            if let Some(inbox) = &inbox {
                inbox.run(stop).await;
            }
        };
        let console = async {
            let _ends_the_rest = stop.drop_guard_ref();
            serve_console(port.listener, self.engine.clone(), inbox.clone(), settings, stop.clone()).await
        };
        let notices = async {
            if let Some(webhook) = webhook {
                webhook.announce_holds(&self.engine, stop).await;
            }
        };
        tokio::join!(console, notices, collecting).0.context("the console's listener failed")
    }
}
