//! The whole life of a held call, in order.
//!
//! 1. [`Engine::hold`]: the gate holds the call, and the ledger stores it with the digest of its subject.
//! 2. [`Approvals::approve`]: people approve that digest.
//! 3. [`Engine::execute`]: any process finds it ready, checks it again, waits for its turns, and claims it.
//! 4. [`Engine::dispatch`]: the winner audits it, checks it a last time, sends it, and records the answer.
//! 5. [`Engine::collect`]: the agent asks, and the recorded answer is shaped under the policy of that time.
//!
//! Only step 4 sends, and only a claim in the ledger gives the [`Warrant`] that it needs.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sekimori_core::{
    ApprovalMode, Approver, Cleared, Held, LEASE, Outcome, Rulebook, Shaped, State, Status, Trace, Warrant,
};
use sekimori_store::{Batch, Committed, Event};
use tokio::sync::watch;

use super::departure::Unanswered;
use super::entry::Entry;
use super::opening::{Asked, Opened};
use super::recheck::{Change, Dispatch, Recheck, Unchanged};
use super::{Approval, ApprovalError, Approvals};
use crate::audited::{Audited, ending};
use crate::driver::Driver;
use crate::telemetry::Span;
use crate::turns::Turn;
use crate::{BackendTurn, Caller, Engine, Purpose, Refusal, Relay, Reply};

/// How often a dispatch renews its lease.
const RENEWAL: Duration = Duration::from_secs(2);
/// For how long the last check is tried again while its look-ups fail, and how often.
const CHECK_PATIENCE: Duration = Duration::from_secs(3);
const CHECK_RETRY: Duration = Duration::from_millis(500);
/// How often, a second apart, a result is offered to a store that is down before it is given up as `unknown`.
const RECORDING_TRIES: usize = 30;

/// What a dispatch must still have at the moment of sending.
struct Claim {
    entry: Entry,
    warrant: Warrant,
    /// Until this time, no other process will declare the approval `unknown`.
    lease: watch::Receiver<Instant>,
    /// Its turn at the records that it writes.
    turn: Turn,
    /// Its turn with the backend. A read has none.
    backend_turn: Option<BackendTurn>,
    relay: Option<Arc<dyn Relay>>,
}

/// What the last check comes to.
enum LastCheck {
    Send { cleared: Box<Cleared>, driver: Box<Driver>, rulebook: Arc<Rulebook> },
    Withdraw(Change),
}

impl Engine {
    /// Step 1. Stores a call that the gate has held, and tells its caller the approval's id. A caller that can wait
    /// waits a little first, as the decision may come at once.
    pub(crate) async fn hold(
        self: &Arc<Self>,
        mut audit: Audited,
        caller: &Caller,
        mut driver: Driver,
        held: &Held,
        mut asked: Asked,
        purpose: &Purpose,
    ) -> Reply {
        driver.connection().expect_later(held.longest_wait());
        let trace = driver.into_trace();
        let id = match purpose {
            Purpose::Submit(id) => Some(id.clone()),
            _ => crate::random_id(),
        };
        let Some(id) = id else { return audit.finish(Err(Refusal::NO_RANDOMNESS), trace).await };

        // Only a direct caller can be left without the id: the others have it already, or do not wait.
        let unanswered = matches!(purpose, Purpose::Direct).then(|| Unanswered::new(self, &id));
        let reply = match self.open_unless_retried(held, &mut asked, &id, purpose).await {
            Ok(Opened::New(status)) => {
                audit.name_approval(&id, &status);
                audit.record(Outcome::Pending, None, trace).await;
                let reply = match purpose {
                    Purpose::Direct => self.await_decision(audit, caller, id).await,
                    _ => Refusal::Pending(id).into(),
                };
                asked.mention_earlier_run(reply)
            }
            Ok(Opened::Joins(other)) => self.join_once_shaped(audit, caller, other, purpose, trace).await,
            Err(refusal) => audit.finish(Err(refusal), trace).await,
        };
        if let Some(unanswered) = unanswered {
            unanswered.answered();
        }
        reply
    }
}

impl Approvals {
    /// Step 2. Gives an approver's vote for the digest that they saw. With the last role's vote the approval is ready.
    pub async fn approve(&self, id: &str, digest: &str, approver: &Approver) -> Result<Approval, ApprovalError> {
        Ok(self.0.advance(id, |status, now| status.approve(approver, digest, now)).await?.into())
    }
}

