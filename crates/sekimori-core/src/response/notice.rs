//! What the boundary tells an agent about a reply: how it differs from what a direct call would have given.
//!
//! Clients differ in which part of a reply they give their model, so each door repeats a notice in every part.
//! A new kind needs only a variant here: the doors and the output schemas know none of them by name.

use jiff::Timestamp;
use serde_json::{Map, Value};

/// One way in which a reply differs from that of a direct call. A notice must never depend on hidden data.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// These arguments were changed or left out before the call was sent.
    Adjusted(Vec<String>),
    /// The call ran without these arguments, which cannot be passed on.
    Ignored(Vec<String>),
    /// There are more visible records than the listing holds.
    Truncated,
    /// A listing may lack records, as the boundary could not fetch or read all of the upstream's. Like the bound on
    /// fetching itself, this can tell that hidden rows were in the way.
    Incomplete,
    /// These fields of visible records were left out, as their values do not fit the connector.
    Unreadable(Vec<String>),
    /// These fields of visible records hold only a part of their list.
    Shortened(Vec<String>),
    /// The call succeeded, and has no result to show.
    Done,
    /// The upstream answered a write with an error that does not say whether it happened.
    MayHaveRun,
    /// The write happened, but its result cannot be handed over.
    ResultNotShown,
    /// The result is that of an approved call which ended at this time, before the agent asked.
    RanEarlier(Timestamp),
    /// The upstream's result had a member named [`Notice::MEMBER`], which was removed.
    ReservedKeyRemoved,
    /// The upstream's result had content of a kind that MCP does not define, which was removed.
    ContentLeftOut,
}

impl Notice {
    /// The member of a JSON result that holds the notices. Only the boundary writes it.
    pub const MEMBER: &str = "_sekimori";

    /// The notice's key in [`Self::MEMBER`]. It also names its `_meta` key and its HTTP header.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Adjusted(_) => "adjusted",
            Self::Ignored(_) => "ignored",
            Self::Truncated => "truncated",
            Self::Incomplete => "incomplete",
            Self::Unreadable(_) => "unreadable",
            Self::Shortened(_) => "shortened",
            Self::Done => "done",
            Self::MayHaveRun => "may_have_run",
            Self::ResultNotShown => "result_not_shown",
            Self::RanEarlier(_) => "ran_at",
            Self::ReservedKeyRemoved => "reserved_key_removed",
            Self::ContentLeftOut => "content_left_out",
        }
    }

    /// What a program reads under that name.
    pub fn value(&self) -> Value {
        match self {
            Self::RanEarlier(at) => format!("{at:.0}").into(),
            Self::Adjusted(names) | Self::Ignored(names) | Self::Unreadable(names) | Self::Shortened(names) => {
                names.as_slice().into()
            }
            Self::Truncated
            | Self::Incomplete
            | Self::Done
            | Self::MayHaveRun
            | Self::ResultNotShown
            | Self::ReservedKeyRemoved
            | Self::ContentLeftOut => true.into(),
        }
    }

    /// What a model reads.
    pub fn sentence(&self) -> String {
        match self {
            Self::RanEarlier(at) => {
                format!(
                    "The approved call already ran at {at:.0}, and this is its result from then. It was not run again."
                )
            }
            Self::Adjusted(arguments) => {
                format!("Policy changed or left out these arguments: {}.", arguments.join(", "))
            }
            Self::Ignored(arguments) => {
                format!("The call ran without these arguments, which cannot be passed on: {}.", arguments.join(", "))
            }
            Self::Truncated => "This listing is cut short: there are more records than it holds.".into(),
            Self::Incomplete => {
                "This listing may lack records, as not all could be fetched or read. Try a narrower query.".into()
            }
            Self::Unreadable(fields) => {
                format!("Some records lack these fields, whose values could not be read: {}.", fields.join(", "))
            }
            Self::Shortened(fields) => {
                format!("These lists are cut short, and must be read by their own tool: {}.", fields.join(", "))
            }
            Self::Done => "The call succeeded.".into(),
            Self::MayHaveRun => {
                "Unknown: the write may or may not have happened. Do not repeat it; a person must check.".into()
            }
            Self::ResultNotShown => "The write was done, but its result cannot be shown. Do not repeat it.".into(),
            Self::ContentLeftOut => "Part of the result is of an unknown kind, and was left out.".into(),
            Self::ReservedKeyRemoved => {
                format!("The tool's own result had a key `{}`, which is reserved and was left out.", Self::MEMBER)
            }
        }
    }
}

/// Adds the notices to the JSON text of an object. They come first, since clients cut long results at the end.
pub(super) fn prepend(notices: &[Notice], object: &str) -> String {
    let mut member: Map<_, _> = notices.iter().map(|notice| (notice.name().to_owned(), notice.value())).collect();
    let sentences: Vec<_> = notices.iter().map(Notice::sentence).collect();
    member.insert("message".into(), sentences.join(" ").into());
    let rest = object.strip_prefix('{').unwrap_or(object);
    let comma = if rest == "}" { "" } else { "," };
    format!(r#"{{"{}":{}{comma}{rest}"#, Notice::MEMBER, Value::Object(member))
}
