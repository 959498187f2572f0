//! Drives an exchange. The core does no I/O: a step that needs a record stops and says so, and the driver fetches the
//! record and runs the step again. Real calls, replays and dry runs differ only in the [`Connection`] that answers.

use std::sync::Arc;

use jiff::civil::DateTime;
use sekimori_core::{
    Cleared, Exchange, Fault, Flow, Held, Lookup, Notice, Reason, RecordLookup, SealKey, Shaped, Stop, ToolReply, Trace,
};
use serde_json::{Map, Value};

use crate::dry_runs::ShadowTrial;
use crate::replay::Recording;
use crate::telemetry::Span;
use crate::{Backend, CallInfo, Connection, Engine, Refusal, Relay};

pub(crate) const UNSURE_ERROR: &str = "the upstream reported an error that can follow a success";

/// One exchange, and the connection that answers its requests.
pub(crate) struct Driver {
    exchange: Exchange,
    connection: Box<dyn Connection>,
    /// What the backend has said, if that is to be replayed later.
    pub(crate) recording: Option<Recording>,
    pub(crate) span: Span,
    trial: Option<Box<ShadowTrial>>,
    /// Whether a look-up or a read was answered with an error that does not say that its record is missing.
    has_vague_error: bool,
    has_met_path_limit: bool,
}

/// A call that the gate did not deny.
pub(crate) enum Gated {
    Cleared(Box<Cleared>),
    Held(Box<Held>),
}

impl Engine {
    /// Opens a call's connection: to its relayed request if it has one, and otherwise to its plan's backend.
    pub(crate) async fn connect(
        &self,
        call: CallInfo<'_>,
        relay: Option<&(dyn Relay + '_)>,
    ) -> Result<Box<dyn Connection>, Refusal> {
        let backend: &dyn Backend = match relay {
            Some(relay) => relay,
            None => self.backend(call.plan).ok_or(Refusal::Withheld)?,
        };
        backend.connect(call).await
    }

    /// Checks a call's arguments, and gathers all that rules may read beside its records.
    /// `earlier` is the flow that a stored call had when it was made.
    pub(crate) async fn decode(
        &self,
        call: CallInfo<'_>,
        arguments: Map<String, Value>,
        now: DateTime,
        earlier: Option<&Flow>,
    ) -> Result<Exchange, Refusal> {
        let key = if call.plan.seals_cursors() { Some(self.seal_key().await?) } else { None };
        self.decode_with(call, arguments, now, earlier, key).await
    }

    /// The same with a given key for cursors.
    pub(crate) async fn decode_with(
        &self,
        CallInfo { plan, task, user, .. }: CallInfo<'_>,
        arguments: Map<String, Value>,
        now: DateTime,
        earlier: Option<&Flow>,
        key: Option<SealKey>,
    ) -> Result<Exchange, Refusal> {
        let key = match user {
            Some(user) => key.map(|key| key.for_user(&user.name)),
            None => key,
        };
        let mut exchange = Exchange::decode(Arc::clone(plan), arguments, now, key).map_err(Refusal::Invalid)?;
        if let Some(task) = task {
            exchange.set_task(&task.id);
        }
        if let Some(user) = user {
            exchange.set_user(user);
        }
        if let Some(provenance) = self.provenance(plan, exchange.arguments(), task, earlier).await? {
            exchange.set_provenance(provenance);
        }
        Ok(exchange)
    }
}

impl Driver {
    /// Lets the backend screen the call first.
    pub(crate) async fn start(mut exchange: Exchange, mut connection: Box<dyn Connection>) -> Result<Self, Refusal> {
        let roles = connection.screen(exchange.arguments()).await?;
        exchange.insist(&roles);
        if let Some(account) = connection.account() {
            exchange.set_account(account);
        }
        Ok(Self::new(exchange, connection))
    }

    pub(crate) fn new(exchange: Exchange, connection: Box<dyn Connection>) -> Self {
        Self {
            exchange,
            connection,
            recording: None,
            span: Span::default(),
            trial: None,
            has_vague_error: false,
            has_met_path_limit: false,
        }
    }

    /// Runs one step of the exchange, making the look-ups that it asks for until it needs no more.
    /// The outer error is that of a look-up, and the inner one is why the step itself stopped.
    async fn drive<T>(&mut self, step: impl Fn(&mut Exchange) -> Result<T, Stop>) -> Result<Result<T, Stop>, Refusal> {
        loop {
            match step(&mut self.exchange) {
                Err(Stop::LookUp(lookups)) => Box::pin(self.look_up(lookups)).await?,
                ended => return Ok(ended),
            }
        }
    }

