//! What an audit entry holds: names and fixed classes, never an argument or a field's value.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Head;

/// Something to record.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Event {
    pub agent: Option<String>,
    pub task: Option<String>,
    /// `upstream.tool`; empty when the message named no known tool.
    pub action: String,
    /// An outcome's name, or `started` for a write's entry before dispatch.
    pub outcome: &'static str,
    /// A fixed class, never a value.
    pub reason: Option<&'static str>,
    /// Ties a write's `started` entry to its result.
    pub call: Option<String>,
    pub rules: Vec<String>,
    pub transformed: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approver: Option<String>,
    /// The approval's state after the event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<&'static str>,
    /// On whose behalf the agent acted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The files that it was judged under.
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
    pub seq: i64,
    pub at: Timestamp,
    pub agent: Option<String>,
    pub task: Option<String>,
    pub action: String,
    pub outcome: String,
    pub reason: Option<String>,
    pub call: Option<String>,
    pub rules: Vec<String>,
    pub transformed: Vec<String>,
    pub app: Option<String>,
    pub approval: Option<String>,
    pub approver: Option<String>,
    /// The approval's state after the event.
    pub state: Option<String>,
    pub user: Option<String>,
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pruned: Option<Head>,
    /// The hash of the entry before.
    pub prev: String,
    #[serde(skip_deserializing)]
    pub hash: String,
}
