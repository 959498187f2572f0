//! Finds the records that a call's arguments name, and puts their canonical ids in the arguments' place.

use std::sync::Arc;

use serde_json::Value;

use super::attempt::Located;
use super::lookup::id_value;
use super::{Attempt, FileQuery, file_record};
use crate::connector::{Location, Path, RecordType, Role};
use crate::json::unquoted;
use crate::trace::Reason;

/// A record that an argument names.
pub(super) struct Target<'a> {
    /// The argument's path, and below it the place of this id in the arguments.
    pub(super) path: &'a Path,
    pub(super) location: Location,
    pub(super) located: Arc<Located>,
}

/// Looks up the records that the arguments with this role name.
pub(super) fn locate<'a>(attempt: &mut Attempt<'a>, arguments: &Value, role: &Role) -> Result<Vec<Target<'a>>, Reason> {
    let spec = &attempt.plan.tool.spec;
    let Some(kind) = &spec.subject else { return Ok(Vec::new()) };
    // The loop goes on past a target that is not found, so that one attempt asks for all the look-ups.
    let mut targets = Vec::new();
    for path in spec.arguments.iter().filter(|argument| argument.role == *role).map(|argument| &argument.path) {
        for location in path.locations(arguments) {
            let id = arguments.pointer(&location.pointer).map(unquoted);

            let id = id.filter(|id| !follows_hidden_link(attempt, kind, id, arguments));
            targets.push(id.and_then(|id| attempt.locate(kind, &id)).map(|located| Target { path, location, located }));
        }
    }
    targets.into_iter().collect::<Option<_>>().ok_or(Reason::TargetNotFound)
}

/// Whether a path leads through a link that the agent can neither view nor make this call on. Following it would
/// tell that the link exists, and where it leads.
pub(super) fn follows_hidden_link(attempt: &mut Attempt<'_>, kind: &RecordType, path: &str, arguments: &Value) -> bool {
    if !kind.is_file() {
        return false;
    }
    let plan = attempt.plan;
    let on_the_way = attempt.files(kind, FileQuery::Resolve(path.to_owned())).unwrap_or_default().iter().skip(1);
    let mut links = on_the_way.filter(|facts| facts.state.is_some()).map(|facts| file_record(kind, facts));
    links.any(|link| {
        attempt.view(kind, &link).is_none()
            && attempt.judging(&plan.gate, arguments, |judge| judge.record(&link).denial.is_some())
    })
}

/// Puts in the ids that rules judge.
pub(super) fn put_judged_ids(arguments: &mut Value, targets: &[Target<'_>], kind: &RecordType) {
    for target in targets {
        put_id(arguments, &target.location, target.located.record.id(kind).unwrap_or(&target.located.id));
    }
}

/// Puts in the ids that are sent. They differ from the judged ones only in a path's Unicode form.
pub(super) fn put_sent_ids(arguments: &mut Value, targets: &[Target<'_>]) {
    for target in targets {
        put_id(arguments, &target.location, &target.located.id);
    }
}

/// Replaces an id, as a number if the agent gave one.
pub(crate) fn put_id(arguments: &mut Value, location: &Location, id: &str) {
    let is_number = arguments.pointer(&location.pointer).is_some_and(Value::is_number);
    location.replace(arguments, id_value(id, is_number));
}
