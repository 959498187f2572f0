//! Judges a stored call again, on fresh look-ups and under the policy that the operator's files now hold.

use std::sync::Arc;

use jiff::civil::DateTime;
use sekimori_core::{Cleared, Exchange, Held, Rulebook, Touched, Trace, Warrant};

use super::ApprovalError;
use super::entry::{Content, Entry, StoredCall};
use crate::driver::{Driver, Gated};
use crate::replay::Recording;
use crate::{CallInfo, Connection, Engine, Refusal, Relay};

const NOT_HELD: &str =
    "no rule holds the call any more, so the agent can make it again (after a reload, if a rule was removed)";

/// What a dispatch that is under way brings to a stored call's connection.
#[derive(Clone, Copy)]
pub(super) struct Dispatch<'a> {
    /// The request that is to be sent, if the approval admits a retry.
    pub(super) relay: Option<&'a (dyn Relay + 'static)>,
    /// Whether it holds the backend's turn.
    pub(super) has_turn: bool,
}

impl Dispatch<'_> {
    /// For a call that is only judged.
    pub(super) const NONE: Self = Self { relay: None, has_turn: false };
}

pub(super) enum Recheck {
    Same(Box<Unchanged>),
    Differs(Change),
}

/// A stored call that is still what its approval says.
pub(super) struct Unchanged {
    pub(super) call: SameCall,
    pub(super) driver: Driver,
    /// The rulebook that says so.
    pub(super) rulebook: Arc<Rulebook>,
}

pub(super) enum SameCall {
    /// Its subject has the approval's digest.
    Exactly(Box<Held>),
    /// As at its own time it has that digest. Now fewer rules hold it, or none, and it sends the same.
    FreedByClock { then: Box<Held>, now: Gated },
}

/// Why an approval no longer stands for what would run.
pub(super) struct Change {
    pub(super) reason: String,
    /// What the call is now, if it can still be held.
    pub(super) held: Option<Box<Held>>,
}

impl Change {
    /// A change after which the call is not held anew.
    pub(super) fn ends(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), held: None }
    }
}

impl Unchanged {
    /// The records that the call would write.
    pub(super) fn touched(&self) -> &Touched {
        match &self.call {
            SameCall::Exactly(held) | SameCall::FreedByClock { now: Gated::Held(held), .. } => held.touched(),
            SameCall::FreedByClock { now: Gated::Cleared(cleared), .. } => cleared.touched(),
        }
    }
}

impl SameCall {
    /// `None` if the warrant is that of another approval.
    pub(super) fn release(self, warrant: &Warrant) -> Option<Cleared> {
        match self {
            Self::Exactly(held) => held.release(warrant),
            Self::FreedByClock { then, now: Gated::Held(now) } => now.release_as(&then, warrant),
            Self::FreedByClock { then, now: Gated::Cleared(now) } => then.release(warrant).map(|_| *now),
        }
    }
}

/// A stored call that would be permitted if it were made now.
struct Judged {
    gated: Gated,
    driver: Driver,
    rulebook: Arc<Rulebook>,
    at: DateTime,
}

impl Engine {
    /// Compares a stored call with its approval. It fails only if that cannot be told just now.
    pub(super) async fn recheck(
        self: &Arc<Self>,
        entry: &Entry,
        dispatch: Dispatch<'_>,
    ) -> Result<Recheck, ApprovalError> {
        let content = entry.content()?;
        let Judged { gated, mut driver, rulebook, at } = match self.judge_again(entry, &content.call, dispatch).await {
            Ok(judged) => judged,
            Err(error @ (ApprovalError::Unavailable(_) | ApprovalError::InDoubt)) => return Err(error),
            // The words about an argument could repeat the agent's own.
            Err(ApprovalError::Invalid(_)) => {
                return Ok(Recheck::Differs(Change::ends("the arguments no longer fit the tool")));
            }
            Err(error) => return Ok(Recheck::Differs(Change::ends(error.to_string()))),
        };
        let call = match gated {
            Gated::Held(held) if held.subject().digest() == entry.status.digest => SameCall::Exactly(held),
            gated => match (freed_by_the_clock(content, &mut driver, at).await, gated) {
                (Some(call), _) => call,
                (None, Gated::Cleared(_)) => return Ok(Recheck::Differs(Change::ends(NOT_HELD))),
                (None, Gated::Held(held)) => {
                    let reason = content.subject.changes_in(held.subject());
                    return Ok(Recheck::Differs(Change { reason, held: Some(held) }));
                }
            },
        };
        Ok(Recheck::Same(Box::new(Unchanged { call, driver, rulebook })))
    }

