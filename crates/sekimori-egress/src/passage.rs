//! Takes something that a sandbox wants through the engine. What it wants is a future, such as one that connects,
//! which nothing polls until the gate has cleared its call.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::BoxFuture;
use sekimori_core::{BuiltIn, Outcome, Request, Source, ToolReply, UpstreamSetup, redact};
use sekimori_engine::{
    Backend, Call, CallInfo, Caller, Connection, Engine, Event, Purpose, Refusal, Relay, Relayed, Reply, async_trait,
};
use serde_json::{Map, Value};

/// The name to register [`Unrelayed`] under. No upstream can have it.
pub const BACKEND: &str = "<egress>";

/// An upstream whose one tool is only ever called by [`Passage`].
pub(crate) fn upstream(name: &str, connector: &str, tool: Value, policy: Source, agents: Vec<String>) -> UpstreamSetup {
    UpstreamSetup {
        name: name.to_owned(),
        prefix: true,
        connector: Source::new(format!("<the connector of {name}>"), connector),
        base: None,
        policy,
        identity: None,
        kept_for: None,
        tools: Some(vec![tool]),
        built_in: Some(BuiltIn { backend: BACKEND, agents, may_hold_writes: false, is_relayed: true }),
    }
}

/// The backend for calls that are judged while nothing waits behind them, as when an approver opens one.
pub struct Unrelayed;

#[async_trait]
impl Backend for Unrelayed {
    async fn connect(&self, _: CallInfo<'_>) -> Result<Box<dyn Connection>, Refusal> {
        Ok(Box::new(Self))
    }

    fn retry_advice(&self) -> &'static str {
        "Run the command again. The approval lets one connection through."
    }
}

#[async_trait]
impl Connection for Unrelayed {
    async fn send(&mut self, _: &Request) -> Result<ToolReply, Refusal> {
        Err(Refusal::Denied)
    }
}

/// Why a passage did not go through.
pub(crate) enum Stopped {
    /// The rules, or a budget, deny it. The words are for the operator.
    Denied(String),
    /// It waits for the approval with this id.
    Held(String),
    Failed(&'static str),
}

/// One wish of a sandbox. Clones are the same wish.
pub(crate) struct Passage<T>(Arc<Shared<T>>);

struct Shared<T> {
    /// Where it goes, for the audit log.
    host: String,
    arguments: Map<String, Value>,
    state: Mutex<State<T>>,
}

struct State<T> {
    /// Sending takes it, so that it runs at most once.
    work: Option<BoxFuture<'static, Result<T, Refusal>>>,
    result: Option<T>,
    /// Its last audit entry.
    event: Event,
}

impl<T> Clone for Passage<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Send + 'static> Passage<T> {
    pub(crate) fn new(
        host: &str,
        arguments: Value,
        work: impl Future<Output = Result<T, Refusal>> + Send + 'static,
    ) -> Self {
        let arguments = if let Value::Object(members) = arguments { members } else { Map::new() };
        let state = Mutex::new(State { work: Some(Box::pin(work)), result: None, event: Event::default() });
        Self(Arc::new(Shared { host: redact(&[host]).concat(), arguments, state }))
    }

    fn state(&self) -> MutexGuard<'_, State<T>> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn relayed(&self, wants_step: bool) -> Relayed {
        Relayed { relay: Arc::new(self.clone()), is_minor: !wants_step, is_quiet: !wants_step }
    }

    /// Audits it as denied, before any rule sees it.
    pub(crate) async fn block(self, engine: &Arc<Engine>, caller: &Caller, why: &'static str, wants_step: bool) {
        engine.block(caller, self.relayed(wants_step), &format!("https://{}/", self.0.host), why).await;
    }

    /// Makes the call `action`, and gives what the work has come to.
    pub(crate) async fn pass(
        self,
        engine: &Arc<Engine>,
        caller: &Caller,
        action: &str,
        wants_step: bool,
    ) -> Result<T, Stopped> {
        let rulebook = engine.rulebook();
        let (tool, _) = rulebook.identify(action).unwrap_or_default();
        let call = Call::tool(tool, self.0.arguments.clone()).with_purpose(Purpose::Relayed(self.relayed(wants_step)));
        let reply = engine.call(caller, call).await;
        let State { result, event, .. } = &mut *self.state();
        let reason = event.reason.unwrap_or("policy denies it");
        match reply {
            Reply::Shaped(_) => result.take().ok_or(Stopped::Failed("the boundary failed")),
            Reply::Pending { approval, .. } => Err(Stopped::Held(approval)),
            Reply::NoSuchTool => Err(Stopped::Denied("the agent's or the task's policy has no rule for it".into())),
            Reply::Refused { outcome: Outcome::Denied, .. } if event.rules.is_empty() => {
                Err(Stopped::Denied(reason.into()))
            }
            Reply::Refused { outcome: Outcome::Denied, .. } => {
                Err(Stopped::Denied(format!("{reason} (rules: {})", event.rules.join(", "))))
            }
            Reply::Refused { .. } => Err(Stopped::Failed(reason)),
        }
    }
}

#[async_trait]
impl<T: Send + 'static> Backend for Passage<T> {
    async fn connect(&self, _: CallInfo<'_>) -> Result<Box<dyn Connection>, Refusal> {
        Ok(Box::new(self.clone()))
    }
}

#[async_trait]
impl<T: Send + 'static> Connection for Passage<T> {
    async fn send(&mut self, cleared: &Request) -> Result<ToolReply, Refusal> {
        // The work cannot be narrowed, so it runs only if the gate cleared exactly what was asked.
        let work = self.state().work.take_if(|_| cleared.has_arguments(&self.0.arguments));
        let result = work.ok_or(Refusal::Denied)?.await?;
        self.state().result = Some(result);
        Ok(ToolReply::default())
    }
}

impl<T: Send + 'static> Relay for Passage<T> {
    fn is_spent(&self) -> bool {
        self.state().work.is_none()
    }

    fn host(&self) -> Option<String> {
        Some(self.0.host.clone())
    }

    fn conclude(&self, event: &Event) -> Map<String, Value> {
        self.state().event = event.clone();
        Map::new()
    }
}
