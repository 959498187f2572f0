//! Hands an approved call's result to its agent, shaped under the policy in force when it is collected.

use std::sync::Arc;

use sekimori_core::{Shaped, State, Trace, Verb};
use sekimori_store::Batch;

use super::entry::{Content, Entry, parse};
use crate::Engine;
use crate::reply::Refusal;
use crate::steps::{Gated, Steps};
use crate::tape::Tape;

impl Engine {
    pub(super) async fn collect(self: &Arc<Self>, entry: &Entry) -> (Result<Shaped, Refusal>, Trace) {
        let mut trace = Trace::default();
        let result = match self.store.ledger().result(&entry.id).await {
            Ok(stored) => self.result_of(entry, stored, &mut trace).await,
            Err(error) => return (Err(error.into()), trace),
        };
        if !entry.status.collected {
            let mark = self.amend(&entry.id, |status, _| {
                status.collected = true;
                Ok(Batch::default())
            });
            // If this is lost, a repeat of the call gets the same result again, which does no harm.
            mark.await.ok();
        }
        (result, trace)
    }

    async fn result_of(
        self: &Arc<Self>,
        entry: &Entry,
        stored: Option<String>,
        trace: &mut Trace,
    ) -> Result<Shaped, Refusal> {
        let content = entry.content.as_ref();
        let shaped = match content.zip(stored) {
            Some((content, stored)) => self.replay(entry, content, Tape::Playing(parse(&stored)?), trace).await,
            None if entry.status.state == State::Failed => Err(Refusal::Failed("the approved call did not succeed")),
            None => Err(Refusal::Failed("the result is no longer kept")),
        };
        let is_read = content.is_some_and(|content| content.subject.verb == Verb::Read);
        let shaped = match shaped {
            // The write has happened, and the agent must hear that even if it may see nothing of it.
            Err(_) if entry.status.state == State::Executed && !is_read => {
                Shaped::empty(content.map_or(&[], |it| &it.adjusted))
            }
            shaped => shaped?,
        };
        Ok(shaped.corrected(content.map_or(&[], |content| &content.call.corrected)))
    }

    async fn replay(
        self: &Arc<Self>,
        entry: &Entry,
        content: &Content,
        tape: Tape,
        trace: &mut Trace,
    ) -> Result<Shaped, Refusal> {
        let rulebook = self.rulebook_on_disk().await.unwrap_or_else(|| self.rulebook());
        let mut steps = self.resume(&rulebook, entry, &content.call, tape).await?;
        let shaped = shape_again(&mut steps, entry, content.subject.verb == Verb::Read).await;
        *trace = steps.into_trace();
        self.pay_for(shaped?, content.subject.verb != Verb::Read).await
    }
}

/// The tape answers in the upstream's place, so nothing is sent.
async fn shape_again(steps: &mut Steps, entry: &Entry, is_read: bool) -> Result<Shaped, Refusal> {
    let mut cleared = match steps.gate().await? {
        Gated::Cleared(cleared) => *cleared,
        Gated::Held(held) => {
            // What a read returns may by now need an approval that it has not had. A write's echo is judged on its own.
            let digest = if is_read { entry.status.digest.clone() } else { held.subject().digest() };
            held.release(&digest).map_err(|_| Refusal::Denied)?
        }
    };
    if is_read { steps.read(&mut cleared).await } else { steps.write(&cleared).await }
}
