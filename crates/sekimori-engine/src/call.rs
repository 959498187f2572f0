//! The engine's one entry, which takes a call from a door to its reply.
//!
//! A future is as large as its largest branch, so the branches that a plain read never takes are boxed.

use std::borrow::Cow;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use sekimori_core::{Cleared, Offering, Plan, Rulebook, Shaped, Trace};
use serde_json::{Map, Value};

use crate::approvals::{Asked, STATUS_TOOL};
use crate::audited::Audited;
use crate::driver::{Driver, Gated};
use crate::turns::Turn;
use crate::{CallInfo, Caller, Engine, Refusal, Relayed, Reply};

/// What a door asks of the engine.
pub struct Call<'a> {
    offering: Offering,
    /// The name that the agent sees, or a resource's URI.
    name: Cow<'a, str>,
    /// The error says why the door could not turn its request into arguments.
    arguments: Result<Map<String, Value>, String>,
    purpose: Purpose,
}

/// Why a call is made. Every purpose passes the same gate.
pub enum Purpose {
    /// An agent made the call, and waits for the reply.
    Direct,
    /// A door relays a request that exists only while its sender waits. If it is held, its approval admits one retry.
    Relayed(Relayed),
    /// The boundary repeats an agent's earlier read, to check a quotation. If a rule would hold it, it is denied.
    Refetch,
    /// The call must open the approval that has this id, and must never be sent without one. Its caller can store the
    /// id beforehand, so that no crash leaves an approval that it does not know of. If no rule holds it, it is denied.
    Submit(String),
}

impl<'a> Call<'a> {
    /// A call of a tool.
    pub fn tool(name: &'a str, arguments: Map<String, Value>) -> Self {
        Self::decoded(name, Ok(arguments))
    }

    /// A call of a tool whose arguments a door has decoded from another form, or has failed to.
    pub fn decoded(name: &'a str, arguments: Result<Map<String, Value>, String>) -> Self {
        Self { offering: Offering::Tool, name: name.into(), arguments, purpose: Purpose::Direct }
    }

    /// A read of an MCP resource.
    pub fn resource(uri: &'a str) -> Self {
        Self { offering: Offering::Resource, ..Self::tool(uri, Map::new()) }
    }

    /// A request for an MCP prompt.
    pub fn prompt(name: &str, arguments: Map<String, Value>) -> Self {
        let name = [Offering::Prompt.prefix(), name].concat().into();
        Self { offering: Offering::Prompt, name, arguments: Ok(arguments), purpose: Purpose::Direct }
    }

    /// The same call for another purpose than [`Purpose::Direct`].
    pub fn with_purpose(self, purpose: Purpose) -> Self {
        Self { purpose, ..self }
    }
}

/// A call of a tool that its caller has.
struct Planned {
    rulebook: Arc<Rulebook>,
    plan: Arc<Plan>,
    arguments: Map<String, Value>,
}

