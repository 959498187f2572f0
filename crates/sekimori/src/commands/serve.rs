//! `serve` and `stdio`: the two ways to put the boundary in front of agents.

use std::io::ErrorKind;
use std::net::SocketAddr;

use sekimori_console::ConsoleSettings;
use sekimori_core::Problem;
use sekimori_doors::serve_stdio;
use sekimori_engine::{Caller, Engine};
use tokio::io::{stdin, stdout};
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::gateway::{self, ForAgents, ForPeople, Port};
use crate::problems::{Context, Result};

/// Not a flag, since other accounts can read a command line.
const TASK_TOKEN: &str = "SEKIMORI_TASK_TOKEN";

pub(super) async fn http(config: &Config, shutdown: &CancellationToken) -> Result<()> {
    let credentials = config.credentials()?;
    if credentials.agents.is_empty() && credentials.approvers.is_empty() && credentials.apps.is_empty() {
        let problem = Problem::new("no agent has a `token` and there is no approver or app, so nobody could call");
        return Err(problem.hint("give an agent a token, or use `sekimori stdio --agent NAME`").into());
    }
    let tls = config.tls()?;
    // Both ports are bound before either is served, so a healthy gateway has its console.
    let agents = ForAgents { port: bind(config.listen, tls.is_some()).await?, tls, tokens: credentials.agents };
    let people = for_people(config, config.console.settings(credentials.approvers, credentials.apps)).await?;
    gateway::run(config, shutdown, async |gateway| {
        tracing::info!("serving agents at {}/mcp", agents.url());
        if let Some(people) = &people {
            tracing::info!("serving the console at {}", config.console.url(people.port.address));
        }
        gateway.serve(agents, people, shutdown).await
    })
    .await
}

async fn for_people(config: &Config, settings: ConsoleSettings) -> Result<Option<ForPeople>> {
    if settings.approvers.is_empty() && settings.apps.is_empty() {
        return Ok(None);
    }
    let port = bind(config.console.address, false).await?;
    let webhook = config.webhook(&config.console.url(port.address))?;
    Ok(Some(ForPeople { port, settings, webhook }))
}

async fn bind(address: SocketAddr, has_tls: bool) -> Result<Port> {
    let port = Port::bind(address).await?;
    if !has_tls && !address.ip().is_loopback() {
        tracing::warn!("{} is open to the network in plain HTTP: put TLS in front of it", port.address);
    }
    Ok(port)
}

pub(super) async fn stdio(config: &Config, agent: &str, shutdown: &CancellationToken) -> Result<()> {
    config.require_agent(agent)?;
    let token = std::env::var_os(TASK_TOKEN).map(|token| token.to_string_lossy().into_owned());
    if token.is_none() && config.acts_only_through_tasks(agent) {
        let problem = Problem::new(format!("agent `{agent}` acts only through tasks"));
        return Err(problem.hint(format!("have its app put a task's token into {TASK_TOKEN}")).into());
    }
    gateway::run(config, shutdown, async |gateway| {
        let caller = match &token {
            Some(token) => in_task(&gateway.engine, agent, token).await?,
            None => gateway.caller(agent)?,
        };
        let serving = serve_stdio(gateway.engine.clone(), caller.clone(), config.limits.door, stdin(), stdout());
        match gateway.tending(Some(caller), shutdown, shutdown.run_until_cancelled(serving)).await {
            // The client has gone, which is how a stdio session may end.
            Some(Err(error)) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            ended => ended.unwrap_or(Ok(())).context("cannot talk to the client"),
        }
    })
    .await
}

async fn in_task(engine: &Engine, agent: &str, token: &str) -> Result<Caller> {
    let caller = engine.caller_by_task_token(token).await.context("cannot look the task up")?;
    let misfit = || Problem::new(format!("{TASK_TOKEN} is not the token of a running task of agent `{agent}`")).into();
    caller.filter(|caller| caller.name() == agent).ok_or_else(misfit)
}
