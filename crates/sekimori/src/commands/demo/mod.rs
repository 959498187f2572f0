//! `demo`: the real config loader, engine and store in front of a built-in sample backend.

mod site;
mod tour;

use std::net::{Ipv4Addr, SocketAddr};

use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::serve::bind;
use crate::config::DEFAULT_LISTEN;
use crate::gateway;
use crate::output::{Style, say};
use crate::problems::Result;
use site::Site;

const AGENT: &str = "assistant";

pub(super) async fn run(listen: Option<SocketAddr>, shutdown: &CancellationToken) -> Result<()> {
    let (listener, address) = match (bind(listen.unwrap_or(DEFAULT_LISTEN)).await, listen) {
        (Err(_), None) => bind_free_port().await?,
        (bound, _) => bound?,
    };
    let (guarded, unguarded) = (Site::new().await?, Site::new().await?);
    let tokens = guarded.config.agent_tokens()?;
    gateway::run(&guarded.config, shutdown, async |gateway| {
        tour::give(gateway, &guarded, &unguarded).await?;
        for (_, token) in &tokens {
            invite(address, token, &guarded)?;
        }
        gateway.serve(listener, tokens, shutdown).await
    })
    .await
}

async fn bind_free_port() -> Result<(TcpListener, SocketAddr)> {
    bind((Ipv4Addr::LOCALHOST, 0).into()).await
}

fn invite(address: SocketAddr, token: &SecretString, site: &Site) -> Result<()> {
    let (url, token) = (format!("http://{address}/mcp"), token.expose_secret());
    let server = json!({"type": "http", "url": url, "headers": {"Authorization": format!("Bearer {token}")}});
    let entry = json!({"mcpServers": {"sekimori": server}});
    let params = json!({"name": "crm_list_customers"});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let label = |text| Style::Dim.paint(text);
    say(Style::Bold.paint("\nYour turn: connect as the same agent"))?;
    say(format!("  {}     {url}", label("URL")))?;
    say(format!("  {}   {token}", label("Token")))?;
    say(format!("  {}  {entry}", label("Client")))?;
    say(format!(
        "  {}   curl {url} -H 'Authorization: Bearer {token}' -H 'Content-Type: application/json' \
         -H 'Accept: application/json, text/event-stream' -d '{call}'",
        label("Shell")
    ))?;
    say(format!("  {}   sekimori -c {} audit list", label("Audit"), site.config_path().display()))?;
    say("\nServing. Ctrl-C stops the demo and removes its files.")
}
