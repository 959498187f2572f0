//! Starting, asking and stopping the configured upstreams, all in parallel.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use sekimori_browser::{BrowserSettings, Fleet};
use sekimori_core::Problem;
use sekimori_store::Store;
use sekimori_upstream::{Accounts, FailureKind, Grant, Settings, Transport, Upstream};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::config::{Config, UpstreamConfig};
use crate::pins::Offers;
use crate::problems::{Context, Problems, Result, unless_interrupted};

/// The running upstreams of one config.
pub struct Upstreams {
    /// Shared with the gateways before and after, if they reach it in the same way.
    started: Vec<Arc<(Upstream, Settings)>>,
    /// A browser upstream's own program only lists the tools. Each browser has another.
    pub(crate) fleets: HashMap<String, Fleet>,
}

/// What came of asking upstreams for their tools.
#[derive(Default)]
pub struct ToolListings {
    /// The tools of each upstream that answered.
    pub offers: Offers,
    /// Each upstream that did not answer, by name.
    pub unreachable: BTreeMap<String, Unreachable>,
}

/// Why an upstream did not list its tools.
pub struct Unreachable {
    /// The failure, in words that hold no secret.
    pub cause: String,
    /// The upstream's private log, which may say more.
    pub log: PathBuf,
    /// Whether `sekimori login` would mend it.
    pub wants_sign_in: bool,
}

impl ToolListings {
    /// Starts the upstreams that are `wanted`, gives each its `start_timeout` to list its tools, and stops them.
    pub async fn fetch(
        config: &Config,
        wanted: impl Fn(&str) -> bool,
        shutdown: &CancellationToken,
    ) -> Result<ToolListings> {
        let upstreams = Upstreams::start(config, wanted, None, None)?;
        let listings = unless_interrupted(shutdown, upstreams.list_tools(|_| true, Duration::MAX)).await;
        upstreams.stop().await;
        listings
    }
}

impl Unreachable {
    /// Words this for the operator. `consequence` ends the sentence, as in "so its pins stay as they are".
    pub fn problem(&self, upstream: &str, consequence: &str) -> Problem {
        Problem::new(format!("upstream `{upstream}` cannot be reached ({}), {consequence}", self.cause))
            .hint(self.advice(upstream))
    }

    /// What the operator can do next.
    pub fn advice(&self, upstream: &str) -> String {
        match self.wants_sign_in {
            true => format!("run `sekimori login {upstream}`, or give it a credential in `headers`"),
            false => format!("its log is {}", self.log.display()),
        }
    }
}

impl Upstreams {
    /// Starts the upstreams that are `wanted`, or none if a secret is missing. One that `earlier` runs with the same
    /// settings is shared instead. Without a `store`, one that has accounts opens that for itself.
    pub fn start(
        config: &Config,
        wanted: impl Fn(&str) -> bool,
        earlier: Option<&Upstreams>,
        store: Option<&Store>,
    ) -> Result<Upstreams> {
        let mut problems = Problems::default();
        let chosen = config.upstreams.iter().filter(|upstream| wanted(&upstream.name));
        let ready: Vec<_> = chosen.filter_map(|it| Some((it, problems.keep(it.settings(config))?))).collect();
        for (upstream, settings) in &ready {
            problems.keep(upstream.check_sandbox(settings, config));
        }
        let browsers: Vec<_> =
            ready.iter().filter_map(|(it, settings)| problems.keep(it.browser(settings, config))?).collect();
        let start = |(it, mut settings): (&UpstreamConfig, Settings)| {
            if let Some(store) = store {
                settings.vault = settings.vault.in_store(store.clone());
            }
            let running = earlier.iter().flat_map(|it| &it.started).find(|running| running.1.name == settings.name);
            if let Some(unchanged) = running.filter(|running| running.1.is_same(&settings)) {
                return Ok(unchanged.clone());
            }
            let upstream = it.start(settings.clone())?;
            if let Some(replaced) = running {
                upstream.take_over_from(&replaced.0);
            }
            Ok(Arc::new((upstream, settings)))
        };
        let started: Vec<_> = problems.or(ready)?.into_iter().map(start).collect::<Result<_>>()?;
        let running: Vec<_> = started.iter().map(|it| it.0.clone()).collect();
        let fleet = |settings: BrowserSettings| Some((settings.driver.name.clone(), Fleet::new(settings, &running)?));
        Ok(Upstreams { started, fleets: browsers.into_iter().filter_map(fleet).collect() })
    }

    /// The accounts of the upstream `name`, which is not started. `None` if nobody signs in to it.
    pub fn accounts_of(config: &Config, name: &str) -> Result<Option<Accounts>> {
        Accounts::alone(&config.upstream(name)?.settings(config)?).context(format!("upstream `{name}`"))
    }

    /// Those of each upstream to which people connect their own account.
    pub(crate) fn personal_accounts(&self) -> Vec<Accounts> {
        self.iter().filter_map(Upstream::accounts).filter(|it| it.grant() == Grant::PerUser).cloned().collect()
    }

    /// The upstreams, in the config's order.
    pub fn iter(&self) -> impl Iterator<Item = &Upstream> {
        self.running().map(|(upstream, _)| upstream)
    }

    fn running(&self) -> impl Iterator<Item = &(Upstream, Settings)> {
        self.started.iter().map(AsRef::as_ref)
    }

    pub(crate) fn routes(&self) -> BTreeMap<String, Transport> {
        self.running().map(|(_, settings)| (settings.name.clone(), settings.transport.clone())).collect()
    }

    /// Waits until each that is `wanted` answers or fails, or `patience` runs out.
    pub(crate) async fn list_tools(&self, wanted: impl Fn(&str) -> bool, patience: Duration) -> ToolListings {
        let asked = || self.running().filter(|(upstream, _)| wanted(upstream.name()));
        let answers = join_all(asked().map(|(upstream, _)| timeout(patience, upstream.session())));
        let mut listings = ToolListings::default();
        for ((upstream, settings), answer) in asked().zip(answers.await) {
            let name = upstream.name().to_owned();
            let wants_sign_in = matches!(&answer, Ok(Err(failure)) if failure.kind == FailureKind::NoAccount);
            let cause = match answer {
                Ok(Ok(session)) => {
                    listings.offers.insert(name, session.tools().to_vec());
                    continue;
                }
                Ok(Err(failure)) => failure.to_string(),
                Err(_) => format!("no answer within {} s", patience.as_secs()),
            };
            listings.unreachable.insert(name, Unreachable { cause, log: settings.log.clone(), wants_sign_in });
        }
        listings
    }

    pub(crate) async fn close_browsers(&self) {
        join_all(self.fleets.values().map(Fleet::stop)).await;
    }

    /// Stops the upstreams that no other gateway shares.
    pub async fn stop(self) {
        let own: Vec<_> = self.started.into_iter().filter_map(Arc::into_inner).collect();
        join_all(own.iter().map(|(upstream, _)| upstream.stop())).await;
    }
}
