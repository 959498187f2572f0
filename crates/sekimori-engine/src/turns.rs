//! Makes the writes that touch one record take turns, in every process on the store, from look-up to reply.
//!
//! Only a look-up tells which record an id stands for, so a write is judged before it queues, and one that is denied or
//! held can hold nobody up. If another write may have come between that look-up and its turn, it is judged again.

use std::time::Duration;

use sekimori_core::{Outcome, Plan, Shaped, Touched};
use sekimori_store::{Checkpoint, Claim, Locked};

use crate::driver::{Driver, Gated};
use crate::{Engine, Refusal};

/// How long a write waits for those ahead of it.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// How long the records of a write whose outcome is unknown stay locked.
const AFTER_UNKNOWN: Duration = Duration::from_secs(5);
/// How often a write is judged before it is given up, if its ids lead to other records each time.
const MOST_GATES: usize = 4;

const STILL_BUSY: Refusal = Refusal::Failed("not sent: earlier writes to the same record are still running");
const RECORDS_CHANGED: Refusal = Refusal::Failed("not sent: its ids lead to other records than a moment ago");
const TURN_LOST: Refusal = Refusal::Failed("not sent: its lock on the record could not be renewed");

/// The right to write some records. Dropping it lets the next write go.
#[derive(Default)]
pub(crate) struct Turn {
    records: Touched,
    /// `None` if there are no records.
    locked: Option<Locked>,
}

impl Turn {
    /// Fails unless it is still this write's turn for these records. It is the last check before sending.
    pub(crate) fn check(&self, records: &Touched) -> Result<(), Refusal> {
        if self.records != *records {
            return Err(RECORDS_CHANGED);
        }
        if self.locked.as_ref().is_some_and(|locked| !locked.is_held()) {
            return Err(TURN_LOST);
        }
        Ok(())
    }

    fn is_undisturbed_since(&self, checkpoint: Checkpoint) -> bool {
        self.locked.as_ref().is_some_and(|locked| locked.is_undisturbed_since(checkpoint))
    }
}

impl Engine {
    /// Gates a call. If that clears a write, no other has touched its records since they were looked up.
    pub(crate) async fn gate_in_turn(&self, plan: &Plan, driver: &mut Driver) -> Result<(Gated, Turn), Refusal> {
        let mut before_lookups =
            if plan.writes_records() { Some(self.store.locks().checkpoint().await?) } else { None };
        let mut turn = Turn::default();
        for _ in 0..MOST_GATES {
            let gated = driver.gate().await?;
            let Gated::Cleared(cleared) = &gated else { return Ok((gated, Turn::default())) };
            if turn.records == *cleared.touched() {
                return Ok((gated, turn));
            }
            // An id can lead to another record by now. Waiting for that one while keeping the first could deadlock.
            drop(turn);
            turn = self.take_turn(cleared.touched()).await?;
            if before_lookups.take().is_some_and(|checkpoint| turn.is_undisturbed_since(checkpoint)) {
                return Ok((gated, turn));
            }
            driver.start_over(self.local_time());
        }
        Err(RECORDS_CHANGED)
    }

    pub(crate) async fn take_turn(&self, records: &Touched) -> Result<Turn, Refusal> {
        if records.is_empty() {
            return Ok(Turn::default());
        }
        let changed = records.changed.iter().map(|name| Claim { name: name.clone(), is_exclusive: true });
        let enclosing = records.enclosing.iter().map(|name| Claim { name: name.clone(), is_exclusive: false });
        let claims: Vec<_> = changed.chain(enclosing).collect();
        let locked = self.clock().within(LONGEST_WAIT, self.store.locks().take(&claims)).await.ok_or(STILL_BUSY)??;
        Ok(Turn { records: records.clone(), locked: Some(locked) })
    }

    /// Lets the next write go. If this one's outcome is unknown, that waits a while, as the backend may still be at it.
    pub(crate) fn end_turn(&self, turn: Turn, result: &Result<Shaped, Refusal>) {
        if result.as_ref().map_or_else(Refusal::outcome, Shaped::outcome) == Outcome::Unknown {
            let pause = self.clock().sleep(AFTER_UNKNOWN);
            tokio::spawn(async move {
                pause.await;
                drop(turn);
            });
        }
    }
}
