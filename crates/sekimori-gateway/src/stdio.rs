//! The gateway of `stdio --agent`. A client starts that process and keeps it for days, and no operator knows its id
//! to send it a signal. So it reloads by itself whenever the operator's files change, before it answers again.

use std::sync::Arc;
use std::{io, mem};

use sekimori_core::Problem;
use sekimori_doors::{StdioDoor, serve_stdio};
use sekimori_engine::{Caller, Engine};
use tokio::io::{stdin, stdout};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Gateway;
use crate::config::Config;
use crate::problems::{Context, Problems, Reporter, Result};
use crate::watch::{POLL, Watched};

/// The token is not taken from a flag, since other accounts can read a command line.
const TASK_TOKEN: &str = "SEKIMORI_TASK_TOKEN";

/// Whom the process serves.
struct ServedAgent<'a> {
    agent: &'a str,
    task_token: Option<String>,
}

/// What runs for one gateway while it is in force.
struct Generation {
    door: Arc<StdioDoor>,
    /// Ends this generation's worker for approvals.
    stop_approvals: CancellationToken,
    /// Cancelled when the door has answered its last request.
    unused: CancellationToken,
}

/// Watches the operator's files, and replaces the gateway when they change.
struct Reloader<'a> {
    served: &'a ServedAgent<'a>,
    gateway: &'a mut Gateway,
    generation: Generation,
    watched: Watched,
    /// Why nothing is served just now.
    fault: Option<String>,
    tasks: TaskTracker,
    shutdown: &'a CancellationToken,
}

/// Serves `agent` on stdin and stdout until the input ends or `shutdown`. If `SEKIMORI_TASK_TOKEN` is set, the agent
/// runs in that task.
pub async fn serve_stdio_agent(
    config: &Arc<Config>,
    agent: &str,
    report: Reporter,
    shutdown: &CancellationToken,
) -> Result<()> {
    let task_token = std::env::var_os(TASK_TOKEN).map(|token| token.to_string_lossy().into_owned());
    let served = &ServedAgent { agent, task_token };
    served.check(config)?;
    let watched = Watched::about_to_load(config);
    Gateway::run(config, report, shutdown, async |gateway| {
        let tasks = TaskTracker::new();
        let generation = Generation::begin(gateway, served.caller(gateway).await?, &tasks, shutdown);
        let reloader = Reloader { served, gateway, generation, watched, fault: None, tasks, shutdown };
        // The reloader runs beside the door, so that a reload which has begun is never dropped halfway.
        let (ask, asked) = mpsc::channel(1);
        let current_door = async move || {
            let (reply, door) = oneshot::channel();
            ask.send(reply).await.map_err(|_| io::ErrorKind::NotConnected)?;
            door.await.map_err(io::Error::other)
        };
        let serving = shutdown.run_until_cancelled(serve_stdio(current_door, stdin(), stdout()));
        match tokio::join!(serving, Box::pin(reloader.run(asked))).0 {
            // The client has gone, which is how a stdio session may end.
            Some(Err(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            ended => ended.unwrap_or(Ok(())).context("cannot talk to the client"),
        }
    })
    .await
}

impl ServedAgent<'_> {
    fn check(&self, config: &Config) -> Result<()> {
        config.require_agent(self.agent)?;
        if self.task_token.is_none() && config.acts_only_through_tasks(self.agent) {
            let problem = Problem::new(format!("agent `{}` acts only through tasks", self.agent));
            return Err(problem.hint(format!("have its app put a task's token into {TASK_TOKEN}")).into());
        }
        Ok(())
    }

    async fn caller(&self, gateway: &Gateway) -> Result<Caller> {
        let agent = self.agent;
        let Some(token) = &self.task_token else { return gateway.caller(agent) };
        match gateway.engine.caller_by_task_token(token).await.context("cannot look the task up")? {
            Some(caller) if caller.name() == agent => Ok(caller),
            _ => Err(Problems::one(format!("{TASK_TOKEN} is not the token of a running task of agent `{agent}`"))),
        }
    }
}

impl Generation {
    fn begin(gateway: &Gateway, caller: Caller, tasks: &TaskTracker, shutdown: &CancellationToken) -> Generation {
        let engine = &gateway.engine;
        let stop_approvals = shutdown.child_token();
        let unused = CancellationToken::new();
        tasks.spawn(Engine::tend_approvals(engine.clone(), Some(caller.clone()), stop_approvals.clone()));
        let door = StdioDoor::new(engine.clone(), caller, gateway.config.limits.door, unused.clone().drop_guard());
        Generation { door: Arc::new(door), stop_approvals, unused }
    }

    /// Takes its gateway apart, once that has answered the requests that it began.
    async fn retire(self, gateway: Gateway) {
        let Generation { door, stop_approvals, unused } = self;
        drop(door);
        stop_approvals.cancel();
        // A browser would go on making requests under the old policy.
        gateway.upstreams.close_browsers().await;
        unused.cancelled().await;
        gateway.stop().await;
    }
}

impl Reloader<'_> {
    /// Answers each question for the current door, until nobody is left to ask.
    async fn run(mut self, mut asked: mpsc::Receiver<oneshot::Sender<Arc<StdioDoor>>>) {
        loop {
            // A browser and the approvals go on while the client is silent, so the files are looked at then too.
            let question = match timeout(POLL, asked.recv()).await {
                Ok(None) => break,
                Ok(question) => question,
                Err(_) => None,
            };
            // The cause of a fault can lie outside the watched files, as a missing secret does.
            let is_retry = self.fault.is_some() && question.is_some();
            if is_retry || self.watched.has_changed(self.fault.is_none().then_some(self.gateway)) {
                self.reload().await;
            }
            if let Some(reply) = question {
                // The door asks and then waits, unless the process is ending.
                reply.send(self.generation.door.clone()).ok();
            }
        }
        self.generation.stop_approvals.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    async fn reload(&mut self) {
        match Box::pin(self.load_next()).await {
            Ok((next, caller)) => {
                let generation = Generation::begin(&next, caller, &self.tasks, self.shutdown);
                let old_gateway = mem::replace(self.gateway, next);
                let old_generation = mem::replace(&mut self.generation, generation);
                self.tasks.spawn(old_generation.retire(old_gateway));
                self.fault = None;
                self.gateway.record_reload(true).await;
                tracing::info!(
                    "the files have changed: version {} is in force",
                    self.gateway.engine.rulebook().version()
                );
            }
            Err(problems) => self.suspend(&problems).await,
        }
    }

    async fn load_next(&mut self) -> Result<(Gateway, Caller)> {
        let config = Arc::new(Config::load(&self.gateway.config.path)?);
        self.watched = Watched::about_to_load(&config);
        self.served.check(&config)?;
        if self.gateway.location != config.store.location()? {
            return Err(Problems::one("`store` has changed, which takes a restart"));
        }
        let next = Gateway::start(config, Some(self.gateway), self.gateway.report, self.shutdown).await?;
        match self.served.caller(&next).await {
            Ok(caller) => Ok((next, caller)),
            Err(problems) => {
                next.stop().await;
                Err(problems)
            }
        }
    }

    /// The edit that does not load may be the one that takes a right away, so the last good files cannot stay in force.
    async fn suspend(&mut self, problems: &Problems) {
        self.generation.door.suspend();
        let cause = Some(problems.to_string());
        if self.fault == cause {
            return;
        }
        self.fault = cause;
        problems.report(self.gateway.report);
        tracing::error!("every request is refused until the above is mended");
        self.gateway.upstreams.close_browsers().await;
        self.gateway.record_reload(false).await;
    }
}
