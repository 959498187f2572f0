//! The handle through which the rest of the program reaches one upstream.

use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    Failure, Session, Settings, StartError, Transport,
    adapter::Adapter,
    link::Route,
    log::PrivateLog,
    rest::RestClient,
    stdio::Program,
    streamable,
    supervisor::{State, Supervisor},
    web::Endpoint,
};

/// One supervised upstream. Clones share it, and dropping the last one stops it.
#[derive(Clone)]
pub struct Upstream(Arc<Shared>);

struct Shared {
    name: String,
    is_local: bool,
    log: Arc<PrivateLog>,
    state: watch::Receiver<State>,
    stop: CancellationToken,
    _stop_on_drop: DropGuard,
}

impl Upstream {
    /// Checks the settings and returns at once; a task on the current Tokio runtime connects, and
    /// reconnects with back-off. A REST service is not contacted until the first call.
    pub fn start(settings: Settings) -> Result<Self, StartError> {
        let log = Arc::new(PrivateLog::open(&settings)?);
        let (publish, state) = watch::channel(State::Connecting);
        let stop = CancellationToken::new();
        let supervise = |route, publish| {
            tokio::spawn(Supervisor::new(settings.clone(), route, log.clone(), publish).run(stop.clone()));
        };
        match &settings.transport {
            Transport::Stdio { command, folder, env } => {
                supervise(Route::Stdio(Program::new(command, folder, env)?), publish);
            }
            Transport::Http { url, headers, ca_file } => {
                let endpoint = Endpoint::new(url, headers, ca_file.as_deref(), streamable::ACCEPTED)?;
                supervise(Route::Http(Arc::new(endpoint)), publish);
            }
            Transport::Rest { url, headers, ca_file, oauth, api } => {
                let client = RestClient::new(url, headers, ca_file.as_deref(), oauth.as_ref(), &settings, &log)?;
                let client = Arc::new(client);
                let adapter = api.as_ref().map(|api| Adapter::over_rest(api, client.clone()));
                let session = adapter.map_or_else(|| Session::rest(client.clone()), Session::adapter);
                offer(session, Some(client), publish, stop.clone());
            }
            Transport::Mail(mailbox) => {
                offer(Session::adapter(Adapter::for_mailbox(mailbox, &settings, &log)?), None, publish, stop.clone());
            }
        }
        let is_local = matches!(settings.transport, Transport::Stdio { .. });
        let _stop_on_drop = stop.clone().drop_guard();
        Ok(Self(Arc::new(Shared { name: settings.name, is_local, log, state, stop, _stop_on_drop })))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whether the upstream is a child process, which sees this machine's files.
    pub fn is_local(&self) -> bool {
        self.0.is_local
    }

    /// Whether it is connected just now. A REST service always counts as that.
    pub fn is_up(&self) -> bool {
        matches!(&*self.0.state.borrow(), State::Ready { session, .. } if !session.is_lost())
    }

    /// The live session. This waits for an attempt that is under way, and fails at once between
    /// attempts. A failure here is always `NotSent`.
    pub async fn session(&self) -> Result<Arc<Session>, Failure> {
        let notices = match &*self.0.state.borrow() {
            State::Ready { session, .. } => session.notices(),
            _ => 0,
        };
        if let Some(outcome) = self.0.state.borrow().outcome(notices) {
            return outcome;
        }
        let mut state = self.0.state.clone();
        loop {
            if let Some(outcome) = state.borrow_and_update().outcome(notices) {
                return outcome;
            }
            state.changed().await.map_err(|_| Failure::stopped())?;
        }
    }

    /// Appends `detail` to the private log, scrubbed of configured secrets and cut to a bound.
    pub fn note(&self, what: &str, detail: &[u8]) {
        self.0.log.note(what, detail);
    }

    /// Ends the HTTP session, or the child and its process group, and waits until that is done.
    /// A refresh token that is being rotated is saved first.
    pub async fn stop(&self) {
        self.0.stop.cancel();
        let mut state = self.0.state.clone();
        while state.changed().await.is_ok() {}
    }
}

/// These have no lasting connection to lose, so their one session is ready until `stop`.
fn offer(session: Session, client: Option<Arc<RestClient>>, state: watch::Sender<State>, stop: CancellationToken) {
    state.send_replace(State::Ready { session: Arc::new(session), notices: 0 });
    tokio::spawn(async move {
        stop.cancelled().await;
        state.send_replace(State::Down(Failure::stopped()));
        if let Some(client) = client {
            client.settle().await;
        }
    });
}
