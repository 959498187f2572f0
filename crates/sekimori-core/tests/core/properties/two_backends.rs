//! Backends that differ only in data hidden from an agent give that agent the same bytes.

use std::slice::Iter;

use proptest::prelude::*;
use serde_json::Value;

use super::desk::{Action, Call, FIELDS, SECRETS, get, map_text, put};
use super::gateway::Reply;
use super::generate::{records, scene};
use super::model::{Record, Verdict};
use super::policy::Policy;
use super::runner::{Tally, check};

#[test]
fn hidden_data_never_changes_a_reply() {
    let expected = [
        ("limited on different data", 50),
        ("truncated on different data", 20),
        ("written on different data", 25),
        ("hidden targets", 40),
        ("added records", 100),
        ("changed values", 100),
    ];
    check(60, (scene(), records()), &expected, |(scene, spares), tally| {
        let Some(gateway) = tally.load(&scene.policy) else { return Ok(()) };
        for call in scene.calls.iter().filter(|call| call.action != Action::Create) {
            let twin = Twin { policy: &scene.policy, spares: &spares, tally };
            let other = scene.backend.holding(twin.of_backend(&scene.backend.records, call));
            let reply = gateway.run(&scene.backend, call).reply;
            prop_assert_eq!(&reply, &gateway.run(&other, call).reply, "{:?} on {:?}", call, other);
            if let (Reply::Done { truncated, .. }, true) = (reply, other != scene.backend) {
                tally.note("limited on different data", call.arguments.contains_key("limit"));
                tally.note("truncated on different data", truncated);
                tally.note("written on different data", call.action.is_write());
            }
        }
        Ok(())
    });
}

/// Makes records that differ from the given ones in all that the model says is hidden.
struct Twin<'a> {
    policy: &'a Policy,
    /// Where other records and values are taken from.
    spares: &'a [Value],
    tally: &'a Tally,
}

impl Twin<'_> {
    fn of_backend(&self, records: &[Value], call: &Call) -> Vec<Value> {
        if call.action == Action::List {
            return self.of_list(records, call);
        }
        // A hidden target becomes a missing one. One that is held, or can be written blind, is not hidden.
        let is_denied = |record| self.verdict(record, call).is_denied;
        let target = records.iter().find(|record| record["id"] == call.arguments["id"]);
        self.tally.note("hidden targets", target.is_some_and(is_denied));
        let twin = |target| self.of_record(target, call, &mut self.spares.iter());
        target.filter(|target| !is_denied(target)).map(twin).into_iter().collect()
    }

    /// Other hidden records come first, where they would use up a limit.
    fn of_list(&self, records: &[Value], call: &Call) -> Vec<Value> {
        let is_shown = |record: &&Value| self.verdict(record, call).shows();
        let mut twins: Vec<_> = self.spares.iter().filter(|it| !is_shown(it)).cloned().collect();
        self.tally.note("added records", !twins.is_empty());
        let mut spares = self.spares.iter();
        let shown = records.iter().filter(is_shown);
        twins.extend(shown.map(|record| self.of_record(record, call, &mut spares)));
        twins
    }

    fn of_record(&self, record: &Value, call: &Call, spares: &mut Iter<'_, Value>) -> Value {
        let spare = spares.next().unwrap_or(&Value::Null);
        let verdict = self.verdict(record, call);
        let mut twin = record.clone();
        put(&mut twin, "undeclared", None);
        // The agent names a target by its id, so that is no secret.
        let is_secret = |field: &&str| *field != "id" || !call.arguments.contains_key("id");
        for field in FIELDS.into_iter().filter(is_secret) {
            let value = match get(record, field) {
                _ if verdict.removes(field) || verdict.redacts(field) => get(spare, field).cloned(),
                Some(Value::Array(links)) if field == "links" => Some(self.of_list(links, &call.view()).into()),
                value => value.map(|value| with_other_secrets(value, &verdict.masks(field))),
            };
            let mut changed = twin.clone();
            put(&mut changed, field, value);
            if changed != twin && self.is_judged_alike(&changed, field, call, &verdict) {
                self.tally.note("changed values", field != "links");
                twin = changed;
            }
        }
        twin
    }

    /// A tier may branch on a field that it hides. What its verdicts give away is not promised.
    fn is_judged_alike(&self, changed: &Value, field: &str, call: &Call, was: &Verdict) -> bool {
        !self.policy.rules().any(|rule| rule.reads(field))
            || (!call.action.is_write() && self.verdict(changed, call) == *was)
    }

    fn verdict(&self, record: &Value, call: &Call) -> Verdict {
        Verdict::on(self.policy, call, &Record::of(record, call.action == Action::View))
    }
}

fn with_other_secrets(value: &Value, patterns: &[&str]) -> Value {
    let masked = SECRETS.into_iter().filter(|(pattern, _)| patterns.contains(pattern));
    masked.fold(value.clone(), |value, (_, [one, other])| map_text(&value, &|text| text.replace(one, other)))
}
