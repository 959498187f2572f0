//! Approvals that admit one retry. A relayed request cannot be stored, so the boundary cannot send it later. Its
//! approval instead lets one new request through that has the same digest.

use std::sync::Arc;

use sekimori_core::{ApprovalMode, Outcome, State, Status};

use super::Asked;
use super::entry::Entry;
use super::repeat::Earlier;
use crate::{Engine, Refusal, Relay};

impl Engine {
    /// Sends a relayed request under the approval `id` if that is ready. `None` if no approval stands for it any more.
    pub(super) async fn admit_retry(
        self: &Arc<Self>,
        id: &str,
        asked: &Asked,
        relay: &Arc<dyn Relay>,
    ) -> Result<Option<Earlier>, Refusal> {
        let entry = self.entry(id).await?;
        if entry.status.is_ready(self.clock().now()) {
            let dispatched = self.execute(&entry, Some(relay.clone())).await;
            if relay.is_spent() {
                return Ok(Some(Earlier::Admitted(self.hand_over(id).await)));
            }
            dispatched.map_err(|_| Refusal::Failed("it is approved, but cannot be sent just now"))?;
        } else if matches!(entry.status.state, State::Pending | State::Scheduled) {
            self.withdraw_unless_held(&entry).await?;
        }

        // The approval may have been withdrawn or replaced just now.
        let Some(id) = self.store.ledger().joinable(&asked.key).await? else { return Ok(None) };
        let state = self.entry(&id).await?.status.state;
        if state.is_final() {
            self.mark_collected(&id).await;
        }
        let refusal = match state.outcome() {
            Outcome::Pending if state != State::Executing => Refusal::Pending(id.clone()),
            Outcome::Unknown => Refusal::Unknown("the approved request got no answer"),
            _ => Refusal::Blocked("its approval was refused, or has been used"),
        };
        Ok(Some(Earlier::Refuses(id, refusal)))
    }

    /// How an admitted request went. Its sender has the answer, so there is nothing left to collect.
    async fn hand_over(&self, id: &str) -> Result<(), Refusal> {
        let state = self.entry(id).await.map(|entry| entry.status.state);
        if state.as_ref().is_ok_and(|state| state.is_final()) {
            self.mark_collected(id).await;
        }
        match state {
            Ok(State::Executed) => Ok(()),
            Ok(State::Failed) => Err(Refusal::Failed("the approved call did not succeed")),
            _ => Err(Refusal::Unknown("the approved request got no answer")),
        }
    }

    /// Whether an approval is ready, and waits only for its request to be made again.
    pub(super) fn awaits_retry(&self, status: &Status) -> bool {
        status.mode() == ApprovalMode::AdmitRetry && status.is_ready(self.clock().now())
    }

    pub(super) fn retry_advice(&self, entry: &Entry) -> &'static str {
        let rulebook = self.rulebook();
        entry.plan_in(&rulebook).and_then(|plan| self.backend(plan)).map_or("", |backend| backend.retry_advice())
    }
}
