//! One module for each command.

mod approvals;
mod audit;
mod check;
pub(crate) mod confine;
mod decisions;
mod demo;
mod diff;
mod doctor;
mod explain;
mod init;
mod labels;
mod learn;
mod login;
mod observe;
mod password;
mod pin;
mod redact;
mod relay;
pub(crate) mod run;
mod schema;
mod shadow;
mod store;
mod subject;
mod switch;
mod test;

use std::path::Path;
use std::sync::Arc;

use sekimori_gateway::config::Config;
use sekimori_gateway::{Result, serve_http, serve_stdio_agent};

use crate::arguments::{Plain, Stdio};
use crate::report::report;
use crate::signals::with_shutdown;

pub(crate) async fn run(command: Plain, config: &Path) -> Result<()> {
    let load = || Config::load(config).map(Arc::new);
    match command {
        Plain::Demo(options) => with_shutdown(async |stop| demo::run(&options, &stop).await).await,
        Plain::Serve { watch } => with_shutdown(async |stop| serve_http(&load()?, watch, report, &stop).await).await,
        Plain::Login { upstream, port } => {
            with_shutdown(async |stop| login::login(&*load()?, &upstream, port, &stop).await).await
        }
        Plain::Logout { upstream, user } => {
            with_shutdown(async |stop| login::logout(&*load()?, &upstream, user, &stop).await).await
        }
        Plain::Stdio(Stdio { agent: Some(agent), .. }) => {
            with_shutdown(async |stop| serve_stdio_agent(&load()?, &agent, report, &stop).await).await
        }
        Plain::Stdio(options) => relay::run(options).await,
        Plain::Init(options) => with_shutdown(async |stop| init::run(&options, config, &stop).await).await,
        Plain::Learn(options) => with_shutdown(async |stop| learn::run(&options, config, &stop).await).await,
        Plain::Doctor { client, json } => {
            with_shutdown(async |stop| doctor::run(&*load()?, &client, json, &stop).await).await
        }
        Plain::Test(options) => test::run(&*load()?, &options),
        Plain::Diff(options) => with_shutdown(async |stop| diff::run(&options, &stop)).await,
        Plain::Schema { of } => schema::run(of, config),
        Plain::Completions { shell } => schema::completions(shell),
        Plain::Check { json, strict } => {
            with_shutdown(async |stop| check::run(&*load()?, json, strict, &stop).await).await
        }
        Plain::Pin { upstream, tool, dry_run } => {
            with_shutdown(async |stop| pin::run(&*load()?, upstream.as_deref(), &tool, dry_run, &stop).await).await
        }
        Plain::Explain(call) => with_shutdown(async |stop| explain::run(&load()?, &call, &stop).await).await,
        Plain::Observe(options) => with_shutdown(async |stop| observe::run(options, &stop).await).await,
        Plain::Shadow { since, json } => shadow::run(&*load()?, since, json).await,
        Plain::Audit(command) => audit::run(config, command).await,
        Plain::Approvals(options) => approvals::run(&options, config).await,
        Plain::Labels(command) => labels::run(&*load()?, command).await,
        Plain::Store(command) => store::run(&*load()?, command).await,
        Plain::Stop => switch::run(&*load()?, true).await,
        Plain::Resume => switch::run(&*load()?, false).await,
        Plain::Password => password::run(),
        Plain::Redact { mail: false, .. } => redact::text(),
        Plain::Redact { mail: true, json } => redact::mail(json),
    }
}
