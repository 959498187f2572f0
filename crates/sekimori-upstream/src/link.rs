//! One run of a child or one HTTP session, behind an interface that hides which it is.

use std::path::PathBuf;
use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use serde::Serialize;
use tokio::time::Instant;

use crate::{
    Account, Failure, FailureKind, Settings,
    handshake::Opening,
    incoming::{Notice, RpcError, RpcResult, ServerRequest},
    log::PrivateLog,
    old_sse::SseLink,
    outgoing::{self, Empty, Request, Revision},
    progress::Reports,
    signals::Signals,
    stdio::{Program, StdioLink},
    streamable::HttpLink,
    web::Endpoint,
};

/// How a request ended. The inner error is the server's own answer.
pub(crate) type Outcome = Result<Result<RpcResult, RpcError>, Failure>;

/// A checked `Transport` for MCP, from which links are opened.
pub(crate) enum Route {
    Stdio(Program),
    Http(Endpoint),
}

impl Route {
    pub(crate) fn is_local(&self) -> bool {
        matches!(self, Self::Stdio(_))
    }
}

/// What every transport needs in order to take in messages.
pub(crate) struct Context {
    pub(crate) log: Arc<PrivateLog>,
    pub(crate) signals: Signals,
    pub(crate) reports: Reports,
    pub(crate) max_response_bytes: usize,
    pub(crate) roots: Vec<PathBuf>,
    next_id: AtomicU64,
}

impl Context {
    pub(crate) fn new(log: Arc<PrivateLog>, settings: &Settings) -> Self {
        Self {
            log,
            signals: Signals::default(),
            reports: Reports::default(),
            max_response_bytes: settings.max_response_bytes,
            roots: settings.roots.clone(),
            next_id: AtomicU64::new(1),
        }
    }

    pub(crate) fn take_in(&self, notice: Notice) {
        match notice {
            Notice::ToolsChanged => self.signals.tools_changed(),
            Notice::Progress(id, report) => self.reports.note(id, report),
            Notice::Ignored => {}
        }
    }

    pub(crate) fn answer(&self, request: &ServerRequest) -> Vec<u8> {
        outgoing::answer(request, &self.roots)
    }

    /// A request whose answer shows only whether the server is there. Unlike `ping`, every server has answered it.
    pub(crate) fn probe(&self, revision: Revision) -> Result<Request, Failure> {
        Request::new(self.next_id(), revision, "tools/list", Empty {})
    }

    fn next_id(&self) -> u64 {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }
}

pub(crate) struct Link {
    channel: Channel,
    context: Arc<Context>,
}

enum Channel {
    Stdio(StdioLink),
    Http(Arc<HttpLink>),
    OldSse(SseLink),
}

impl Link {
    /// All that is sent on the link goes in the name of `account`, if there is one.
    pub(crate) async fn open(
        route: &Route,
        account: Option<&Account>,
        opening: Opening,
        context: Context,
        deadline: Instant,
    ) -> Result<Self, Failure> {
        let context = Arc::new(context);
        let channel = match route {
            Route::Stdio(program) => Channel::Stdio(StdioLink::spawn(program, context.clone())?),
            Route::Http(endpoint) if opening == Opening::OldTransport => {
                Channel::OldSse(SseLink::open(endpoint.for_account(account), context.clone(), deadline).await?)
            }
            Route::Http(endpoint) => Channel::Http(HttpLink::new(endpoint.for_account(account), context.clone())),
        };
        Ok(Self { channel, context })
    }

    pub(crate) fn is_local(&self) -> bool {
        matches!(self.channel, Channel::Stdio(_))
    }

    /// Whether the server can tell this link's calls from those of another link.
    pub(crate) fn has_identity(&self) -> bool {
        match &self.channel {
            Channel::Stdio(_) | Channel::OldSse(_) => true,
            Channel::Http(link) => link.is_in_session(),
        }
    }

    /// Whether a child may still be working on a call that timed out or was cancelled.
    pub(crate) fn may_be_occupied(&self) -> bool {
        matches!(&self.channel, Channel::Stdio(link) if link.may_be_occupied())
    }

    pub(crate) fn signals(&self) -> &Signals {
        &self.context.signals
    }

    pub(crate) fn context(&self) -> &Context {
        &self.context
    }

    pub(crate) fn request(
        &self,
        revision: Revision,
        method: &'static str,
        params: impl Serialize,
    ) -> Result<Request, Failure> {
        Request::new(self.context.next_id(), revision, method, params)
    }

    /// Sends `request` at most once and waits for its result. Dropping the future cancels it.
    pub(crate) async fn ask(&self, request: Request, deadline: Instant) -> Result<RpcResult, Failure> {
        let method = request.method;
        let outcome = match &self.channel {
            Channel::Stdio(link) => link.ask(request, deadline).await?,
            Channel::Http(link) => link.ask(request, deadline).await?,
            Channel::OldSse(link) => Box::pin(link.ask(request, deadline)).await?,
        };
        match outcome {
            Ok(answer) if answer.is_complete => Ok(answer),
            Ok(_) => Err(Failure::uncertain(
                FailureKind::Unsupported,
                "the result is not complete; the upstream wants input or made a task",
            )),
            Err(error) => {
                self.context.log.note(method, &error.text);
                let failure = error.failure();
                let words = failure.words().map(|words| self.context.log.without_secrets(words.as_bytes()));
                Err(failure.with_words(words))
            }
        }
    }

    /// Sends a message for which no answer is awaited.
    pub(crate) async fn tell(&self, revision: Revision, body: Vec<u8>, deadline: Instant) -> Result<(), Failure> {
        match &self.channel {
            Channel::Stdio(link) => link.tell(body),
            Channel::Http(link) => link.tell(revision, body, deadline).await?,
            Channel::OldSse(link) => link.tell(body, deadline).await?,
        }
        Ok(())
    }

    /// Ends the child or the HTTP session.
    pub(crate) async fn close(&self) {
        match &self.channel {
            Channel::Stdio(link) => link.close().await,
            Channel::Http(link) => link.close().await,
            Channel::OldSse(link) => link.close(),
        }
    }

    /// Gives up a link that failed, and returns the best account of why. An HTTP session is left
    /// to expire, because other calls may still be running in it.
    pub(crate) async fn abandon(&self, failure: Failure) -> Failure {
        let Channel::Stdio(link) = &self.channel else {
            self.signals().lose(failure.clone());
            if let Channel::OldSse(link) = &self.channel {
                link.close();
            }
            return failure;
        };
        let ended_by_itself = self.signals().loss().is_some();
        link.close().await;
        link.ending().filter(|_| ended_by_itself).unwrap_or(failure)
    }
}
