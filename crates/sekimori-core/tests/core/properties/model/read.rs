//! Listings, reads by id, and what is shown of a record.

use serde_json::{Value, json};

use super::cedar::{Match, Question};
use super::{Judged, Record, Verdict, deny_if};
use crate::properties::backend::Backend;
use crate::properties::desk::{Action, Call, FIELDS, mask, put};
use crate::properties::gateway::Reply;
use crate::properties::policy::{Policy, Rule};

pub(super) fn get(policy: &Policy, backend: &Backend, call: &Call) -> Judged<Reply<Value>> {
    let record = Record::of(backend.find(&call.arguments["id"]).ok_or(Reply::Denied)?, false);
    let verdict = Verdict::on(policy, call, &record);
    verdict.pass()?;
    let body = show(policy, call, &record, &verdict);
    Ok(Reply::Done { body, adjusted: Vec::new(), truncated: false })
}

pub(super) fn list(policy: &Policy, backend: &Backend, call: &Call) -> Judged<Reply<Value>> {
    for (argument, field) in [("team", "team"), ("text", "note")] {
        let may_hide = || policy.rules().any(|rule| rule.hides(field) && may_match_a_read(rule));
        deny_if(call.arguments.contains_key(argument) && may_hide())?;
    }
    whatever_the_records(policy, call).pass()?;
    let limit = call.arguments.get("limit").and_then(Value::as_u64);
    let mut most = limit.map_or(usize::MAX, |limit| limit.try_into().unwrap());
    let (mut cases, mut truncated) = (Vec::new(), false);
    for raw in backend.matching(&call.arguments) {
        let record = Record::of(raw, false);
        let verdict = Verdict::on(policy, call, &record);
        if !verdict.shows() {
            continue;
        }
        if cases.len() < most.min(verdict.cap()) {
            most = most.min(verdict.cap());
            cases.push(show(policy, call, &record, &verdict));
        } else {
            truncated = true;
        }
    }
    let body = json!({ "cases": cases, "total": cases.len() });
    Ok(Reply::Done { body, adjusted: Vec::new(), truncated })
}

fn may_match_a_read(rule: &Rule) -> bool {
    Action::READS.iter().any(|read| Question::at_load(*read).ask(rule) != Match::No)
}

/// The verdict on a listing as a whole. A rule that mentions `resource` is given the benefit of the doubt.
fn whatever_the_records(policy: &Policy, call: &Call) -> Verdict {
    let question = Question::during(call, &Record::default());
    let mut verdict = Verdict::given(policy, |rule| match question.ask(rule) {
        decided if !rule.condition.contains("resource") => decided,
        _ if rule.permits && rule.is_about_clerk() && rule.is_about(Action::List) => Match::Yes,
        _ => Match::No,
    });
    let is_certain = |rule: &&Rule| !rule.condition.contains("resource") && question.ask(rule) == Match::Yes;
    verdict.annotations = policy.rules().filter(is_certain).flat_map(|rule| rule.annotations.clone()).collect();
    verdict
}

pub(super) fn show(policy: &Policy, call: &Call, record: &Record, verdict: &Verdict) -> Value {
    let mut shown = json!({});
    for field in FIELDS.into_iter().filter(|field| !verdict.removes(field)) {
        let masked =
            |value: &Value| verdict.masks(field).iter().fold(value.clone(), |value, pattern| mask(&value, pattern));
        let value = match field {
            _ if verdict.redacts(field) => Some("[redacted]".into()),
            "links" => show_links(policy, call, record).as_ref().map(masked),
            _ => record.value(field).map(masked),
        };
        put(&mut shown, field, value);
    }
    shown
}

fn show_links(policy: &Policy, call: &Call, record: &Record) -> Option<Value> {
    let show_link = |raw| {
        let link = Record::of(raw, true);
        let verdict = Verdict::on(policy, &call.view(), &link);
        verdict.shows().then(|| show(policy, call, &link, &verdict))
    };
    let links = record.value("links").and_then(Value::as_array).into_iter().flatten();
    let shown: Vec<_> = links.filter_map(show_link).collect();
    (!record.is_partial || !shown.is_empty()).then(|| shown.into())
}
