//! `init`: writes a config and starter policies, and moves clients' MCP servers behind them.
//!
//! 1. [`find`] reads the clients' lists.
//! 2. [`plan`] gives each server an upstream, and each list an agent.
//! 3. [`probe`] asks each upstream for its tools, drafts what no bundled connector covers, and pins them.
//! 4. [`connect`] puts Sekimori in the place of the servers that answered.
//!
//! Each step leaves alone what an earlier run has done, so running `init` again finishes a move.

mod advice;
mod connect;
mod find;
mod known;
mod plan;
mod policy;
mod probe;
mod record;
mod sandbox;
mod secrets;
mod site;
mod upstream;

use std::path::Path;

use sekimori_gateway::config::{checked_name, reachable};
use sekimori_gateway::{Context, Result};
use sekimori_sandbox::Bubblewrap;
use tokio_util::sync::CancellationToken;

pub(super) use self::secrets::holds_secret;
use self::site::Site;
use crate::arguments::Init;
use crate::output::{Style, say};

/// The name of the approver that `init` creates, which is also their role.
const OWNER: &str = "owner";

pub(super) async fn run(options: &Init, path: &Path, shutdown: &CancellationToken) -> Result<()> {
    if options.undo {
        return connect::undo(path);
    }
    checked_name(&options.agent).context("bad --agent")?;
    let (mut site, password) = Site::open(options, path)?;
    let found = find::clients(options, &site.record)?;
    let confinement = Bubblewrap::probe(false);
    let mut lists = plan::lists(&found.files, &mut site, confinement.is_ok())?;
    if site.is_new() && !options.from.is_empty() {
        plan::require_one(&lists)?;
    }
    let config = site.commit()?;
    say(Style::Bold.paint(format!("Wrote {}, with its policies in policies/", site.path.display())))?;
    // Before anything else can fail.
    if let Some(password) = &password {
        let console = reachable(options.console);
        say(format!(
            "Approve held calls at http://{console} as `{OWNER}`. The password is shown only now: {password}"
        ))?;
    }

    let probed = Box::pin(probe::all(&config, &mut site, &mut lists, shutdown)).await?;
    advice::on_servers(&site, &lists, &probed)?;
    advice::on_projects(&found.unasked)?;
    if password.is_some() {
        advice::on_running(&config, &options.agent, confinement)?;
    }
    if connect::all(&mut site, &lists, &config, options.write)? {
        advice::on_other_clients(&probed.config)?;
    }
    Ok(())
}
