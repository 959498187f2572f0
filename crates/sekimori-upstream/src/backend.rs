//! An upstream as the engine's backend. Each call runs in the session of the agent and user who made it, and a request
//! is sent only while the upstream still defines its tool as it was pinned.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use secrecy::SecretString;
use sekimori_core::{Attachment, Fault, FileLookup, HttpCall, Offering, Plan, Request, ToolPin, User};
use sekimori_engine::{
    Backend, BackendTurn, CallInfo, Caller, Connection, FoundFiles, ProgressSink, Refusal, async_trait,
};
use serde_json::{Value, json};

use crate::local_files::LocalFiles;
use crate::{
    Access, Account, Client, Delivery, Failure, FailureKind, RestCall, Seat, Session, ToolReply, Upstream, catalog,
    sent_files,
};

/// How many look-ups of one call a REST service is asked at a time.
const LOOKUPS_AT_ONCE: usize = 8;

/// Why a call fails whose agent may be counting on what its earlier calls left in the upstream.
const STATE_LOST: &str = "the upstream's session has ended, and what it remembered of earlier calls is gone";
const NOT_RUN_AS_STATE_LOST: &str = "the upstream's session has ended, and what it remembered of earlier calls is gone. \
    This call did nothing. The next one starts afresh, so first set up again whatever it relies on";

/// The outer error means that a request was not tried, and the inner one is how the attempt failed.
type Attempt = Result<Result<ToolReply, Failure>, Refusal>;

#[async_trait]
impl Backend for Upstream {
    async fn connect(&self, call: CallInfo<'_>) -> Result<Box<dyn Connection>, Refusal> {
        let client = client(call.plan.agent(), call.user);
        let account = match self.accounts() {
            Some(accounts) => Box::pin(accounts.for_call(client.user.as_deref(), call.user_token)).await,
            None => Ok(None),
        };
        let knows_account = account.is_ok();
        let (seat, account) = match account {
            Ok(account) => (self.enter(&client, account.clone()).await, account),
            Err(failure) => {
                self.note_account_failure(&failure);
                (Err(failure), None)
            }
        };
        let connection = UpstreamConnection {
            seat,
            account,
            knows_account,
            progress: call.progress.cloned(),
            upstream: self.clone(),
            client,
            plan: call.plan.clone(),
            is_direct: call.is_direct,
            has_turn: call.has_turn,
            files: None,
        };
        if connection.session().is_ok_and(|session| has_changed(session, call.plan.pin())) {
            return Err(Refusal::Withheld);
        }
        Ok(Box::new(connection))
    }

    async fn offered<'a>(&self, caller: &Caller, plans: &'a [Arc<Plan>]) -> Vec<&'a Arc<Plan>> {
        let session = self.listing_for(&client(caller.name(), caller.user())).await.ok();
        plans.iter().filter(|plan| session.as_ref().is_none_or(|it| !has_changed(it, plan.pin()))).collect()
    }

    async fn renew_account(&self, user: &User, token: &SecretString) {
        if let Some(accounts) = self.accounts().filter(|accounts| accounts.grant().is_exchange())
            && let Err(failure) = accounts.for_call(Some(&user.name), Some(token)).await
        {
            self.note_account_failure(&failure);
        }
    }

    fn is_up(&self) -> Option<bool> {
        Some(self.is_connected())
    }
}

impl Upstream {
    /// A missing account is its owner's to mend, and they are told. Any other cause is the operator's.
    fn note_account_failure(&self, failure: &Failure) {
        if failure.kind != FailureKind::NoAccount {
            tracing::warn!("upstream {}: {failure}", self.name());
        }
    }
}

struct UpstreamConnection {
    upstream: Upstream,
    client: Client,
    /// The client's place in its session, or why the upstream is down.
    seat: Result<Seat, Failure>,
    /// The account that the call runs in, if there is one. It is `None` too if that could not be learned.
    account: Option<Account>,
    knows_account: bool,
    progress: Option<ProgressSink>,
    plan: Arc<Plan>,
    /// Whether a refusal goes straight to the agent, as that of an approved call does not.
    is_direct: bool,
    /// Whether the engine holds the upstream's turn for this call, so that its requests must not wait for one.
    has_turn: bool,
    /// The upstream's folders, once a look-up has needed them.
    files: Option<Arc<LocalFiles>>,
}

#[async_trait]
impl Connection for UpstreamConnection {
    async fn send(&mut self, request: &Request) -> Result<ToolReply, Refusal> {
        // The agent's own call may build on its earlier ones, as a look-up does not.
        self.check_state()?;
        let result = self.attempt_in_live_session(request).await?;
        if let (Ok(seat), Ok(_)) = (&self.seat, &result) {
            seat.note_answer();
        }
        if request.is_write() { reply_to_write(request, result) } else { reply_to_read(request, result) }
    }

