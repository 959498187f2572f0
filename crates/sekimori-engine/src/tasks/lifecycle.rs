//! Starts and ends tasks. A task's approvals end with it.

use std::collections::BTreeSet;
use std::time::Duration;

use miette::Diagnostic;
use sekimori_core::{Problem, digest_of};
use sekimori_store::Event;
use sekimori_store::tasks::TaskRow;

use super::{Party, Result, Task, TaskError, Tasks, Terms};
use crate::Engine;

/// Tells a task's token from any other, so that a stranger's guess costs no query.
pub(super) const TOKEN_PREFIX: &str = "skt_";
const USUAL_TTL: Duration = Duration::from_secs(60 * 60);
/// The longest that a task can last.
pub const LONGEST_TTL: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// Bytes of a request, and of a policy.
const LONGEST_TEXT: usize = 64 << 10;

impl Tasks {
    /// Starts a task, and returns it with its token. Only a digest of the token is kept.
    pub async fn start(
        &self,
        app: &str,
        agent: &str,
        mut terms: Terms,
        ttl: Option<Duration>,
    ) -> Result<(Task, String)> {
        let engine = &self.0;
        let event = Event { action: "sekimori.task.start".into(), app: Some(app.to_owned()), ..Event::default() };
        engine.store.audit().check()?;
        if !engine.app(app).is_some_and(|app| app.agents.iter().any(|own| own == agent)) {
            let reason = Some("the app may not start that agent");
            engine.store.audit().append(Event { outcome: "denied", reason, ..event }).await.ok();
            return Err(TaskError::ForeignAgent);
        }
        let ttl = ttl.unwrap_or(USUAL_TTL);
        check(&terms, ttl)?;
        terms.contracts = self.contracts(app, agent, &terms.accepts_from).await?;
        engine.narrow(engine.rulebook(), agent, &terms).await.map_err(misfit)?;
        let (id, now) = (crate::random_id().ok_or_else(no_randomness)?, engine.clock().now());
        let row = TaskRow {
            id: id.clone(),
            app: app.to_owned(),
            agent: agent.to_owned(),
            created_at: now.as_millisecond(),
            ends_at: (now + ttl).as_millisecond(),
            ended_by: None,
            steps: 0,
            content: Some(serde_json::to_string(&terms)?),
        };
        engine.store.tasks().insert(&row, &terms.accepts_from).await?;
        let token = self.new_token(&id).await?;
        let event = Event { outcome: "done", agent: Some(agent.to_owned()), task: Some(id), ..event };
        engine.store.audit().append_durably(event).await?;
        Ok((engine.read_task(row)?, token))
    }

    /// The contracts between these tasks' agents and the new task's.
    async fn contracts(&self, app: &str, agent: &str, senders: &[String]) -> Result<Vec<String>> {
        let (rulebook, mut names) = (self.0.rulebook(), BTreeSet::new());
        let refuse = |why: &str| Err(TaskError::Invalid(format!("`accepts_from` names a task {why}")));
        for id in senders {
            let sender = match self.get(&Party::App(app.to_owned()), id).await {
                Err(TaskError::NotFound) => return refuse("that is not one of this app's"),
                found => found?,
            };
            let between = rulebook.contracts().map(|all| all.between(&sender.agent, agent)).unwrap_or_default();
            if between.is_empty() {
                return refuse("whose agent has no contract with this one");
            }
            if self.accepting(id, agent).await?.is_some() {
                return refuse("that another running task of this agent accepts from");
            }
            names.extend(between);
        }
        Ok(names.into_iter().collect())
    }

    /// Ending a task that is over changes nothing. It works even while the audit log does not.
    pub async fn end(&self, party: &Party, id: &str) -> Result<Task> {
        let (by, app, approver) = match party {
            Party::App(name) => (format!("app {name}"), Some(name.clone()), None),
            Party::Approver(approver) => (approver.name.clone(), None, Some(approver.name.clone())),
        };
        self.0.end(&self.get(party, id).await?, &by, Event { app, approver, ..Event::default() }).await?;
        self.0.task(id).await
    }

    /// Ends a task on the boundary's own decision. `by` is shown as who ended it, and `reason` is audited.
    pub async fn abort(&self, task: &Task, by: &str, reason: &'static str) -> Result<()> {
        self.0.end(task, by, Event { reason: Some(reason), ..Event::default() }).await
    }

    /// Makes a further token for a task. Only its digest is kept.
    pub async fn new_token(&self, task: &str) -> Result<String> {
        let token = format!("{TOKEN_PREFIX}{}", hex::encode(crate::engine::random::<32>().ok_or_else(no_randomness)?));
        self.0.store.tasks().add_token(task, &token_digest(&token)).await?;
        Ok(token)
    }
}

impl Engine {
    async fn end(&self, task: &Task, by: &str, event: Event) -> Result<()> {
        let (agent, action) = (Some(task.agent.clone()), "sekimori.task.end".into());
        let event = Event { agent, task: Some(task.id.clone()), action, outcome: "done", ..event };
        self.store.tasks().end(&task.id, by, self.now_in_millis(), event).await?;
        // If this fails the worker does it, and meanwhile the last check stops each approval.
        self.close(&task.agent, &task.id).await.ok();
        Ok(())
    }

    pub(crate) async fn close_ended_tasks(&self) -> Result<()> {
        for task in self.store.tasks().unclosed(self.now_in_millis()).await? {
            self.close(&task.agent, &task.id).await?;
        }
        Ok(())
    }

    async fn close(&self, agent: &str, task: &str) -> Result<()> {
        self.withdraw_all(agent, task).await.map_err(|error| TaskError::Unavailable(error.to_string()))?;
        Ok(self.store.tasks().close(task).await?)
    }
}

pub(super) fn token_digest(token: &str) -> String {
    digest_of(&token.into())
}

fn check(terms: &Terms, ttl: Duration) -> Result<()> {
    let faults = [
        (terms.request.len() > LONGEST_TEXT, "`request` is longer than 64 KiB"),
        (terms.policy.as_ref().is_some_and(|policy| policy.len() > LONGEST_TEXT), "`policy` is longer than 64 KiB"),
        (terms.accepts_from.len() > 100, "`accepts_from` names more than 100 tasks"),
        (ttl.is_zero() || ttl > LONGEST_TTL, "`ttl` must be above zero and at most 30 days"),
    ];
    faults.into_iter().find(|fault| fault.0).map_or(Ok(()), |(_, message)| Err(TaskError::Invalid(message.into())))
}

fn misfit(problems: Vec<Problem>) -> TaskError {
    let line = |it: &Problem| it.help().map_or_else(|| it.to_string(), |hint| format!("{it} ({hint})"));
    TaskError::Invalid(problems.iter().map(line).collect::<Vec<_>>().join("\n"))
}

fn no_randomness() -> TaskError {
    TaskError::Unavailable("the system gives no random numbers".into())
}
