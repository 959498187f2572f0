//! Tells an agent that its target does not exist, where that gives nothing away. A missing record must look like a
//! hidden one, so the answer here rests only on the rules, the arguments and what the agent can see.

use serde_json::Value;

use super::targets::follows_hidden_link;
use super::{Attempt, FileQuery, file_record};
use crate::connector::RecordType;
use crate::json::unquoted;
use crate::policy::Slice;
use crate::trace::Reason;

/// What an agent is told in place of a denial, if it may be told anything.
pub(super) fn words(attempt: &mut Attempt<'_>, arguments: &Value) -> Option<&'static str> {
    let (plan, reason) = (attempt.plan, attempt.trace.reason);
    let kind = plan.tool.spec.subject.as_ref().filter(|_| !plan.tool.spec.creates)?;
    if attempt.judging(&plan.gate, arguments, |judge| judge.call().denial.is_some()) {
        return None;
    }
    if kind.is_file() {
        return names_missing_file(attempt, kind, arguments).then_some("no such file or directory");
    }
    let hides_none = !plan.judges_each_record() && plan.agent_view.reads(kind).all(Slice::shows_every_record);
    (hides_none && reason == Some(Reason::TargetNotFound)).then_some("there is no such record")
}

/// Whether a path shows the agent nothing, although the rules would permit a file under that very name. A link that
/// leads to a hidden file can stand there, and is then reported as missing too.
fn names_missing_file(attempt: &mut Attempt<'_>, kind: &RecordType, arguments: &Value) -> bool {
    let plan = attempt.plan;
    let (mut has_unseen, mut are_permitted) = (false, true);
    for path in plan.tool.spec.targets().flat_map(|target| target.values(arguments)).map(unquoted) {
        if is_visible(attempt, kind, &path, arguments) {
            continue;
        }
        has_unseen = true;
        let spelt = attempt.files(kind, FileQuery::Spelt(path)).and_then(<[_]>::first);
        are_permitted &= spelt.map(|facts| file_record(kind, facts)).is_some_and(|file| {
            attempt.view(kind, &file).is_some()
                && attempt.judging(&plan.gate, arguments, |judge| judge.record(&file).denial.is_none())
        });
    }
    has_unseen && are_permitted
}

fn is_visible(attempt: &mut Attempt<'_>, kind: &RecordType, path: &str, arguments: &Value) -> bool {
    let found = attempt.files(kind, FileQuery::Resolve(path.to_owned())).and_then(<[_]>::first);
    let file = found.filter(|facts| facts.state.is_some()).map(|facts| file_record(kind, facts));
    file.is_some_and(|file| attempt.view(kind, &file).is_some()) && !follows_hidden_link(attempt, kind, path, arguments)
}
