//! Sees to it that a call leaves an audit entry however it ends, that a write leaves one before it is sent, and that
//! what a reply hands over is stored before the reply leaves.

use std::sync::Arc;
use std::time::Instant;

use sekimori_core::{Body, Exposure, Fault, Outcome, Shaped, Standing, Status, Trace};
use sekimori_store::Event;
use serde_json::{Map, Value};
use tokio::sync::OwnedSemaphorePermit;

use crate::driver::UNSURE_ERROR;
use crate::misfits::audited_reason;
use crate::telemetry::Span;
use crate::{Caller, Engine, Refusal, Relay, Reply, Share};

/// The outcome of a write's first entry, which is on disk before the write leaves.
const STARTED: &str = "started";

/// A call whose last audit entry is still owed. Dropping it audits the call as cancelled.
pub(crate) struct Audited {
    engine: Arc<Engine>,
    /// The entry so far.
    pub(crate) event: Event,
    pub(crate) span: Span,
    /// Whether the call is still to get a step on its task's timeline.
    pub(crate) wants_step: bool,
    /// The request, if a door relays it.
    pub(crate) relay: Option<Arc<dyn Relay>>,
    /// Kept until the call ends, which for a write can be after its client has gone.
    pub(crate) share: Option<Arc<Share>>,
    began: Instant,
    is_owed: bool,
    /// The arguments with which the call can be made again, to check a quotation.
    arguments: Option<Map<String, Value>>,
    is_dispatched_write: bool,
    /// Its place among its agent's calls in flight, or among those that wait.
    place: Option<OwnedSemaphorePermit>,
}

impl Audited {
    pub(crate) fn new(engine: &Arc<Engine>, caller: &Caller, action: &str) -> Self {
        let event = Event { version: Some(engine.version()), ..caller.event(action) };
        let mut audit = Self::of(engine, event, &caller.span);
        audit.share.clone_from(&caller.share);
        audit
    }

    /// For a call that has no caller just now, as an approved one has not.
    pub(crate) fn of(engine: &Arc<Engine>, event: Event, parent: &Span) -> Self {
        Self {
            engine: engine.clone(),
            span: parent.call(&event.action),
            began: engine.clock().instant(),
            event,
            wants_step: true,
            relay: None,
            share: None,
            is_owed: true,
            arguments: None,
            is_dispatched_write: false,
            place: None,
        }
    }

    pub(crate) fn relay(&mut self, relay: Arc<dyn Relay>, wants_step: bool) {
        self.event.host = relay.host();
        self.relay = Some(relay);
        self.wants_step = wants_step;
    }

    pub(crate) fn name_approval(&mut self, id: &str, status: &Status) {
        self.event.approval = Some(id.to_owned());
        self.event.state = Some(status.state.as_str());
    }

    /// Writes no entry, for a call that has been audited under its approval.
    pub(crate) fn waive(mut self) {
        self.is_owed = false;
    }

    pub(crate) fn keep_for_refetching(&mut self, arguments: &Map<String, Value>) {
        self.arguments = Some(arguments.clone());
    }

    /// Fails if the audit log cannot be written.
    pub(crate) fn check_log(&self) -> Result<(), Refusal> {
        self.engine.store.audit().check().map_err(|_| Refusal::NO_AUDIT)
    }

    /// Checks the log, and takes one of the agent's places for calls in flight.
    pub(crate) fn take_place(&mut self, caller: &Caller) -> Result<(), Refusal> {
        self.check_log()?;
        self.place = Some(caller.place_in_flight().ok_or(Refusal::BUSY)?);
        Ok(())
    }

    /// Gives up the call's place in flight to wait for a person, and says until when it may. The time counts from
    /// the call's arrival, as a client's timeout does. With too many waiting already, it may not wait at all.
    pub(crate) fn start_waiting(&mut self, caller: &Caller) -> Instant {
        match caller.place_to_wait() {
            Some(place) if !caller.polls => {
                self.place = Some(place);
                self.began + self.engine.settings.approval_wait
            }
            _ => self.began,
        }
    }

    /// Writes a write's first entry, and returns once that is on disk.
    pub(crate) async fn start_write(&mut self, trace: &Trace) -> Result<(), Refusal> {
        self.event.call = Some(crate::random_id().ok_or(Refusal::NO_RANDOMNESS)?);
        let started = entry(self.event.clone(), STARTED, None, trace);
        self.engine.store.audit().append_durably(started).await.map_err(|_| Refusal::NO_AUDIT)?;
        self.is_dispatched_write = true;
        Ok(())
    }

    /// Ends a call: stores what its reply hands over, audits it, and gives the reply.
    pub(crate) async fn finish(mut self, result: Result<Shaped, Refusal>, trace: Trace) -> Reply {
        let result = result.and_then(|shaped| self.make_room_for(shaped));
        let result = self.store_exposure(result, &trace).await;
        let (outcome, reason) = ending(&result, &trace);
        let is_audited = self.record(outcome, reason, trace).await;
        match result {
            // The agent must hear how a write went, and its first entry is on disk.
            Ok(shaped) if is_audited || self.is_dispatched_write => Reply::Shaped(shaped),
            Ok(_) => Refusal::NO_AUDIT.into(),
            Err(refusal) => refusal.into(),
        }
    }

