//! What the engine sends requests to. A new kind of backend implements [`Backend::connect`] and [`Connection::send`].
//! Every other method has a default that suits a service with no sessions and no files.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;
use sekimori_core::{Attachment, FileFacts, FileLookup, FileQuery, Plan, Request, Rulebook, ToolReply, User};
use serde_json::Value;
use tokio::sync::watch;

use crate::{Caller, Engine, Refusal, Task};

/// A service behind the boundary. It holds no policy: whatever it is handed has passed the gate, and whatever it
/// answers is shaped before an agent sees it.
#[async_trait]
pub trait Backend: Send + Sync {
    /// Opens the connection for one call, before the call is judged. It must send nothing that has an effect.
    async fn connect(&self, call: CallInfo<'_>) -> Result<Box<dyn Connection>, Refusal>;

    /// Those of a caller's tools that the backend still defines as they were pinned. Only these are listed.
    async fn offered<'a>(&self, _caller: &Caller, plans: &'a [Arc<Plan>]) -> Vec<&'a Arc<Plan>> {
        plans.iter().collect()
    }

    /// Learns that a user who has an approval waiting has come with this access token. A backend that trades such
    /// tokens for its own can do so now, since the approved call will run without one.
    async fn renew_account(&self, _user: &User, _token: &SecretString) {}

    /// Whether it is connected just now, for the metrics. `None` if there is no connection to speak of.
    fn is_up(&self) -> Option<bool> {
        None
    }

    /// Whether the boundary may make one of its reads unasked, as for `explain` or to check a quotation.
    fn has_harmless_reads(&self) -> bool {
        true
    }

    /// What an agent is told to do once an approval [admits a retry](sekimori_core::ApprovalMode::AdmitRetry).
    fn retry_advice(&self) -> &'static str {
        "Make the same request again, once."
    }
}

/// One call's connection to a backend.
///
/// A [`Request`] is the only thing that it can be asked to send, and only the core can make one: as a look-up, or for a
/// call that the gate has cleared.
///
/// ```no_run
/// # use sekimori_core::*;
/// # use sekimori_engine::*;
/// async fn send(connection: &mut dyn Connection, cleared: Cleared) {
///     connection.send(cleared.request()).await.ok();
/// }
/// ```
///
/// A held call has no request to give:
///
/// ```compile_fail,E0599
/// # use sekimori_core::*;
/// # use sekimori_engine::*;
/// async fn send(connection: &mut dyn Connection, cleared: Held) {
///     connection.send(cleared.request()).await.ok();
/// }
/// ```
///
/// A request cannot be given other arguments once it is cleared:
///
/// ```no_run
/// # use sekimori_core::*;
/// fn copy(cleared: Cleared) -> Request {
///     let request = cleared.request().clone();
///     request
/// }
/// ```
///
/// ```compile_fail,E0616
/// # use sekimori_core::*;
/// fn copy(cleared: Cleared) -> Request {
///     let mut request = cleared.request().clone();
///     request.arguments.clear();
///     request
/// }
/// ```
///
/// A held call is released by the warrant of an approval that is being dispatched, and not by its own digest:
///
/// ```no_run
/// # use sekimori_core::*;
/// fn release(held: Box<Held>, status: Status) -> Option<Cleared> {
///     held.release(&status.warrant()?)
/// }
/// ```
///
/// ```compile_fail,E0451
/// # use sekimori_core::*;
/// fn release(held: Box<Held>, status: Status) -> Option<Cleared> {
///     held.release(&Warrant { digest: status.digest })
/// }
/// ```
#[async_trait]
pub trait Connection: Send + Sync {
    /// Sends a request. A write is sent at most once. If it may have run although this fails, the error must be
    /// [`Refusal::Unknown`], since [`Refusal::Failed`] tells the agent that nothing happened.
    async fn send(&mut self, request: &Request) -> Result<ToolReply, Refusal>;

