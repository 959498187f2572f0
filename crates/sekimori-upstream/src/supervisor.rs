//! The task that keeps one child or HTTP session connected: it starts it, follows its tool list, and starts it
//! again with back-off when it is lost.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Account, Failure, FailureKind, Session, Settings,
    catalog::{Limit, list_tools},
    handshake::{Opening, shake_hands},
    link::{Context, Link, Route},
    log::PrivateLog,
    outages::Outages,
    outgoing::Revision,
    progress::Patience,
    supervised::{State, Supervised},
    turns::Turns,
};

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A child that ran this long was not in a crash loop.
const STABLE_AFTER: Duration = Duration::from_secs(10);
/// Over HTTP no stream stays open to hear of changes, so the tools are listed again this often.
const REFRESH: Duration = Duration::from_secs(60);
/// How soon an HTTP session is asked again for a list that it announced but failed to give.
const RETRY_LISTING: Duration = Duration::from_secs(1);
/// Keeps an upstream that announces a change with every listing from taking a whole core.
const BETWEEN_LISTINGS: Duration = Duration::from_millis(50);

/// An MCP server, with what all its children or HTTP sessions have in common.
pub(crate) struct McpServer {
    pub(crate) settings: Settings,
    pub(crate) route: Route,
    pub(crate) outages: Outages,
    pub(crate) stop: CancellationToken,
    log: Arc<PrivateLog>,
    /// `None` if the server takes writes in parallel.
    turns: Option<Arc<Turns>>,
    tasks: TaskTracker,
}

impl McpServer {
    pub(crate) fn new(
        settings: Settings,
        route: Route,
        log: Arc<PrivateLog>,
        stop: CancellationToken,
        tasks: TaskTracker,
    ) -> Arc<Self> {
        let outages = Outages::new(&settings, log.clone());
        // A server that listens on HTTP was written for many clients.
        let is_parallel = settings.sharing.parallel_writes.unwrap_or(!route.is_local());
        let turns = (!is_parallel).then(|| Arc::new(Turns::new(&settings, log.clone())));
        Arc::new(Self { settings, route, outages, stop, log, turns, tasks })
    }

    /// Starts a further child or HTTP session, under a supervisor of its own.
    pub(crate) fn connect(self: &Arc<Self>, account: Option<Account>) -> Supervised {
        let (publish, state) = watch::channel(State::Connecting);
        let stop = self.stop.child_token();
        let opening = self.usual_opening();
        let supervisor = Supervisor { server: self.clone(), account, state: publish, link: None, opening };
        self.tasks.spawn(supervisor.run(stop.clone()));
        Supervised::new(state, stop)
    }

    /// Only the handshake era lets a server ask for roots outside a call.
    fn usual_opening(&self) -> Opening {
        if self.settings.roots.is_empty() { Opening::Discover } else { Opening::Initialize }
    }
}

/// A link that has shaken hands, and the first tools that it listed.
struct Connected {
    link: Arc<Link>,
    revision: Revision,
    tools: Vec<Value>,
    tool_changes: u64,
}

struct Supervisor {
    server: Arc<McpServer>,
    account: Option<Account>,
    state: watch::Sender<State>,
    link: Option<Arc<Link>>,
    opening: Opening,
}

impl Supervisor {
    async fn run(mut self, stop: CancellationToken) {
        stop.run_until_cancelled(self.keep_connected()).await;
        self.state.send_replace(State::Down(Failure::stopped()));
        if let Some(link) = self.link.take() {
            link.close().await;
        }
    }

