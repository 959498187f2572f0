//! One call on its way through the boundary. Its caller takes an [`Exchange`] through three steps:
//!
//! 1. [`Exchange::decode`] checks the arguments against the connector, before any policy (`arguments`, `query`).
//! 2. [`Exchange::gate`] judges the call and narrows its request (`read` or `write`, then `hold`). Only this step makes
//!    a [`Cleared`], whose request the caller sends.
//! 3. [`Exchange::shape`] rebuilds the upstream's answer from what the agent may see (`crate::response`).
//!
//! No step does I/O. One that needs a record from the upstream stops with [`Stop::LookUp`], and the caller runs it
//! again from the start once it has supplied the answers. Each such run is an [`Attempt`].

mod absent;
mod arguments;
mod attempt;
mod budget;
mod change;
mod describe;
mod evidence;
mod files;
mod footprint;
mod hold;
mod lines;
mod lookup;
mod missing;
mod page;
mod pager;
mod query;
mod read;
mod request;
mod reveal;
mod seal;
mod selection;
mod targets;
mod touched;
mod write;

use std::sync::Arc;

use jiff::civil::DateTime;
use serde_json::{Map, Value};

use self::absent::{Absence, absence};
pub(crate) use self::attempt::{Attempt, Halt, Located};
pub use self::budget::Charge;
pub(crate) use self::budget::charges;
pub use self::evidence::{Evidence, PreviewRequest};
pub(crate) use self::files::file_record;
pub use self::files::{FileFacts, FileLookup, FileQuery, FileState};
pub use self::hold::Held;
pub(crate) use self::lines::asked_lines;
use self::lookup::Found;
pub use self::lookup::{Lookup, RecordLookup};
pub(crate) use self::page::{Page, count};
pub(crate) use self::pager::Pager;
pub use self::request::Request;
pub(crate) use self::seal::PagePosition;
pub use self::seal::SealKey;
pub(crate) use self::selection::selected;
pub(crate) use self::targets::put_id;
pub use self::touched::Touched;
use crate::connector::Returns;
use crate::dialect::ParsedQuery;
use crate::fault::Fault;
use crate::flow::{Flow, Provenance};
use crate::policy::Restrictions;
use crate::response::{self, Answer, Shaped};
use crate::rulebook::Plan;
use crate::setup::User;
use crate::trace::{Reason, Trace};

/// One call of one agent, from its arguments to its shaped reply.
pub struct Exchange {
    plan: Arc<Plan>,
    arguments: Value,
    /// The arguments that are not passed on, which the reply must name.
    ignored: Vec<String>,
    context: CallContext,
    /// There is one if the upstream gives the listing in pages.
    pager: Option<Pager>,
    query: Option<Arc<dyn ParsedQuery>>,
    /// The answers to the look-ups so far.
    found: Found,
    trace: Trace,
}

/// What bears on a call beside its arguments and records.
#[derive(Default)]
struct CallContext {
    /// The time that rules see, in the configured zone.
    now: DateTime,
    /// The roles that must approve the call, whatever the rules say.
    insisted: Vec<String>,
    task: Option<String>,
    user: Option<User>,
    /// The id of the account in which the call runs at the upstream.
    account: Option<String>,
    /// What the agent has read so far. Without it, a rule that reads `context.flow` fails.
    provenance: Option<Provenance>,
}

/// Why a step gave no result.
#[derive(Debug)]
pub enum Stop {
    /// The step needs these look-ups. Answer them, then run it again.
    LookUp(Vec<Lookup>),
    /// Policy thinned the listing: send this further read, and shape its reply instead.
    FetchMore(Box<Cleared>),
    /// The call waits for a person or a time.
    Held(Box<Held>),
    /// The call is denied. The exchange's trace says why, and the agent is not told.
    Denied,
    /// The call could not be judged, or its reply could not be read.
    Failed(Fault),
}

