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

pub(crate) use self::entering::TaskRulebooks;
pub use self::lifecycle::LONGEST_TTL;
pub use self::origins::Origin;
pub(crate) use self::provenance::RecentLabels;
pub use self::timeline::{Moment, Reading};
use crate::Engine;
use crate::reply::Refusal;

/// A program that starts tasks.
#[derive(Clone, Debug)]
pub struct App {
    /// Its name in the config.
    pub name: String,
    /// The agents for which it may start tasks.
    pub agents: Vec<String>,
    /// The roles that may read its tasks' requests and passages. With none, every approver may.
    pub viewers: Vec<String>,
}

/// What an app says of a task. The agent cannot write any of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Terms {
    /// The user's own words.
    pub request: String,
    /// A Cedar policy that narrows the agent's own for this task.
    pub policy: Option<String>,
    /// The tasks that may hand it data.
    pub accepts_from: Vec<String>,
    /// The contracts under which they may, as the config had them when it started. The boundary fills this in.
    pub contracts: Vec<String>,
}

/// One request of a user's, which an agent works on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Task {
    /// Its id, which is no secret.
    pub id: String,
    /// The app that started it.
    pub app: String,
    /// The agent that works on it.
    pub agent: String,
    /// When it started.
    pub created_at: Timestamp,
    /// When it expires, or when it was ended.
    pub ends_at: Timestamp,
    /// Who ended it, such as `app portal`. `None` if it is running, or has expired.
    pub ended_by: Option<String>,
    /// How many steps its timeline has.
    pub steps: i64,
    /// `None` once retention has erased them.
    pub terms: Option<Terms>,
    read_at: Timestamp,
}

/// Who asks about a task.
#[derive(Clone, Debug)]
pub enum Party {
    /// An app, by its name. It knows only of its own tasks.
    App(String),
    /// A person, who knows of all tasks.
    Approver(Approver),
}

/// Why something could not be done with a task.
#[derive(Debug, thiserror::Error)]
pub enum TaskError {
    /// No task has the id, or it is another app's.
    #[error("there is no such task")]
    NotFound,
    /// The agent is not one of the app's.
    #[error("this app may not start tasks for that agent")]
    ForeignAgent,
    /// The terms do not fit.
    #[error("{0}")]
    Invalid(String),
    /// The store cannot be reached just now.
    #[error("{0}")]
    Unavailable(String),
}

pub(crate) type Result<T> = std::result::Result<T, TaskError>;

/// The tasks of all apps.
#[derive(Clone)]
pub struct Tasks(pub(crate) Arc<Engine>);

impl Engine {
    /// The way to start, end and look at tasks.
    pub fn tasks(self: &Arc<Self>) -> Tasks {
        Tasks(self.clone())
    }

    pub(crate) async fn task(&self, id: &str) -> Result<Task> {
        self.read_task(self.store.tasks().get(id).await?.ok_or(TaskError::NotFound)?)
    }

    fn read_task(&self, row: TaskRow) -> Result<Task> {
        let TaskRow { id, app, agent, created_at, ends_at, ended_by, steps, content } = row;
        let [created_at, ends_at] = [created_at, ends_at].map(|at| Timestamp::from_millisecond(at).unwrap_or_default());
        let terms = content.as_deref().map(serde_json::from_str).transpose()?;
        Ok(Task { id, app, agent, created_at, ends_at, ended_by, steps, terms, read_at: self.clock().now() })
    }

    fn app(&self, name: &str) -> Option<&App> {
        self.settings.apps.iter().find(|app| app.name == name)
    }
}

impl Tasks {
    /// One task, by its id.
    pub async fn get(&self, party: &Party, id: &str) -> Result<Task> {
        let task = self.0.task(id).await?;
        if party.app().is_some_and(|app| app != task.app) {
            return Err(TaskError::NotFound);
        }
        Ok(task)
    }

    /// The tasks that are older than the task `before`, newest first.
    pub async fn list(&self, party: &Party, before: Option<&str>, limit: usize) -> Result<Vec<Task>> {
        let rows = self.0.store.tasks().list(party.app(), before, limit).await?;
        rows.into_iter().map(|row| self.0.read_task(row)).collect()
    }

    /// The running task of an agent that [accepts data](Terms::accepts_from) from the task `sender`.
    pub async fn accepting(&self, sender: &str, agent: &str) -> Result<Option<Task>> {
        let found = self.0.store.tasks().accepting(sender, agent, self.0.now_in_millis()).await?;
        found.map(|row| self.0.read_task(row)).transpose()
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
    /// Whether it was running when it was read from the store.
    pub fn is_running(&self) -> bool {
        self.is_running_at(self.read_at)
    }

    fn is_running_at(&self, now: Timestamp) -> bool {
        self.ended_by.is_none() && now < self.ends_at
    }

    /// `active`, `ended` or `expired`, as it was when it was read from the store.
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
