//! The gateway of a run that finds no `serve`. It lasts as long as the run, and does not reload.

use std::sync::Arc;
use std::time::Duration;

use sekimori_console::{ConsoleDoor, ConsoleSettings};
use sekimori_engine::Engine;
use sekimori_sandbox::Channel;
use sekimori_upstream::Accounts;
use sekimori_wire::listener::{Tls, serve_connections};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::door::RunDoor;
use super::{host, socket};
use crate::config::Config;
use crate::problems::{Reporter, Result};
use crate::serve::answer_to_the_end;
use crate::{Gateway, Port, ServeSettings};

/// How soon the console is taken over from a run that has ended, or is given up to a `serve` that is starting.
const POLL: Duration = Duration::from_millis(250);

/// Starts a gateway, hosts the one run at the other end of `channel`, and stops. `interrupted` abandons the start.
pub(super) async fn serve_one_run(
    config: &Arc<Config>,
    agent: &str,
    channel: Channel,
    report: Reporter,
    interrupted: &CancellationToken,
) -> Result<()> {
    // If the start fails, this stays open until the cause has been returned.
    let mut channel = Some(channel);
    Gateway::run(config, report, interrupted, async |gateway| {
        let (door, engine) = (RunDoor::open(gateway, None, None)?, &gateway.engine);
        let (tasks, over) = (TaskTracker::new(), CancellationToken::new());
        tasks.spawn(engine.clone().tend_approvals(Some(gateway.caller(agent)?), over.clone()));
        if config.has_console() {
            tasks.spawn(stand_in_for_console(
                config.clone(),
                engine.clone(),
                gateway.upstreams.personal_accounts(),
                tasks.clone(),
                over.clone(),
            ));
        }
        if let Some(channel) = channel.take() {
            host::host(channel, Arc::new(move || door.clone()), CancellationToken::new()).await;
        }
        over.cancel();
        tasks.close();
        tasks.wait().await;
        Ok(())
    })
    .await
}

/// Serves the console whenever no other process does, so that held calls can be decided.
async fn stand_in_for_console(
    config: Arc<Config>,
    engine: Arc<Engine>,
    accounts: Vec<Accounts>,
    tasks: TaskTracker,
    over: CancellationToken,
) {
    let (console, tls) = match ServeSettings::load(&config, config.console.address) {
        Ok(settings) => (
            Arc::new(ConsoleDoor::new(engine, None, ConsoleSettings { accounts, ..settings.console })),
            settings.console_tls,
        ),
        Err(problems) => return tracing::warn!("this run has no console in which to decide held calls: {problems}"),
    };
    while !over.is_cancelled() {
        if socket::connect(&config).await.is_none()
            && let Ok(port) = Port::bind(config.console.address).await
        {
            let closing = over.child_token();
            tasks.spawn(serve_console(port, console.clone(), tls.clone(), tasks.clone(), closing.clone()));
            while !over.is_cancelled() && socket::connect(&config).await.is_none() {
                over.run_until_cancelled(sleep(POLL)).await;
            }
            closing.cancel();
        }
        over.run_until_cancelled(sleep(POLL)).await;
    }
}

async fn serve_console(
    port: Port,
    console: Arc<ConsoleDoor>,
    tls: Option<Tls>,
    tasks: TaskTracker,
    closing: CancellationToken,
) {
    let respond = move |request, peer| {
        let console = console.clone();
        answer_to_the_end(&tasks, async move { console.respond(request, peer).await })
    };
    serve_connections(port.listener, || tls.clone(), closing, respond).await;
}
