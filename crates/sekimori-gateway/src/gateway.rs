//! Wires a config into a running engine, and takes it apart again in the right order.

use std::sync::Arc;
use std::time::Duration;

use sekimori_core::Rulebook;
use sekimori_engine::{Announcer, Caller, Engine, EngineSettings, Metrics, Room, SystemClock};
use sekimori_store::{Event, Location, Store};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::backends::backends;
use crate::config::Config;
use crate::drift::DriftMonitor;
use crate::late_pins::LatePins;
use crate::on_disk::OnDisk;
use crate::pins::{Lock, Pins};
use crate::policies::Policies;
use crate::problems::{Problems, Reporter, Result, unless_interrupted};
use crate::upstreams::Upstreams;

/// How long the start waits for an upstream that has never been pinned.
const WAIT_FOR_UNPINNED: Duration = Duration::from_secs(10);

/// One set of the operator's files, running.
pub struct Gateway {
    /// The engine that judges calls under these files.
    pub engine: Arc<Engine>,
    pub(crate) config: Arc<Config>,
    pub(crate) location: Location,
    pub(crate) upstreams: Upstreams,
    pub(crate) report: Reporter,
    metrics: Arc<Metrics>,
    room: Arc<Room>,
    announcer: Announcer,
    drift: Arc<DriftMonitor>,
    /// One task pins the upstreams that come up late, and the other runs the drift monitor.
    upstream_monitors: [AbortOnDropHandle<()>; 2],
}

impl Gateway {
    /// Starts a gateway and runs `work` on it. However that ends, dispatched writes finish, the audit log is flushed
    /// and the children are stopped.
    pub async fn run(
        config: &Arc<Config>,
        report: Reporter,
        shutdown: &CancellationToken,
        work: impl AsyncFnOnce(&mut Gateway) -> Result<()>,
    ) -> Result<()> {
        let mut gateway = Box::pin(Gateway::start(config.clone(), None, report, shutdown)).await?;
        gateway.engine.enter_into_force();
        let store = gateway.engine.store().clone();
        store.add_saved_entries(&config.log_folder).await;
        let mut problems = Problems::default();
        problems.keep(work(&mut gateway).await);
        gateway.stop().await;
        problems.keep(store.close_saving(Some(&config.log_folder)).await);
        problems.or(())
    }

    /// Starts a gateway. It shares the store and the unchanged upstreams of `earlier`, which it is to replace.
    pub(crate) async fn start(
        config: Arc<Config>,
        earlier: Option<&Gateway>,
        report: Reporter,
        shutdown: &CancellationToken,
    ) -> Result<Gateway> {
        let pins = Pins::load(&config)?;
        let location = config.store.location()?;
        let candidate = pins.candidate(&config)?;
        // It comes before the upstreams, which keep their accounts in it.
        let store = match earlier {
            Some(earlier) => earlier.engine.store().clone(),
            None => unless_interrupted(shutdown, Store::open(&location)).await??,
        };
        let prepare = async {
            let upstreams = Upstreams::start(&config, |_| true, earlier.map(|it| &it.upstreams), Some(&store))?;
            let compile = async {
                let (lock, rulebook) = pin(&pins, &upstreams, report).await?;
                let shadow = candidate.as_ref().map(|candidate| candidate.preview(lock.clone())).transpose()?;
                Ok((lock, rulebook, shadow))
            };
            match unless_interrupted(shutdown, compile).await.flatten() {
                Ok(compiled) => Ok((upstreams, compiled)),
                Err(problems) => {
                    upstreams.stop().await;
                    Err(problems)
                }
            }
        };
        let prepared = prepare.await;
        if prepared.is_err() && earlier.is_none() {
            store.close().await.ok();
        }
        let (upstreams, (lock, rulebook, shadow)) = prepared?;
        let announcer = earlier.map(|it| it.announcer.clone()).unwrap_or_default();
        let metrics = earlier.map(|it| it.metrics.clone()).unwrap_or_default();
        let room = earlier.map(|it| it.room.clone()).unwrap_or_default();
        room.set_limits(config.limits.door.request_bytes, config.limits.response_bytes);
        let settings = EngineSettings {
            backends: backends(&upstreams, &rulebook),
            clock: Arc::new(SystemClock),
            time_zone: config.time_zone.clone(),
            calls_in_flight: config.limits.calls_in_flight,
            open_approvals: config.limits.open_approvals,
            approval_wait: config.timing.approval_wait,
            keep_results: config.timing.keep_results,
            keep_diffs: config.timing.keep_diffs,
            keep_tasks: config.timing.keep_tasks,
            apps: config.apps(),
            metrics: config.has_metrics().then(|| metrics.clone()),
            room: room.clone(),
            announcer: announcer.clone(),
            users: config.agents_users(),
        };
        let policies = Arc::new(Policies::new(rulebook, shadow, OnDisk::new(&config, upstreams.routes())));
        let engine = Engine::new(policies.clone(), store, settings);
        let late = upstreams.iter().filter(|it| !lock.upstreams.contains_key(it.name())).cloned().collect();
        let watched = upstreams.iter().zip(&config.upstreams).map(|(it, own)| (it.clone(), own.sightings(&config)));
        let drift = DriftMonitor::new(pins.clone(), lock.clone(), watched.collect(), engine.clone());
        let drift = Arc::new(drift);
        drift.check();
        let late_pins = LatePins { pins, candidate, policies, drift: drift.clone(), report };
        let upstream_monitors = [
            AbortOnDropHandle::new(tokio::spawn(late_pins.pin_as_they_come_up(late, lock))),
            AbortOnDropHandle::new(tokio::spawn(drift.clone().keep_checking())),
        ];
        Ok(Gateway { engine, config, location, upstreams, report, metrics, room, announcer, drift, upstream_monitors })
    }

    /// Lets dispatched writes finish, and stops the upstreams that no other gateway shares.
    pub(crate) async fn stop(self) {
        drop(self.upstream_monitors);
        // A process that answers one call and ends must report drift too.
        self.drift.check();
        self.upstreams.close_browsers().await;
        self.engine.drain().await;
        self.upstreams.stop().await;
    }

    /// The identity under which `agent` calls outside any task.
    pub fn caller(&self, agent: &str) -> Result<Caller> {
        self.engine.caller(agent).ok_or_else(|| Problems::one(format!("there is no agent `{agent}`")))
    }

    /// Audits and counts a reload, and lets clients hear of it. Whether or not that worked, `self` is the gateway in force after it.
    pub(crate) async fn record_reload(&self, is_done: bool) {
        let outcome = if is_done { "done" } else { "failed" };
        self.metrics.count_reload(outcome);
        self.engine.enter_into_force();
        let version = Some(self.engine.rulebook().version().clone());
        let event = Event { action: "sekimori.reload".into(), outcome, version, ..Event::default() };
        // The store reports its own failures.
        self.engine.store().audit().append_fact(event).await.ok();
    }
}

/// Pins the upstreams that are seen for the first time, and compiles.
async fn pin(pins: &Pins, upstreams: &Upstreams, report: Reporter) -> Result<(Lock, Rulebook)> {
    let known = pins.read()?.upstreams;
    let listings = upstreams.list_tools(|name| !known.contains_key(name), WAIT_FOR_UNPINNED).await;
    let (lock, rulebook) = pins.adopt(&listings.offers)?;
    rulebook.warnings().iter().for_each(report);
    for (name, unreachable) in &listings.unreachable {
        report(&unreachable.problem(name, "so it has no tools until it comes up").warning());
    }
    Ok((lock, rulebook))
}
