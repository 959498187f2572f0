//! What one run has tried to reach, so that its user can be told at the end.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// A program that tries without end must fill neither the report nor the timeline. The audit log has every attempt.
const MOST_NOTED: usize = 200;

/// Something that a run was refused.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Blocked {
    /// A host and port, or a model's API.
    pub what: String,
    /// The cause, for the operator.
    pub why: String,
    /// A Cedar rule that would permit it.
    pub rule: Option<String>,
    /// A setting that it needs too.
    pub setting: Option<String>,
}

/// Notes each thing once.
pub struct Witness {
    asked: Mutex<HashSet<String>>,
    blocked: Mutex<HashSet<Blocked>>,
    sender: UnboundedSender<Blocked>,
}

impl Witness {
    /// A witness, and where its refusals arrive.
    pub fn new() -> (Self, UnboundedReceiver<Blocked>) {
        let (sender, receiver) = unbounded_channel();
        (Self { asked: Mutex::default(), blocked: Mutex::default(), sender }, receiver)
    }

    /// Whether this is the first time that the run asks for `what`. Only that gets a step on the timeline.
    pub(crate) fn is_first(&self, what: &str) -> bool {
        let mut asked = self.asked.lock().unwrap_or_else(PoisonError::into_inner);
        asked.len() < MOST_NOTED && asked.insert(what.to_owned())
    }

    pub(crate) fn note(&self, blocked: Blocked) {
        let mut known = self.blocked.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() < MOST_NOTED && known.insert(blocked.clone()) {
            // Nobody listens once the run is over.
            self.sender.send(blocked).ok();
        }
    }
}