    /// Judges the call. A held call's subject lacks its [evidence](Held::evidence).
    pub(crate) async fn judge(&mut self) -> Result<Gated, Refusal> {
        match self.drive(Exchange::gate).await? {
            Ok(cleared) => Ok(Gated::Cleared(Box::new(cleared))),
            Err(Stop::Held(held)) => Ok(Gated::Held(held)),
            Err(stop) => Err(stop.into()),
        }
    }

    /// Judges the call, and completes the subject of one that is held.
    pub(crate) async fn gate(&mut self) -> Result<Gated, Refusal> {
        let mut gated = self.judge().await?;
        if let Gated::Held(held) = &mut gated {
            Box::pin(self.bind_evidence(held)).await?;
        }
        Ok(gated)
    }

    /// Gates the call as it would have been gated at another time, on the records that have been looked up.
    pub(crate) async fn gate_at(&mut self, time: DateTime) -> Result<Gated, Refusal> {
        self.exchange.set_time(time);
        self.gate().await
    }

    /// Sends a read and shapes its reply. If rules thin a listing, further reads fill it, and `cleared` ends as the last.
    pub(crate) async fn read(&mut self, cleared: &mut Cleared) -> Result<Shaped, Refusal> {
        let mut reply = self.send(cleared).await?;
        self.has_vague_error |= reply.is_error && !reply.is_missing;
        loop {
            match self.drive(|exchange| exchange.shape(cleared, reply.answer())).await? {
                Ok(shaped) => return Ok(shaped),
                Err(Stop::FetchMore(further)) => *cleared = *further,
                Err(stop) => return Err(stop.into()),
            }
            reply = self.send(cleared).await?;
        }
    }

    /// Sends a write and shapes its reply. Once the backend has taken the write, nothing here reports a failure, as
    /// that would invite the agent to repeat it.
    pub(crate) async fn write(&mut self, cleared: &Cleared) -> Result<Shaped, Refusal> {
        let reply = self.send(cleared).await?;
        let is_unsure = reply.is_error && (reply.may_have_run || cleared.has_unsure_errors());
        let refusal = match self.drive(|exchange| exchange.shape(cleared, reply.answer())).await {
            Ok(Ok(shaped)) if is_unsure => return Ok(shaped.with_notice(Notice::MayHaveRun)),
            Ok(Ok(shaped)) => return Ok(shaped),
            _ if is_unsure => return Err(Refusal::Unknown(UNSURE_ERROR)),
            _ if reply.is_error => return Err(Fault::Refused.into()),
            // Services report errors with a status of success too, so only the declared reply shows that the write ran.
            Ok(Err(Stop::Failed(fault @ (Fault::Malformed | Fault::ErrorInBody)))) => {
                return Err(Refusal::Unknown(fault.as_str()));
            }
            Ok(Err(stop)) => stop.into(),
            Err(refusal) => refusal,
        };
        match refusal {
            // Its content is all that a gate-only tool has to say of how the write went.
            Refusal::Failed(cause) if cleared.passes_content() => Err(Refusal::Unknown(cause)),
            Refusal::Denied => Ok(Shaped::empty(cleared.adjusted())),
            _ => Ok(Shaped::not_shown(cleared.adjusted())),
        }
    }

    /// What a denied call's agent is told: that its target does not exist if that gives nothing away, and else nothing.
    pub(crate) async fn denial(&mut self) -> Refusal {
        if self.may_have_missed_a_record() {
            return Refusal::Denied;
        }
        match self.drive(Exchange::missing_target).await {
            Ok(Ok(Some(words))) => Refusal::NotFound(words),
            _ => Refusal::Denied,
        }
    }

    /// A digest of what the call reads or writes in its targets, as they stand now. `None` if look-ups cannot show that.
    pub(crate) async fn footprint(&mut self) -> Option<String> {
        let footprint = self.drive(Exchange::footprint).await.ok()?.ok()?;
        // A record that is only out of reach must not count as gone.
        footprint.filter(|_| !self.may_have_missed_a_record())
    }

