//! `confine`: runs a child server in its sandbox, and is its proxy. The boundary starts this in the child's place.

use std::env;
use std::process::ExitStatus;
use std::sync::Arc;

use sekimori_egress::{HostList, HostPattern, Target};
use sekimori_gateway::{Context, Result};
use sekimori_sandbox::{Confinement, Launch, Sandbox, Signals};

use crate::arguments::Confine;
use crate::report::report;

pub(crate) async fn run(Confine { confinement, command }: Confine) -> Result<ExitStatus> {
    let confinement: Confinement = serde_json::from_str(&confinement).context("bad confinement")?;
    let patterns = confinement.hosts.iter().map(|host| HostPattern::parse(host).context("bad host"));
    let hosts = HostList(patterns.collect::<Result<_>>()?);
    let mut view = confinement.view(&command)?;
    view.find_hidden_files()?;
    let mut signals = Signals::catch().context("cannot watch for signals")?;
    let forwarded = hosts.on_loopback();
    let (sandbox, listeners) = Sandbox::open(&view, &forwarded.iter().map(Target::port).collect::<Vec<_>>()).await?;
    let _proxy = sekimori_egress::serve(listeners, &forwarded, Arc::new(hosts)).context("cannot start the proxy")?;
    // This process has only the variables that were meant for the child.
    Ok(sandbox.run(Launch::new(command, env::vars_os().collect()), &mut signals, report).await?)
}
