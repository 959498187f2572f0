//! `serve` and `stdio`: the two ways to put the boundary in front of agents.

use std::io::ErrorKind;
use std::net::SocketAddr;

use sekimori_core::Problem;
use sekimori_doors::serve_stdio;
use tokio::io::{stdin, stdout};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::gateway;
use crate::problems::{Context, Result};

pub(super) async fn http(config: &Config, shutdown: &CancellationToken) -> Result<()> {
    let tokens = config.agent_tokens()?;
    if tokens.is_empty() {
        let problem = Problem::new("no agent has a `token`, so nobody could call");
        return Err(problem.hint("give one a token, or use `sekimori stdio --agent NAME`").into());
    }
    let (listener, address) = bind(config.listen).await?;
    if !address.ip().is_loopback() {
        tracing::warn!("{address} is open to the network in plain HTTP: put TLS in front of it");
    }
    gateway::run(config, shutdown, async |gateway| {
        tracing::info!("serving agents at http://{address}/mcp");
        gateway.serve(listener, tokens, shutdown).await
    })
    .await
}

pub(super) async fn bind(address: SocketAddr) -> Result<(TcpListener, SocketAddr)> {
    let bound = TcpListener::bind(address).await;
    let bound = bound.and_then(|listener| listener.local_addr().map(|address| (listener, address)));
    bound.context(format!("cannot listen on {address}"))
}

pub(super) async fn stdio(config: &Config, agent: &str, shutdown: &CancellationToken) -> Result<()> {
    config.require_agent(agent)?;
    gateway::run(config, shutdown, async |gateway| {
        let (engine, caller) = (gateway.engine.clone(), gateway.caller(agent)?);
        let serving = serve_stdio(engine, caller, config.limits.door, stdin(), stdout());
        match shutdown.run_until_cancelled(serving).await {
            // The client has gone, which is how a stdio session may end.
            Some(Err(error)) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            ended => ended.unwrap_or(Ok(())).context("cannot talk to the client"),
        }
    })
    .await
}
