//! One module for each command.

mod approvals;
mod audit;
mod check;
mod decisions;
mod demo;
mod explain;
mod labels;
mod observe;
mod password;
mod pin;
mod redact;
mod serve;
mod subject;
mod switch;

use std::path::Path;

use crate::arguments::Command;
use crate::config::Config;
use crate::problems::Result;
use crate::signals::watch;

pub(crate) async fn run(command: Command, config: &Path) -> Result<()> {
    let load = || Config::load(config);
    match command {
        Command::Demo(options) => watch(async |stop| demo::run(&options, &stop).await).await,
        Command::Serve => watch(async |stop| serve::http(&load()?, &stop).await).await,
        Command::Stdio { agent } => watch(async |stop| serve::stdio(&load()?, &agent, &stop).await).await,
        Command::Check { json } => watch(async |stop| check::run(&load()?, json, &stop).await).await,
        Command::Pin { upstream, dry_run } => {
            watch(async |stop| pin::run(&load()?, upstream.as_deref(), dry_run, &stop).await).await
        }
        Command::Explain(call) => watch(async |stop| explain::run(&load()?, &call, &stop).await).await,
        Command::Observe(options) => watch(async |stop| observe::run(options, &stop).await).await,
        Command::Audit(command) => audit::run(&load()?, command).await,
        Command::Approvals(options) => approvals::run(&options, config).await,
        Command::Labels(command) => labels::run(&load()?, command).await,
        Command::Stop => switch::run(&load()?, true).await,
        Command::Resume => switch::run(&load()?, false).await,
        Command::Password => password::run(),
        Command::Redact { mail: false, .. } => redact::text(),
        Command::Redact { mail: true, json } => redact::mail(json),
    }
}
