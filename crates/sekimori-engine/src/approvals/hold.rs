//! An agent's side of an approval: its call is held or joins one, waits a while, and is asked after.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use jiff::Timestamp;
use sekimori_core::{Held, Outcome, Trace, call_key};
use sekimori_store::{Batch, Committed};
use serde_json::{Map, Value, json};
use tokio::time::{Instant, timeout_at};

use super::entry::{Entry, StoredCall};
use crate::audited::Audited;
use crate::reply::{Refusal, Reply};
use crate::{Caller, Engine};

pub const STATUS_TOOL: &str = "sekimori_status";
pub(super) const STATUS_ACTION: &str = "sekimori.status";
/// How soon a waiting call notices what another process has done.
const POLL: Duration = Duration::from_millis(250);

pub(crate) fn status_tool() -> Arc<Value> {
    static DEFINITION: LazyLock<Arc<Value>> = LazyLock::new(|| {
        let id = json!({ "type": "string", "description": "The id that the pending call gave." });
        Arc::new(json!({
            "name": STATUS_TOOL,
            "description": "Get the result of a call that was held for approval. It waits a while, and says if the \
                            call is still pending. It never runs anything.",
            "inputSchema": { "type": "object", "properties": { "id": id }, "required": ["id"], "additionalProperties": false },
            "annotations": { "readOnlyHint": true },
        }))
    });
    DEFINITION.clone()
}

/// A call as the agent made it, kept in case it is held.
pub(crate) struct Asked {
    key: String,
    arguments: Map<String, Value>,
}

impl Asked {
    pub(crate) fn new(caller: &Caller, action: &str, arguments: &Map<String, Value>) -> Self {
        let key =
            call_key(caller.name(), caller.task_id(), caller.user_name(), action, &Value::Object(arguments.clone()));
        Self { key, arguments: arguments.clone() }
    }
}

impl Engine {
    /// The approval that an identical call has opened, if it is open, unknown or not yet collected.
    pub(crate) async fn joined(&self, asked: Option<&Asked>) -> Result<Option<String>, Refusal> {
        let Some(asked) = asked else { return Ok(None) };
        Ok(self.store.ledger().joinable(&asked.key).await?)
    }

    pub(crate) async fn hold(
        self: &Arc<Self>,
        mut call: Audited,
        caller: &Caller,
        held: &Held,
        asked: Asked,
        trace: Trace,
    ) -> Reply {
        let entry = match self.open(held, asked, None).await {
            Ok(Ok(entry)) => entry,
            Ok(Err(other)) if call.passage.is_some() => {
                call.event.approval = Some(other.clone());
                return call.finish(Err(Refusal::Pending(other)), trace).await;
            }
            Ok(Err(other)) => return self.follow(call, caller, other).await,
            Err(refusal) => return call.finish(Err(refusal), trace).await,
        };
        (call.event.approval, call.event.state) = (Some(entry.id.clone()), Some(entry.status.state.as_str()));
        call.record(Outcome::Pending, None, trace).await;
        if entry.status.admits_request {
            return Refusal::Pending(entry.id).into();
        }
        match self.wait(caller, entry.id.clone()).await {
            Ok(ended) if ended.status.state.outcome() != Outcome::Pending => {
                self.report(Audited::new(self, caller, STATUS_ACTION), ended).await
            }
            latest => Refusal::Pending(latest.map_or(entry.id, |latest| latest.id)).into(),
        }
    }

    /// `sekimori_status`.
    pub(crate) async fn status(self: &Arc<Self>, caller: &Caller, arguments: &Map<String, Value>) -> Reply {
        let mut call = Audited::new(self, caller, STATUS_ACTION);
        let id = arguments.get("id").and_then(Value::as_str).filter(|_| arguments.len() == 1);
        let id = id.ok_or_else(|| Refusal::Invalid("the one argument is `id`, a string".into()));
        match self.enter(caller).await.and(call.admit(caller)).and(id) {
            Ok(id) if is_id(id) => self.follow(call, caller, id.to_owned()).await,
            other => call.finish(other.and(Err(Refusal::Denied)), Trace::default()).await,
        }
    }

