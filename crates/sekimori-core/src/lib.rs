//! The decisions of the boundary, with no I/O, clock or async.
//!
//! A [`Rulebook`] is compiled from connectors, pinned tools and policies, and holds a [`Plan`] for each agent
//! and tool. An [`Exchange`] takes one call through its plan, asking its caller for whatever needs the network.
//!
//! | When | Module | Job |
//! |---|---|---|
//! | At load | `connector` | Reads what an upstream's tools mean |
//! | | `catalog` | Joins each connector with the tools that were pinned |
//! | | `policy` | Parses and validates Cedar, and cuts it into *slices*: the rules for one agent, action and type |
//! | | `rulebook` | Makes a plan of those for each agent and tool |
//! | In a call | `exchange` | Decodes the arguments, gates the call and narrows its request |
//! | | `policy` | Judges the call and each record under a slice |
//! | | `response` | Rebuilds the reply from what the agent may see, with `pattern` and `secret` for masks |
//! | | `rest` | Turns an HTTP request into arguments, and back |
//! | | `flow` | Remembers what a task has read, and where its destinations came from |
//! | | `approval` | What an approval binds, and its states |
//! | | [`dialect`] | The interfaces behind which the code for one product lives |
//! | Offline | `analysis`, `rehearsal` | What `check`, `diff` and `test` need. They are not on the trusted path |

#![warn(missing_docs)]

mod analysis;
mod approval;
mod catalog;
mod connector;
mod detect;
pub mod dialect;
mod duration;
mod escape;
mod exchange;
mod fault;
mod flow;
mod json;
mod mend;
mod pattern;
mod policy;
mod problem;

mod record;
mod rehearsal;
mod response;
mod rest;
mod rulebook;
mod secret;
mod setup;
mod site;
mod spanned;
mod trace;
mod weight;

pub use self::analysis::{
    Ability, Decision, Direction, Guarantee, Inspection, PolicyChange, Question, Solver, ToolSummary, Witness,
};
pub use self::approval::{
    ApprovalMode, Approver, Attachment, Dependency, Difference, LEASE, Message, Objection, Preview, Recipient, State,
    Status, Step, Subject, SubjectKind, Vote, Warrant, call_key, digest_of,
};
pub use self::catalog::{Offering, ToolPin, inlined};
pub use self::connector::{ConnectorOutline, Paging, Verb, connector_schema};
pub use self::detect::{Concern, Flag, MarkedSentence, detect};
pub use self::duration::parse_duration;
pub use self::escape::escape;
pub use self::exchange::{
    Charge, Cleared, Evidence, Exchange, FileFacts, FileLookup, FileQuery, FileState, Held, Lookup, PreviewRequest,
    RecordLookup, Request, SealKey, Stop, Touched,
};
pub use self::fault::Fault;
pub use self::flow::{Destination, Excerpt, Exposure, Flow, Labels, Mentions, Named, Provenance, Seen, Sought, Trust};
pub use self::mend::mend_json;
pub use self::pattern::Pattern;
pub use self::policy::Tier;
pub use self::problem::{Problem, Source, parse_toml};
pub use self::rehearsal::Samples;
pub use self::response::{Answer, Body, Notice, Shaped, ToolReply};
pub use self::rest::{HttpCall, RestRequest, RestService, Routed};
pub use self::rulebook::{Plan, Rulebook, free_text_arguments};
pub use self::secret::{fold_width, redact};
pub use self::setup::{AgentSetup, BuiltIn, Contracts, Limits, Setup, UpstreamSetup, User};
pub use self::site::{FormValue, SiteBody, SiteRequest, SiteRoute, SiteService};
pub use self::spanned::Spanned;
pub use self::trace::{Outcome, Reason, RuleNote, Standing, Trace};
pub use self::weight::{has_more_values, heaviest, most_values, weight_of};
