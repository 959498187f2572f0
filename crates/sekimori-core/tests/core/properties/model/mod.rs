//! A plain reference model of the design. It prepares nothing, pushes nothing down, sees the whole backend,
//! and asks stock Cedar about each rule and each record.

mod cedar;
mod read;
mod record;
mod verdict;
mod write;

use serde_json::{Map, Value};

pub(super) use self::record::Record;
pub(super) use self::verdict::Verdict;
use super::backend::Backend;
use super::desk::{Action, Call};
use super::gateway::Reply;
use super::policy::Policy;

#[derive(Debug, PartialEq)]
pub(super) struct Outcome {
    pub(super) reply: Reply<Value>,
    /// The arguments of the write that reaches the backend.
    pub(super) written: Option<Map<String, Value>>,
}

pub(super) fn run(policy: &Policy, backend: &Backend, call: &Call) -> Outcome {
    let outcome = match call.action {
        Action::List => read::list(policy, backend, call).map(|reply| (reply, None)),
        Action::Get => read::get(policy, backend, call).map(|reply| (reply, None)),
        _ => write::write(policy, backend, call).map(|(reply, sent)| (reply, Some(sent))),
    };
    let (reply, written) = outcome.unwrap_or_else(|refusal| (refusal, None));
    Outcome { reply, written }
}

/// The error is the refusal.
type Judged<T> = Result<T, Reply<Value>>;

fn deny_if(condition: bool) -> Judged<()> {
    if condition { Err(Reply::Denied) } else { Ok(()) }
}
