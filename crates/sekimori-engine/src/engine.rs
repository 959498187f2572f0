//! The engine's parts and settings, and what all its modules share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use sekimori_core::{Outcome, Plan, Rulebook, SealKey, User};
use sekimori_store::{Event, Store};
use tokio::sync::{Notify, OnceCell};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::misfits::MisfitLog;
use crate::tasks::TaskRulebooks;
use crate::telemetry::LimitWarnings;
use crate::{
    Announcer, App, Backend, Caller, Clock, Metrics, PolicySource, Refusal, Room, Share, SystemClock, Withheld,
};

/// What an engine works with, beside its policies and its store.
pub struct EngineSettings {
    /// The backends, each under the name that [`Plan::backend`] gives. That is usually its upstream's name.
    pub backends: HashMap<String, Arc<dyn Backend>>,
    /// The source of time.
    pub clock: Arc<dyn Clock>,
    /// The zone of `context.now`.
    pub time_zone: TimeZone,
    /// How many calls each agent may have in flight.
    pub calls_in_flight: usize,
    /// How many approvals each agent may have open.
    pub open_approvals: usize,
    /// How long a held call waits before it answers `pending`.
    pub approval_wait: Duration,
    /// How long an approval's result is kept after its end.
    pub keep_results: Duration,
    /// How long an approval's subject is kept after its end.
    pub keep_diffs: Duration,
    /// How long a task's request, timeline and texts are kept after its end.
    pub keep_tasks: Duration,
    /// The programs that may start tasks.
    pub apps: Vec<App>,
    /// `None` if metrics are off.
    pub metrics: Option<Arc<Metrics>>,
    /// The bound on bytes in flight, which is shared with the engines before and after a reload.
    pub room: Arc<Room>,
    /// Tells clients of changes to their listings, and is shared in the same way.
    pub announcer: Announcer,
    /// For each agent that always acts for one person, that person's name.
    pub users: HashMap<String, String>,
}

/// Settings for an engine in a test: no backends yet, and held calls that answer at once.
impl Default for EngineSettings {
    fn default() -> Self {
        const DAY: Duration = Duration::from_secs(24 * 60 * 60);
        Self {
            backends: HashMap::new(),
            clock: Arc::new(SystemClock),
            time_zone: TimeZone::UTC,
            calls_in_flight: 64,
            open_approvals: 64,
            approval_wait: Duration::ZERO,
            keep_results: DAY,
            keep_diffs: DAY,
            keep_tasks: DAY,
            apps: Vec::new(),
            metrics: None,
            room: Arc::default(),
            announcer: Announcer::default(),
            users: HashMap::new(),
        }
    }
}

/// Gates, sends and shapes calls. Any number of engines, in any number of processes, may share one store.
pub struct Engine {
    pub(crate) policies: Arc<dyn PolicySource>,
    pub(crate) store: Store,
    pub(crate) settings: EngineSettings,
    pub(crate) callers: HashMap<String, Caller>,
    /// Work that must finish even if its caller has gone.
    pub(crate) work: TaskTracker,
    /// Wakes those in this process that wait for an approval, who would otherwise wait for their next poll.
    pub(crate) ledger_changed: Notify,
    /// Ends all waiting when the process stops.
    pub(crate) stopping: CancellationToken,
    pub(crate) task_rulebooks: TaskRulebooks,
    /// By upstream.
    pub(crate) withheld: Mutex<HashMap<String, Withheld>>,
    pub(crate) limit_warnings: LimitWarnings,
    pub(crate) misfit_log: MisfitLog,
    seal_key: OnceCell<[u8; 32]>,
}

impl Engine {
    /// Makes an engine for the agents of the rulebook in force. Approvals move on only while
    /// [`Self::tend_approvals`] runs.
    pub fn new(policies: Arc<dyn PolicySource>, store: Store, settings: EngineSettings) -> Arc<Self> {
        let caller = |name: &str| {
            let user = settings.users.get(name).map(|user| User { name: user.clone(), groups: Vec::new() });
            (name.to_owned(), Caller::new(name, settings.calls_in_flight).on_behalf_of(user))
        };
        let callers = policies.in_force().agents().map(caller).collect();
        Arc::new(Self {
            policies,
            store,
            settings,
            callers,
            work: TaskTracker::new(),
            ledger_changed: Notify::new(),
            stopping: CancellationToken::new(),
            task_rulebooks: TaskRulebooks::default(),
            withheld: Mutex::default(),
            limit_warnings: LimitWarnings::default(),
            misfit_log: MisfitLog::default(),
            seal_key: OnceCell::new(),
        })
    }