    async fn keep_connected(&mut self) {
        let mut pause = Duration::ZERO;
        loop {
            let failure = match self.connect().await {
                Ok(connected) => {
                    let since = Instant::now();
                    let failure = self.serve(connected).await;
                    // A session of Streamable HTTP is lost only through a call or a refresh, so that cannot spin.
                    let can_end_by_itself = self.server.route.is_local() || self.opening == Opening::OldTransport;
                    if !can_end_by_itself || since.elapsed() >= STABLE_AFTER {
                        pause = Duration::ZERO;
                    }
                    self.state.send_replace(State::Connecting);
                    self.abandon(failure).await
                }
                Err(failure) => {
                    pause = pause.max(SHORTEST_PAUSE);
                    failure
                }
            };
            self.note_failure(&failure);
            if !pause.is_zero() {
                self.state.send_replace(State::Down(failure));
                sleep(pause).await;
                self.state.send_replace(State::Connecting);
            }
            pause = (pause * 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        }
    }

    /// One attempt within the start timeout. A child that exits on the probe gets a second start, and a server that
    /// does not take Streamable HTTP is tried on the older transport.
    async fn connect(&mut self) -> Result<Connected, Failure> {
        let deadline = Instant::now() + self.server.settings.start_timeout;
        let usual = self.server.usual_opening();
        let failure = match self.open(deadline).await {
            Ok((link, revision)) => return self.first_listing(link, revision, deadline).await,
            Err(failure) => failure,
        };
        let is_local = self.server.route.is_local();
        let tried = std::mem::replace(&mut self.opening, usual);
        self.opening = match tried {
            Opening::Discover if is_local => Opening::Initialize,
            Opening::Discover | Opening::Initialize if failure.suggests_old_transport() => Opening::OldTransport,
            _ => return Err(failure),
        };
        if failure.kind != FailureKind::Down {
            return Err(failure);
        }
        match self.open(deadline).await {
            Ok((link, revision)) => self.first_listing(link, revision, deadline).await,
            Err(second) => {
                self.opening = usual;
                Err(if is_local || second.kind == FailureKind::NoAccount { second } else { failure })
            }
        }
    }

    async fn open(&mut self, deadline: Instant) -> Result<(Arc<Link>, Revision), Failure> {
        let McpServer { route, log, settings, .. } = &*self.server;
        let context = Context::new(log.clone(), settings);
        let link = Arc::new(Link::open(route, self.account.as_ref(), self.opening, context, deadline).await?);
        self.link = Some(link.clone());
        match shake_hands(&link, self.opening, deadline).await {
            Ok(revision) => Ok((link, revision)),
            Err(failure) => Err(self.abandon(failure).await),
        }
    }

    /// That one account works says nothing about the session that lists the tools.
    fn note_answer(&self) {
        if self.account.is_none() {
            self.server.outages.answered();
        }
    }

    /// One person's account is no outage.
    fn note_failure(&self, failure: &Failure) {
        if self.account.is_none() || failure.kind != FailureKind::NoAccount {
            self.server.outages.failed(failure);
        }
    }

    async fn first_listing(
        &mut self,
        link: Arc<Link>,
        revision: Revision,
        deadline: Instant,
    ) -> Result<Connected, Failure> {
        let tool_changes = link.signals().tool_changes();
        match list_tools(&link, revision, self.server.settings.extras, Limit::Until(deadline)).await {
            Ok(tools) => {
                self.note_answer();
                Ok(Connected { link, revision, tools, tool_changes })
            }
            Err(failure) => {
                let failure = self.abandon(failure).await;
                link.close().await;
                Err(failure)
            }
        }
    }

    /// Offers the session to callers, replacing it when its tools change, until the link fails.
    async fn serve(&self, Connected { link, revision, tools, mut tool_changes }: Connected) -> Failure {
        let McpServer { settings, turns, .. } = &*self.server;
        let patience = Patience { timeout: settings.timeout, longest: settings.max_timeout };
        let offering = |tools| Arc::new(Session::mcp(link.clone(), revision, tools, patience, turns.clone()));
        let first = offering(tools);
        let mut session = first.clone();
        let refresh = if link.is_local() { Duration::MAX } else { REFRESH };
        self.state.send_replace(State::Ready { session: session.clone(), first: first.clone(), tool_changes });
        loop {
            let _ = timeout(refresh, link.signals().raised(tool_changes)).await;
            if let Some(failure) = link.signals().loss() {
                return failure.clone();
            }
            sleep(BETWEEN_LISTINGS).await;
            let announced = link.signals().tool_changes();
            match list_tools(&link, revision, settings.extras, Limit::EachPage(settings.start_timeout)).await {
                Ok(tools) => {
                    self.note_answer();
                    if tools != session.tools() {
                        session = offering(tools);
                    }
                    tool_changes = announced;
                    self.state.send_replace(State::Ready {
                        session: session.clone(),
                        first: first.clone(),
                        tool_changes,
                    });
                }
                Err(failure) if link.is_local() || !link.has_identity() || failure.ends_session() => return failure,
                // An HTTP session may hold its client's state, so a passing fault does not end it. But no call is
                // made in it while the tools are known to have changed and cannot be checked.
                Err(failure) => {
                    self.note_failure(&failure);
                    if announced != tool_changes {
                        self.state.send_replace(State::Down(failure));
                        sleep(RETRY_LISTING).await;
                    }
                }
            }
        }
    }

    async fn abandon(&mut self, failure: Failure) -> Failure {
        // The link stays in place meanwhile, so that a stop during this wait still sees it out.
        let failure = match &self.link {
            Some(link) => link.abandon(failure).await,
            None => failure,
        };
        self.link = None;
        failure
    }
}