/// Proof that a call passed the gate, with what is needed to shape its reply.
#[derive(Clone, Debug)]
pub struct Cleared {
    request: Request,
    /// The arguments as rules saw them.
    pub(crate) judged: Value,
    /// The records that the call names: as they are for a read, and as they will be for a write.
    pub(crate) targets: Vec<Arc<Located>>,
    /// What the rules that matched take away.
    pub(crate) restrictions: Restrictions,
    /// The arguments that were clamped or dropped.
    pub(crate) adjusted: Vec<String>,
    pub(crate) page: Page,
    /// The name of the query's argument, and the query without the rules' condition.
    unfiltered_query: Option<(String, String)>,
    charges: Vec<Charge>,
    touched: Touched,
}

impl Cleared {
    /// The request that may be sent.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// What must be spent before the request is sent.
    pub fn charges(&self) -> &[Charge] {
        &self.charges
    }

    /// The records that it changes. A read has none.
    pub fn touched(&self) -> &Touched {
        &self.touched
    }

    /// Whether the reply is the upstream's own content, as opposed to records.
    pub fn passes_content(&self) -> bool {
        matches!(self.request.tool.spec.returns, Returns::Content)
    }

    /// Whether rules have yet to see its target. A plain read by id is judged on its own reply, which spares a look-up.
    pub fn is_judged_on_reply(&self) -> bool {
        self.request.tool.spec.reads_by_id() && self.targets.is_empty()
    }

    /// Whether a write may have happened although the upstream answers with an error.
    pub fn has_unsure_errors(&self) -> bool {
        self.request.tool.spec.has_unsure_errors
    }

    /// The arguments that were clamped or dropped.
    pub fn adjusted(&self) -> &[String] {
        &self.adjusted
    }
}

impl Exchange {
    /// Starts a call. If the arguments do not fit the connector, the error says which one and why. `now` is the time in
    /// the configured zone. A plan that [seals cursors](Plan::seals_cursors) needs the `key`.
    pub fn decode(
        plan: Arc<Plan>,
        arguments: Map<String, Value>,
        now: DateTime,
        key: Option<SealKey>,
    ) -> Result<Self, String> {
        let mut arguments = Value::Object(arguments);
        let pager = Pager::start(&plan, &mut arguments, key)?;
        let (arguments, ignored) = arguments::decode(&plan, arguments)?;
        let query = query::decode(&plan, &arguments)?;
        let context = CallContext { now, ..CallContext::default() };
        Ok(Self { plan, arguments, ignored, context, pager, query, found: Found::default(), trace: Trace::default() })
    }

    /// Holds the call for these roles too, whatever the rules say. This is how a corrected call keeps its approvers.
    pub fn insist(&mut self, roles: &[String]) {
        self.context.insisted.extend_from_slice(roles);
    }

    /// Says which task the call belongs to.
    pub fn set_task(&mut self, task: &str) {
        self.context.task = Some(task.to_owned());
    }

    /// Says whom the agent acts for, which rules see as `context.user`.
    pub fn set_user(&mut self, user: &User) {
        self.context.user = Some(user.clone());
    }

    /// Says which account the call runs in at the upstream, so that an approval binds that.
    pub fn set_account(&mut self, account: &str) {
        self.context.account = Some(account.to_owned());
    }

    /// Says what the agent has read so far. A plan that [reads the flow](Plan::reads_flow) needs this.
    pub fn set_provenance(&mut self, provenance: Provenance) {
        self.trace.flow = Some(Flow::of(&self.plan.tool, &self.arguments, &provenance));
        self.context.provenance = Some(provenance);
    }

    /// Forgets the verdicts so far, so that the call can be judged at another time. The looked-up records are kept.
    pub fn set_time(&mut self, now: DateTime) {
        self.context.now = now;
        self.trace = Trace { flow: self.trace.flow.take(), ..Trace::default() };
    }

    /// Forgets what has been looked up, so that the next step asks again.
    pub fn forget_lookups(&mut self) {
        self.found = Found::default();
    }

