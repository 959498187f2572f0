//! An agent's side of an approval: it waits a while, asks with `sekimori_status`, and is told how the approval stands.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use jiff::Timestamp;
use sekimori_core::{Notice, Outcome, Status, Trace};
use serde_json::{Map, Value, json};

use super::entry::{Entry, parse};
use crate::audited::Audited;
use crate::{Caller, Engine, Refusal, Reply};

/// The name of the tool by which an agent asks after a held call.
pub const STATUS_TOOL: &str = "sekimori_status";
pub(super) const STATUS_ACTION: &str = "sekimori.status";
/// A result that an agent asks for by its id is given with its time once it is this old.
pub(super) const FRESH_FOR: Duration = Duration::from_secs(60);
/// How soon a waiting call notices what another process has done.
const POLL: Duration = Duration::from_millis(250);

pub(crate) fn status_tool() -> Arc<Value> {
    static DEFINITION: LazyLock<Arc<Value>> = LazyLock::new(|| {
        let id = json!({ "type": "string", "description": "The id that the pending call gave." });
        let poll =
            json!({ "type": "boolean", "description": "Pass true, so that a wait is not reported as an error." });
        let properties = json!({ "id": id, "poll": poll });
        Arc::new(json!({
            "name": STATUS_TOOL,
            "description": "Get the result of a call that was held for approval. It waits a while, and says if the \
                            call is still pending. It never runs anything.",
            "inputSchema": { "type": "object", "properties": properties, "required": ["id"], "additionalProperties": false },
            "annotations": { "readOnlyHint": true },
        }))
    });
    DEFINITION.clone()
}

impl Engine {
    /// Waits a while for the result of a call that has just been held and audited.
    pub(super) async fn await_decision(self: &Arc<Self>, mut held: Audited, caller: &Caller, id: String) -> Reply {
        let Ok((latest, status)) = self.wait(&mut held, caller, id.clone()).await else {
            return Refusal::Pending(id).into();
        };
        if status.state.outcome() != Outcome::Pending
            && let Ok(entry) = self.load(&held, &latest, &status).await
        {
            return self.report(Audited::new(self, caller, STATUS_ACTION), entry, None).await;
        }
        Refusal::Pending(latest).into()
    }

    /// Serves `sekimori_status`.
    pub(crate) async fn status(self: &Arc<Self>, caller: &Caller, arguments: &Map<String, Value>) -> Reply {
        let mut audit = Audited::new(self, caller, STATUS_ACTION);
        let checked = async {
            self.enter(caller).await?;
            audit.take_place(caller)?;
            let is_known = |(name, value): (&String, &Value)| name == "id" || (name == "poll" && value.is_boolean());
            let id = arguments.get("id").and_then(Value::as_str).filter(|_| arguments.iter().all(is_known));
            id.ok_or_else(|| Refusal::Invalid("the arguments are `id`, a string, and `poll`, a boolean".into()))
        };
        match checked.await {
            Ok(id) => self.follow(audit, caller, id.to_owned(), FRESH_FOR).await,
            Err(refusal) => audit.finish(Err(refusal), Trace::default()).await,
        }
    }

    /// Waits a while, and tells an agent how an approval stands. It is audited as a question, since it runs nothing.
    /// A result that was older than `fresh_for` when the agent asked is given with its time.
    pub(super) async fn follow(
        self: &Arc<Self>,
        mut audit: Audited,
        caller: &Caller,
        id: String,
        fresh_for: Duration,
    ) -> Reply {
        audit.event.action = STATUS_ACTION.into();
        let fresh_since = self.clock().now() - fresh_for;
        Box::pin(self.renew_account(caller, &id)).await;
        let loaded = match self.wait(&mut audit, caller, id).await {
            Ok((latest, status)) => self.load(&audit, &latest, &status).await,
            Err(refusal) => Err(refusal),
        };
        match loaded {
            Ok(entry) => self.report(audit, entry, Some(fresh_since)).await,
            Err(refusal) => audit.finish(Err(refusal), Trace::default()).await,
        }
    }

