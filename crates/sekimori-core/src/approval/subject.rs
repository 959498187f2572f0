//! What an approval permits. The screen, the ledger and the final check all derive from this one value.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::digest_of;
use crate::connector::Verb;

/// Stored approvals are compared by their digests, so a key that is added here must be left out while it is empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    /// The agent that made the call.
    pub agent: String,
    /// The id of the task that the call was made in.
    pub task: Option<String>,
    /// On whose behalf the agent acts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The id of the account in which it runs, if someone has signed in to the upstream.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    /// The tool, as `upstream.tool`.
    pub action: String,
    /// Whether it reads, writes, sends or deletes.
    pub verb: Verb,
    /// The targets' type.
    pub record: Option<String>,
    /// The ids of the records that the call names.
    pub targets: Vec<String>,
    /// What people know the targets by, such as an issue's key.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// As shaped, with each attachment's content replaced by its digest.
    pub args: Value,
    /// Each field that it writes, before and after.
    pub diff: Vec<Difference>,
    /// Other current values that must still hold.
    pub depends: Vec<Dependency>,
    /// What else the connector says that it does, in words.
    pub effects: Vec<String>,
    /// The account that the upstream's credential acts as.
    pub sender: Option<String>,
    /// The roles that must approve.
    pub roles: Vec<String>,
    /// How long it waits before it runs.
    pub delay_seconds: Option<u64>,
    /// The message, if the call sends one.
    pub message: Option<Message>,
    /// The field whose entries in `diff` give the from-state and the to-state.
    pub transition: Option<String>,
    /// What the upstream showed of the call's effect, such as the changes that a commit would record.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub previews: Vec<Preview>,
    /// The files that the arguments name by path, and that the upstream would send.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Attachment>,
}

/// A read that was made for the approver, and its answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preview {
    /// The upstream's own name for the tool.
    pub tool: String,
    /// The arguments that it was sent.
    pub args: Value,
    /// The answer, unshaped. It is whole, unless its first line gives the digest of the whole.
    pub text: String,
}

/// A field that is written. Null is absent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// `None` for a record that has no id yet.
    pub target: Option<String>,
    /// The field's name.
    pub field: String,
    /// Its value now.
    pub before: Value,
    /// Its value after the call.
    pub after: Value,
    /// Whether the present value could not be learned.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub before_unknown: bool,
    /// Whether the new value cannot be told beforehand.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub after_unknown: bool,
}

/// A field that the call does not write, but whose value the approval relies on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dependency {
    /// The id of its record.
    pub target: Option<String>,
    /// The field's name.
    pub field: String,
    /// Its value now.
    pub value: Value,
    /// Whether the value could not be learned.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unknown: bool,
}

/// What a call sends to people.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// Everyone who gets it.
    pub recipients: Vec<Recipient>,
    /// Its subject line.
    pub subject: Option<String>,
    /// Its text.
    pub body: Option<String>,
    /// Its files.
    pub attachments: Vec<Attachment>,
}

/// Someone who gets a message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipient {
    /// The argument that names it, such as `cc`.
    pub argument: String,
    /// Their address.
    pub address: String,
}

/// A file that is sent, known by its digest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    /// Its name, if it has one.
    pub name: Option<String>,
    /// The SHA-256 of its content, in hexadecimal.
    pub sha256: String,
    /// Its length.
    pub bytes: usize,
}

impl Attachment {
    /// Describes content that is too large to keep in memory.
    pub fn digest(name: String, mut content: impl BufRead) -> io::Result<Self> {
        let mut hasher = Sha256::new();
        let mut bytes = 0;
        loop {
            let chunk = content.fill_buf()?;
            if chunk.is_empty() {
                return Ok(Self { name: Some(name), sha256: hex::encode(hasher.finalize()), bytes });
            }
            hasher.update(chunk);
            let length = chunk.len();
            content.consume(length);
            bytes += length;
        }
    }
}

/// How an approver is shown a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubjectKind {
    /// It changes fields.
    Update,
    /// It sends a message.
    Message,
    /// It moves a record from one state to another.
    Transition,
    /// A read, or a write that changes no declared field.
    Call,
}

impl SubjectKind {
    /// Its name in the API.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Update => "update",
            Self::Message => "message",
            Self::Transition => "transition",
            Self::Call => "call",
        }
    }
}

impl Subject {
    /// How it is best shown.
    pub fn kind(&self) -> SubjectKind {
        match self {
            Self { message: Some(_), .. } => SubjectKind::Message,
            Self { transition: Some(_), .. } => SubjectKind::Transition,
            _ if self.diff.is_empty() => SubjectKind::Call,
            _ => SubjectKind::Update,
        }
    }

    /// A target's label, or else its id.
    pub fn name_of<'a>(&'a self, target: &'a str) -> &'a str {
        self.labels.get(target).map_or(target, String::as_str)
    }

    /// What people know each target by.
    pub fn target_names(&self) -> Vec<&str> {
        self.targets.iter().map(|target| self.name_of(target)).collect()
    }

    /// What an approval binds. Any difference in any field gives another digest.
    pub fn digest(&self) -> String {
        digest_of(&json!(self))
    }

    /// Whether it sends the same as an approved subject, and asks for no approval that that one did not have.
    pub fn is_covered_by(&self, approved: &Self) -> bool {
        let has_roles = self.roles.iter().all(|role| approved.roles.contains(role));
        self.args == approved.args && has_roles && self.delay_seconds <= approved.delay_seconds
    }

    /// What differs in a later subject of the same call, in names only.
    pub fn changes_in(&self, later: &Self) -> String {
        let (was, is) = (self.current_values(), later.current_values());
        let fields: BTreeSet<_> = was.symmetric_difference(&is).map(|(_, field, _)| format!("`{field}`")).collect();
        let others = [
            ((&self.targets, &self.labels) != (&later.targets, &later.labels), "the targets"),
            (self.args != later.args, "the shaped arguments"),
            (self.effects != later.effects, "the linked effects"),
            (self.previews != later.previews, "what the upstream shows of it"),
            (self.files != later.files, "the files that it sends"),
            (self.account != later.account, "the account that it runs in"),
            (self.sender != later.sender, "the sending identity"),
            (self.roles != later.roles, "the roles required"),
            (self.delay_seconds != later.delay_seconds, "the delay"),
        ];
        let others = others.into_iter().filter(|(differs, _)| *differs).map(|(_, name)| name.to_owned());
        let names: Vec<_> = fields.into_iter().chain(others).collect();
        if names.is_empty() {
            "what the call would do has changed".into()
        } else {
            format!("changed: {}", names.join(", "))
        }
    }

    fn current_values(&self) -> BTreeSet<(&Option<String>, &str, String)> {
        let written = self.diff.iter().map(|it| (&it.target, it.field.as_str(), it.before.to_string()));
        written.chain(self.depends.iter().map(|it| (&it.target, it.field.as_str(), it.value.to_string()))).collect()
    }
}
