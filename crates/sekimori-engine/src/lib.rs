//! The one way that every call takes, whichever door it came through:
//!
//! ```text
//! identify → decode → plan → gate → shape request → [hold] → dispatch → shape response → audit
//! ```
//!
//! [`Engine::call`] is the entry. The core makes every decision, and the engine supplies what the core cannot have:
//! a [`Backend`] to send requests to, a [`Clock`], a [`PolicySource`], and the store.

#![warn(missing_docs)]

mod approvals;
mod audited;
mod backend;
mod call;
mod caller;
mod clock;
mod driver;
mod dry_runs;
mod engine;
mod listing;
mod listing_watch;
mod misfits;
mod policy;
mod relay;
mod replay;
mod reply;
mod room;
mod spending;
mod tasks;
mod telemetry;
mod turns;

/// Implementations of [`Backend`], [`Connection`] and [`PolicySource`] need this attribute.
pub use async_trait::async_trait;
pub use sekimori_core::{
    Ability, Approver, Attachment, Body, Dependency, Destination, Difference, Flow, Guarantee, Labels, Message, Named,
    Notice, Offering, Outcome, Recipient, Request, RestRequest, RestService, Routed, RuleNote, Rulebook, Seen, Shaped,
    State, Status, Step, Subject, SubjectKind, Tier, ToolReply, Trust, User, Verb, Vote, escape, has_more_values,
    heaviest, most_values, weight_of,
};
pub use sekimori_store::tasks::Scope;
pub use sekimori_store::{Event, Listing, Switch};

pub use self::approvals::{Approval, ApprovalError, Approvals, Progress, STATUS_TOOL, Ticket};
pub use self::backend::{Backend, BackendTurn, CallInfo, Connection, FoundFiles, ProgressReport, ProgressSink};
pub use self::call::{Call, Purpose};
pub use self::caller::Caller;
pub use self::clock::{Clock, SystemClock};
pub use self::dry_runs::{Explanation, Rehearsal, rehearse};
pub use self::engine::{Engine, EngineSettings, parse_stored, random_id};
pub use self::listing_watch::{Announcer, ListingWatch};
pub use self::policy::PolicySource;
pub use self::relay::{Relay, Relayed};
pub use self::reply::{Refusal, Reply};
pub use self::room::{Room, Share};
pub use self::tasks::{App, LONGEST_TTL, Moment, Origin, Party, Reading, Task, TaskError, Tasks, Terms};
pub use self::telemetry::{Metrics, Withheld, trace_with};

/// Runs the example of a backend in the guide for contributors.
#[cfg(doctest)]
#[doc = include_str!("../../../CONTRIBUTING.md")]
struct Contributing;
