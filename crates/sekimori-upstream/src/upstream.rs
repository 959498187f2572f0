//! The handle through which the rest of the program reaches one upstream.

use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    Failure, Session, Settings, StartError,
    link::Route,
    log::PrivateLog,
    supervisor::{State, Supervisor},
};

/// One supervised upstream. Clones share it, and dropping the last one stops it.
#[derive(Clone)]
pub struct Upstream(Arc<Shared>);

struct Shared {
    name: String,
    is_local: bool,
    log: Arc<PrivateLog>,
    state: watch::Receiver<State>,
    stop: CancellationToken,
    _stop_on_drop: DropGuard,
}

impl Upstream {
    /// Checks the settings and returns at once; a task on the current Tokio runtime connects, and
    /// reconnects with back-off.
    pub fn start(settings: Settings) -> Result<Self, StartError> {
        let route = Route::new(&settings)?;
        let log = Arc::new(PrivateLog::open(&settings)?);
        let (publish, state) = watch::channel(State::Connecting);
        let stop = CancellationToken::new();
        let shared = Shared {
            name: settings.name.clone(),
            is_local: route.is_local(),
            log: log.clone(),
            state,
            stop: stop.clone(),
            _stop_on_drop: stop.clone().drop_guard(),
        };
        tokio::spawn(Supervisor::new(settings, route, log, publish).run(stop));
        Ok(Self(Arc::new(shared)))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whether the upstream is a child process, which sees this machine's files.
    pub fn is_local(&self) -> bool {
        self.0.is_local
    }

    /// The live session. This waits for an attempt that is under way, and fails at once between
    /// attempts. A failure here is always `NotSent`.
    pub async fn session(&self) -> Result<Arc<Session>, Failure> {
        let notices = match &*self.0.state.borrow() {
            State::Ready { session, .. } => session.link.signals().notices(),
            _ => 0,
        };
        if let Some(outcome) = self.0.state.borrow().outcome(notices) {
            return outcome;
        }
        let mut state = self.0.state.clone();
        loop {
            if let Some(outcome) = state.borrow_and_update().outcome(notices) {
                return outcome;
            }
            state.changed().await.map_err(|_| Failure::stopped())?;
        }
    }

    /// Appends `detail` to the private log, scrubbed of configured secrets and cut to a bound.
    pub fn note(&self, what: &str, detail: &[u8]) {
        self.0.log.note(what, detail);
    }

    /// Ends the HTTP session, or the child and its process group, and waits until that is done.
    pub async fn stop(&self) {
        self.0.stop.cancel();
        let mut state = self.0.state.clone();
        while state.changed().await.is_ok() {}
    }
}
