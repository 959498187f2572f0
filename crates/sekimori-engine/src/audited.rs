//! Sees that a call leaves an audit entry however it ends, and a write one before it leaves.

use std::sync::Arc;

use sekimori_core::{Body, Fault, Outcome, Shaped, Standing, Trace};
use sekimori_store::Event;
use tokio::sync::OwnedSemaphorePermit;

use crate::reply::{Refusal, Reply};
use crate::{Caller, Engine};

/// The outcome of a write's first entry, which is on disk before the write leaves.
const STARTED: &str = "started";

/// A call whose last audit entry is still owed.
pub(crate) struct Audited {
    pub(crate) engine: Arc<Engine>,
    /// The entry so far.
    pub(crate) event: Event,
    is_owed: bool,
    is_dispatched_write: bool,
    in_flight: Option<OwnedSemaphorePermit>,
}

impl Audited {
    pub(crate) fn new(engine: &Arc<Engine>, agent: &str, action: &str) -> Self {
        let event = Event { agent: Some(agent.to_owned()), action: action.to_owned(), ..Event::default() };
        Self { engine: engine.clone(), event, is_owed: true, is_dispatched_write: false, in_flight: None }
    }

    /// Takes one of the agent's places for calls in flight.
    pub(crate) fn admit(&mut self, caller: &Caller) -> Result<(), Refusal> {
        self.engine.store.audit().check().map_err(|_| Refusal::NO_AUDIT)?;
        self.in_flight = Some(caller.admit().ok_or(Refusal::BUSY)?);
        Ok(())
    }

    pub(crate) async fn start_write(&mut self, trace: &Trace) -> Result<(), Refusal> {
        self.event.call = Some(crate::random_id().ok_or(Refusal::NO_RANDOMNESS)?);
        let started = entry(self.event.clone(), STARTED, None, trace.clone());
        self.engine.store.audit().append_durably(started).await.map_err(|_| Refusal::NO_AUDIT)?;
        self.is_dispatched_write = true;
        Ok(())
    }

    /// Writes the entry now, for a call that goes on only to wait.
    pub(crate) async fn record(&mut self, outcome: Outcome, reason: Option<&'static str>, trace: Trace) -> bool {
        self.is_owed = false;
        let event = entry(std::mem::take(&mut self.event), outcome.as_str(), reason, trace);
        self.engine.store.audit().append(event).await.is_ok()
    }

    pub(crate) async fn finish(mut self, result: Result<Shaped, Refusal>, trace: Trace) -> Reply {
        let (outcome, reason) = ending(&result, &trace);
        let is_audited = self.record(outcome, reason, trace).await;
        match result {
            // The agent must hear how a write went, and its first entry is on disk.
            Ok(shaped) if is_audited || self.is_dispatched_write => Reply::Shaped(shaped),
            Ok(_) => Refusal::NO_AUDIT.into(),
            Err(refusal) => refusal.into(),
        }
    }
}

/// How a call ended, and why, for the operator.
pub(crate) fn ending(result: &Result<Shaped, Refusal>, trace: &Trace) -> (Outcome, Option<&'static str>) {
    match result.as_ref().map(Shaped::body) {
        Ok(Body::Content { is_error: true, .. }) => (Outcome::Failed, Some(Fault::Refused.as_str())),
        Ok(_) => (Outcome::Done, None),
        Err(refusal) => (refusal.outcome(), refusal.reason(trace)),
    }
}

impl Drop for Audited {
    fn drop(&mut self) {
        let Some(runtime) = self.is_owed.then(tokio::runtime::Handle::try_current).and_then(Result::ok) else { return };
        let outcome = if self.is_dispatched_write { Outcome::Unknown } else { Outcome::Failed };
        let event = entry(std::mem::take(&mut self.event), outcome.as_str(), Some("cancelled"), Trace::default());
        let store = self.engine.store.clone();
        self.engine.tasks.spawn_on(async move { store.audit().append(event).await }, &runtime);
    }
}

fn entry(event: Event, outcome: &'static str, reason: Option<&'static str>, trace: Trace) -> Event {
    let deciding = trace.rules.iter().filter(|rule| rule.standing != Standing::Missed);
    let rules = deciding.map(|rule| rule.name().to_owned()).collect();
    Event { outcome, reason, rules, transformed: trace.transformed, ..event }
}