    /// Has the next gate judge the call at this time, on fresh look-ups.
    pub(crate) fn start_over(&mut self, now: DateTime) {
        self.exchange.forget_lookups();
        self.exchange.set_time(now);
        self.has_vague_error = false;
        if self.trial.is_some() {
            self.recording = Some(Recording::of_everything());
        }
    }

    /// Records what the backend says, and tries a candidate policy on that when the call is over.
    pub(crate) fn record_for(&mut self, trial: Box<ShadowTrial>) {
        self.trial = Some(trial);
        self.recording = Some(Recording::of_everything());
    }

    /// Whether the call was denied for want of a record that may only have been out of reach.
    pub(crate) fn is_lookup_in_doubt(&self) -> bool {
        self.may_have_missed_a_record()
            && matches!(self.trace().reason, Some(Reason::TargetNotFound | Reason::RefersToHiddenRecord))
    }

    pub(crate) fn connection(&mut self) -> &mut dyn Connection {
        &mut *self.connection
    }

    pub(crate) fn trace(&self) -> &Trace {
        self.exchange.trace()
    }

    /// Ends the exchange. Where the core knows only that it could not judge, the trace is given the real cause.
    pub(crate) fn into_trace(self) -> Trace {
        if let Some(trial) = self.trial {
            trial.conclude(self.recording);
        }
        let mut trace = self.exchange.into_trace();
        let has_many_destinations = trace.flow.as_ref().is_some_and(|flow| flow.has_more);
        trace.reason = match trace.reason {
            Some(Reason::TargetNotFound) if self.has_met_path_limit => Some(Reason::PathPastLimit),
            Some(Reason::TargetNotFound) if self.has_vague_error => Some(Reason::UpstreamError),
            Some(Reason::RuleFailed) if has_many_destinations => Some(Reason::TooManyDestinations),
            reason => reason,
        };
        trace
    }

    fn may_have_missed_a_record(&self) -> bool {
        self.has_vague_error || self.exchange.has_unexplained_absence()
    }

    async fn send(&mut self, cleared: &Cleared) -> Result<ToolReply, Refusal> {
        let _span = self.span.upstream("dispatch");
        let reply = self.connection.send(cleared.request()).await?;
        if let Some(recording) = &mut self.recording {
            recording.add_reply(cleared.request(), &reply);
        }
        Ok(reply)
    }

    async fn look_up(&mut self, lookups: Vec<Lookup>) -> Result<(), Refusal> {
        let _span = self.span.upstream("look-up");
        let mut of_records = Vec::new();
        for lookup in lookups {
            match lookup {
                Lookup::Records(lookup) => of_records.push(lookup),
                Lookup::Files(lookup) => {
                    let found = self.connection.look_at_files(lookup).await?;
                    self.has_met_path_limit |= found.has_met_limit;
                    for (query, facts) in found.answers {
                        if let Some(recording) = &mut self.recording {
                            recording.add_files(&query, &facts);
                        }
                        self.exchange.found_files(query, facts);
                    }
                }
            }
        }
        self.look_up_records(&of_records).await
    }

    async fn look_up_records(&mut self, lookups: &[RecordLookup]) -> Result<(), Refusal> {
        let requests: Vec<_> = lookups.iter().map(RecordLookup::request).collect();
        let replies = self.connection.look_up(&requests).await?;
        // A look-up that stayed unanswered would be asked for again, without end.
        if replies.len() != lookups.len() {
            return Err(Refusal::Failed("the backend did not answer every look-up"));
        }
        for (lookup, reply) in lookups.iter().zip(replies) {
            self.has_vague_error |= reply.is_error && !reply.is_missing;
            if let Some(recording) = &mut self.recording {
                recording.add_lookup(lookup.request(), &reply);
            }
            self.exchange.found_records(lookup, reply.answer())?;
        }
        Ok(())
    }

    /// Fetches what a held call would send or commit beyond its arguments. If that fails, a new call is not held and an
    /// approved one waits, so that nothing is approved or sent unseen.
    async fn bind_evidence(&mut self, held: &mut Held) -> Result<(), Refusal> {
        let evidence = held.evidence();
        let mut previews = Vec::new();
        for preview in &evidence.previews {
            let reply = self.connection.send(preview.request()).await?;
            previews.extend(preview.read(reply.answer())?);
        }
        let files =
            if evidence.files.is_empty() { Vec::new() } else { self.connection.digest_files(&evidence.files).await? };
        held.bind(previews, files);
        Ok(())
    }
}
