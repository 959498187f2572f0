//! What callers see of one child or HTTP session that a supervisor keeps connected.

use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{Delivery, Failure, FailureKind, Session};

pub(crate) enum State {
    Connecting,
    Ready {
        session: Arc<Session>,
        /// The session with the tools that were listed on connecting, before any call could change them.
        first: Arc<Session>,
        /// How many announced changes the tools of `session` reflect.
        tool_changes: u64,
    },
    Down(Failure),
}

#[derive(Clone)]
pub(crate) struct Supervised {
    state: watch::Receiver<State>,
    stop: CancellationToken,
}

impl Supervised {
    pub(crate) fn new(state: watch::Receiver<State>, stop: CancellationToken) -> Self {
        Self { state, stop }
    }

    /// The session, if it is connected just now.
    pub(crate) fn live(&self) -> Option<Arc<Session>> {
        match &*self.state.borrow() {
            State::Ready { session, .. } if !session.is_lost() => Some(session.clone()),
            _ => None,
        }
    }

    /// Whether it is between attempts, and the last had no token that the server takes.
    pub(crate) fn lacks_account(&self) -> bool {
        matches!(&*self.state.borrow(), State::Down(failure) if failure.kind == FailureKind::NoAccount)
    }

    /// The live session, once its tools reflect every change that has been announced so far. This waits for an
    /// attempt to connect that is under way, and fails at once between attempts.
    pub(crate) async fn session(&self) -> Result<Arc<Session>, Failure> {
        let announced = match &*self.state.borrow() {
            State::Ready { session, .. } => session.tool_changes(),
            _ => 0,
        };
        self.wait(|state| match state {
            // A new link counts from zero, so it may never reach `announced`.
            State::Ready { session, tool_changes, .. } if *tool_changes >= announced.min(session.tool_changes()) => {
                Some(session)
            }
            _ => None,
        })
        .await
    }

    /// As `session`, with the tools that were listed on connecting.
    pub(crate) async fn first_session(&self) -> Result<Arc<Session>, Failure> {
        self.wait(|state| match state {
            State::Ready { first, .. } => Some(first),
            _ => None,
        })
        .await
    }

    /// Has the supervisor end the child or the HTTP session, and does not wait for that.
    pub(crate) fn stop(&self) {
        self.stop.cancel();
    }

    async fn wait(&self, choose: impl Fn(&State) -> Option<&Arc<Session>>) -> Result<Arc<Session>, Failure> {
        let outcome = |state: &State| match state {
            State::Down(failure) => Some(Err(failure.clone().with_delivery(Delivery::NotSent))),
            _ => choose(state).filter(|session| !session.is_lost()).cloned().map(Ok),
        };
        if let Some(outcome) = outcome(&self.state.borrow()) {
            return outcome;
        }
        let mut state = self.state.clone();
        loop {
            if let Some(outcome) = outcome(&state.borrow_and_update()) {
                return outcome;
            }
            state.changed().await.map_err(|_| Failure::stopped())?;
        }
    }
}
