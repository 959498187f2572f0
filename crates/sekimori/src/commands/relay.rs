//! `stdio --url`: for a client that can only launch commands, with nothing in its reach but its own token.

use std::io::ErrorKind;
use std::path::Path;
use std::{env, fs};

use http::HeaderValue;
use sekimori_core::Source;
use sekimori_doors::{Remote, relay_stdio};
use sekimori_gateway::{Context, Problems, Result};
use sekimori_wire::client::{WebClient, is_safe_url};
use tokio::io::{stdin, stdout};

use crate::arguments::Stdio;

/// The token is not taken from a flag, since other accounts can read a command line.
const VARIABLE: &str = "SEKIMORI_AGENT_TOKEN";

pub(super) async fn run(Stdio { url, token_file, ca_file, .. }: Stdio) -> Result<()> {
    let url = url.unwrap_or_default();
    let url = if url.path() == "/" { format!("{url}mcp") } else { url.to_string() };
    let client = WebClient::new(&url, ca_file.as_deref()).context("bad --url")?;
    bearer(token_file.as_deref()).map_err(Problems::one)?;
    if !is_safe_url(&url) {
        tracing::warn!("the token will cross the network in plain HTTP");
    }
    let remote = Remote { client, bearer: Box::new(move || bearer(token_file.as_deref())) };
    match relay_stdio(remote, stdin(), stdout()).await {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        ended => ended.context("cannot talk to the client"),
    }
}

fn bearer(file: Option<&Path>) -> std::result::Result<HeaderValue, String> {
    let token = match file {
        Some(path) => fs::read_to_string(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?,
        None => {
            env::var(VARIABLE).map_err(|_| format!("--url needs an agent's token, in {VARIABLE} or --token-file"))?
        }
    };
    Ok(sekimori_wire::headers::bearer(Source::new("", token).text().trim())?)
}