    /// Gates a call that is to replace a stored one. It fails unless the call would be held.
    pub(super) async fn hold_again(
        self: &Arc<Self>,
        entry: &Entry,
        call: &StoredCall,
    ) -> Result<Box<Held>, ApprovalError> {
        match self.judge_again(entry, call, Dispatch::NONE).await?.gated {
            Gated::Held(held) => Ok(held),
            Gated::Cleared(_) => Err(ApprovalError::Stale(NOT_HELD)),
        }
    }

    /// A process may be older than the policy, but what it dispatches must not be. So this uses the latest rulebook.
    async fn judge_again(
        self: &Arc<Self>,
        entry: &Entry,
        call: &StoredCall,
        dispatch: Dispatch<'_>,
    ) -> Result<Judged, ApprovalError> {
        let unloadable = || ApprovalError::Unavailable("the config or a policy does not load as it is on disk".into());
        let (rulebook, at) = (self.policies.latest().await.ok_or_else(unloadable)?, self.local_time());
        let start = async {
            let (exchange, connection) = self.reopen(rulebook.clone(), entry, call, at, dispatch).await?;
            Driver::start(exchange, connection).await
        };
        let mut driver = start.await.map_err(|refusal| objection(refusal, &Trace::default()))?;
        driver.recording = Some(Recording::new(at));
        match driver.gate().await {
            Ok(gated) => Ok(Judged { gated, driver, rulebook, at }),
            Err(Refusal::Denied) if driver.is_lookup_in_doubt() => Err(ApprovalError::InDoubt),
            Err(refusal) => Err(objection(refusal, driver.trace())),
        }
    }

    /// A driver for a stored call, as if it were made now.
    pub(super) async fn resume(
        self: &Arc<Self>,
        rulebook: Arc<Rulebook>,
        entry: &Entry,
        call: &StoredCall,
        dispatch: Dispatch<'_>,
    ) -> Result<Driver, Refusal> {
        let (exchange, connection) = self.reopen(rulebook, entry, call, self.local_time(), dispatch).await?;
        Driver::start(exchange, connection).await
    }

    /// Decodes a stored call as at the time `at`, and connects to its backend.
    pub(super) async fn reopen(
        self: &Arc<Self>,
        mut rulebook: Arc<Rulebook>,
        entry: &Entry,
        call: &StoredCall,
        at: DateTime,
        Dispatch { relay, has_turn }: Dispatch<'_>,
    ) -> Result<(Exchange, Box<dyn Connection>), Refusal> {
        let mut task = None;
        if let Some(id) = &entry.status.task {
            rulebook = self.with_task_tier(rulebook, task.insert(self.task(id).await?)).await?;
        }
        let context = CallInfo {
            engine: self,
            rulebook: &rulebook,
            plan: entry.plan_in(&rulebook).ok_or(Refusal::NoSuchTool)?,
            task: task.as_ref(),
            user: call.user.as_ref(),
            user_token: None,
            progress: None,
            is_direct: false,
            has_turn,
        };
        let connection = self.connect(context, relay).await?;
        let flow = entry.content.as_ref().and_then(|content| content.flow.as_ref());
        let mut exchange = self.decode(context, call.arguments.clone(), at, flow).await?;
        exchange.insist(&call.insisted);
        Ok((exchange, connection))
    }
}

/// A call that was held for the hour of night is approved in the morning, when fewer rules hold it, or none. The
/// approval stands if nothing else has changed: as at its own time it is the same subject, and it sends the same now.
async fn freed_by_the_clock(content: &Content, driver: &mut Driver, now: DateTime) -> Option<SameCall> {
    let Gated::Held(then) = driver.gate_at(content.judged_at).await.ok()? else { return None };
    if then.subject().digest() != content.subject.digest() {
        return None;
    }
    let now = driver.gate_at(now).await.ok()?;
    let is_covered = match &now {
        Gated::Held(now) => now.is_covered_by(&then),
        Gated::Cleared(now) => then.sends_the_same_as(now),
    };
    is_covered.then_some(SameCall::FreedByClock { then, now })
}

fn objection(refusal: Refusal, trace: &Trace) -> ApprovalError {
    match refusal {
        Refusal::Invalid(why) => ApprovalError::Invalid(why),
        Refusal::NoAccount(_) => ApprovalError::Unavailable(Refusal::NO_ACCOUNT.into()),
        Refusal::Failed(cause) => ApprovalError::Unavailable(cause.into()),
        _ => ApprovalError::NotPermitted(refusal.reason(trace).unwrap_or("policy denies it")),
    }
}
