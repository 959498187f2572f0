//! Generates records, some of them faulty, and calls that fit the connector.

use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::properties::desk::{Action, Call, FIELDS, LEVELS, SECRETS, put};

const EMAIL: &str = SECRETS[0].1[0];
const PHONE: &str = SECRETS[1].1[0];

/// Their ids are their positions, unless they are missing or mistyped.
pub(crate) fn records() -> impl Strategy<Value = Vec<Value>> {
    vec(record(2, 0.98), 0..12).prop_map(|mut records| {
        for (position, record) in records.iter_mut().enumerate() {
            if record["id"].is_i64() {
                record["id"] = position.into();
            }
        }
        records
    })
}

/// `presence` is the chance that a required field is there.
fn record(depth: u32, presence: f64) -> BoxedStrategy<Value> {
    let required = |values| weighted(presence, or_mistyped(values)).boxed();
    let optional = |values| weighted(0.7, or_mistyped(values)).boxed();
    let tags = vec(one_of(&["vip", "new", EMAIL]), 0..3).prop_map(Value::from).boxed();
    let links = match depth {
        0 => Just(None).boxed(),
        _ => weighted(0.4, vec(record(depth - 1, 0.8), 0..3).prop_map(Value::from)).boxed(),
    };
    let values = [
        required(number(0..8)),
        required(team()),
        required(one_of(&LEVELS)),
        required(number(0..10)),
        optional(note()),
        optional(one_of(&[EMAIL, "none given"])),
        optional(tags),
        links,
    ];
    let assemble = |values: [Option<Value>; 8]| {
        let mut record = json!({ "undeclared": EMAIL });
        FIELDS.into_iter().zip(values).for_each(|(field, value)| put(&mut record, field, value));
        record
    };
    values.prop_map(assemble).boxed()
}

fn or_mistyped(values: BoxedStrategy<Value>) -> impl Strategy<Value = Value> {
    let wrong = vec![json!(null), json!(true), json!(1.5), json!({ "a": EMAIL }), json!(["vip", 1])];
    prop_oneof![24 => values, 1 => select(wrong)]
}

fn one_of(texts: &[&str]) -> BoxedStrategy<Value> {
    select(texts.iter().copied().map(Value::from).collect::<Vec<_>>()).boxed()
}

fn number(range: std::ops::Range<i64>) -> BoxedStrategy<Value> {
    range.prop_map(Value::from).boxed()
}

fn team() -> BoxedStrategy<Value> {
    one_of(&["red", "blue", "green"])
}

fn note() -> BoxedStrategy<Value> {
    one_of(&["calm", "urgent", &format!("ask {EMAIL}"), &format!("urgent: {PHONE} or {EMAIL}")])
}

pub(super) fn call() -> impl Strategy<Value = Call> {
    let always = |name, values: BoxedStrategy<Value>| (Just(name), values.prop_map(Some).boxed());
    let maybe = |name, chance, values| (Just(name), weighted(chance, values).boxed());
    let id = || always("id", number(0..5));
    let written = |first: Vec<_>| {
        let placeholder = one_of(&["ask [email]", "[redacted]"]);
        let note = prop_oneof![8 => note(), 1 => Just(Value::Null), 1 => placeholder].boxed();
        let level = maybe("level", 0.6, one_of(&LEVELS));
        [first, vec![level, maybe("score", 0.5, number(0..10)), maybe("note", 0.5, note)]].concat()
    };
    let text = maybe("text", 0.2, one_of(&["urgent", "ann@"]));
    let query = vec![maybe("team", 0.25, team()), text, maybe("limit", 0.6, number(1..4))];
    let arguments = prop_oneof![
        4 => (Just(Action::List), query),
        2 => (Just(Action::Get), vec![id()]),
        4 => (Just(Action::Update), written(vec![id(), maybe("team", 0.3, team())])),
        2 => (Just(Action::Create), written(vec![always("team", team())])),
    ];
    (arguments, select(&[9, 14, 17, 21][..])).prop_map(|((action, arguments), hour)| {
        let given = arguments.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
        Call { action, arguments: given.collect(), hour }
    })
}