    /// Sends the reads by which rules learn about records, and answers them in order.
    async fn look_up(&mut self, requests: &[&Request]) -> Result<Vec<ToolReply>, Refusal> {
        let mut replies = Vec::new();
        for request in requests {
            replies.push(self.send(request).await?);
        }
        Ok(replies)
    }

    /// Answers the core's questions about the files that the backend serves.
    async fn look_at_files(&mut self, _lookup: FileLookup) -> Result<FoundFiles, Refusal> {
        Err(Refusal::NO_FILES)
    }

    /// Digests the files that a held call names by their paths, so that its approval binds their content.
    async fn digest_files(&mut self, _paths: &[String]) -> Result<Vec<Attachment>, Refusal> {
        Err(Refusal::FILES_ELSEWHERE)
    }

    /// Checks a decoded call before the rules see it. It returns the roles that must approve the call whatever the
    /// rules say. It can therefore refuse or hold a call, and never permit one.
    async fn screen(&mut self, _arguments: &Value) -> Result<Vec<String>, Refusal> {
        Ok(Vec::new())
    }

    /// The id of the account in which the call runs, if people sign in to the backend. An approval binds it.
    fn account(&self) -> Option<&str> {
        None
    }

    /// Fails if it is already known that the call could not be sent, so that no budget is charged for it.
    fn check_ready(&self) -> Result<(), Refusal> {
        Ok(())
    }

    /// Waits until the backend can take a write. The engine makes its last checks after this wait, and keeps the
    /// turn until the write has been answered.
    async fn wait_for_turn(&mut self) -> Result<BackendTurn, Refusal> {
        Ok(Box::new(()))
    }

    /// Learns that the call is held, and may be dispatched at any time within `wait`.
    fn expect_later(&self, _wait: Duration) {}
}

/// A write's turn with its backend, which ends when this is dropped.
pub type BackendTurn = Box<dyn Send + Sync>;

/// How far a call has got. It has no words, since no policy would have judged them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ProgressReport {
    /// How much is done, in the backend's own unit.
    pub done: f64,
    /// How much there is to do, if that is known.
    pub total: Option<f64>,
}

/// Takes a call's reports of progress, and keeps the latest.
pub type ProgressSink = watch::Sender<Option<ProgressReport>>;

/// Whose call a connection is for.
#[derive(Clone, Copy)]
pub struct CallInfo<'a> {
    /// The engine, for a backend that makes further calls through the gate.
    pub engine: &'a Arc<Engine>,
    /// The rulebook that judges the call.
    pub rulebook: &'a Rulebook,
    /// The agent and the tool.
    pub plan: &'a Arc<Plan>,
    /// The task that the agent works on.
    pub task: Option<&'a Task>,
    /// The person whom the agent acts for.
    pub user: Option<&'a User>,
    /// The access token with which the agent came for that person. It must go nowhere but to its own provider.
    pub user_token: Option<&'a SecretString>,
    /// Where to report progress, if the agent has asked for that and may have it.
    pub progress: Option<&'a ProgressSink>,
    /// Whether the agent is waiting for the reply, as it is not for an approved call.
    pub is_direct: bool,
    /// Whether the engine already holds the turn of this call, which an earlier connection waited for.
    pub has_turn: bool,
}

impl CallInfo<'_> {
    /// The caller, for further calls in its name. `None` if its task has ended.
    pub fn caller(&self) -> Option<Caller> {
        let caller = match self.task {
            Some(task) => self.engine.caller_in(task.clone())?,
            None => self.engine.caller(self.plan.agent())?,
        };
        Some(caller.on_behalf_of(self.user.cloned()))
    }
}

/// The answers to a [`FileLookup`].
#[derive(Default)]
pub struct FoundFiles {
    /// Each question with its answer, which is `None` for a path that is outside the backend's folders or unreadable.
    pub answers: Vec<(FileQuery, Option<Vec<FileFacts>>)>,
    /// Whether a path was refused because it is past a limit.
    pub has_met_limit: bool,
}
