//! The design's three properties. They compare the core with itself, so they do not rest on the model.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::TestCaseResult;
use serde_json::Value;

use super::backend::Backend;
use super::desk::{Action, Call, FIELDS, SECRETS, get, mask};
use super::gateway::{Gateway, Reply};
use super::generate::{Scene, annotations, forbid, scene};
use super::policy::Policy;
use super::runner::{Tally, check};

const COMPARED: &[(&str, u64)] = &[("narrowed", 15), ("writes", 30), ("records", 80)];

#[test]
fn the_order_of_rules_never_matters() {
    check(30, (scene(), any::<[Index; 10]>()), &[("done", 80)], |(scene, picks), tally| {
        let mut shuffled = scene.policy.clone();
        let mut picks = picks.iter();
        for rules in [&mut shuffled.owner].into_iter().chain(&mut shuffled.agent) {
            for (last, pick) in (1..rules.len()).zip(&mut picks) {
                rules.swap(last, pick.index(last + 1));
            }
        }
        let (one, other) = (tally.load(&scene.policy), tally.load(&shuffled));
        prop_assert_eq!(one.is_some(), other.is_some());
        let (Some(one), Some(other)) = (one, other) else { return Ok(()) };
        for call in &scene.calls {
            prop_assert_eq!(one.definition(call.action), other.definition(call.action));
            let (one, other) = (one.run(&scene.backend, call), other.run(&scene.backend, call));
            tally.note("done", one.body().is_some());
            prop_assert_eq!((one.reply, one.sent), (other.reply, other.sent), "{:?}", call);
        }
        Ok(())
    });
}

#[test]
fn adding_a_forbid_never_widens() {
    check(45, (scene(), forbid(), any::<bool>()), COMPARED, |(scene, rule, to_agent), tally| {
        let mut narrow = scene.policy.clone();
        narrow.agent.as_mut().filter(|_| to_agent).unwrap_or(&mut narrow.owner).push(rule);
        never_widens(&scene.policy, &narrow, &scene, tally)
    });
}

#[test]
fn annotating_a_permit_never_widens() {
    let cases = (scene(), annotations(), any::<Index>());
    check(45, cases, COMPARED, |(scene, annotations, pick), tally| {
        let mut narrow = scene.policy.clone();
        let rules = narrow.owner.iter_mut().chain(narrow.agent.iter_mut().flatten());
        let mut plain: Vec<_> = rules.filter(|rule| rule.permits && rule.annotations.is_empty()).collect();
        let position = pick.index(plain.len());
        plain[position].annotations = annotations;
        never_widens(&scene.policy, &narrow, &scene, tally)
    });
}

/// With two tiers, this is also the property that adding a tier never widens.
#[test]
fn the_owner_alone_would_permit_all_that_is_sent_and_shown() {
    let two_tiers = scene().prop_filter("one tier", |scene| scene.policy.agent.is_some());
    check(45, two_tiers, COMPARED, |scene, tally| {
        let owner = Policy { agent: None, ..scene.policy.clone() };
        never_widens(&owner, &scene.policy, &scene, tally)
    });
}

fn never_widens(wide: &Policy, narrow: &Policy, scene: &Scene, tally: &Tally) -> TestCaseResult {
    let (Some(wide), Some(narrow)) = (tally.load(wide), tally.load(narrow)) else { return Ok(()) };
    for call in &scene.calls {
        let (before, after) = (wide.run(&scene.backend, call), narrow.run(&scene.backend, call));
        tally.note("narrowed", before.reply != after.reply);
        prop_assert!(before.reply != Reply::NoSuchTool || after.reply == Reply::NoSuchTool);
        let Some(shown) = after.body() else {
            prop_assert_eq!(after.written(), None, "{:?} was refused but sent", call);
            continue;
        };
        let before = match after.written() {
            Some(written) => {
                let again = wide.run(&scene.backend, &call.with(written.clone()));
                prop_assert_eq!(again.written(), Some(written), "{:?}", call);
                tally.note("writes", true);
                again
            }
            None => before,
        };
        let Some(permitted) = before.body() else {
            return Err(TestCaseError::fail(format!("{call:?} was {:?} before", before.reply)));
        };
        let (shown, permitted) = match call.action {
            Action::List => (cases(&shown), listable(&wide, &scene.backend, call)),
            _ => (vec![shown], vec![permitted]),
        };
        prop_assert!(are_within(&shown, &permitted), "{call:?}: {shown:?} from {permitted:?}");
        tally.note("records", !shown.is_empty());
    }
    Ok(())
}

fn cases(listing: &Value) -> Vec<Value> {
    listing["cases"].as_array().unwrap().clone()
}

/// Hiding one record lets another in under a cap or limit, so each is listed from a backend of its own.
fn listable(gateway: &Gateway, backend: &Backend, call: &Call) -> Vec<Value> {
    let alone = |record: &Value| gateway.run(&backend.holding(vec![record.clone()]), call).body();
    backend.records.iter().filter_map(alone).flat_map(|listing| cases(&listing)).collect()
}

/// Whether each shown record is part of a different permitted one, in the same order.
fn are_within(shown: &[Value], permitted: &[Value]) -> bool {
    let mut permitted = permitted.iter();
    shown.iter().all(|record| permitted.any(|other| is_within(record, other)))
}

fn is_within(shown: &Value, permitted: &Value) -> bool {
    FIELDS.into_iter().all(|field| match (get(shown, field), get(permitted, field)) {
        (None, _) => true,
        (Some(value), _) if value == "[redacted]" => true,
        (Some(Value::Array(links)), Some(Value::Array(others))) if field == "links" => are_within(links, others),
        (Some(value), Some(other)) => *value == masked_like(other, value),
        (Some(_), None) => false,
    })
}

fn masked_like(value: &Value, example: &Value) -> Value {
    let is_used = |pattern: &&str| example.to_string().contains(&format!("[{pattern}]"));
    let used = SECRETS.into_iter().map(|(pattern, _)| pattern).filter(is_used);
    used.fold(value.clone(), |value, pattern| mask(&value, pattern))
}
