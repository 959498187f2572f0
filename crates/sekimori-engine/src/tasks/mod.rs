//! Tasks: an app binds an agent to one request of a user's, for a while, and may narrow its policy for that.

mod entering;
mod lifecycle;
mod origins;
mod provenance;
mod timeline;

use std::sync::Arc;

use jiff::Timestamp;
use sekimori_core::Approver;
use sekimori_store::StoreError;
use sekimori_store::tasks::TaskRow;
use serde::{Deserialize, Serialize};

pub(crate) use self::entering::Narrowed;
pub use self::origins::Origin;
pub(crate) use self::provenance::{Background, RecentLabels};
pub use self::timeline::Moment;
pub(crate) use self::timeline::Reading;
use crate::Engine;
use crate::reply::Refusal;

/// A program that starts tasks.
#[derive(Clone, Debug)]
pub struct App {
    pub name: String,
    pub agents: Vec<String>,
    /// The roles that may read its tasks' requests and passages. With none, every approver may.
    pub viewers: Vec<String>,
}

/// What an app says of a task. The agent cannot write any of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Terms {
    pub request: String,
    pub policy: Option<String>,
    /// The tasks that may hand it data.
    pub accepts_from: Vec<String>,
    /// Those by which they may, as the config had them when it started. The boundary fills this in.
    pub contracts: Vec<String>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Task {
    pub id: String,
    pub app: String,
    pub agent: String,
    pub created_at: Timestamp,
    pub ends_at: Timestamp,
    /// Such as `app portal`; `None` if it is running, or has expired.
    pub ended_by: Option<String>,
    pub steps: i64,
    /// `None` once retention has erased them.
    pub terms: Option<Terms>,
}

/// Who asks about a task. An app knows only of its own.
#[derive(Clone, Debug)]
pub enum Party {
    App(String),
    Approver(Approver),
}

#[derive(Debug, thiserror::Error)]
pub enum TaskError {
    #[error("there is no such task")]
    NotFound,
    #[error("this app may not start tasks for that agent")]
    ForeignAgent,
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Unavailable(String),
}

pub(crate) type Result<T> = std::result::Result<T, TaskError>;

#[derive(Clone)]
pub struct Tasks(pub(crate) Arc<Engine>);

impl Engine {
    pub fn tasks(self: &Arc<Self>) -> Tasks {
        Tasks(self.clone())
    }

    pub(crate) async fn task(&self, id: &str) -> Result<Task> {
        Task::read(self.store.tasks().get(id).await?.ok_or(TaskError::NotFound)?)
    }

    /// The running task of an agent that was made to accept handoffs from the task `sender`.
    pub(crate) async fn accepting(&self, sender: &str, agent: &str) -> Result<Option<Task>> {
        let found = self.store.tasks().accepting(sender, agent, Timestamp::now().as_millisecond()).await?;
        found.map(Task::read).transpose()
    }

    fn app(&self, name: &str) -> Option<&App> {
        self.settings.apps.iter().find(|app| app.name == name)
    }
}

impl Tasks {
    pub fn has_apps(&self) -> bool {
        !self.0.settings.apps.is_empty()
    }

    pub async fn get(&self, party: &Party, id: &str) -> Result<Task> {
        let task = self.0.task(id).await?;
        party.app().is_none_or(|app| app == task.app).then_some(task).ok_or(TaskError::NotFound)
    }

    /// Newest first.
    pub async fn list(&self, party: &Party, before: Option<&str>, limit: usize) -> Result<Vec<Task>> {
        self.0.store.tasks().list(party.app(), before, limit).await?.into_iter().map(Task::read).collect()
    }

    /// Whether someone may read the user's words, and the text that the agent was handed.
    pub fn may_read(&self, party: &Party, task: &Task) -> bool {
        let has_role = |approver: &Approver, app: &App| {
            app.viewers.is_empty() || app.viewers.iter().any(|role| approver.roles.contains(role))
        };
        match party {
            Party::App(app) => *app == task.app,
            Party::Approver(approver) => self.0.app(&task.app).is_some_and(|app| has_role(approver, app)),
        }
    }
}

impl Party {
    fn app(&self) -> Option<&str> {
        if let Self::App(name) = self { Some(name) } else { None }
    }
}

impl Task {
    fn read(row: TaskRow) -> Result<Self> {
        let TaskRow { id, app, agent, created_at, ends_at, ended_by, steps, content } = row;
        let [created_at, ends_at] = [created_at, ends_at].map(|at| Timestamp::from_millisecond(at).unwrap_or_default());
        let terms = content.as_deref().map(serde_json::from_str).transpose()?;
        Ok(Self { id, app, agent, created_at, ends_at, ended_by, steps, terms })
    }

    pub fn is_running(&self) -> bool {
        self.ended_by.is_none() && Timestamp::now() < self.ends_at
    }

    pub fn state(&self) -> &'static str {
        match self.ended_by {
            Some(_) => "ended",
            None if self.is_running() => "active",
            None => "expired",
        }
    }
}

impl From<StoreError> for TaskError {
    fn from(error: StoreError) -> Self {
        Self::Unavailable(error.to_string())
    }
}

/// Serde's own words could quote a stored value.
impl From<serde_json::Error> for TaskError {
    fn from(_: serde_json::Error) -> Self {
        Self::Unavailable("a stored task cannot be read".into())
    }
}

impl From<TaskError> for Refusal {
    fn from(error: TaskError) -> Self {
        match error {
            TaskError::NotFound => Self::TaskEnded,
            _ => {
                tracing::warn!("{error}");
                Self::NO_STORE
            }
        }
    }
}
