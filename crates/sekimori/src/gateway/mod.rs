//! Wires a config into a running engine, and takes it apart again in the right order.

mod entrances;
mod latecomers;
mod on_disk;
mod upstreams;

use std::sync::Arc;
use std::time::Duration;

use sekimori_engine::{Caller, Engine, EngineSettings};
use sekimori_store::{Location, Store};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::pins::Pins;
use crate::problems::{Problems, Result, report};
use crate::signals;
pub(crate) use entrances::{ForAgents, ForPeople, Port};
use on_disk::OnDisk;
pub(crate) use upstreams::{Survey, Upstreams};

/// How long the start waits for an upstream that has never been pinned.
const FIRST_SIGHT: Duration = Duration::from_secs(10);

pub(crate) struct Gateway<'a> {
    pub(crate) engine: Arc<Engine>,
    config: &'a Config,
    store: Store,
}

/// Starts a gateway and runs `work` on it. However that ends, dispatched writes finish, the
/// audit log is flushed and the children are stopped.
pub(crate) async fn run(
    config: &Config,
    shutdown: &CancellationToken,
    work: impl AsyncFnOnce(&Gateway<'_>) -> Result<()>,
) -> Result<()> {
    let pins = Pins::load(config)?;
    let location = config.store.location()?;
    let upstreams = Upstreams::start(config, |_| true)?;
    let mut problems = Problems::default();
    let started = signals::unless(shutdown, Gateway::start(config, &location, pins, &upstreams)).await;
    if let Some((gateway, latecomers)) = problems.keep(started.flatten()) {
        problems.keep(work(&gateway).await);
        latecomers.abort();
        upstreams.close_browsers().await;
        gateway.engine.drain().await;
        problems.keep(gateway.store.close().await);
    }
    upstreams.stop().await;
    problems.or(())
}

impl<'a> Gateway<'a> {
    async fn start(
        config: &'a Config,
        location: &Location,
        pins: Pins,
        upstreams: &Upstreams,
    ) -> Result<(Self, JoinHandle<()>)> {
        let known = pins.read()?.upstreams;
        let survey = upstreams.survey(|name| !known.contains_key(name), FIRST_SIGHT).await;
        let (lock, rulebook) = pins.adopt(&survey.offers)?;
        rulebook.warnings().iter().for_each(report);
        for (name, unreachable) in &survey.unreachable {
            report(&unreachable.problem(name, "so it has no tools until it comes up").warning());
        }
        let store = Store::open(location).await?;
        let settings = engine_settings(config, upstreams);
        let engine = Engine::new(rulebook, upstreams.iter().cloned().collect(), store.clone(), settings);
        let late = upstreams.iter().filter(|it| !lock.upstreams.contains_key(it.name())).cloned().collect();
        let latecomers = tokio::spawn(latecomers::welcome(late, pins, lock, engine.clone()));
        Ok((Gateway { engine, config, store }, latecomers))
    }

    pub(crate) fn caller(&self, agent: &str) -> Result<Caller> {
        self.engine.caller(agent).ok_or_else(|| Problems::one(format!("there is no agent `{agent}`")))
    }
}

fn engine_settings(config: &Config, upstreams: &Upstreams) -> EngineSettings {
    let on_disk = OnDisk::new(config, upstreams.routes());
    EngineSettings {
        time_zone: config.time_zone.clone(),
        calls_in_flight: config.limits.calls_in_flight,
        open_approvals: config.limits.open_approvals,
        approval_wait: config.timing.approval_wait,
        keep_results: config.timing.keep_results,
        keep_diffs: config.timing.keep_diffs,
        keep_tasks: config.timing.keep_tasks,
        apps: config.apps(),
        browsers: upstreams.fleets.iter().map(|(name, it)| (name.clone(), Arc::new(it.clone()) as _)).collect(),
        rulebook_on_disk: Arc::new(move || on_disk.rulebook()),
    }
}
