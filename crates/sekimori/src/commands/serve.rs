//! `serve` and `stdio`: the two ways to put the boundary in front of agents.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Arc;

use sekimori_core::Problem;
use sekimori_doors::serve_stdio;
use sekimori_engine::{Caller, Engine};
use tokio::io::{stdin, stdout};
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::gateway::{self, Entrances, Port, Server};
use crate::problems::{Context, Result};

/// Not a flag, since other accounts can read a command line.
const TASK_TOKEN: &str = "SEKIMORI_TASK_TOKEN";

pub(super) async fn http(config: &Arc<Config>, shutdown: &CancellationToken) -> Result<()> {
    // A mistake in the files is worth more to the operator than that a port is taken.
    Entrances::load(config, config.console.address)?;
    // Both ports are bound before either is served, so a healthy gateway has its console.
    let agents = bind(config.listen, config.tls.is_some()).await?;
    let people = match config.has_console() {
        true => Some(bind(config.console.address, config.console.tls.is_some()).await?),
        false => None,
    };
    let (address, console) = (agents.address, people.as_ref().map(|port| port.address));
    let entrances = Entrances::load(config, console.unwrap_or(config.console.address))?;
    let server = Server::new(agents, people)?;
    gateway::run(config, shutdown, async |gateway| {
        let scheme = if config.tls.is_some() { "https" } else { "http" };
        tracing::info!("serving agents at {scheme}://{address}/mcp");
        console.inspect(|address| tracing::info!("serving the console at {}", config.console.url(*address)));
        tracing::info!("version {} is in force; SIGHUP reloads", gateway.engine.rulebook().version());
        server.run(gateway, entrances, shutdown).await
    })
    .await
}

async fn bind(address: SocketAddr, has_tls: bool) -> Result<Port> {
    let port = Port::bind(address).await?;
    if !has_tls && !address.ip().is_loopback() {
        tracing::warn!("{} is open to the network in plain HTTP: put TLS in front of it", port.address);
    }
    Ok(port)
}

pub(super) async fn stdio(config: &Arc<Config>, agent: &str, shutdown: &CancellationToken) -> Result<()> {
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
        match gateway.tending(caller, shutdown, shutdown.run_until_cancelled(serving)).await {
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