    async fn look_up(&mut self, requests: &[&Request]) -> Result<Vec<ToolReply>, Refusal> {
        let mut replies = Vec::new();
        if self.session().is_ok_and(Session::is_rest) {
            // A page of records can link to hundreds of others, each of which needs a look-up.
            for some in requests.chunks(LOOKUPS_AT_ONCE) {
                let reads: Vec<_> = some.iter().map(|request| self.read(request)).collect();
                replies.extend(try_join_all(reads).await?);
            }
        } else {
            for request in requests {
                replies.push(reply_to_read(request, self.attempt_in_live_session(request).await?)?);
            }
        }
        Ok(replies)
    }

    async fn look_at_files(&mut self, lookup: FileLookup) -> Result<FoundFiles, Refusal> {
        let files = match self.files.clone() {
            Some(files) => files,
            None if self.upstream.is_local() => {
                let roots = lookup.roots(self.send(lookup.request()).await?.answer())?;
                let most_below = lookup.most_below();
                let files = tokio::task::spawn_blocking(move || LocalFiles::new(&roots, most_below)).await;
                self.files.insert(Arc::new(files.ok().flatten().ok_or(Refusal::NO_FILES)?)).clone()
            }
            None => return Err(Refusal::NO_FILES),
        };
        tokio::task::spawn_blocking(move || files.answer_all(lookup.into_queries()))
            .await
            .map_err(|_| Refusal::NO_FILES)
    }

    async fn digest_files(&mut self, paths: &[String]) -> Result<Vec<Attachment>, Refusal> {
        if !self.upstream.is_local() {
            return Err(Refusal::FILES_ELSEWHERE);
        }
        sent_files::digest(paths.to_vec()).await
    }

    async fn screen(&mut self, _arguments: &Value) -> Result<Vec<String>, Refusal> {
        // A call that could not run must not be put before an approver.
        if let Err(failure) = &self.seat
            && (failure.kind == FailureKind::NoAccount || !self.knows_account)
        {
            return Err(self.refusal_of(failure));
        }
        if self.is_direct {
            self.check_state()?;
        }
        Ok(Vec::new())
    }

    fn account(&self) -> Option<&str> {
        self.account.as_ref().map(Account::id)
    }

    fn check_ready(&self) -> Result<(), Refusal> {
        self.session_for(self.plan.pin()).map(drop)
    }

    async fn wait_for_turn(&mut self) -> Result<BackendTurn, Refusal> {
        let turn = self.session_for(self.plan.pin())?.turn_to_write().await.map_err(|failure| failure.of_write())?;
        self.has_turn = true;
        Ok(Box::new(turn))
    }

    /// Keeps the agent's session while its call waits for approvers, since the call is to run there.
    fn expect_later(&self, wait: Duration) {
        if let (Ok(seat), true) = (&self.seat, self.is_direct) {
            seat.keep_for(wait);
        }
    }
}

impl UpstreamConnection {
    fn session(&self) -> Result<&Session, &Failure> {
        self.seat.as_ref().map(|seat| &**seat.session())
    }

    /// Fails if the upstream is down, or no longer defines a tool as it was pinned.
    fn session_for(&self, pin: ToolPin<'_>) -> Result<&Session, Refusal> {
        let session = self.session().map_err(|failure| self.refusal_of(failure))?;
        if has_changed(session, pin) {
            return Err(Refusal::Failed("a tool that the call needs has changed since it was pinned"));
        }
        Ok(session)
    }

    /// What the engine is told of a failure that left nothing sent.
    fn refusal_of(&self, failure: &Failure) -> Refusal {
        match self.upstream.accounts().filter(|_| failure.kind == FailureKind::NoAccount) {
            Some(accounts) => Refusal::NoAccount(accounts.advice(self.client.user.is_some())),
            None => failure.of_read(),
        }
    }

    /// Fails if the session of the agent's earlier calls has ended. The agent hears that once.
    fn check_state(&self) -> Result<(), Refusal> {
        match &self.seat {
            Ok(seat) if seat.has_lost_state() => {
                if self.is_direct {
                    seat.acknowledge_loss();
                }
                Err(Refusal::Failed(NOT_RUN_AS_STATE_LOST))
            }
            _ => Ok(()),
        }
    }

    async fn read(&self, request: &Request) -> Result<ToolReply, Refusal> {
        reply_to_read(request, self.attempt(request).await?)
    }

    /// Sends a request again in a new session if the upstream had forgotten the old one, and so did not run it.
    async fn attempt_in_live_session(&mut self, request: &Request) -> Attempt {
        let result = self.attempt(request).await?;
        let Err(failure) = &result else { return Ok(result) };
        if self.session().is_ok_and(Session::is_lost)
            && let Err(not_run) = self.check_state()
        {
            let may_have_run = request.is_write() && failure.delivery == Delivery::Uncertain;
            return Err(if may_have_run { Refusal::Unknown(STATE_LOST) } else { not_run });
        }
        if failure.kind != FailureKind::SessionExpired {
            return Ok(result);
        }
        self.seat = Box::pin(self.upstream.enter(&self.client, self.account.clone())).await;
        self.attempt(request).await
    }

    async fn attempt(&self, request: &Request) -> Attempt {
        match self.transmit(request).await? {
            Err(failure) if failure.kind == FailureKind::NoAccount => Err(self.refusal_of(&failure)),
            result => Ok(result),
        }
    }

