//! Wires a config into a running engine, and takes it apart again in the right order.

mod latecomers;
mod upstreams;

use std::sync::Arc;
use std::time::Duration;

use secrecy::SecretString;
use sekimori_doors::{HttpSettings, serve_http};
use sekimori_engine::{Caller, Engine, EngineSettings};
use sekimori_store::Store;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::pins::Pins;
use crate::problems::{Context, Problems, Result, report};
use crate::signals;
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
    let upstreams = Upstreams::start(config, |_| true)?;
    let mut problems = Problems::default();
    let started = signals::unless(shutdown, Gateway::start(config, pins, &upstreams)).await;
    if let Some((gateway, latecomers)) = problems.keep(started.flatten()) {
        problems.keep(work(&gateway).await);
        latecomers.abort();
        gateway.engine.drain().await;
        problems.keep(gateway.store.close().await);
    }
    upstreams.stop().await;
    problems.or(())
}

impl<'a> Gateway<'a> {
    async fn start(config: &'a Config, pins: Pins, upstreams: &Upstreams) -> Result<(Self, JoinHandle<()>)> {
        let known = pins.read()?.upstreams;
        let survey = upstreams.survey(|name| !known.contains_key(name), FIRST_SIGHT).await;
        let (lock, rulebook) = pins.adopt(&survey.offers)?;
        rulebook.warnings().iter().for_each(report);
        for (name, unreachable) in &survey.unreachable {
            report(&unreachable.problem(name, "so it has no tools until it comes up").warning());
        }
        let store = Store::open(&config.store).await?;
        let settings =
            EngineSettings { time_zone: config.time_zone.clone(), calls_in_flight: config.limits.calls_in_flight };
        let engine = Engine::new(rulebook, upstreams.iter().cloned().collect(), store.clone(), settings);
        let late = upstreams.iter().filter(|it| !lock.upstreams.contains_key(it.name())).cloned().collect();
        let latecomers = tokio::spawn(latecomers::welcome(late, pins, lock, engine.clone()));
        Ok((Gateway { engine, config, store }, latecomers))
    }

    pub(crate) fn caller(&self, agent: &str) -> Result<Caller> {
        self.engine.caller(agent).ok_or_else(|| Problems::one(format!("there is no agent `{agent}`")))
    }

    /// Serves until `shutdown`, then answers the requests that are in progress.
    pub(crate) async fn serve(
        &self,
        listener: TcpListener,
        tokens: Vec<(String, SecretString)>,
        shutdown: &CancellationToken,
    ) -> Result<()> {
        let tokens = tokens.into_iter().map(|(agent, token)| Ok((self.caller(&agent)?, token)));
        let settings = HttpSettings {
            tokens: tokens.collect::<Result<_>>()?,
            allowed_hosts: self.config.allowed_hosts.clone(),
            allowed_origins: self.config.allowed_origins.clone(),
            limits: self.config.limits.door,
        };
        let served = serve_http(listener, self.engine.clone(), settings, shutdown.clone()).await;
        served.context("the listener failed")
    }
}