impl Engine {
    /// Step 3. Claims an approval that is ready, if its call is still exactly what was approved, and dispatches it.
    /// It fails, and leaves the approval as it is, if that cannot be done just now.
    ///
    /// The worker calls this for [`ApprovalMode::Dispatch`]. For [`ApprovalMode::AdmitRetry`] it is called when the
    /// same request comes again, with that request as `relay`.
    pub(super) async fn execute(
        self: &Arc<Self>,
        entry: &Entry,
        relay: Option<Arc<dyn Relay>>,
    ) -> Result<(), ApprovalError> {
        if relay.is_some() != (entry.status.mode() == ApprovalMode::AdmitRetry) {
            return Err(ApprovalError::Stale("the approval is for another kind of call"));
        }
        let is_write = entry.content()?.is_write();
        self.store.audit().check()?;
        if is_write {
            self.check_switch().await.map_err(not_now)?;
        }

        // This check comes before the claim, so that a backend which is down makes the approval wait and not fail.
        let mut first = match self.recheck(entry, Dispatch { relay: relay.as_deref(), has_turn: false }).await? {
            Recheck::Same(unchanged) => unchanged,
            Recheck::Differs(change) => return self.withdraw(entry, change).await,
        };
        first.driver.connection().check_ready().map_err(not_now)?;
        let take_turns = async {
            let turn = self.take_turn(first.touched()).await?;
            let backend_turn = if is_write { Some(first.driver.connection().wait_for_turn().await?) } else { None };
            Ok((turn, backend_turn))
        };
        let turns = self.stopping.run_until_cancelled(take_turns).await;
        let (turn, backend_turn) = turns.ok_or(ApprovalError::Stale("stopping"))?.map_err(not_now)?;

        // One transaction makes it `executing`. Of any number of processes, one wins.
        let (renewals, lease) = watch::channel(self.clock().instant() + LEASE);
        let start = |status: &mut Status, now| {
            status.start(now)?;
            Ok(Batch { needs_writes: is_write, ..Batch::default() })
        };
        let (claimed, committed) = self.amend(&entry.id, start).await?;
        let warrant = claimed.status.warrant().filter(|_| committed == Committed::Yes);
        let warrant = warrant.ok_or(ApprovalError::Stale("writes are stopped"))?;
        let claim = Claim { entry: claimed, warrant, lease, turn, backend_turn, relay };
        tokio::select! {
            done = self.dispatch(claim, first, is_write) => done,
            never = self.keep_lease(&entry.id, renewals) => match never {},
        }
    }

    /// Step 4. Sends a claimed call, and records how that went.
    async fn dispatch(
        self: &Arc<Self>,
        claim: Claim,
        first: Box<Unchanged>,
        is_write: bool,
    ) -> Result<(), ApprovalError> {
        let mut audit = self.audit_dispatch(&claim, &first.rulebook);
        // The claim and this entry are commits, which take time in which things can change. So the last check follows.
        let started = if is_write { audit.start_write(first.driver.trace()).await } else { Ok(()) };
        let last = match started {
            Ok(()) => self.last_check(&claim, is_write).await,
            Err(refusal) => Err(refusal),
        };
        let (result, mut driver) = match last {
            Ok(LastCheck::Send { mut cleared, mut driver, rulebook }) => {
                audit.event.version = Some(rulebook.version().clone());
                driver.span = audit.span.clone();
                // The reply is shaped here only to learn how the call went.
                let result = if is_write { driver.write(&cleared).await } else { driver.read(&mut cleared).await };
                (result, *driver)
            }
            Ok(LastCheck::Withdraw(change)) => {
                let reason = Some("not sent: it did not pass the last check");
                audit.record(Outcome::Denied, reason, first.driver.into_trace()).await;
                return self.withdraw(&claim.entry, change).await;
            }
            Err(refusal) => (Err(refusal), first.driver),
        };

        let (outcome, reason) = ending(&result, driver.trace());
        let state = match outcome {
            Outcome::Done => State::Executed,
            Outcome::Unknown => State::Unknown,
            _ => State::Failed,
        };
        let mut recording =
            driver.recording.take().filter(|it| it.has_reply() && (state != State::Unknown || result.is_ok()));
        if let (Some(recording), State::Executed) = (&mut recording, state) {
            // The turns last until the footprint is taken, so that no other write shows in it.
            recording.footprint = self.footprint(&claim.entry, claim.backend_turn.is_some()).await;
        }
        drop(claim.backend_turn);
        self.end_turn(claim.turn, &result);
        audit.event.state = Some(state.as_str());
        audit.record(outcome, reason, driver.into_trace()).await;
        let stored = recording.and_then(|recording| serde_json::to_string(&recording).ok());
        self.record_end(&claim.entry.id, state, reason, stored).await
    }

