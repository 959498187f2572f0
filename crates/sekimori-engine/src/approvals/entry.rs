//! An approval as the ledger stores it, and the one way in which it is changed.

use std::io;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::DateTime;
use sekimori_core::{Exposure, Flow, Held, Plan, Rulebook, State, Status, Subject, User, Verb, call_key, weight_of};
use sekimori_store::{Batch, Committed, Event, NewApproval, Row, Stored};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::ApprovalError;
use super::ticket::BY_AGENT;
use crate::Engine;

/// An approval as people are shown it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Approval {
    /// The id that its agent was given.
    pub id: String,
    /// Where it stands.
    pub status: Status,
    /// What it permits. `None` once retention has erased it.
    pub subject: Option<Subject>,
    /// The arguments before shaping, from which a correction starts.
    pub asked: Option<Map<String, Value>>,
    /// Where its values came from.
    pub flow: Option<Flow>,
}

/// The call as it was made. It is judged again from this, so that what shaping did cannot excuse a hold.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct StoredCall {
    pub(super) arguments: Map<String, Value>,
    /// Roles that a corrected call needs whatever the rules say.
    pub(super) insisted: Vec<String>,
    /// The arguments that approvers changed.
    pub(super) corrected: Vec<String>,
    /// With the groups that they had then.
    #[serde(default)]
    pub(super) user: Option<User>,
}

/// The part that is never edited.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Content {
    pub(super) call: StoredCall,
    pub(super) subject: Subject,
    /// The arguments that were clamped or dropped.
    pub(super) adjusted: Vec<String>,
    /// The time that rules saw, in the configured zone.
    pub(super) judged_at: DateTime,
    pub(super) flow: Option<Flow>,
}

impl Content {
    pub(super) fn is_write(&self) -> bool {
        self.subject.verb != Verb::Read
    }
}

/// One row of the ledger, parsed.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) id: String,
    version: i64,
    /// What the agent's own call, and so a repeat of it, is known by.
    asked_key: String,
    pub(super) status: Status,
    pub(super) content: Option<Content>,
}

impl Entry {
    /// `by` is the approver who renewed or corrected an earlier one.
    pub(super) fn new(
        id: String,
        held: &Held,
        call: StoredCall,
        asked_key: String,
        by: Option<&str>,
        now: Timestamp,
    ) -> Result<Self, ApprovalError> {
        let mut status = Status::open(held, by, now);
        status.weight = weight_of(large_json(&call.arguments)?.as_bytes());
        let content = Content {
            call,
            subject: held.subject().clone(),
            adjusted: held.adjusted().to_vec(),
            judged_at: held.judged_at(),
            flow: held.flow().cloned(),
        };
        Ok(Self { id, version: 0, asked_key, status, content: Some(content) })
    }

    /// An approval to take this one's place, which keeps what approvers were told about its caller.
    pub(super) fn successor(
        &self,
        held: &Held,
        call: StoredCall,
        by: Option<&str>,
        now: Timestamp,
    ) -> Result<Self, ApprovalError> {
        let id = crate::random_id()
            .ok_or_else(|| ApprovalError::Unavailable("the system gives no random numbers".into()))?;
        let mut successor = Self::new(id, held, call, self.asked_key.clone(), by, now)?;
        successor.status.caller_left = self.status.caller_left;
        successor.status.repeats.clone_from(&self.status.repeats);
        Ok(successor)
    }

    pub(super) fn read(stored: Stored) -> Result<Self, ApprovalError> {
        let (status, content) = (parse(&stored.row.status)?, stored.content.as_deref().map(parse).transpose()?);
        Ok(Self { id: stored.row.id, version: stored.row.version, asked_key: stored.asked_key, status, content })
    }

    pub(super) fn content(&self) -> Result<&Content, ApprovalError> {
        self.content.as_ref().ok_or(ApprovalError::Stale("retention has erased what this approval was about"))
    }

    /// The plan of its agent for its tool. `None` if the agent does not have the tool under this rulebook.
    pub(super) fn plan_in<'a>(&self, rulebook: &'a Rulebook) -> Option<&'a Arc<Plan>> {
        let (tool, _) = rulebook.identify(&self.status.action)?;
        rulebook.plan(&self.status.agent, tool)
    }

    pub(super) fn insertion(&self) -> Result<NewApproval, ApprovalError> {
        let content @ Content { subject, .. } = self.content()?;
        Ok(NewApproval {
            row: self.row()?,
            asked_key: self.asked_key.clone(),
            shaped_key: call_key(
                &subject.agent,
                subject.task.as_deref(),
                subject.user.as_deref(),
                &subject.action,
                &subject.args,
            ),
            content: large_json(content)?,
            announce: true,
        })
    }

    fn row(&self) -> Result<Row, ApprovalError> {
        let status = &self.status;
        Ok(Row {
            id: self.id.clone(),
            version: self.version,
            agent: status.agent.clone(),
            state: status.state.as_str().into(),
            created_at: status.created_at.as_millisecond(),
            due_at: status.due_at().map(|due| due.as_millisecond()),
            ended_at: status.ended_at.map(|ended| ended.as_millisecond()),
            joinable: status.is_joinable(),
            status: serde_json::to_string(status)?,
        })
    }
}

