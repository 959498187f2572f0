//! The task that keeps one upstream connected: it starts it, follows its tool list, and starts it
//! again with back-off when it is lost.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Delivery, Failure, FailureKind, Session, Settings,
    catalog::list_tools,
    handshake::{Opening, shake_hands},
    link::{Context, Link, Route},
    log::PrivateLog,
    outages::Outages,
    outgoing::Revision,
    signals::Signals,
};

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A child that ran this long was not in a crash loop.
const STABLE_AFTER: Duration = Duration::from_secs(10);
/// Over HTTP no stream stays open to hear of changes, so the tools are listed again this often.
const REFRESH: Duration = Duration::from_secs(60);
/// Keeps an upstream that announces a change with every listing from taking a whole core.
const BETWEEN_LISTINGS: Duration = Duration::from_millis(50);

pub(crate) enum State {
    Connecting,
    /// `notices` counts the announced changes that the session's tool list reflects.
    Ready {
        session: Arc<Session>,
        notices: u64,
    },
    Down(Failure),
}

impl State {
    /// The answer for a caller who knows of `announced` changes, or `None` if it should wait.
    pub(crate) fn outcome(&self, announced: u64) -> Option<Result<Arc<Session>, Failure>> {
        match self {
            Self::Connecting => None,
            Self::Ready { session, notices } => {
                // A new link counts from zero, so it may never reach `announced`.
                let is_current = *notices >= announced.min(session.notices());
                (is_current && !session.is_lost()).then(|| Ok(session.clone()))
            }
            Self::Down(failure) => Some(Err(failure.clone().with_delivery(Delivery::NotSent))),
        }
    }
}

/// A link that has shaken hands, and the first tools that it listed.
struct Connected {
    link: Arc<Link>,
    revision: Revision,
    tools: Vec<Value>,
    notices: u64,
}

pub(crate) struct Supervisor {
    settings: Settings,
    route: Route,
    log: Arc<PrivateLog>,
    state: watch::Sender<State>,
    link: Option<Arc<Link>>,
    opening: Opening,
    outages: Outages,
}

impl Supervisor {
    pub(crate) fn new(settings: Settings, route: Route, log: Arc<PrivateLog>, state: watch::Sender<State>) -> Self {
        let outages = Outages::new(&settings, log.clone());
        Self { settings, route, log, state, link: None, opening: Opening::Discover, outages }
    }

    pub(crate) async fn run(mut self, stop: CancellationToken) {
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
                    // An HTTP session is lost only through a call or a refresh, so this cannot spin.
                    if !self.route.is_local() || since.elapsed() >= STABLE_AFTER {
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
            self.outages.failed(&failure);
            if !pause.is_zero() {
                self.state.send_replace(State::Down(failure));
                sleep(pause).await;
                self.state.send_replace(State::Connecting);
            }
            pause = (pause * 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        }
    }

    /// One attempt within the start timeout. A child that exits on the probe gets a second start.
    async fn connect(&mut self) -> Result<Connected, Failure> {
        let deadline = Instant::now() + self.settings.start_timeout;
        loop {
            let link = Arc::new(Link::open(&self.route, self.context())?);
            self.link = Some(link.clone());
            let failure = match shake_hands(&link, self.opening, deadline).await {
                Ok(revision) => return self.first_listing(link, revision, deadline).await,
                Err(failure) => self.abandon(failure).await,
            };
            if !link.is_local() {
                return Err(failure);
            }
            let probed = self.opening == Opening::Discover;
            self.opening = if probed { Opening::Initialize } else { Opening::Discover };
            if !probed || failure.kind != FailureKind::Down {
                return Err(failure);
            }
        }
    }

    async fn first_listing(
        &mut self,
        link: Arc<Link>,
        revision: Revision,
        deadline: Instant,
    ) -> Result<Connected, Failure> {
        let notices = link.signals().notices();
        match list_tools(&link, revision, self.settings.extras, deadline).await {
            Ok(tools) => {
                self.outages.answered();
                Ok(Connected { link, revision, tools, notices })
            }
            Err(failure) => {
                let failure = self.abandon(failure).await;
                link.close().await;
                Err(failure)
            }
        }
    }

    /// Offers the session to callers, replacing it when its tools change, until the link fails.
    async fn serve(&self, Connected { link, revision, tools, mut notices }: Connected) -> Failure {
        let offering = |tools| Arc::new(Session::mcp(link.clone(), revision, tools, self.settings.timeout));
        let mut session = offering(tools);
        let refresh = if link.is_local() { Duration::MAX } else { REFRESH };
        loop {
            self.state.send_replace(State::Ready { session: session.clone(), notices });
            let _ = timeout(refresh, link.signals().raised(notices)).await;
            if let Some(failure) = link.signals().loss() {
                return failure.clone();
            }
            sleep(BETWEEN_LISTINGS).await;
            notices = link.signals().notices();
            match list_tools(&link, revision, self.settings.extras, Instant::now() + self.settings.start_timeout).await
            {
                Ok(tools) if tools == session.tools() => {}
                Ok(tools) => session = offering(tools),
                Err(failure) => return failure,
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

    fn context(&self) -> Context {
        Context {
            log: self.log.clone(),
            signals: Signals::default(),
            max_response_bytes: self.settings.max_response_bytes,
        }
    }
}
