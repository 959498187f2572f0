//! Updates and creates.

use serde_json::{Map, Value, json};

use super::cedar::{Match, Question};
use super::read::show;
use super::{Judged, Record, Verdict, deny_if};
use crate::properties::backend::Backend;
use crate::properties::desk::{Action, Call, DEFAULT_LEVEL, FIELDS, LEVELS, WRITABLE};
use crate::properties::gateway::Reply;
use crate::properties::policy::{Annotation, Policy, Rule};

pub(super) fn write(policy: &Policy, backend: &Backend, asked: &Call) -> Judged<(Reply<Value>, Map<String, Value>)> {
    let before = match asked.arguments.get("id") {
        Some(id) => Some(Record::of(backend.find(id).ok_or(Reply::Denied)?, false)),
        None => None,
    };
    // A shaped call may match further rules, which shape it further.
    let (mut call, mut verdict) = (asked.clone(), Verdict::default());
    loop {
        let after = as_it_would_be(before.as_ref(), &call);
        for record in before.iter().chain([&after]) {
            verdict.add(Verdict::on(policy, &call, record));
        }
        deny_if(verdict.is_denied)?;
        let shaped = shape(&call, &verdict)?;
        if shaped == call {
            break;
        }
        call = shaped;
    }
    deny_if(!WRITABLE.iter().any(|field| call.arguments.contains_key(*field)))?;
    deny_if(stores_placeholder(policy, &call))?;
    deny_if(match &before {
        Some(before) => Action::READS.iter().any(|read| reveals(policy, *read, &call, before)),
        None => omits_clamped_field(&call, &verdict),
    })?;
    verdict.pass()?;

    let is_adjusted = |name: &&String| call.arguments.get(*name) != asked.arguments.get(*name);
    let adjusted = asked.arguments.keys().filter(is_adjusted).cloned().collect();
    let echo = Record::of(&backend.answer(call.action.tool(), &call.arguments).unwrap(), false);
    verdict.add(Verdict::on(policy, &call.view(), &echo));
    let body = if verdict.shows() { show(policy, &call, &echo, &verdict) } else { json!({}) };
    Ok((Reply::Done { body, adjusted, truncated: false }, call.arguments))
}

fn as_it_would_be(before: Option<&Record>, call: &Call) -> Record {
    let blank = || Record::of(&json!({ "level": DEFAULT_LEVEL }), false);
    let mut record = before.cloned().unwrap_or_else(blank);
    for field in WRITABLE {
        match call.arguments.get(field) {
            // A backend may clear the field or leave it alone.
            Some(Value::Null) => record.known.remove(field),
            Some(value) => record.known.insert(field, value.clone()),
            None => None,
        };
    }
    record
}

fn shape(call: &Call, verdict: &Verdict) -> Judged<Call> {
    let mut arguments = call.arguments.clone();
    for field in WRITABLE.into_iter().filter(|field| call.arguments.contains_key(*field)) {
        if verdict.removes(field) {
            let is_absence_safe = field == "note" || (field != "team" && call.action == Action::Update);
            deny_if(!is_absence_safe)?;
            arguments.shift_remove(field);
        } else {
            arguments[field] = clamp(verdict, field, &arguments[field]);
        }
    }
    Ok(call.with(arguments))
}

/// A level is safe when it is lower, a score when it is higher.
fn clamp(verdict: &Verdict, field: &str, value: &Value) -> Value {
    let rank = |value: &Value| LEVELS.iter().position(|level| value == level);
    verdict.annotations.iter().fold(value.clone(), |value, annotation| match (field, *annotation) {
        ("level", Annotation::Clamp { level: Some(bound), .. }) => std::cmp::min_by_key(value, bound.into(), rank),
        ("score", Annotation::Clamp { score: Some(bound), .. }) => value.as_i64().unwrap().max(bound).into(),
        _ => value,
    })
}

/// The backend would choose: the default level, or a score that nobody knows.
fn omits_clamped_field(call: &Call, verdict: &Verdict) -> bool {
    [("level", json!(DEFAULT_LEVEL)), ("score", json!(i64::MIN))]
        .iter()
        .any(|(field, worst)| !call.arguments.contains_key(*field) && clamp(verdict, field, worst) != *worst)
}

/// Only a placeholder that the clerk may have been given counts.
fn stores_placeholder(policy: &Policy, call: &Call) -> bool {
    let note = call.arguments.get("note").and_then(Value::as_str).unwrap_or_default();
    let holds = |name: &str| note.contains(&format!("[{name}]"));
    let rules = policy.rules().filter(|rule| rule.is_about_clerk());
    rules.flat_map(|rule| &rule.annotations).any(|annotation| match annotation {
        Annotation::Redact(_) => holds("redacted"),
        Annotation::Mask { patterns, .. } => holds("redacted") || patterns.split(", ").any(holds),
        _ => false,
    })
}

/// Whether the write could lift any one rule that hides, or grant a read that a tier did not.
fn reveals(policy: &Policy, read: Action, call: &Call, before: &Record) -> bool {
    let after = as_it_would_be(Some(before), call);
    let is_changed = |field| {
        let (was, will_be) = (before.known.get(field), after.known.get(field));
        call.arguments.contains_key(field) && (was.is_none() || was != will_be)
    };
    let (before, after) = (Question::ever(read, before), Question::ever(read, &after));
    let at_load = Question::at_load(read);
    let is_affected = |rule: &&Rule| {
        FIELDS.into_iter().any(|field| rule.reads(field) && is_changed(field))
            && at_load.ask(rule) == Match::Failed
            && !is_indifferent(rule, &before, &after)
    };
    let is_lifted = |rule: &Rule| match before.ask(rule) {
        Match::Yes => hides_something(rule) && after.ask(rule) != Match::Yes,
        Match::No => false,
        Match::Failed => true,
    };
    let grants = |tier: &Vec<Rule>| {
        let permits = || tier.iter().filter(|rule| rule.permits);
        permits().all(|rule| before.ask(rule) != Match::Yes && at_load.ask(rule) != Match::Yes)
            && permits().filter(is_affected).any(|rule| after.ask(rule) != Match::No)
    };
    policy.rules().filter(is_affected).any(is_lifted) || policy.tiers().any(grants)
}

/// A rule that needs the context is not lifted if each of its tests of the record comes out as before.
fn is_indifferent(rule: &Rule, before: &Question, after: &Question) -> bool {
    let is_alike = |test: Rule| before.ask(&test) != Match::Failed && before.ask(&test) == after.ask(&test);
    rule.condition.contains("context") && rule.tests().filter(|test| test.condition.contains("resource")).all(is_alike)
}

fn hides_something(rule: &Rule) -> bool {
    rule.denies() || rule.annotations.contains(&Annotation::Approver) || FIELDS.iter().any(|field| rule.hides(field))
}