impl Engine {
    /// Takes a call through every stage. Dropping the future cancels the call, except that a write which has passed the
    /// gate runs to its end.
    // The future's type is erased, or each door would hold a copy of the engine's code.
    #[inline(never)]
    pub fn call<'a>(self: &'a Arc<Self>, caller: &'a Caller, call: Call<'a>) -> BoxFuture<'a, Reply> {
        match call {
            Call { offering: Offering::Tool, purpose: Purpose::Direct, name, arguments: Ok(arguments) }
                if name == STATUS_TOOL =>
            {
                Box::pin(async move { self.status(caller, &arguments).await })
            }
            call => Box::pin(self.serve(caller, call)),
        }
    }

    async fn serve(self: &Arc<Self>, caller: &Caller, mut call: Call<'_>) -> Reply {
        if call.offering == Offering::Resource {
            let rulebook = self.rulebook();
            let (name, variables) = rulebook.resource(&call.name).unwrap_or_default();
            call = Call { name: name.to_owned().into(), arguments: Ok(variables), ..call };
        }
        let planned = match self.plan(caller, &mut call).await {
            Ok(planned) => planned,
            Err(refusal) => return Box::pin(self.turn_down(caller, call, refusal)).await,
        };
        let (plan, purpose) = (&planned.plan, call.purpose);
        let mut audit = Audited::new(self, caller, plan.action());
        if let Err(refusal) = self.admit(&mut audit, caller, &planned, &purpose) {
            return audit.finish(Err(refusal), Trace::default()).await;
        }

        // An earlier approval comes before the gate, as the change that it made may have lifted the hold.
        let may_have_approval = plan.can_be_held() || plan.is_write();
        if !may_have_approval || matches!(purpose, Purpose::Refetch) {
            return self.run(audit, caller, planned, &purpose, None).await;
        }
        let mut asked = Asked::new(caller, plan.action(), &planned.arguments);
        match self.earlier_approval(&mut asked, &purpose).await {
            Ok(None) => self.run(audit, caller, planned, &purpose, Some(asked)).await,
            Ok(Some(earlier)) => Box::pin(self.join(audit, caller, earlier)).await,
            Err(refusal) => audit.finish(Err(refusal), Trace::default()).await,
        }
    }

    /// Finds the plan for the caller and the tool, and takes the arguments out of `call`.
    async fn plan(&self, caller: &Caller, call: &mut Call<'_>) -> Result<Planned, Refusal> {
        let rulebook = self.enter(caller).await?;
        let suits_call = |plan: &&Arc<Plan>| {
            let suits_purpose = match call.purpose {
                Purpose::Direct | Purpose::Submit(_) => !plan.is_relayed(),
                Purpose::Relayed(_) => plan.is_relayed(),
                Purpose::Refetch => self.can_refetch(plan),
            };
            suits_purpose && plan.offering() == call.offering
        };
        let plan = rulebook.plan(caller.name(), &call.name).filter(suits_call).ok_or(Refusal::NoSuchTool)?.clone();
        match &mut call.arguments {
            Ok(arguments) => Ok(Planned { rulebook, plan, arguments: std::mem::take(arguments) }),
            Err(why) => Err(Refusal::Invalid(why.clone())),
        }
    }

    /// Whether the boundary may make a call again by itself.
    fn can_refetch(&self, plan: &Plan) -> bool {
        let is_harmless = !plan.is_write() && self.backend(plan).is_some_and(|it| it.has_harmless_reads());
        (is_harmless || plan.is_repeatable()) && !plan.is_built_in() && !plan.is_relayed()
    }

    /// Audits and answers a call that has no plan or no arguments.
    async fn turn_down(self: &Arc<Self>, caller: &Caller, call: Call<'_>, refusal: Refusal) -> Reply {
        let rulebook = self.rulebook();
        // A name that is not a known tool's is the agent's own text, so it stays out of the log.
        let action = rulebook.identify(&call.name).map_or("", |(_, action)| action);
        let refusal = match (&call.purpose, refusal) {
            (Purpose::Refetch, refusal) => return refusal.into(),
            (Purpose::Submit(_), _) => Refusal::Denied,
            (_, refusal) => refusal,
        };
        let mut audit = Audited::new(self, caller, action);
        // No candidate policy could permit a call that names a prompt as a tool, or the like.
        let is_other_kind =
            rulebook.plan(caller.name(), &call.name).is_some_and(|plan| plan.offering() != call.offering);
        match (call.purpose, call.arguments) {
            (Purpose::Relayed(relayed), _) => audit.relay(relayed.relay, !relayed.is_quiet),
            (Purpose::Direct, Ok(arguments)) if refusal == Refusal::NoSuchTool && !is_other_kind => {
                if let Some(trial) = self.shadow_trial(caller, &call.name, &arguments).await {
                    trial.conclude(None);
                }
            }
            _ => {}
        }
        audit.finish(Err(refusal), Trace::default()).await
    }

    /// Fails if the call cannot be audited, or if its agent has too many calls in flight.
    fn admit(&self, audit: &mut Audited, caller: &Caller, call: &Planned, purpose: &Purpose) -> Result<(), Refusal> {
        match purpose {
            Purpose::Direct | Purpose::Submit(_) => {
                if caller.task().is_some() && self.can_refetch(&call.plan) {
                    audit.keep_for_refetching(&call.arguments);
                }
                audit.take_place(caller)
            }
            // These two happen inside another call, which has a place already.
            Purpose::Relayed(relayed) => {
                audit.relay(relayed.relay.clone(), !relayed.is_minor);
                audit.check_log()
            }
            Purpose::Refetch => {
                audit.wants_step = false;
                Ok(())
            }
        }
    }

    /// Gates a call, and then reads, writes or holds it.
    async fn run(
        self: &Arc<Self>,
        audit: Audited,
        caller: &Caller,
        planned: Planned,
        purpose: &Purpose,
        asked: Option<Asked>,
    ) -> Reply {
        let plan = planned.plan.clone();
        let mut driver = match self.start(&audit, caller, planned, purpose).await {
            Ok(driver) => driver,
            Err(refusal) => return audit.finish(Err(refusal), Trace::default()).await,
        };
        let gated = match purpose {
            Purpose::Submit(_) => driver.gate().await.map(|gated| (gated, Turn::default())),
            _ => self.gate_in_turn(&plan, &mut driver).await,
        };
        let result = match (gated, asked) {
            (Ok((Gated::Held(held), _)), Some(asked)) => {
                return Box::pin(self.hold(audit, caller, driver, &held, asked, purpose)).await;
            }
            (Ok((Gated::Held(_), _)), None) => Err(Refusal::Denied),
            (Ok(_), _) if matches!(purpose, Purpose::Submit(_)) => Err(Refusal::Denied),
            (Ok((Gated::Cleared(cleared), turn)), _) if plan.is_write() => {
                let write = self.spawn(self.clone().write(audit, driver, *cleared, turn));
                return write.await.unwrap_or_else(|_| Refusal::Unknown("the boundary failed").into());
            }
            (Ok((Gated::Cleared(cleared), _)), _) => self.read(&mut driver, *cleared).await,
            (Err(refusal), _) => Err(refusal),
        };
        let result = match result {
            Err(Refusal::Denied) if matches!(purpose, Purpose::Direct) => Err(Box::pin(driver.denial()).await),
            result => result,
        };
        audit.finish(result, driver.into_trace()).await
    }

    /// Connects to the backend and decodes the arguments.
    async fn start(
        self: &Arc<Self>,
        audit: &Audited,
        caller: &Caller,
        Planned { rulebook, plan, arguments }: Planned,
        purpose: &Purpose,
    ) -> Result<Driver, Refusal> {
        let is_direct = !matches!(purpose, Purpose::Submit(_));
        let trial = if is_direct { self.shadow_trial(caller, plan.action(), &arguments).await } else { None };
        let progress = caller.progress.as_ref().filter(|_| plan.shows_progress());
        let context = CallInfo { is_direct, progress, ..caller.context(self, &rulebook, &plan) };
        let connection = self.connect(context, audit.relay.as_deref()).await?;
        let exchange = self.decode(context, arguments, self.local_time(), None).await?;
        let mut driver = Driver::start(exchange, connection).await?;
        driver.span = audit.span.clone();
        if let Some(trial) = trial {
            driver.record_for(trial);
        }
        Ok(driver)
    }

    async fn read(&self, driver: &mut Driver, mut cleared: Cleared) -> Result<Shaped, Refusal> {
        driver.connection().check_ready()?;
        self.spend(cleared.charges(), false).await?;
        let shaped = driver.read(&mut cleared).await?;
        self.pay_for(shaped, false).await
    }

    /// Sends a write that needs no approval. Its first audit entry is on disk before it leaves.
    async fn write(self: Arc<Self>, mut audit: Audited, mut driver: Driver, cleared: Cleared, turn: Turn) -> Reply {
        let dispatch = async {
            // This wait can be long, so it comes before the last checks and before anything is charged.
            let backend_turn = driver.connection().wait_for_turn().await?;
            self.spend(cleared.charges(), true).await?;
            audit.start_write(driver.trace()).await?;
            turn.check(cleared.touched())?;
            let written = driver.write(&cleared).await;
            drop(backend_turn);
            self.end_turn(turn, &written);
            self.pay_for(written?, true).await
        };
        let result = dispatch.await;
        audit.finish(result, driver.into_trace()).await
    }
}