    /// Writes the call's last entry, and says whether the log took it.
    pub(crate) async fn record(&mut self, outcome: Outcome, reason: Option<&'static str>, trace: Trace) -> bool {
        self.engine.misfit_log.report(&self.event.action, reason, &trace);
        let event = entry(self.event.clone(), outcome.as_str(), audited_reason(reason, &trace), &trace);
        let notes = self.notes(&event);
        let step = (self.wants_step && event.task.is_some()).then(|| event.clone());
        self.observe(&event);
        // The entry comes first, or an agent could be rid of it by hanging up while the step is stored.
        let is_queued = self.engine.store.audit().append(event).await.is_ok();
        self.is_owed = false;
        self.event = Event::default();
        if let Some(event) = step {
            // This step hands nothing over, so no verdict depends on it.
            self.engine.add_step(&event, trace.flow.as_ref(), &Exposure::default(), None, notes).await.ok();
        }
        is_queued
    }

    /// Stores the labels of what a reply hands over. If that fails the agent gets none of it, and hears of a write only
    /// that it happened.
    pub(crate) async fn store_exposure(
        &mut self,
        result: Result<Shaped, Refusal>,
        trace: &Trace,
    ) -> Result<Shaped, Refusal> {
        let shaped = match &result {
            Ok(shaped) if self.wants_step => shaped,
            _ => return result,
        };
        let (outcome, reason) = ending(&result, trace);
        let stored = match (&self.event.task, &self.event.agent) {
            (None, Some(agent)) => self.engine.mark_agent(agent, shaped.exposure()).await.map_err(Refusal::from),
            _ => {
                let event = entry(self.event.clone(), outcome.as_str(), reason, trace);
                let (flow, notes) = (trace.flow.as_ref(), self.notes(&event));
                let added = self.engine.add_step(&event, flow, shaped.exposure(), self.arguments.take(), notes).await;
                added.map_err(Refusal::from)
            }
        };
        self.wants_step = stored.is_err();
        match stored {
            Ok(()) => result,
            Err(_) if self.is_dispatched_write && outcome == Outcome::Done => Ok(Shaped::not_shown(shaped.adjusted())),
            Err(refusal) => Err(refusal),
        }
    }

    /// Counts a reply until its agent has read it. Only the shaped reply counts, so nothing hidden has a part in this.
    fn make_room_for(&self, shaped: Shaped) -> Result<Shaped, Refusal> {
        let bytes = match shaped.body() {
            Body::Value(json) => json.len(),
            Body::Content { blocks, structured, .. } => blocks.iter().chain(structured).map(String::len).sum(),
        };
        let has_room = self.share.as_ref().is_none_or(|share| share.take_reply(bytes));
        // A read can be made again, but the result of a write or of an approval would be lost for good.
        if has_room || self.is_dispatched_write || self.event.approval.is_some() {
            return Ok(shaped);
        }
        Err(Refusal::Failed("the limit on large replies in flight is reached; make fewer such calls at once"))
    }

    fn notes(&self, event: &Event) -> Map<String, Value> {
        self.relay.as_ref().map(|relay| relay.conclude(event)).unwrap_or_default()
    }

    /// Passes an entry on to the traces and the metrics.
    fn observe(&self, event: &Event) {
        self.span.end(event);
        if let Some(reason) = event.reason {
            self.engine.note_limit(event.agent.as_deref(), reason);
        }
        if let Some(metrics) = &self.engine.settings.metrics {
            metrics.count_call(event, self.engine.clock().instant() - self.began);
        }
    }
}

impl Drop for Audited {
    fn drop(&mut self) {
        if !self.is_owed {
            return;
        }
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let outcome = if self.is_dispatched_write { Outcome::Unknown } else { Outcome::Failed };
        let event = entry(std::mem::take(&mut self.event), outcome.as_str(), Some("cancelled"), &Trace::default());
        self.observe(&event);
        let store = self.engine.store.clone();
        self.engine.work.spawn_on(async move { store.audit().append(event).await }, &runtime);
    }
}

/// How a call ended, and why, for the operator.
pub(crate) fn ending(result: &Result<Shaped, Refusal>, trace: &Trace) -> (Outcome, Option<&'static str>) {
    match result.as_ref().map(Shaped::outcome) {
        Ok(Outcome::Done) => (Outcome::Done, None),
        Ok(Outcome::Unknown) => (Outcome::Unknown, Some(UNSURE_ERROR)),
        Ok(outcome) => (outcome, Some(Fault::Refused.as_str())),
        Err(refusal) => (refusal.outcome(), refusal.reason(trace)),
    }
}

/// Completes an audit entry with an outcome, and with the rules that decided it.
pub(crate) fn entry(event: Event, outcome: &'static str, reason: Option<&'static str>, trace: &Trace) -> Event {
    let deciding = trace.rules.iter().filter(|rule| rule.standing != Standing::Missed);
    let rules = deciding.map(|rule| rule.name().to_owned()).collect();
    // An agent chooses the host, and could spell a secret in it.
    let host = event.host.filter(|_| !trace.flow.as_ref().is_some_and(|flow| flow.carries_secret));
    Event { outcome, reason, rules, host, transformed: trace.transformed.clone(), ..event }
}