pub(super) fn parse<T: serde::de::DeserializeOwned>(json: &str) -> Result<T, ApprovalError> {
    Ok(crate::parse_stored(json)?)
}

/// Writes JSON that may be megabytes long. It is measured first, since a buffer that grows is copied again and again.
pub(super) fn large_json(value: &impl Serialize) -> Result<String, ApprovalError> {
    let mut length = Length(0);
    serde_json::to_writer(&mut length, value)?;
    let mut text = Vec::with_capacity(length.0);
    serde_json::to_writer(&mut text, value)?;
    // JSON is always UTF-8.
    Ok(String::from_utf8(text).unwrap_or_default())
}

/// Counts the bytes that are written to it.
struct Length(usize);

impl io::Write for Length {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl From<Entry> for Approval {
    fn from(entry: Entry) -> Self {
        let flow = entry.content.as_ref().and_then(|content| content.flow.clone());
        let (subject, asked) = entry.content.map(|content| (content.subject, content.call.arguments)).unzip();
        Self { id: entry.id, status: entry.status, subject, asked, flow }
    }
}

impl Engine {
    pub(super) async fn entry(&self, id: &str) -> Result<Entry, ApprovalError> {
        Entry::read(self.store.ledger().get(id).await?.ok_or(ApprovalError::NotFound)?)
    }

    /// Changes an approval, starting over from what is stored if another process got there first.
    /// `change` gives what else is to be written in the same transaction.
    pub(super) async fn amend(
        &self,
        id: &str,
        change: impl Fn(&mut Status, Timestamp) -> Result<Batch, ApprovalError>,
    ) -> Result<(Entry, Committed), ApprovalError> {
        loop {
            let mut entry = self.entry(id).await?;
            let now = self.clock().now();
            let more = change(&mut entry.status, now)?;
            let events = more.events.clone();
            let committed = self
                .store
                .ledger()
                .commit(Batch { now: now.as_millisecond(), update: Some(entry.row()?), ..more })
                .await?;
            if committed == Committed::Stale {
                continue;
            }
            self.ledger_changed.notify_waiters();
            for event in events.iter().filter(|_| committed == Committed::Yes) {
                // The step stands, even if its task's timeline cannot show it.
                self.add_step(event, None, &Exposure::default(), None, Map::new()).await.ok();
            }
            return Ok((entry, committed));
        }
    }

    /// Takes an approval one step on, and audits the step.
    pub(super) async fn advance(
        &self,
        id: &str,
        step: impl Fn(&mut Status, Timestamp) -> Result<(), sekimori_core::Objection>,
    ) -> Result<Entry, ApprovalError> {
        self.store.audit().check()?;
        let audited = |status: &mut Status, now| {
            step(status, now)?;
            Ok(Batch { events: vec![self.event(id, status)], ..Batch::default() })
        };
        Ok(self.amend(id, audited).await?.0)
    }

    /// The audit entry for an approval's latest step.
    pub(super) fn event(&self, id: &str, status: &Status) -> Event {
        let by = status.events.last().and_then(|step| step.by.clone());
        let reason = match status.state {
            State::Pending if status.votes.is_empty() => "it replaces an earlier approval",
            State::Pending => "approved, and other roles remain",
            State::Scheduled if status.votes.is_empty() => "it replaces an earlier approval",
            State::Approved | State::Scheduled => "approved",
            State::Rejected => "rejected by a person",
            State::Expired => "it expired",
            _ if status.reason() == Some(BY_AGENT) => BY_AGENT,
            State::Invalidated if by.is_some() => "corrected by a person",
            State::Cancelled if by.is_some() => "cancelled by a person",
            State::Invalidated | State::Cancelled => "it no longer stands for what would run",
            State::Executing | State::Unknown => "the process that was dispatching it stopped",
            State::Executed | State::Failed => "settled by a person",
        };
        Event {
            agent: Some(status.agent.clone()),
            task: status.task.clone(),
            user: status.user.clone(),
            action: status.action.clone(),
            outcome: status.state.outcome().as_str(),
            reason: Some(reason),
            rules: status.rules.clone(),
            approval: Some(id.to_owned()),
            approver: by,
            state: Some(status.state.as_str()),
            version: Some(self.version()),
            ..Event::default()
        }
    }
}