    /// Tells an agent how an approval stands. It is audited as a question, since it runs nothing.
    pub(crate) async fn follow(self: &Arc<Self>, mut call: Audited, caller: &Caller, id: String) -> Reply {
        call.event.action = STATUS_ACTION.into();
        match self.wait(caller, id).await {
            Ok(entry) => self.report(call, entry).await,
            Err(refusal) => call.finish(Err(refusal), Trace::default()).await,
        }
    }

    pub(super) async fn report(self: &Arc<Self>, mut call: Audited, entry: Entry) -> Reply {
        (call.event.approval, call.event.state) = (Some(entry.id.clone()), Some(entry.status.state.as_str()));
        let (result, trace) = match entry.status.state.outcome() {
            Outcome::Done | Outcome::Failed => self.collect(&entry).await,
            Outcome::Pending if awaits_request(&entry) => (Err(Refusal::Admitted(entry.id.clone())), Trace::default()),
            Outcome::Pending => (Err(Refusal::Pending(entry.id.clone())), Trace::default()),
            Outcome::Unknown => (Err(Refusal::Unknown("the approved call got no answer")), Trace::default()),
            Outcome::Denied | Outcome::Invalid => (Err(Refusal::Denied), Trace::default()),
        };
        // The timeline has the hold and each decision already, and needs only what is handed over.
        call.is_on_timeline = result.is_err();
        let result = call.label(result, &trace).await;
        // These two are no answer yet: the agent can ask again.
        let is_answer =
            !result.as_ref().is_err_and(|refusal| [Refusal::OverBudget, Refusal::NO_STORE].contains(refusal));
        if is_answer && entry.status.state.is_final() && entry.status.is_joinable() {
            self.mark_collected(&entry.id).await;
        }
        call.finish(result, trace).await
    }

    /// The new approval, or the id of the one that the call joins once it is shaped.
    pub(super) async fn open(
        &self,
        held: &Held,
        asked: Asked,
        id: Option<&str>,
    ) -> Result<Result<Entry, String>, Refusal> {
        let mut entry = Entry::new(
            held,
            StoredCall { arguments: asked.arguments, user: held.user().cloned(), ..StoredCall::default() },
            asked.key,
            None,
        )?;
        entry.id = id.map_or(entry.id, str::to_owned);
        let (now, most_open) = (Timestamp::now().as_millisecond(), Some(self.settings.open_approvals));
        match self
            .store
            .ledger()
            .commit(Batch { now, insert: Some(entry.insertion()?), most_open, ..Batch::default() })
            .await?
        {
            Committed::Yes => Ok(Ok(entry)),
            Committed::Joins(other) => Ok(Err(other)),
            _ => Err(Refusal::Failed("this agent is at its limit of open approvals")),
        }
    }

    /// Another's approval looks like one that does not exist.
    pub(super) async fn own_entry(&self, caller: &Caller, id: &str) -> Result<Entry, Refusal> {
        let is_own = |it: &Entry| {
            it.status.agent == caller.name()
                && (it.status.task.as_deref(), it.status.user.as_deref()) == (caller.task_id(), caller.user_name())
        };
        Some(self.entry(id).await?).filter(is_own).ok_or(Refusal::Denied)
    }

    /// Follows an approval and its replacements until one has ended or `approval_wait` has passed.
    async fn wait(&self, caller: &Caller, mut id: String) -> Result<Entry, Refusal> {
        let deadline = Instant::now() + if caller.polls { Duration::ZERO } else { self.settings.approval_wait };
        loop {
            let changed = self.ledger_changed.notified();
            let entry = self.own_entry(caller, &id).await?;
            let is_waiting = entry.status.state.outcome() == Outcome::Pending && !awaits_request(&entry);
            match entry.status.replaced_by.clone() {
                Some(successor) => id = successor,
                None if !is_waiting || Instant::now() >= deadline || self.stopping.is_cancelled() => return Ok(entry),
                None => drop(timeout_at(deadline.min(Instant::now() + POLL), changed).await),
            }
        }
    }
}

pub(super) fn is_id(text: &str) -> bool {
    text.len() <= 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn awaits_request(entry: &Entry) -> bool {
    entry.status.admits_request && entry.status.is_ready(Timestamp::now())
}
