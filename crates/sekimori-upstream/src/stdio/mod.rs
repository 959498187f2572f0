//! MCP over a child's stdin and stdout. One task owns the child and its pipes; callers reach it
//! through a queue.

mod child;
mod pipes;
mod queue;
mod stray;

use std::{pin::pin, sync::Arc, time::Duration};

use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

pub(crate) use self::child::Program;
use self::{
    child::{Child, Pipes},
    queue::CallQueue,
};
use crate::{
    Failure, FailureKind,
    link::{Context, Outcome},
    outgoing::Request,
};

/// How long to read what a dead child left in its pipes. A process that escaped the group could
/// hold them open for ever.
const LAST_WORDS: Duration = Duration::from_millis(250);

pub(crate) struct StdioLink {
    calls: Arc<CallQueue>,
    context: Arc<Context>,
    stop: CancellationToken,
    ended: CancellationToken,
}

impl StdioLink {
    pub(crate) fn spawn(program: &Program, context: Arc<Context>) -> Result<Self, Failure> {
        let (child, pipes) = program.spawn()?;
        let (stop, ended) = (CancellationToken::new(), CancellationToken::new());
        let link = Self { calls: Arc::default(), context: context.clone(), stop, ended };
        let running = run_child(child, pipes, link.calls.clone(), context, link.stop.clone());
        let ended = link.ended.clone().drop_guard();
        tokio::spawn(async move {
            running.await;
            drop(ended);
        });
        Ok(link)
    }

    /// Many children work on one call at a time. A call's time therefore starts anew whenever the child answers one
    /// that was ahead of it, and lasts while that one or the call itself reports progress.
    pub(crate) async fn ask(&self, request: Request, mut deadline: Instant) -> Outcome {
        let id = request.id;
        let patience = deadline.saturating_duration_since(Instant::now());
        let mut call = self.calls.submit(request)?;
        loop {
            if let Ok(outcome) = timeout_at(deadline, call.outcome()).await {
                return outcome;
            }
            match call.moved_up_at().map(|time| time + patience).max(self.context.reports.extension(..=id)) {
                Some(later) if later > deadline => deadline = later,
                _ => return Err(Failure::unanswered().with_delivery(call.withdraw())),
            }
        }
    }

    pub(crate) fn may_be_occupied(&self) -> bool {
        self.calls.may_be_occupied()
    }

    pub(crate) fn tell(&self, body: Vec<u8>) {
        self.calls.post(body);
    }

    pub(crate) async fn close(&self) {
        self.stop.cancel();
        self.ended.cancelled().await;
    }

    /// How the child ended, once it has.
    pub(crate) fn ending(&self) -> Option<Failure> {
        self.calls.ending()
    }
}

impl Drop for StdioLink {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

/// Runs the pipes until the child ends or must end, then clears up after it.
async fn run_child(
    mut child: Child,
    Pipes { stdin, stdout, stderr }: Pipes,
    calls: Arc<CallQueue>,
    context: Arc<Context>,
    stop: CancellationToken,
) {
    let errors = AbortOnDropHandle::new(tokio::spawn(pipes::log_stderr(stderr, context.clone())));
    let mut reading = pin!(pipes::read_stdout(stdout, &calls, &context));
    // Leaving the `select!` closes stdin, which asks the child to exit.
    let read = tokio::select! {
        outcome = &mut reading => Some(outcome),
        () = pipes::write_stdin(stdin, &calls) => None,
        () = child.exited() => None,
        () = stop.cancelled() => None,
    };
    context.signals.lose(Failure::uncertain(FailureKind::Down, "the program ended"));

    let mut ending = pin!(child.end());
    let failure = match read {
        Some(outcome) => outcome.err().unwrap_or(ending.await),
        // Replies that are still on their way complete calls that would otherwise be uncertain.
        None => tokio::select! {
            _ = &mut reading => ending.await,
            failure = &mut ending => {
                let _ = timeout(LAST_WORDS, reading).await;
                failure
            }
        },
    };
    let _ = timeout(LAST_WORDS, errors).await;
    calls.close(failure);
}