    /// Judges the call once more, and charges its budgets. Nothing that can wait comes between this and sending.
    async fn last_check(self: &Arc<Self>, claim: &Claim, is_write: bool) -> Result<LastCheck, Refusal> {
        let dispatch = Dispatch { relay: claim.relay.as_deref(), has_turn: claim.backend_turn.is_some() };
        let deadline = self.clock().instant() + CHECK_PATIENCE;
        let unchanged = loop {
            match self.recheck(&claim.entry, dispatch).await {
                Ok(Recheck::Differs(change)) => return Ok(LastCheck::Withdraw(change)),
                Ok(Recheck::Same(unchanged)) => {
                    // A look-up can be slow enough for the policy to change under it.
                    if self.policies.latest().await.is_some_and(|latest| Arc::ptr_eq(&latest, &unchanged.rulebook)) {
                        break unchanged;
                    }
                }
                Err(_) if self.clock().instant() < deadline => self.clock().sleep(CHECK_RETRY).await,
                Err(_) => return Err(Refusal::Failed("not sent: the last check could not be made")),
            }
        };
        let Unchanged { call, driver, rulebook } = *unchanged;
        let cleared = call.release(&claim.warrant).ok_or(Refusal::Failed("not sent: it is not the approved call"))?;
        // Budgets come last, so that a call which is stopped above has cost nothing.
        match self.spend(cleared.charges(), is_write).await {
            Err(Refusal::OverBudget) => return Ok(LastCheck::Withdraw(Change::ends("it is over a budget"))),
            spent => spent?,
        }
        if self.clock().instant() >= *claim.lease.borrow() {
            return Err(Refusal::Failed("not sent: its lease had lapsed"));
        }
        claim.turn.check(cleared.touched())?;
        Ok(LastCheck::Send { cleared: Box::new(cleared), driver: Box::new(driver), rulebook })
    }

    /// Step 5. Gives what an approval has come to. A result is replayed from its recording, so nothing is sent.
    pub(super) async fn collect(self: &Arc<Self>, entry: &Entry, trace: &mut Trace) -> Result<Shaped, Refusal> {
        match entry.status.state.outcome() {
            Outcome::Done | Outcome::Failed => self.shape_result(entry, trace).await,
            Outcome::Pending if self.awaits_retry(&entry.status) => {
                Err(Refusal::Admitted { approval: entry.id.clone(), advice: self.retry_advice(entry) })
            }
            Outcome::Pending => Err(Refusal::Pending(entry.id.clone())),
            Outcome::Unknown => {
                // The upstream's own error may say more.
                let told = self.shape_result(entry, trace).await.ok().filter(|it| it.outcome() == Outcome::Unknown);
                told.ok_or(Refusal::Unknown("the approved call got no clear answer"))
            }
            Outcome::Denied | Outcome::Invalid => Err(Refusal::Denied),
        }
    }

    fn audit_dispatch(self: &Arc<Self>, Claim { entry, relay, .. }: &Claim, rulebook: &Rulebook) -> Audited {
        let voters: Vec<_> = entry.status.votes.iter().map(|vote| vote.approver.as_str()).collect();
        let event = Event {
            version: Some(rulebook.version().clone()),
            approver: (!voters.is_empty()).then(|| voters.join(", ")),
            ..self.event(&entry.id, &entry.status)
        };
        let mut audit = Audited::of(self, event, &Span::default());
        if let Some(relay) = relay {
            audit.relay(relay.clone(), true);
        }
        audit
    }

    /// Shows other processes that the dispatch is alive. If it stops, they declare the approval `unknown`.
    async fn keep_lease(&self, id: &str, lease: watch::Sender<Instant>) -> Infallible {
        let renew = |status: &mut Status, now| {
            status.renew_lease(now)?;
            Ok(Batch::default())
        };
        loop {
            self.clock().sleep(RENEWAL).await;
            let until = self.clock().instant() + LEASE;
            if self.amend(id, renew).await.is_ok() {
                lease.send_replace(until);
            }
        }
    }

    async fn record_end(
        &self,
        id: &str,
        state: State,
        reason: Option<&str>,
        result: Option<String>,
    ) -> Result<(), ApprovalError> {
        let end = |status: &mut Status, now| {
            status.finish(state, reason, now)?;
            Ok(Batch { result: result.clone(), ..Batch::default() })
        };
        for _ in 1..RECORDING_TRIES {
            match self.amend(id, end).await {
                Err(ApprovalError::Unavailable(_)) => self.clock().sleep(Duration::from_secs(1)).await,
                ended => return ended.map(drop),
            }
        }
        self.amend(id, end).await.map(drop)
    }
}

fn not_now(refusal: Refusal) -> ApprovalError {
    ApprovalError::Unavailable(refusal.message().into_owned())
}
