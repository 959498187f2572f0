//! A gateway's side of one run: it starts the task, serves the sandbox's listeners, and ends the task.

use std::env;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use sekimori_core::Labels;
use sekimori_egress::{Blocked, Witness};
use sekimori_engine::{LONGEST_TTL, Party, Task, Terms};
use sekimori_sandbox::{Channel, lies_in};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::door::{CurrentDoor, RunDoor, RunExit};
use super::{APP, Begin, End, News};
use crate::problems::{Context, Problems, Result};

/// How soon open connections are cut once someone has ended the task. New ones are refused at once.
const POLL: Duration = Duration::from_secs(1);

/// Serves the run at the other end of `channel` until it ends. At `shutdown` its task stays open, for the next `serve`.
pub(super) async fn host(mut channel: Channel, door: CurrentDoor, shutdown: CancellationToken) {
    // A process that only looks whether the socket is live says nothing.
    let begin = match shutdown.run_until_cancelled(channel.receive::<Begin>()).await {
        Some(Ok(Some(begin))) => Ok(begin),
        Some(Err(error)) => Err(Problems::one(error.to_string())),
        Some(Ok(None)) | None => return,
    };
    let listeners = channel.take_descriptors().into_iter().map(TcpListener::from).collect();
    let (task, proxy, mut blocked) = match async { start(begin?, listeners, &door).await }.await {
        Ok(started) => started,
        Err(problems) => return drop(channel.send(&News::Refused(problems.to_string())).await),
    };
    // A launcher that has gone is noticed by the next read.
    channel.send(&News::Serving(task.id.clone())).await.ok();
    let is_ended_elsewhere = loop {
        tokio::select! {
            _ = channel.receive::<End>() => break false,
            Some(news) = blocked.recv() => drop(channel.send(&News::Blocked(news)).await),
            () = sleep(POLL) => if has_ended(&door(), &task).await { break true },
            () = shutdown.cancelled() => return,
        }
    };
    drop(proxy);
    if let Err(error) = door().engine.tasks().end(&Party::App(APP.into()), &task.id).await {
        tracing::warn!("the task {} of a run could not be ended: {error}", task.id);
    }
    while let Ok(news) = blocked.try_recv() {
        channel.send(&News::Blocked(news)).await.ok();
    }
    if is_ended_elsewhere {
        channel.send(&News::TaskEnded).await.ok();
    }
}

async fn start(
    begin: Begin,
    listeners: Vec<TcpListener>,
    current: &CurrentDoor,
) -> Result<(Task, DropGuard, UnboundedReceiver<Blocked>)> {
    let door = current();
    check_search_path(&door, &begin)?;
    let (engine, tasks) = (&door.engine, door.engine.tasks());
    if engine.caller(&begin.agent).is_none() {
        return Err(Problems::one(format!("`serve` has no agent `{}`; send it SIGHUP to reload", begin.agent)));
    }
    let task = match &begin.task {
        Some(id) => tasks.get(&Party::App(APP.into()), id).await,
        None => {
            let terms = Terms { request: begin.request, policy: begin.policy, ..Terms::default() };
            tasks.start(APP, &begin.agent, terms, Some(LONGEST_TTL)).await.map(|(task, _token)| task)
        }
    };
    let task = task.context("cannot start the task")?;
    let caller = engine.caller_in(task.clone()).ok_or_else(|| Problems::one("the run's task has ended"))?;
    // The shell reads files, and nothing tells the boundary which.
    let labelled = engine.add_labels(&caller, Labels { untrusted: true, private: true }).await;
    labelled.map_err(|_| Problems::one("cannot start the task: the store is not available"))?;
    let (witness, blocked) = Witness::new();
    let exit = Arc::new(RunExit { door: current.clone(), task: task.clone(), witness });
    Ok((task, sekimori_egress::serve(listeners, &begin.forwarded, exit).context("cannot serve the sandbox")?, blocked))
}

/// An agent must not be able to plant a program that this process would start, outside the sandbox.
fn check_search_path(door: &RunDoor, begin: &Begin) -> Result<()> {
    let search_path = env::var_os("PATH").filter(|_| door.has_children).unwrap_or_default();
    let is_writable = |entry: &_| begin.writable.iter().any(|folder| lies_in(entry, folder));
    match env::split_paths(&search_path).find(|entry| entry.is_absolute() && is_writable(entry.as_path())) {
        Some(entry) => Err(Problems::one(format!(
            "`serve` looks for its servers' programs in {}, which the agent could change; start it without that in PATH",
            entry.display()
        ))),
        None => Ok(()),
    }
}

/// A store that is down ends nothing. It fails each call by itself.
async fn has_ended(door: &RunDoor, task: &Task) -> bool {
    let now = door.engine.tasks().get(&Party::App(APP.into()), &task.id).await;
    now.is_ok_and(|task| door.engine.caller_in(task).is_none())
}
