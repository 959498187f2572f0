//! The browsers of one upstream: one for each agent and task, opened by its first call and closed when it is done with.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use sekimori_core::Request;
use sekimori_engine::{BrowserError, Browsers, Caller, Engine};
use sekimori_upstream::ToolReply;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::browser::Browser;
use crate::gate::Gate;
use crate::{BrowserSettings, arguments};

/// Only memory waits on this: each request asks for itself whether its task still runs.
const POLL: Duration = Duration::from_secs(1);

/// An agent, its task, and whom it acts for. A browser keeps the groups that it was opened with, so those count too.
type User = (String, Option<String>, Option<(String, Vec<String>)>);

#[derive(Clone)]
pub struct Fleet {
    settings: Arc<BrowserSettings>,
    open: Arc<Mutex<HashMap<User, Arc<Browser>>>>,
    keepers: TaskTracker,
    stop: CancellationToken,
}

impl Browsers for Fleet {
    fn call<'a>(
        &'a self,
        engine: &'a Arc<Engine>,
        caller: &'a Caller,
        request: &'a Request,
    ) -> BoxFuture<'a, Result<ToolReply, BrowserError>> {
        let work = async {
            let mut given = request.arguments().clone();
            arguments::check(&mut given)?;
            self.browser(engine, caller).await?.call(request, given).await
        };
        work.boxed()
    }
}

impl Fleet {
    pub fn new(settings: BrowserSettings) -> Self {
        let (keepers, stop) = (TaskTracker::new(), CancellationToken::new());
        Self { settings: settings.into(), open: Arc::default(), keepers, stop }
    }

    /// Closes every browser, and waits until its profile is deleted.
    pub async fn stop(&self) {
        self.stop.cancel();
        self.keepers.close();
        self.keepers.wait().await;
    }

    async fn browser(&self, engine: &Arc<Engine>, caller: &Caller) -> Result<Arc<Browser>, BrowserError> {
        let mut open = self.open.lock().await;
        if let Some(browser) = open.get(&user(caller)) {
            return Ok(browser.clone());
        }
        if open.len() >= self.settings.most || self.stop.is_cancelled() {
            return Err(BrowserError::Failed("no more browsers can be opened just now"));
        }
        let gate = Gate::new(engine.clone(), caller.clone(), self.settings.clone());
        let (browser, proxy) = Browser::start(gate, &self.settings).await.map_err(|error| {
            tracing::error!("upstream `{}` cannot open a browser: {error}", self.settings.driver.name);
            BrowserError::Failed("the browser cannot be started")
        })?;
        let (fleet, browser, engine, caller) = (self.clone(), Arc::new(browser), engine.clone(), caller.clone());
        open.insert(user(&caller), browser.clone());
        let kept = browser.clone();
        self.keepers.spawn(async move {
            fleet.stop.run_until_cancelled(fleet.until_done(&kept, &engine, &caller)).await;
            drop(proxy);
            fleet.open.lock().await.remove(&user(&caller));
            kept.close().await;
        });
        Ok(browser)
    }

    async fn until_done(&self, browser: &Browser, engine: &Engine, caller: &Caller) {
        while !browser.is_unused_for(self.settings.idle) && engine.rulebook_for(caller).await.is_some() {
            tokio::time::sleep(POLL).await;
        }
    }
}

fn user(caller: &Caller) -> User {
    (
        caller.name().to_owned(),
        caller.task_id().map(str::to_owned),
        caller.user().map(|it| (it.name.clone(), it.groups.clone())),
    )
}
