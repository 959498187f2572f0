//! What a door may tell an agent: a shaped value, or a refusal in the boundary's own words.

use std::borrow::Cow;

use sekimori_core::{Fault, Outcome, Reason, Shaped, Stop, Trace};
use sekimori_store::StoreError;

use crate::approvals::STATUS_TOOL;

/// The engine's answer to a call.
///
/// A result can only be a [`Shaped`], which the core makes from what the agent may see:
///
/// ```no_run
/// # use sekimori_core::*;
/// # use sekimori_engine::*;
/// fn answer(mut exchange: Exchange, cleared: Cleared, raw: ToolReply) -> Option<Reply> {
///     let result = exchange.shape(&cleared, raw.answer()).ok()?;
///     Some(Reply::Shaped(result))
/// }
/// ```
///
/// A backend's own reply does not compile in its place:
///
/// ```compile_fail,E0308
/// # use sekimori_core::*;
/// # use sekimori_engine::*;
/// fn answer(mut exchange: Exchange, cleared: Cleared, raw: ToolReply) -> Option<Reply> {
///     Some(Reply::Shaped(raw))
/// }
/// ```
///
/// Nor can its text be put into a shaped reply:
///
/// ```no_run
/// # use sekimori_core::*;
/// # use sekimori_engine::*;
/// fn answer(raw: String) -> Reply {
///     let (mut shaped, body) = (Shaped::empty(&[]), Body::Value(raw));
///     Reply::Shaped(shaped)
/// }
/// ```
///
/// ```compile_fail,E0616
/// # use sekimori_core::*;
/// # use sekimori_engine::*;
/// fn answer(raw: String) -> Reply {
///     let (mut shaped, body) = (Shaped::empty(&[]), Body::Value(raw));
///     shaped.body = body;
///     Reply::Shaped(shaped)
/// }
/// ```
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
pub enum Reply {
    /// The call ran, and this is what the agent may see of its result.
    Shaped(Shaped),
    /// The call has no result.
    Refused {
        /// Whether it was denied, invalid, failed or unknown.
        outcome: Outcome,
        /// The boundary's own words, which never quote the backend.
        message: Cow<'static, str>,
    },
    /// The call is held, and has not run.
    Pending {
        /// The id with which the agent asks for the result.
        approval: String,
        /// What the agent is told.
        message: String,
    },
    /// The tool does not exist, is withheld, or can never be permitted for this agent.
    NoSuchTool,
}

impl Reply {
    /// The words of every denial.
    pub const DENIED: &str = "Denied: this is not permitted, or it does not exist.";
}