    /// The caller for an agent that a door has identified. `None` if the config has no such agent.
    pub fn caller(&self, agent: &str) -> Option<Caller> {
        self.callers.get(agent).cloned()
    }

    /// The caller for one request, with a share of the [`Room`] that is still empty. Whatever works on the request
    /// keeps the share, also after its client has hung up.
    pub fn with_share(&self, mut caller: Caller) -> (Caller, Arc<Share>) {
        let share = Arc::new(self.settings.room.share(caller.name().into()));
        caller.share = Some(share.clone());
        (caller, share)
    }

    /// Whether calls can be audited, without which they are refused.
    pub fn is_healthy(&self) -> bool {
        self.store.audit().check().is_ok()
    }

    /// Whether the engine is healthy and the store answers just now.
    pub async fn is_ready(&self) -> bool {
        self.is_healthy() && self.store.ledger().switch().await.is_ok()
    }

    /// Counts a message that a door turned away, without auditing it.
    pub fn count_refusal(&self, reason: &'static str) {
        if let Some(metrics) = &self.settings.metrics {
            metrics.refused.count(reason);
        }
    }

    /// Counts and audits a message that a door turned away.
    pub async fn refuse(&self, caller: Option<&Caller>, reason: &'static str) {
        self.count_refusal(reason);
        self.note_limit(caller.map(Caller::name), reason);
        let (event, outcome) = match caller {
            Some(caller) => (caller.event(""), Outcome::Invalid),
            None => (Event::default(), Outcome::Denied),
        };
        let event = Event { version: Some(self.version()), outcome: outcome.as_str(), reason: Some(reason), ..event };
        // The message is refused either way, and the store reports its own failures.
        self.store.audit().append(event).await.ok();
    }

    /// Starts work that runs to its end even if its caller hangs up. [`Self::drain`] waits for it.
    pub fn spawn<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.work.spawn(work)
    }

    /// Waits for dispatched writes, and for the audit entries of cancelled calls.
    pub async fn drain(&self) {
        self.stopping.cancel();
        self.work.close();
        self.work.wait().await;
    }

    /// The store that the engine writes to.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The engine's source of time.
    pub fn clock(&self) -> &(dyn Clock + 'static) {
        &*self.settings.clock
    }

    /// The zone in which rules see the time.
    pub fn time_zone(&self) -> &TimeZone {
        &self.settings.time_zone
    }

    /// The rulebook that calls are judged under, before any task narrows it.
    pub fn rulebook(&self) -> Arc<Rulebook> {
        self.policies.in_force()
    }

    pub(crate) fn version(&self) -> Arc<str> {
        self.rulebook().version().clone()
    }

    /// The time as rules see it.
    pub(crate) fn local_time(&self) -> DateTime {
        self.settings.time_zone.to_datetime(self.clock().now())
    }

    /// The time as the store takes it.
    pub(crate) fn now_in_millis(&self) -> i64 {
        self.clock().now().as_millisecond()
    }

    pub(crate) fn backend(&self, plan: &Plan) -> Option<&dyn Backend> {
        self.settings.backends.get(plan.backend()).map(Arc::as_ref)
    }

    /// The key that encrypts cursors. It is kept in the store, so that a cursor works after a restart and on any replica.
    pub(crate) async fn seal_key(&self) -> Result<SealKey, Refusal> {
        let load = async || Ok::<_, Refusal>(self.store.key("cursors", random().ok_or(Refusal::NO_RANDOMNESS)?).await?);
        Ok(SealKey {
            secret: *self.seal_key.get_or_try_init(load).await?,
            nonce: random().ok_or(Refusal::NO_RANDOMNESS)?,
        })
    }
}

pub(crate) fn random<const BYTES: usize>() -> Option<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).ok().map(|()| bytes)
}

/// An id that nobody can guess, in hexadecimal. `None` if the system gives no random numbers.
pub fn random_id() -> Option<String> {
    random::<12>().map(hex::encode)
}

/// Parses JSON from the store. A door has bounded how deep it nests, but that bound may be past serde's own.
pub fn parse_stored<T: serde::de::DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    let mut reader = serde_json::Deserializer::from_str(json);
    reader.disable_recursion_limit();
    T::deserialize(&mut reader)
}
