//! Takes one call from a door to its reply, and sees that it leaves an audit entry however it ends.

use std::sync::Arc;

use sekimori_core::{Body, Cleared, Fault, Outcome, Plan, Shaped, Standing, Trace};
use sekimori_store::Event;
use serde_json::{Map, Value};
use tokio::sync::OwnedSemaphorePermit;

use crate::reply::{Refusal, Reply};
use crate::steps::Steps;
use crate::{Caller, Engine};

/// The outcome of a write's first entry, which is on disk before the write leaves.
const STARTED: &str = "started";

impl Engine {
    /// Dropping the future cancels the call, except that a write which has passed the gate runs to its end.
    pub async fn call(self: &Arc<Self>, caller: &Caller, tool: &str, arguments: Map<String, Value>) -> Reply {
        let rulebook = self.rulebook();
        let Some(plan) = rulebook.plan(caller.name(), tool) else {
            // A name that is not a known tool's is the agent's own text, so it stays out of the log.
            let action = rulebook.identify(tool).map_or("", |(_, action)| action);
            return Call::new(self, caller, action).finish(Err(Refusal::NoSuchTool), Trace::default()).await;
        };
        let mut call = Call::new(self, caller, plan.action());
        let mut steps = match call.admit(caller, plan, arguments).await {
            Ok(steps) => steps,
            Err(refusal) => return call.finish(Err(refusal), Trace::default()).await,
        };
        let result = match steps.gate().await {
            Ok(cleared) if plan.is_write() => {
                let write = self.tasks.spawn(call.write(steps, cleared));
                return write.await.unwrap_or_else(|_| Refusal::Unknown("the boundary failed").into());
            }
            Ok(mut cleared) => steps.read(&mut cleared).await,
            Err(refusal) => Err(refusal),
        };
        call.finish(result, steps.into_trace()).await
    }
}

/// A call whose last audit entry is still owed.
struct Call {
    engine: Arc<Engine>,
    /// The entry so far; taken when it is written.
    event: Option<Event>,
    is_dispatched_write: bool,
    in_flight: Option<OwnedSemaphorePermit>,
}

impl Call {
    fn new(engine: &Arc<Engine>, caller: &Caller, action: &str) -> Self {
        let event = Event { agent: Some(caller.name().to_owned()), action: action.to_owned(), ..Event::default() };
        Self { engine: engine.clone(), event: Some(event), is_dispatched_write: false, in_flight: None }
    }

    async fn admit(
        &mut self,
        caller: &Caller,
        plan: &Arc<Plan>,
        arguments: Map<String, Value>,
    ) -> Result<Steps, Refusal> {
        self.engine.store.audit().check().map_err(|_| Refusal::NO_AUDIT)?;
        self.in_flight = Some(caller.admit().ok_or(Refusal::BUSY)?);
        Steps::decode(&self.engine, plan, arguments).await
    }

    async fn write(mut self, mut steps: Steps, cleared: Cleared) -> Reply {
        let result = match self.start(steps.trace()).await {
            Ok(()) => steps.write(&cleared).await,
            Err(refusal) => Err(refusal),
        };
        self.finish(result, steps.into_trace()).await
    }

    async fn start(&mut self, trace: &Trace) -> Result<(), Refusal> {
        let event = self.event.get_or_insert_default();
        event.call = Some(format!("{:016x}", getrandom::u64().map_err(|_| Refusal::NO_AUDIT)?));
        let started = entry(event.clone(), STARTED, None, trace.clone());
        self.engine.store.audit().append_durably(started).await.map_err(|_| Refusal::NO_AUDIT)?;
        self.is_dispatched_write = true;
        Ok(())
    }

    async fn finish(mut self, result: Result<Shaped, Refusal>, trace: Trace) -> Reply {
        let (outcome, reason) = match result.as_ref().map(Shaped::body) {
            Ok(Body::Content { is_error: true, .. }) => (Outcome::Failed, Some(Fault::Refused.as_str())),
            Ok(_) => (Outcome::Done, None),
            Err(refusal) => (refusal.outcome(), refusal.reason(&trace)),
        };
        let event = entry(self.event.take().unwrap_or_default(), outcome.as_str(), reason, trace);
        let is_audited = self.engine.store.audit().append(event).await.is_ok();
        match result {
            // The agent must hear how a write went, and its first entry is on disk.
            Ok(shaped) if is_audited || self.is_dispatched_write => Reply::Shaped(shaped),
            Ok(_) => Refusal::NO_AUDIT.into(),
            Err(refusal) => refusal.into(),
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let (Some(event), Ok(runtime)) = (self.event.take(), tokio::runtime::Handle::try_current()) else {
            return;
        };
        let outcome = if self.is_dispatched_write { Outcome::Unknown } else { Outcome::Failed };
        let (event, store) =
            (entry(event, outcome.as_str(), Some("cancelled"), Trace::default()), self.engine.store.clone());
        self.engine.tasks.spawn_on(async move { store.audit().append(event).await }, &runtime);
    }
}

fn entry(event: Event, outcome: &'static str, reason: Option<&'static str>, trace: Trace) -> Event {
    let rules = trace
        .rules
        .iter()
        .filter(|rule| rule.standing != Standing::Missed)
        .map(|rule| rule.name().to_owned())
        .collect();
    Event { outcome, reason, rules, transformed: trace.transformed, ..event }
}