/// Why a call has no result. The texts are fixed words, which go to the agent and into the audit log.
#[derive(Debug, PartialEq)]
pub enum Refusal {
    /// The agent has no such tool.
    NoSuchTool,
    /// The backend no longer defines the tool as it was pinned.
    Withheld,
    /// The arguments do not fit. The text goes to the agent alone, so it may name them.
    Invalid(String),
    /// The backend gives the call back untouched, as one that cannot be made just so.
    Returned(&'static str),
    /// The rules deny the call, or its record is missing or hidden.
    Denied,
    /// As `Denied`, where these words about a missing target can give nothing away.
    NotFound(&'static str),
    /// A relayed request is denied before any rule sees it.
    Blocked(&'static str),
    /// A budget is spent.
    OverBudget,
    /// The caller's task has ended.
    TaskEnded,
    /// The call is held under the approval with this id.
    Pending(String),
    /// The call is approved, and its approval waits for the request to be made again.
    Admitted {
        /// The approval's id.
        approval: String,
        /// The backend's [advice](crate::Backend::retry_advice).
        advice: &'static str,
    },
    /// The call went wrong, and certainly had no effect.
    Failed(&'static str),
    /// The backend wants an account that the call does not have. The text tells the agent who can mend that, and how.
    NoAccount(String),
    /// A write may or may not have happened.
    Unknown(&'static str),
}

impl Refusal {
    /// The backend serves no files, or none that this process can see.
    pub const NO_FILES: Self = Self::Failed("the upstream's files cannot be looked at from here");
    /// A held call names files that this process cannot read.
    pub const FILES_ELSEWHERE: Self =
        Self::Failed("the files that it would send are on another machine, so an approval cannot cover them");
    /// No id or key could be made.
    pub const NO_RANDOMNESS: Self = Self::Failed("the system gives no random numbers");
    /// The store failed. Its error goes to the log.
    pub const NO_STORE: Self = Self::Failed("the store is not available");
    pub(crate) const NO_ACCOUNT: &str = "the upstream needs an account, and none is connected that it takes";
    pub(crate) const NO_AUDIT: Self = Self::Failed("the audit log cannot be written");
    pub(crate) const STOPPED: Self = Self::Failed("an operator has stopped all writes");
    pub(crate) const BUSY: Self = Self::Failed("this agent is at its limit of calls in flight");

    pub(crate) fn outcome(&self) -> Outcome {
        match self {
            Self::NoSuchTool
            | Self::Withheld
            | Self::Denied
            | Self::NotFound(_)
            | Self::Blocked(_)
            | Self::OverBudget
            | Self::TaskEnded => Outcome::Denied,
            Self::Pending(_) | Self::Admitted { .. } => Outcome::Pending,
            Self::Invalid(_) | Self::Returned(_) => Outcome::Invalid,
            Self::Failed(_) | Self::NoAccount(_) => Outcome::Failed,
            Self::Unknown(_) => Outcome::Unknown,
        }
    }

    /// The cause, for the operator.
    pub(crate) fn reason(&self, trace: &Trace) -> Option<&'static str> {
        match self {
            Self::NoSuchTool => Some("the agent has no such tool"),
            Self::Withheld => Some("the tool has changed since it was pinned"),
            Self::Invalid(_) => Some("the arguments do not fit the connector"),
            Self::NoAccount(_) => Some(Self::NO_ACCOUNT),
            Self::Denied | Self::NotFound(_) => trace.reason.map(|reason| reason.as_str()),
            Self::OverBudget => Some(Reason::OverBudget.as_str()),
            Self::TaskEnded => Some("its task has ended"),
            Self::Pending(_) | Self::Admitted { .. } => None,
            Self::Blocked(cause) | Self::Returned(cause) | Self::Failed(cause) | Self::Unknown(cause) => Some(cause),
        }
    }

    /// The words for the agent. Those of a denial never vary.
    pub(crate) fn message(&self) -> Cow<'static, str> {
        let message = match self {
            Self::Pending(id) => format!(
                "Pending: the call is held, and has not been executed. Call {STATUS_TOOL} with id \"{id}\" and poll true for its result."
            ),
            Self::Admitted { approval, advice } => {
                format!("Pending: \"{approval}\" is approved, and not yet sent. {advice}")
            }
            Self::Invalid(why) => format!("Invalid arguments: {why}."),
            Self::NotFound(what) => format!("Not found: {what}."),
            Self::NoAccount(advice) => format!("Failed: {}; {advice}", Self::NO_ACCOUNT),
            Self::Returned(why) => format!("Returned: {why}."),
            Self::Failed(cause) => format!("Failed: {cause}."),
            Self::Unknown(cause) => format!(
                "Unknown: {cause}, so the write may or may not have happened. Do not repeat it; a person must check."
            ),
            Self::NoSuchTool
            | Self::Withheld
            | Self::Denied
            | Self::Blocked(_)
            | Self::OverBudget
            | Self::TaskEnded => return Reply::DENIED.into(),
        };
        message.into()
    }
}

/// For a step that stopped where its driver cannot go on.
impl From<Stop> for Refusal {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Failed(fault) => fault.into(),
            Stop::Denied | Stop::Held(_) | Stop::LookUp(_) | Stop::FetchMore(_) => Self::Denied,
        }
    }
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault.as_str())
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        tracing::warn!("{error}");
        Self::NO_STORE
    }
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::NoSuchTool | Refusal::Withheld => Self::NoSuchTool,
            Refusal::Pending(ref approval) | Refusal::Admitted { ref approval, .. } => {
                Self::Pending { approval: approval.clone(), message: refusal.message().into() }
            }
            _ => Self::Refused { outcome: refusal.outcome(), message: refusal.message() },
        }
    }
}