    /// Judges the call and narrows its request.
    pub fn gate(&mut self) -> Result<Cleared, Stop> {
        if self.plan.is_write() {
            return self.run(write::gate);
        }
        let (pager, query) = (self.pager.clone(), self.query.clone());
        self.run(|attempt, arguments| read::gate(attempt, arguments, pager, query.as_deref()))
    }

    /// Rebuilds the upstream's answer from what the agent may see.
    pub fn shape(&mut self, cleared: &Cleared, answer: Answer<'_>) -> Result<Shaped, Stop> {
        match self.run(|attempt, _| response::shape(attempt, cleared, answer)) {
            Ok(shaped) => Ok(shaped.ignoring(&self.ignored)),
            Err(Stop::Failed(Fault::Malformed))
                if absence(&self.plan, cleared.request(), answer, &mut self.trace).is_some() =>
            {
                self.trace.reason = Some(Reason::TargetNotFound);
                Err(Stop::Denied)
            }
            Err(stop) => Err(stop),
        }
    }

    /// After a denial: the words for a target that does not exist, if no hidden record could be told by them.
    pub fn missing_target(&mut self) -> Result<Option<&'static str>, Stop> {
        let decided = self.trace.clone();
        let words = self.run(|attempt, arguments| Ok(missing::words(attempt, arguments)));
        self.trace = decided;
        words
    }

    /// A digest of what the call reads or writes in its targets, as they stand now. `None` if look-ups cannot show that.
    pub fn footprint(&mut self) -> Result<Option<String>, Stop> {
        self.run(|attempt, arguments| Ok(footprint::footprint(attempt, arguments)))
    }

    /// Takes the upstream's answer to a look-up.
    pub fn found_records(&mut self, lookup: &RecordLookup, answer: Answer<'_>) -> Result<(), Fault> {
        let Err(fault) = self.found.add_records(&self.plan.agent_view, lookup, answer) else { return Ok(()) };
        let absence = absence(&self.plan, lookup.request(), answer, &mut self.trace).ok_or(fault)?;
        self.found.has_unexplained_absence |= absence == Absence::Unexplained;
        self.found.add_records(&self.plan.agent_view, lookup, Answer { is_error: true, ..Answer::default() })
    }

    /// Whether a look-up was answered with neither its record nor an error, so that the record may only seem missing.
    pub fn has_unexplained_absence(&self) -> bool {
        self.found.has_unexplained_absence
    }

    /// Takes the answer to a question about files. `None` means that the question was refused.
    pub fn found_files(&mut self, query: FileQuery, facts: Option<Vec<FileFacts>>) {
        self.found.files.insert(query, facts);
    }

    /// The plan that the call follows.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The arguments as they were decoded, before the gate narrowed them.
    pub fn arguments(&self) -> &Value {
        &self.arguments
    }

    /// What has been decided so far, and why.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// Ends the exchange, and returns what was decided.
    pub fn into_trace(self) -> Trace {
        self.trace
    }

    /// Makes one attempt at a step.
    fn run<T>(&mut self, step: impl FnOnce(&mut Attempt<'_>, &Value) -> Result<T, Halt>) -> Result<T, Stop> {
        let mut attempt = Attempt::new(&self.plan, &self.found, &self.context, &mut self.trace);
        let result = step(&mut attempt, &self.arguments);
        let wanted = attempt.finish();
        // Whatever the step decided without the records that it asked for does not count.
        if !wanted.is_empty() {
            return Err(self.found.lookups(&self.plan.agent_view, wanted).map_or_else(Stop::Failed, Stop::LookUp));
        }
        result.map_err(|halt| match halt {
            Halt::Denied(reason) => {
                self.trace.reason = Some(reason);
                Stop::Denied
            }
            Halt::Held(held) => Stop::Held(held),
            Halt::Failed(fault) => Stop::Failed(fault),
            Halt::FetchMore(larger) => Stop::FetchMore(larger),
        })
    }
}
