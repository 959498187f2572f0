//! An identified agent, and the task or the user that its credential binds it to.

use std::sync::Arc;

use secrecy::SecretString;
use sekimori_core::{Plan, Rulebook, User};
use sekimori_store::Event;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::tasks::{RecentLabels, Task};
use crate::telemetry::Span;
use crate::{CallInfo, Engine, ProgressSink, Share};

/// An agent at its limit of calls must still be able to list, cancel, and hear that it is.
const SPARE_REQUESTS: usize = 16;

/// Who makes a call. Only the engine makes one, and only for an agent in the config.
#[derive(Clone, Debug)]
pub struct Caller {
    name: Arc<str>,
    in_flight: Arc<Semaphore>,
    /// Places for calls that only wait for a person.
    waiting: Arc<Semaphore>,
    open_requests: Arc<Semaphore>,
    recent_labels: Arc<RecentLabels>,
    task: Option<Arc<Task>>,
    user: Option<Arc<User>>,
    pub(crate) user_token: Option<Arc<SecretString>>,
    pub(crate) progress: Option<ProgressSink>,
    pub(crate) span: Span,
    /// What its present request holds of the room. A call that the boundary makes for itself has none.
    pub(crate) share: Option<Arc<Share>>,
    /// Whether it asks after its held calls by itself, so that they need not wait.
    pub(crate) polls: bool,
}

impl Caller {
    pub(crate) fn new(name: &str, calls_in_flight: usize) -> Self {
        let places = |count: usize| Arc::new(Semaphore::new(count.min(Semaphore::MAX_PERMITS)));
        Self {
            name: name.into(),
            in_flight: places(calls_in_flight),
            waiting: places(calls_in_flight),
            open_requests: places(calls_in_flight.saturating_mul(2).saturating_add(SPARE_REQUESTS)),
            recent_labels: Arc::default(),
            task: None,
            user: None,
            user_token: None,
            progress: None,
            span: Span::default(),
            share: None,
            polls: false,
        }
    }

    /// Its places for calls in flight stay the agent's, so more tasks give it no more.
    pub(crate) fn within(self, task: Task) -> Self {
        Self { task: Some(Arc::new(task)), ..self }
    }

    /// The same agent, acting for a person.
    pub fn on_behalf_of(self, user: Option<User>) -> Self {
        Self { user: user.map(Arc::new), ..self }
    }

    /// The same caller, who came with this access token of its user's.
    pub fn with_user_token(self, token: SecretString) -> Self {
        Self { user_token: Some(Arc::new(token)), ..self }
    }

    /// The same caller, whose calls report their progress to `sink`.
    pub fn reporting_to(self, sink: ProgressSink) -> Self {
        Self { progress: Some(sink), ..self }
    }

    /// Who it is, without anything of its present request.
    pub(crate) fn detached(&self) -> Self {
        Self { user_token: None, progress: None, span: Span::default(), share: None, ..self.clone() }
    }

    /// Its calls' spans will be in the trace that this W3C `traceparent` names.
    pub fn traced(self, traceparent: &str) -> Self {
        Self { span: Span::remote(traceparent), ..self }
    }

    /// The same caller, whose held calls answer `pending` at once because it polls for their results.
    pub fn polling(self) -> Self {
        Self { polls: true, ..self }
    }

    /// The person whom it acts for.
    pub fn user(&self) -> Option<&User> {
        self.user.as_deref()
    }

    /// The name of the person whom it acts for.
    pub fn user_name(&self) -> Option<&str> {
        self.user().map(|user| &*user.name)
    }

    /// The agent's name in the config.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The id of the task that its credential binds it to.
    pub fn task_id(&self) -> Option<&str> {
        self.task().map(|task| &*task.id)
    }

    /// The start of an audit entry for its call.
    pub(crate) fn event(&self, action: &str) -> Event {
        let (task, user) = (self.task_id().map(str::to_owned), self.user_name().map(str::to_owned));
        Event { agent: Some(self.name().to_owned()), task, user, action: action.into(), ..Event::default() }
    }

    pub(crate) fn task(&self) -> Option<&Task> {
        self.task.as_deref()
    }

    /// The context of a call that the caller is not waiting for, and that holds no turn.
    pub(crate) fn context<'a>(
        &'a self,
        engine: &'a Arc<Engine>,
        rulebook: &'a Rulebook,
        plan: &'a Arc<Plan>,
    ) -> CallInfo<'a> {
        CallInfo {
            engine,
            rulebook,
            plan,
            task: self.task(),
            user: self.user(),
            user_token: self.user_token.as_deref(),
            progress: None,
            is_direct: false,
            has_turn: false,
        }
    }

    pub(crate) fn recent_labels(&self) -> &RecentLabels {
        &self.recent_labels
    }

    /// A place for a request, from its first byte to its reply's last, if one is free.
    pub fn open_request(&self) -> Option<OwnedSemaphorePermit> {
        self.open_requests.clone().try_acquire_owned().ok()
    }

    /// A place among the agent's calls that wait for a person, if one is free.
    pub(crate) fn place_to_wait(&self) -> Option<OwnedSemaphorePermit> {
        self.waiting.clone().try_acquire_owned().ok()
    }

    /// A place among the agent's calls in flight, if one is free.
    pub(crate) fn place_in_flight(&self) -> Option<OwnedSemaphorePermit> {
        self.in_flight.clone().try_acquire_owned().ok()
    }
}