    async fn transmit(&self, request: &Request) -> Attempt {
        let session = self.session_for(request.pin())?;
        if session.is_rest() {
            let call = request.http().and_then(rest_call);
            return Ok(session
                .fetch(call.ok_or(Refusal::Failed("an id cannot be put into the upstream's path"))?)
                .await);
        }
        let access = match (self.has_turn, request.is_write()) {
            (true, _) => Access::InTurn,
            (false, true) => Access::Write,
            (false, false) => Access::Read,
        };
        let result = match Offering::of(request.tool()) {
            (Offering::Tool, name) => {
                // A look-up is about other records than the call, so its progress is not the agent's to see.
                let sink = self.progress.clone().filter(|_| request.pin().name() == self.plan.pin().name());
                session.send_reporting(name, request.arguments(), access, sink).await
            }
            (Offering::Prompt, name) => session.get_prompt(name, request.arguments()).await,
            (Offering::Resource, _) => session.read_resource(&request.uri().ok_or(Refusal::Denied)?).await,
        };
        if let Ok(ToolReply { is_error: true, content: Some(detail), .. }) = &result {
            self.upstream.note(&format!("{} answered with an error", request.tool()), detail);
        }
        Ok(result)
    }
}

impl Failure {
    /// What the engine is told of a request that could have no effect. It has none of the upstream's own words.
    pub fn of_read(&self) -> Refusal {
        Refusal::Failed(self.words_for_agent())
    }

    /// What the engine is told of a write. It is `Failed` only if the write certainly did not run.
    pub fn of_write(&self) -> Refusal {
        match self.delivery {
            Delivery::NotSent | Delivery::Refused => Refusal::Failed(self.words_for_agent()),
            Delivery::Uncertain => Refusal::Unknown(self.words_for_agent()),
        }
    }

    fn words_for_agent(&self) -> &'static str {
        match self.kind {
            FailureKind::Down | FailureKind::SessionExpired => "the upstream is not available",
            FailureKind::Busy => "the upstream is busy with earlier calls, so this one was not sent",
            FailureKind::Full => "the upstream is at its limit of sessions, so the call was not sent",
            FailureKind::Unauthorized => "the upstream does not accept the credential, or it lacks a permission",
            FailureKind::NoAccount => "nobody has signed in to the upstream",
            FailureKind::TimedOut => "the upstream did not answer in time",
            FailureKind::TooLarge => "the upstream's reply is larger than the limit allows",
            FailureKind::Malformed => "the upstream's reply does not follow its protocol",
            FailureKind::RateLimited => "the upstream is limiting the rate of calls",
            FailureKind::Refused => Fault::Refused.as_str(),
            FailureKind::Unsupported => "the upstream asks for something that the boundary does not pass on",
        }
    }
}

/// Whose session the calls of an agent run in.
fn client(agent: &str, user: Option<&User>) -> Client {
    Client { agent: agent.to_owned(), user: user.map(|user| user.name.clone()) }
}

/// Whether the upstream has changed or removed a pinned tool. Only an MCP server lists any.
fn has_changed(session: &Session, pin: ToolPin<'_>) -> bool {
    let live = || session.tools().iter().find(|tool| catalog::name(tool) == Some(pin.name()));
    session.lists_tools() && !live().is_some_and(|live| pin.holds_for(live))
}

fn rest_call(call: HttpCall) -> Option<RestCall> {
    let HttpCall { method, target, body, count_header, is_write, signed_out, .. } = call;
    let body = body.map(|body| body.to_string().into_bytes());
    Some(RestCall {
        method: method.parse().ok()?,
        target,
        body,
        count_header,
        is_write,
        signed_out,
        ..RestCall::default()
    })
}

/// A JSON-RPC error as a tool's own error. Shaping decides whether the agent gets its words.
fn error_reply(request: &Request, failure: &Failure) -> ToolReply {
    let words = failure.words().filter(|_| Offering::of(request.tool()).0 == Offering::Tool);
    ToolReply {
        is_error: true,
        may_have_run: request.is_write() && failure.delivery == Delivery::Uncertain,
        content: words.map(|words| json!([{ "type": "text", "text": words }]).to_string().into()),
        ..ToolReply::default()
    }
}

fn reply_to_write(request: &Request, result: Result<ToolReply, Failure>) -> Result<ToolReply, Refusal> {
    match result {
        Err(failure) if failure.words().is_some() => Ok(error_reply(request, &failure)),
        result => result.map_err(|failure| failure.of_write()),
    }
}

/// Servers differ in how they say that a record is missing. This makes them all look alike.
fn reply_to_read(request: &Request, result: Result<ToolReply, Failure>) -> Result<ToolReply, Refusal> {
    let mut reply = match result {
        Ok(reply) => reply,
        Err(failure) if failure.kind == FailureKind::Refused => error_reply(request, &failure),
        Err(failure) => return Err(failure.of_read()),
    };
    if reply.is_error && !reply.is_missing {
        match request.finds_missing(reply.answer()) {
            Some(true) => reply.is_missing = true,
            Some(false) => return Err(Refusal::Failed("the upstream answered with an error of its own")),
            None => {}
        }
    }
    Ok(reply)
}
