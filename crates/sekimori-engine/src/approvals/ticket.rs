//! A held call as a client follows it that polls for itself. It learns no more than `sekimori_status` tells.

use std::sync::Arc;

use jiff::Timestamp;
use sekimori_core::{Objection, Outcome, Status, Trace};

use super::ApprovalError;
use super::entry::Entry;
use super::waiting::{FRESH_FOR, STATUS_ACTION};
use super::withdraw::WAITING;
use crate::audited::Audited;
use crate::reply::{Refusal, Reply};
use crate::{Caller, Engine};

pub(super) const BY_AGENT: &str = "cancelled by its agent";

/// How a held call stands, for a client that polls.
pub struct Ticket {
    /// When the call was first held.
    pub created_at: Timestamp,
    /// When it ended, or else when it was first held.
    pub updated_at: Timestamp,
    /// What it has come to.
    pub progress: Progress,
}

/// What a held call has come to.
pub enum Progress {
    /// It has not ended yet.
    Waiting,
    /// The agent itself has cancelled it.
    Cancelled,
    /// It has ended with this reply.
    Ended(Box<Reply>),
}

impl Engine {
    /// Says how a held call stands, and collects it if it has ended.
    /// A poll of a call that still waits is not audited, as there can be thousands.
    pub async fn poll(self: &Arc<Self>, caller: &Caller, id: &str) -> Result<Ticket, Reply> {
        let (created_at, latest) = self.latest(caller, id).await?;
        let updated_at = latest.status.ended_at.unwrap_or(created_at);
        let progress = match latest.status.state.outcome() {
            Outcome::Pending => Progress::Waiting,
            _ if latest.status.reason() == Some(BY_AGENT) => Progress::Cancelled,
            _ => {
                let mut audit = Audited::new(self, caller, STATUS_ACTION);
                if let Err(refusal) = audit.take_place(caller) {
                    return Err(audit.finish(Err(refusal), Trace::default()).await);
                }
                Progress::Ended(self.report(audit, latest, Some(self.clock().now() - FRESH_FOR)).await.into())
            }
        };
        Ok(Ticket { created_at, updated_at, progress })
    }

    /// When the call was first held. It collects nothing.
    pub async fn held_since(self: &Arc<Self>, caller: &Caller, id: &str) -> Result<Timestamp, Reply> {
        Ok(self.latest(caller, id).await?.0)
    }

    /// Withdraws an agent's own call, unless it has left or ended.
    pub async fn cancel(self: &Arc<Self>, caller: &Caller, id: &str) -> Result<(), Reply> {
        let end = |status: &mut Status, now| {
            if !WAITING.contains(&status.state) {
                return Err(Objection::Stale("the approval has moved on"));
            }
            // Its repeat is a new call.
            status.collected = true;
            status.withdraw(None, BY_AGENT, now)
        };
        let (engine, latest) = (self.clone(), self.latest(caller, id).await?.1);
        // In a task of its own, or an agent that hung up could leave the step without its audit entry.
        match self.work.spawn(async move { engine.advance(&latest.id, end).await }).await {
            Ok(Err(ApprovalError::Unavailable(_))) | Err(_) => Err(Refusal::NO_STORE.into()),
            _ => Ok(()),
        }
    }

    /// When an approval was opened, and the last of its replacements.
    async fn latest(self: &Arc<Self>, caller: &Caller, id: &str) -> Result<(Timestamp, Entry), Reply> {
        let follow = async {
            self.enter(caller).await?;
            let (mut id, mut status) = (id.to_owned(), self.own_status(caller, id).await?);
            let created_at = status.created_at;
            while let Some(successor) = status.replaced_by {
                status = self.own_status(caller, &successor).await?;
                id = successor;
            }
            Ok((created_at, self.entry(&id).await?))
        };
        match follow.await {
            Ok(found) => Ok(found),
            Err(refusal) => Err(Audited::new(self, caller, STATUS_ACTION).finish(Err(refusal), Trace::default()).await),
        }
    }
}
