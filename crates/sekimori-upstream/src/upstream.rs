//! The handle through which the rest of the program reaches one upstream.

use std::sync::Arc;

use sekimori_wire::headers::JSON;
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};

use crate::{
    Account, Accounts, Client, Failure, RestAdapterSettings, Seat, Session, Settings, StartError, Transport,
    link::Route, log::PrivateLog, oauth::Bearer, rest::RestClient, sessions::Sessions, stdio::Program, streamable,
    supervisor::McpServer, web::Endpoint,
};

/// One supervised upstream. Clones share it, and dropping the last one stops it.
#[derive(Clone)]
pub struct Upstream(Arc<Inner>);

struct Inner {
    name: String,
    is_local: bool,
    log: Arc<PrivateLog>,
    bearer: Option<Bearer>,
    mode: SessionMode,
    stop: CancellationToken,
    /// What has to clear up after `stop`.
    tasks: TaskTracker,
    _stop_on_drop: DropGuard,
}

enum SessionMode {
    /// An MCP server, whose sessions are kept connected.
    Mcp(Arc<Sessions>),
    /// A REST service or an adapter, which has no lasting connection to lose.
    Plain { session: Arc<Session>, rest: Option<Rest> },
}

struct Rest {
    client: RestClient,
    adapter: Option<Arc<dyn RestAdapterSettings>>,
}

impl Rest {
    fn session(&self, account: Option<&Account>) -> Arc<Session> {
        let client = Arc::new(account.map_or_else(|| self.client.clone(), |it| self.client.for_account(it)));
        Arc::new(match &self.adapter {
            Some(adapter) => Session::adapter(adapter.start(client)),
            None => Session::rest(client),
        })
    }
}

impl Upstream {
    /// Checks the settings and returns at once; a task on the current Tokio runtime connects, and
    /// reconnects with back-off. A REST service is not contacted until the first call.
    pub fn start(settings: Settings) -> Result<Self, StartError> {
        let log = Arc::new(PrivateLog::open(&settings)?);
        let stop = CancellationToken::new();
        let tasks = TaskTracker::new();
        let bearer = Bearer::of(&settings, &log)?;
        let supervise = |route| {
            let server = McpServer::new(settings.clone(), route, log.clone(), stop.clone(), tasks.clone());
            SessionMode::Mcp(Sessions::start(server))
        };
        let mode = match &settings.transport {
            Transport::Stdio { command, folder, env, sandbox } => {
                supervise(Route::Stdio(Program::new(command, folder, env, sandbox.as_ref())?))
            }
            Transport::Http { url, headers, ca_file, .. } => {
                let endpoint =
                    Endpoint::new(url, headers, ca_file.as_deref(), streamable::ACCEPTED, bearer.clone(), log.clone())?;
                supervise(Route::Http(endpoint))
            }
            Transport::Rest { url, headers, ca_file, adapter, .. } => {
                let endpoint = Endpoint::new(url, headers, ca_file.as_deref(), JSON, bearer.clone(), log.clone())?;
                let rest = Rest { client: RestClient::new(endpoint, &settings, &log)?, adapter: adapter.clone() };
                SessionMode::Plain { session: rest.session(None), rest: Some(rest) }
            }
            Transport::Custom(adapter) => {
                let session = Arc::new(Session::adapter(adapter.start(&settings, log.clone())?));
                SessionMode::Plain { session, rest: None }
            }
        };
        let is_local = matches!(settings.transport, Transport::Stdio { .. });
        let _stop_on_drop = stop.clone().drop_guard();
        Ok(Self(Arc::new(Inner { name: settings.name, is_local, log, bearer, mode, stop, tasks, _stop_on_drop })))
    }

    /// The upstream's name in the config.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whether the upstream is a child process, which sees this machine's files.
    pub fn is_local(&self) -> bool {
        self.0.is_local
    }

    /// Its accounts, if people sign in to it.
    pub fn accounts(&self) -> Option<&Accounts> {
        self.0.bearer.as_ref()?.accounts()
    }

    /// Whether it is connected just now. A REST service always counts as that.
    pub fn is_connected(&self) -> bool {
        self.live_session().is_some()
    }

    /// The session that lists the tools, if that is connected just now.
    pub fn live_session(&self) -> Option<Arc<Session>> {
        match &self.0.mode {
            SessionMode::Mcp(sessions) => sessions.lister().live(),
            SessionMode::Plain { session, .. } => Some(session.clone()),
        }
    }

    /// Every session of an MCP server that is connected just now. Each can have other tools.
    pub fn live_sessions(&self) -> Vec<Arc<Session>> {
        match &self.0.mode {
            SessionMode::Mcp(sessions) => sessions.live(),
            SessionMode::Plain { .. } => Vec::new(),
        }
    }

    /// The session that lists the tools. It may belong to a client, so an agent's calls go through `enter` instead.
    /// This waits for an attempt that is under way, and fails at once between attempts. A failure here is always
    /// `NotSent`.
    pub async fn session(&self) -> Result<Arc<Session>, Failure> {
        match &self.0.mode {
            SessionMode::Mcp(sessions) => sessions.lister().session().await,
            SessionMode::Plain { .. } if self.0.stop.is_cancelled() => Err(Failure::stopped()),
            SessionMode::Plain { session, .. } => Ok(session.clone()),
        }
    }

    /// As `session`, with the tools that `client` is to be shown. It starts no session, and is not for calls.
    pub async fn listing_for(&self, client: &Client) -> Result<Arc<Session>, Failure> {
        match &self.0.mode {
            SessionMode::Mcp(sessions) => sessions.listing_for(client).await,
            SessionMode::Plain { .. } => self.session().await,
        }
    }

    /// As `session`, for a call of `client` in the name of `account`. Its own session is started if it needs one.
    pub async fn enter(&self, client: &Client, account: Option<Account>) -> Result<Seat, Failure> {
        match (&self.0.mode, account) {
            (SessionMode::Mcp(sessions), account) => sessions.enter(client, account).await,
            (SessionMode::Plain { rest: Some(rest), .. }, Some(account)) => {
                self.session().await.map(|_| Seat::shared(rest.session(Some(&account))))
            }
            (SessionMode::Plain { .. }, _) => self.session().await.map(Seat::shared),
        }
    }

    /// Takes the place of `earlier`, whose clients are then told that their state is lost.
    pub fn take_over_from(&self, earlier: &Self) {
        if let (SessionMode::Mcp(new), SessionMode::Mcp(old)) = (&self.0.mode, &earlier.0.mode) {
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
        if let Some(bearer) = &self.0.bearer {
            bearer.finish_refresh().await;
        }
    }
}
