//! An identified agent, and the task that its credential binds it to.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::tasks::{Background, RecentLabels, Task};

/// Only the engine makes one, and only for an agent in the config.
#[derive(Clone, Debug)]
pub struct Caller {
    name: Arc<str>,
    in_flight: Arc<Semaphore>,
    recent_labels: Arc<RecentLabels>,
    task: Option<Arc<Task>>,
}

impl Caller {
    pub(crate) fn new(name: &str, calls_in_flight: usize) -> Self {
        let in_flight = Arc::new(Semaphore::new(calls_in_flight.min(Semaphore::MAX_PERMITS)));
        Self { name: name.into(), in_flight, recent_labels: Arc::default(), task: None }
    }

    /// Its places for calls in flight stay the agent's, so more tasks give it no more.
    pub(crate) fn within(self, task: Task) -> Self {
        Self { task: Some(Arc::new(task)), ..self }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn task_id(&self) -> Option<&str> {
        self.task().map(|task| &*task.id)
    }

    pub(crate) fn task(&self) -> Option<&Task> {
        self.task.as_deref()
    }

    pub(crate) fn background(&self) -> Background<'_> {
        Background { task: self.task(), earlier: None }
    }

    pub(crate) fn recent_labels(&self) -> &RecentLabels {
        &self.recent_labels
    }

    /// A place among the agent's calls in flight, if one is free.
    pub(crate) fn admit(&self) -> Option<OwnedSemaphorePermit> {
        self.in_flight.clone().try_acquire_owned().ok()
    }
}