    /// Gives an agent what its approval has come to. A result from before `fresh_since` says when it is from.
    pub(super) async fn report(
        self: &Arc<Self>,
        mut audit: Audited,
        entry: Entry,
        fresh_since: Option<Timestamp>,
    ) -> Reply {
        self.note_return(&entry).await;
        audit.name_approval(&entry.id, &entry.status);
        let mut trace = Trace::default();
        let result = self.collect(&entry, &mut trace).await;
        // The timeline has the hold and each decision already, and needs only what is handed over.
        audit.wants_step = result.is_ok();
        let result = audit.store_exposure(result, &trace).await;
        let can_ask_again = result.as_ref().is_err_and(|it| [Refusal::OverBudget, Refusal::NO_STORE].contains(it));
        if entry.status.state.is_final() && !entry.status.collected && !can_ask_again {
            self.mark_collected(&entry.id).await;
        }
        let reply = audit.finish(result, trace).await;
        match entry.status.ended_at {
            Some(ended) if fresh_since.is_some_and(|since| ended < since) => dated(reply, ended),
            _ => reply,
        }
    }

    /// Shows the backend of an approval its user's present access token, if the caller has one.
    async fn renew_account(&self, caller: &Caller, id: &str) -> Option<()> {
        let (user, token) = caller.user().zip(caller.user_token.as_deref())?;
        let (status, rulebook) = (self.own_status(caller, id).await.ok()?, self.rulebook());
        let (tool, _) = rulebook.identify(&status.action)?;
        self.backend(rulebook.plan(caller.name(), tool)?)?.renew_account(user, token).await;
        Some(())
    }

    /// The status of one of the caller's approvals. Another's looks like one that does not exist.
    pub(super) async fn own_status(&self, caller: &Caller, id: &str) -> Result<Status, Refusal> {
        if id.len() > 64 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(Refusal::Denied);
        }
        let status: Status = parse(&self.store.ledger().status(id).await?.ok_or(Refusal::Denied)?)?;
        let is_own = status.agent == caller.name()
            && status.task.as_deref() == caller.task_id()
            && status.user.as_deref() == caller.user_name();
        if is_own { Ok(status) } else { Err(Refusal::Denied) }
    }

    /// Follows an approval and its replacements until one has ended or `approval_wait` has passed, and gives the last
    /// one's id and status. It reads no content, which can be megabytes.
    async fn wait(&self, audit: &mut Audited, caller: &Caller, mut id: String) -> Result<(String, Status), Refusal> {
        let deadline = audit.start_waiting(caller);
        loop {
            let changed = self.ledger_changed.notified();
            let status = self.own_status(caller, &id).await?;
            if let Some(successor) = status.replaced_by {
                id = successor;
                continue;
            }
            let is_open = status.state.outcome() == Outcome::Pending && !self.awaits_retry(&status);
            let left = deadline.saturating_duration_since(self.clock().instant());
            if !is_open || left.is_zero() || self.stopping.is_cancelled() {
                return Ok((id, status));
            }
            self.clock().within(left.min(POLL), changed).await;
        }
    }

    /// A small question about a large call costs what that call did, so it needs the same room.
    async fn load(&self, audit: &Audited, id: &str, status: &Status) -> Result<Entry, Refusal> {
        if let Some(share) = &audit.share
            && !share.take_request(status.weight)
            && !share.wait_for_request(status.weight).await
        {
            return Err(Refusal::Failed("the limit on large requests in flight is reached"));
        }
        Ok(self.entry(id).await?)
    }
}

/// Says that a result is from an earlier time. The words of a denial never vary, so that stays as it is.
fn dated(reply: Reply, at: Timestamp) -> Reply {
    match reply {
        Reply::Shaped(shaped) => Reply::Shaped(shaped.with_notice(Notice::RanEarlier(at))),
        Reply::Refused { outcome: Outcome::Failed, message } => Reply::Refused {
            outcome: Outcome::Failed,
            message: format!("{message} That was at {at:.0}, and it was not tried again.").into(),
        },
        other => other,
    }
}
