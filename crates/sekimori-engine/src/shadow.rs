//! Tries a candidate policy on each call, beside the one in force, and audits where the two differ. It sends
//! nothing and charges nothing: both are judged on what the upstream said to the real call.

use std::sync::{Arc, PoisonError};

use sekimori_core::{Body, Charge, Cleared, Exchange, Lookup, Rulebook, Stop, Trace};
use sekimori_store::Event;
use serde_json::{Map, Value};

use crate::backend::answer;
use crate::tape::Tape;
use crate::{Caller, Engine};

/// One call, made ready under both policies before the real one changes anything.
pub(crate) struct Trial {
    engine: Arc<Engine>,
    event: Event,
    /// `None` under a policy that does not offer the tool.
    enforced: Option<Exchange>,
    candidate: Option<Exchange>,
}

#[derive(PartialEq)]
enum Ruling {
    Denied,
    /// The roles, and the delay.
    Held(Vec<String>, Option<u64>),
    Permitted {
        sent: Map<String, Value>,
        charges: Vec<Charge>,
        shown: Option<(Body, bool)>,
    },
    /// It needs a look-up that the real call did not make.
    Undecided,
}

impl Engine {
    pub fn replace_candidate(&self, candidate: Option<Rulebook>) {
        *self.candidate.write().unwrap_or_else(PoisonError::into_inner) = candidate.map(Arc::new);
    }

    /// `None` if there is no candidate, or nothing to compare. `tool` is the name that agents see, or the action.
    pub(crate) async fn trial(
        self: &Arc<Self>,
        caller: &Caller,
        tool: &str,
        arguments: &Map<String, Value>,
    ) -> Option<Box<Trial>> {
        let candidate = self.candidate.read().unwrap_or_else(PoisonError::into_inner).clone()?;
        Box::pin(self.prepare(candidate, caller, tool, arguments)).await
    }

    async fn prepare(
        self: &Arc<Self>,
        candidate: Arc<Rulebook>,
        caller: &Caller,
        tool: &str,
        arguments: &Map<String, Value>,
    ) -> Option<Box<Trial>> {
        let (tool, action) = candidate.identify(tool)?;
        let (now, key) = (self.now(), self.seal_key().await.ok()?);
        let mut exchanges = Vec::new();
        for mut rulebook in [self.rulebook(), candidate.clone()] {
            if let Some(task) = caller.task() {
                rulebook = self.with_task_tier(rulebook, task).await.ok()?;
            }
            exchanges.push(match rulebook.plan(caller.name(), tool) {
                Some(plan) => Some(
                    self.exchange(plan, arguments.clone(), now, Some(key.clone()), caller.background()).await.ok()?,
                ),
                None => None,
            });
        }
        let [enforced, tried] = exchanges.try_into().ok()?;
        let event = Event { version: Some(candidate.version().clone()), ..caller.event(action) };
        Some(Box::new(Trial { engine: self.clone(), event, enforced, candidate: tried }))
    }
}

impl Trial {
    /// Compares off the call's own path.
    pub(crate) fn conclude(self: Box<Self>, tape: Tape) {
        let engine = self.engine.clone();
        engine.work.clone().spawn(async move {
            let Trial { event, enforced, candidate, .. } = *self;
            let tape = tape.rewound();
            let ((before, _), (after, trace)) = (rule(enforced, &tape), rule(candidate, &tape));
            let reason = difference(&before, &after);
            engine
                .settings
                .metrics
                .iter()
                .for_each(|it| it.shadow.count(if reason.is_some() { "differs" } else { "same" }));
            if reason.is_some() {
                engine.store.audit().append(crate::audited::entry(event, "shadow", reason, &trace)).await.ok();
            }
        });
    }
}

fn rule(exchange: Option<Exchange>, tape: &Tape) -> (Ruling, Trace) {
    let Some(mut exchange) = exchange else { return (Ruling::Denied, Trace::default()) };
    tape.files().iter().cloned().for_each(|(query, facts)| exchange.found_files(query, facts));
    let ruling = match settle(&mut exchange, tape, Exchange::gate) {
        Ok(cleared) => show(&mut exchange, cleared, tape),
        Err(Stop::Held(held)) => Ruling::Held(held.subject().roles.clone(), held.subject().delay_seconds),
        Err(Stop::Denied) => Ruling::Denied,
        Err(_) => Ruling::Undecided,
    };
    (ruling, exchange.into_trace())
}

fn show(exchange: &mut Exchange, mut cleared: Cleared, tape: &Tape) -> Ruling {
    let (sent, charges) = (cleared.request().arguments().clone(), cleared.charges().to_vec());
    let mut is_first = true;
    while let Some(reply) = tape.recorded_reply(&cleared, std::mem::take(&mut is_first)) {
        match settle(exchange, tape, |exchange| exchange.shape(&cleared, answer(&reply))) {
            Ok(shaped) => {
                return Ruling::Permitted { sent, charges, shown: Some((shaped.body().clone(), shaped.truncated())) };
            }
            Err(Stop::FetchMore(larger)) => cleared = *larger,
            Err(Stop::Denied) => return Ruling::Denied,
            Err(_) => break,
        }
    }
    // A read by id is judged on its own reply.
    if cleared.is_judged_on_reply() { Ruling::Undecided } else { Ruling::Permitted { sent, charges, shown: None } }
}

/// Runs a step, answering its look-ups from the tape for as long as that has them.
fn settle<T>(exchange: &mut Exchange, tape: &Tape, step: impl Fn(&mut Exchange) -> Result<T, Stop>) -> Result<T, Stop> {
    loop {
        let lookups = match step(exchange) {
            Err(Stop::LookUp(lookups)) => lookups,
            ended => return ended,
        };
        for lookup in lookups {
            let Lookup::Records(lookup) = lookup else { return Err(Stop::LookUp(Vec::new())) };
            let reply = tape.lookup(lookup.request()).ok_or(Stop::LookUp(Vec::new()))?;
            exchange.found_records(&lookup, answer(&reply)).map_err(Stop::Failed)?;
        }
    }
}

fn difference(enforced: &Ruling, candidate: &Ruling) -> Option<&'static str> {
    use Ruling::{Denied, Held, Permitted, Undecided};
    Some(match (enforced, candidate) {
        // The real call got no answer, so there is nothing to compare with.
        (Undecided, _) => return None,
        _ if enforced == candidate => return None,
        (Denied, Undecided) => "denied, and the candidate may permit it",
        (_, Undecided) => "the candidate needs a look-up that the call did not make",
        (Denied, Held(..)) => "denied, and the candidate would hold it",
        (Denied, _) => "denied, and the candidate would permit it",
        (Held(..), Denied) => "held, and the candidate would deny it",
        (Held(..), Held(..)) => "held, and the candidate would ask for other roles or another delay",
        (Held(..), _) => "held, and the candidate would not hold it",
        (_, Denied) => "permitted, and the candidate would deny it",
        (_, Held(..)) => "permitted, and the candidate would hold it",
        (Permitted { shown: Some(was), .. }, Permitted { shown: Some(would), .. }) if was != would => {
            "the candidate would show other records or fields"
        }
        (Permitted { sent: was, .. }, Permitted { sent: would, .. }) if was != would => {
            "the candidate would send the upstream other arguments"
        }
        (Permitted { charges: was, .. }, Permitted { charges: would, .. }) if was != would => {
            "the candidate would charge other budgets"
        }
        _ => "the candidate needs records that the call did not fetch",
    })
}
