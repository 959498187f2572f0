//! Puts a held call into the ledger, unless an identical call is there already.

use std::sync::Arc;

use sekimori_core::{Held, State, Status, call_key};
use sekimori_store::{Batch, Committed, Listing};
use serde_json::{Map, Value};

use super::entry::{Entry, StoredCall, large_json, parse};
use super::repeat::Outdated;
use crate::{Caller, Engine, Purpose, Refusal, Reply};

/// A call as the agent made it, kept in case it is held.
pub(crate) struct Asked {
    /// What an identical call is known by.
    pub(super) key: String,
    /// As JSON text, which takes a fraction of the memory of a tree.
    arguments: String,
    /// An identical call's approval that does not answer this one, and that a new approval supersedes.
    pub(super) outdated: Option<Outdated>,
}

pub(super) enum Opened {
    New(Box<Status>),
    /// Once it is shaped, the call is the same as that of this approval.
    Joins(String),
}

impl Asked {
    pub(crate) fn new(caller: &Caller, action: &str, arguments: &Map<String, Value>) -> Self {
        let key = call_key(caller.name(), caller.task_id(), caller.user_name(), action, arguments);
        // A tree of values can always be written.
        Self { key, arguments: large_json(arguments).unwrap_or_default(), outdated: None }
    }

    /// Tells an agent whose repeat is held that the first write did run, in case it only wanted to hear that.
    pub(super) fn mention_earlier_run(&self, reply: Reply) -> Reply {
        match (reply, &self.outdated) {
            (Reply::Pending { approval, message }, Some(Outdated { approval: earlier, written_at: Some(at) })) => {
                let remark =
                    format!("It is a new call: an identical one already ran at {at:.0}, with id \"{earlier}\".");
                Reply::Pending { approval, message: format!("{message} {remark}") }
            }
            (reply, _) => reply,
        }
    }
}

impl Engine {
    /// Opens the approval `id`. Two calls that were asked differently can be the same once they are shaped, so the call
    /// can still turn out to be a retry here.
    pub(super) async fn open_unless_retried(
        self: &Arc<Self>,
        held: &Held,
        asked: &mut Asked,
        id: &str,
        purpose: &Purpose,
    ) -> Result<Opened, Refusal> {
        let opened = self.open(held, asked, id).await?;
        match &opened {
            Opened::Joins(_) if matches!(purpose, Purpose::Submit(_)) => Ok(opened),
            Opened::Joins(other) if !self.is_retry(other, asked).await? => self.open(held, asked, id).await,
            _ => Ok(opened),
        }
    }

    async fn open(&self, held: &Held, asked: &Asked, id: &str) -> Result<Opened, Refusal> {
        let call =
            StoredCall { arguments: parse(&asked.arguments)?, user: held.user().cloned(), ..StoredCall::default() };
        let mut entry = Entry::new(id.to_owned(), held, call, asked.key.clone(), None, self.clock().now())?;
        self.check_weight(&entry.status).await?;
        if let Some(Outdated { approval, written_at: Some(_) }) = &asked.outdated {
            entry.status.repeats = Some(approval.clone());
        }
        let (now, most_open) = (self.now_in_millis(), Some(self.settings.open_approvals));
        let insert = || Ok(Batch { now, insert: Some(entry.insertion()?), most_open, ..Batch::default() });
        let committed = match &asked.outdated {
            None => self.store.ledger().commit(insert()?).await?,
            Some(outdated) => {
                let supersede = |status: &mut Status, _| {
                    status.is_superseded = true;
                    insert()
                };
                self.amend(&outdated.approval, supersede).await?.1
            }
        };
        match committed {
            Committed::Yes => Ok(Opened::New(Box::new(entry.status))),
            Committed::Joins(other) => Ok(Opened::Joins(other)),
            _ => Err(Refusal::Failed("this agent is at its limit of open approvals")),
        }
    }

    /// Refuses a large call if its agent's open approvals hold too much already.
    async fn check_weight(&self, new: &Status) -> Result<(), Refusal> {
        let room = &self.settings.room;
        let mut total = room.counted(new.weight);
        if total == 0 {
            return Ok(());
        }
        let states = [State::Pending, State::Approved, State::Scheduled, State::Executing];
        let open = Listing {
            states: states.map(|state| state.to_string()).into(),
            agent: Some(new.agent.clone()),
            limit: self.settings.open_approvals,
            ..Listing::default()
        };
        for row in self.store.ledger().rows(&open).await? {
            total += room.counted(parse::<Status>(&row.status)?.weight);
        }
        if total > room.for_approvals() {
            return Err(Refusal::Failed("this agent is at its limit on the size of open approvals"));
        }
        Ok(())
    }
}
