//! An identified agent.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Only the engine makes one, and only for an agent in the config.
#[derive(Clone, Debug)]
pub struct Caller {
    name: Arc<str>,
    in_flight: Arc<Semaphore>,
}

impl Caller {
    pub(crate) fn new(name: &str, calls_in_flight: usize) -> Self {
        Self { name: name.into(), in_flight: Arc::new(Semaphore::new(calls_in_flight.min(Semaphore::MAX_PERMITS))) }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// A place among the agent's calls in flight, if one is free.
    pub(crate) fn admit(&self) -> Option<OwnedSemaphorePermit> {
        self.in_flight.clone().try_acquire_owned().ok()
    }
}
