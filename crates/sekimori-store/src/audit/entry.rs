//! What an audit entry holds: names and fixed classes, never an argument or a field's value. The one
//! exception is the host of a connection.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Head;

/// Something to record.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Event {
    /// The agent that called.
    pub agent: Option<String>,
    /// The task in which it called.
    pub task: Option<String>,
    /// `upstream.tool`; empty when the message named no known tool.
    pub action: String,
    /// An outcome's name, or `started` for a write's entry before dispatch.
    pub outcome: &'static str,
    /// A fixed class, never a value.
    pub reason: Option<&'static str>,
    /// Ties a write's `started` entry to its result.
    pub call: Option<String>,
    /// The names of the deciding rules.
    pub rules: Vec<String>,
    /// What was transformed, such as `strip Customer.card`.
    pub transformed: Vec<String>,
    /// The app that started or ended a task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app: Option<String>,
    /// The approval that it concerns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<String>,
    /// Who decided; for a dispatch, all who approved it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approver: Option<String>,
    /// The approval's state after the event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<&'static str>,
    /// On whose behalf the agent acted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The host and port that a connection was for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The version of the files that it was judged under.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Arc<str>>,
    /// The last of the entries that retention has removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pruned: Option<Head>,
}

impl Event {
    /// Every value of `outcome` that a call can leave.
    pub const OUTCOMES: [&str; 8] = ["done", "denied", "invalid", "pending", "started", "failed", "unknown", "shadow"];
}

/// An event as read back, with its place in the chain.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Entry {
    /// Its number, counting from 1.
    pub seq: i64,
    /// When it was recorded.
    pub at: Timestamp,
    /// See [`Event::agent`].
    pub agent: Option<String>,
    /// See [`Event::task`].
    pub task: Option<String>,
    /// See [`Event::action`].
    pub action: String,
    /// See [`Event::outcome`].
    pub outcome: String,
    /// See [`Event::reason`].
    pub reason: Option<String>,
    /// See [`Event::call`].
    pub call: Option<String>,
    /// See [`Event::rules`].
    pub rules: Vec<String>,
    /// See [`Event::transformed`].
    pub transformed: Vec<String>,
    /// See [`Event::app`].
    pub app: Option<String>,
    /// See [`Event::approval`].
    pub approval: Option<String>,
    /// See [`Event::approver`].
    pub approver: Option<String>,
    /// See [`Event::state`].
    pub state: Option<String>,
    /// See [`Event::user`].
    pub user: Option<String>,
    /// See [`Event::host`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// See [`Event::version`].
    pub version: Option<String>,
    /// See [`Event::pruned`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pruned: Option<Head>,
    /// The hash of the entry before.
    pub prev: String,
    /// Its own hash, which covers `prev`.
    #[serde(skip_deserializing)]
    pub hash: String,
}
