//! The handle through which the rest of the program reaches one upstream.

use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};

use crate::{
    Client, Failure, Seat, Session, Settings, StartError, Transport,
    link::Route,
    log::PrivateLog,
    rest::RestClient,
    sessions::Sessions,
    stdio::Program,
    streamable,
    supervised::{State, Supervised},
    supervisor::McpServer,
    web::Endpoint,
};

/// One supervised upstream. Clones share it, and dropping the last one stops it.
#[derive(Clone)]
pub struct Upstream(Arc<Inner>);

struct Inner {
    name: String,
    is_local: bool,
    log: Arc<PrivateLog>,
    mode: SessionMode,
    stop: CancellationToken,
    /// What has to clear up after `stop`.
    tasks: TaskTracker,
    _stop_on_drop: DropGuard,
}

enum SessionMode {
    /// All clients use one session.
    Shared(Supervised),
    /// Each agent and user gets a session of their own.
    PerClient(Arc<Sessions>),
}

impl Upstream {
    /// Checks the settings and returns at once; a task on the current Tokio runtime connects, and
    /// reconnects with back-off. A REST service is not contacted until the first call.
    pub fn start(settings: Settings) -> Result<Self, StartError> {
        let log = Arc::new(PrivateLog::open(&settings)?);
        let stop = CancellationToken::new();
        let tasks = TaskTracker::new();
        let supervise = |route| {
            let server = McpServer::new(settings.clone(), route, log.clone(), stop.clone(), tasks.clone());
            if settings.sharing.is_stateless {
                SessionMode::Shared(server.connect())
            } else {
                SessionMode::PerClient(Sessions::start(server))
            }
        };
        let mode = match &settings.transport {
            Transport::Stdio { command, folder, env, sandbox } => {
                supervise(Route::Stdio(Program::new(command, folder, env, sandbox.as_ref())?))
            }
            Transport::Http { url, headers, ca_file } => {
                let endpoint = Endpoint::new(url, headers, ca_file.as_deref(), streamable::ACCEPTED)?;
                supervise(Route::Http(Arc::new(endpoint)))
            }
            Transport::Rest { url, headers, ca_file, oauth, adapter } => {
                let client = RestClient::new(url, headers, ca_file.as_deref(), oauth.as_ref(), &settings, &log)?;
                let client = Arc::new(client);
                let adapter = adapter.as_ref().map(|adapter| adapter.start(client.clone()));
                let session = adapter.map_or_else(|| Session::rest(client.clone()), Session::adapter);
                without_connection(session, Some(client), stop.clone(), &tasks)
            }
            Transport::Custom(adapter) => {
                without_connection(Session::adapter(adapter.start(&settings, log.clone())?), None, stop.clone(), &tasks)
            }
        };
        let is_local = matches!(settings.transport, Transport::Stdio { .. });
        let _stop_on_drop = stop.clone().drop_guard();
        Ok(Self(Arc::new(Inner { name: settings.name, is_local, log, mode, stop, tasks, _stop_on_drop })))
    }

    /// The upstream's name in the config.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whether the upstream is a child process, which sees this machine's files.
    pub fn is_local(&self) -> bool {
        self.0.is_local
    }

    /// Whether it is connected just now. A REST service always counts as that.
    pub fn is_connected(&self) -> bool {
        match &self.0.mode {
            SessionMode::Shared(only) => only.is_up(),
            SessionMode::PerClient(sessions) => sessions.lister().is_up(),
        }
    }

    /// The session that lists the tools. It may belong to a client, so an agent's calls go through `enter` instead.
    /// This waits for an attempt that is under way, and fails at once between attempts. A failure here is always
    /// `NotSent`.
    pub async fn session(&self) -> Result<Arc<Session>, Failure> {
        match &self.0.mode {
            SessionMode::Shared(only) => only.session().await,
            SessionMode::PerClient(sessions) => sessions.lister().session().await,
        }
    }

    /// As `session`, with the tools that `client` is to be shown. It starts no session, and is not for calls.
    pub async fn listing_for(&self, client: &Client) -> Result<Arc<Session>, Failure> {
        match &self.0.mode {
            SessionMode::Shared(only) => only.session().await,
            SessionMode::PerClient(sessions) => sessions.listing_for(client).await,
        }
    }

    /// As `session`, for a call of `client`. Its own session is started if it needs one and has none.
    pub async fn enter(&self, client: &Client) -> Result<Seat, Failure> {
        match &self.0.mode {
            SessionMode::Shared(only) => only.session().await.map(Seat::shared),
            SessionMode::PerClient(sessions) => sessions.enter(client).await,
        }
    }

    /// Takes the place of `earlier`, whose clients are then told that their state is lost.
    pub fn take_over_from(&self, earlier: &Self) {
        if let (SessionMode::PerClient(new), SessionMode::PerClient(old)) = (&self.0.mode, &earlier.0.mode) {
            new.take_over_from(old);
        }
    }

    /// Appends `detail` to the private log, scrubbed of configured secrets and cut to a bound.
    pub fn note(&self, what: &str, detail: &[u8]) {
        self.0.log.note(what, detail);
    }

    /// Ends every HTTP session, or every child and its process group, and waits until that is done.
    /// A refresh token that is being rotated is saved first.
    pub async fn stop(&self) {
        self.0.stop.cancel();
        self.0.tasks.close();
        self.0.tasks.wait().await;
    }
}

/// The session of a REST service or an adapter. It has no lasting connection to lose, so it is ready until `stop`.
fn without_connection(
    session: Session,
    client: Option<Arc<RestClient>>,
    stop: CancellationToken,
    tasks: &TaskTracker,
) -> SessionMode {
    let session = Arc::new(session);
    let (publish, state) = watch::channel(State::Ready { first: session.clone(), session, tool_changes: 0 });
    let only = Supervised::new(state, stop.clone());
    tasks.spawn(async move {
        stop.cancelled().await;
        publish.send_replace(State::Down(Failure::stopped()));
        if let Some(client) = client {
            client.finish_refresh().await;
        }
    });
    SessionMode::Shared(only)
}
