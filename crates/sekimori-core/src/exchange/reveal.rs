//! Refuses a call from which the agent would learn what its reads hide.

use cedar_policy::Context;
use serde_json::Value;

use super::change::Change;
use super::{Attempt, FileFacts, FileQuery, FileState};
use crate::connector::{FieldType, RecordType, Role};
use crate::json::Json;
use crate::policy::{Judge, Match, Restrictions, SlicedRule, Treatment};
use crate::record::{Slot, id_text};
use crate::rulebook::Plan;
use crate::trace::Reason;

/// Refuses a read that gives a field away in a form that cannot be shaped, or lists the parts of a withheld field.
pub(super) fn check_read(plan: &Plan, restrictions: &Restrictions) -> Result<(), Reason> {
    let spec = &plan.tool.spec;
    let Some(kind) = &spec.subject else { return Ok(()) };
    let lists_withheld =
        spec.rows().and_then(|rows| rows.of).is_some_and(|field| restrictions.field(field).is_withheld());
    let is_hidden =
        |field: &usize| !restrictions.field(*field).is_untouched() || plan.agent_view.may_hide_inside(kind, *field);
    if lists_withheld || spec.reveals.iter().any(is_hidden) { Err(Reason::ShowsHiddenField) } else { Ok(()) }
}

/// Refuses a write that shows a hidden field, or after which a read would show more of the record than before. Moving a
/// record from a hidden team to a visible one would be such a write.
pub(super) fn check_write(
    attempt: &mut Attempt<'_>,
    kind: &RecordType,
    arguments: &Value,
    changes: &[Change],
    restrictions: &Restrictions,
) -> Result<(), Reason> {
    check_shown_fields(attempt, kind, arguments, changes, restrictions)?;
    for slice in
        attempt.plan.agent_view.reads(kind).filter(|slice| slice.rules.iter().any(|sliced| sliced.is_per_record))
    {
        // Nobody knows the arguments or the time of a later read, so a rule that reads them fails here.
        let mut judge = Judge::new(slice, Context::empty);
        if changes.iter().any(|change| lifts(&mut judge, change)) {
            return Err(Reason::LiftsRestriction);
        }
    }
    Ok(())
}

/// Some writes show a field, or tell of it by whether they succeed. The agent must be able to read it as it is.
fn check_shown_fields(
    attempt: &mut Attempt<'_>,
    kind: &RecordType,
    arguments: &Value,
    changes: &[Change],
    restrictions: &Restrictions,
) -> Result<(), Reason> {
    let spec = &attempt.plan.tool.spec;
    let given = spec.arguments.iter().filter(|argument| !argument.values(arguments).is_empty());
    let queried = spec.arguments.iter().flat_map(|argument| argument.role.queried());
    let shown: Vec<_> = spec.reveals.iter().chain(queried).chain(given.flat_map(|it| &it.reveals)).collect();
    if shown.iter().any(|field| attempt.plan.agent_view.may_hide_inside(kind, **field)) {
        return Err(Reason::ShowsHiddenField);
    }
    let mut is_readable = |change: &Change| {
        let Some(view) = attempt.view(kind, change.before.as_ref().unwrap_or(&change.after)) else { return false };
        shown.iter().all(|field| {
            let treatment = view.restrictions.field(**field).and(restrictions.field(**field));
            treatment.is_untouched() || has_nothing_to_mask(attempt, kind, change, **field, treatment)
        })
    };
    if shown.is_empty() || changes.iter().all(&mut is_readable) { Ok(()) } else { Err(Reason::ShowsHiddenField) }
}

/// Whether a file's text is only under masks that find nothing in it. The agent then reads it as it is, and already
/// knows that from the lack of placeholders.
fn has_nothing_to_mask(
    attempt: &mut Attempt<'_>,
    kind: &RecordType,
    change: &Change,
    field: usize,
    treatment: Treatment,
) -> bool {
    let is_text = kind.is_file() && kind.fields.get(field).is_some_and(|field| field.kind == FieldType::Text);
    let Some(path) = change.target.clone().filter(|_| is_text && !treatment.is_withheld()) else { return false };
    match attempt.files(kind, FileQuery::Text(path)) {
        Some([FileFacts { state: Some(FileState::Text(text)), .. }]) => {
            attempt.plan.agent_view.patterns.mask(text, treatment.masks).is_none()
        }
        _ => false,
    }
}

/// Refuses an argument that refers to a record which is hidden or missing. Otherwise the upstream's answer would tell
/// which of the two it is.
pub(super) fn check_references(attempt: &mut Attempt<'_>, arguments: &Value) -> Result<(), Reason> {
    let (plan, mut all_visible) = (attempt.plan, true);
    for argument in &plan.tool.spec.arguments {
        let of_field = match (&argument.role, &plan.tool.spec.subject) {
            (Role::Writes(field, _), Some(kind)) => kind.fields.get(*field).and_then(|field| field.refers.as_ref()),
            _ => None,
        };
        let referred = argument.refers.as_ref().or(of_field).and_then(|name| plan.agent_view.service.records.get(name));
        let Some(referred) = referred else { continue };
        for value in argument.values(arguments).into_iter().filter(|value| !value.is_null()).map(Json::from) {
            all_visible &= id_text(&value).is_some_and(|id| attempt.view_by_id(referred, id).is_some());
        }
    }
    if all_visible { Ok(()) } else { Err(Reason::RefersToHiddenRecord) }
}

/// Whether a change lifts any rule that hides. It counts even if another rule still hides the same, since otherwise
/// adding that other rule would turn a denied write into a permitted one.
fn lifts(judge: &mut Judge<'_>, change: &Change) -> bool {
    let (rules, Some(before)) = (&judge.slice.rules, &change.before) else { return false };
    let is_changed = |field: &usize| {
        before.slot(*field) != change.after.slot(*field)
            || (change.written.contains(field) && *before.slot(*field) == Slot::Unknown)
    };
    let is_affected = |sliced: &SlicedRule| {
        sliced.reads.iter().any(is_changed) && !judge.is_indifferent(sliced, [before, &change.after])
    };
    let affected: Vec<_> = rules.iter().map(|sliced| is_affected(sliced)).collect();
    if !affected.contains(&true) {
        return false;
    }
    let (before, after) = (judge.record(before), judge.record(&change.after));
    let was_permitted = |tier| {
        let mut outcomes = rules.iter().zip(&before.matches);
        outcomes.any(|(sliced, outcome)| sliced.tier == tier && sliced.rule.permits && *outcome == Match::Yes)
    };
    let outcomes = before.matches.iter().zip(&after.matches);
    for ((sliced, is_affected), (&was, &will_be)) in rules.iter().zip(affected).zip(outcomes) {
        if !is_affected {
            continue;
        }
        let hides =
            sliced.rule.denies() || sliced.restrictions.is_held() || !sliced.restrictions.overall().is_untouched();
        let stops_hiding = hides && was == Match::Yes && will_be != Match::Yes;
        let starts_permitting = sliced.rule.permits && will_be != Match::No && !was_permitted(sliced.tier);
        // A rule that failed hid the record too, and the write may mend it.
        if stops_hiding || starts_permitting || was == Match::Failed {
            return true;
        }
    }
    false
}
