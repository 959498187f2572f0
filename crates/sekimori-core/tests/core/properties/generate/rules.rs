//! Generates policies, keeping clear of the common reasons for one not to load.

use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;

use crate::properties::desk::{Action, FIELDS, LEVELS};
use crate::properties::policy::{Actions, Annotation, Policy, Rule};

const ACTIONS: [Action; 5] = [Action::List, Action::Get, Action::View, Action::Update, Action::Create];

const PRINCIPALS: &[&str] = &[
    r#"principal == Agent::"clerk""#,
    r#"principal in Group::"staff""#,
    r#"principal == Agent::"guest""#,
    r#"principal in Group::"visitors""#,
];

const ON_RECORDS: &[&str] = &[
    r#"resource.team == "red""#,
    r#"resource.team != "blue""#,
    r#"["red", "green"].contains(resource.team)"#,
    r#"resource.level == "high""#,
    r#"resource.level != "low""#,
    "resource.score > 3",
    "resource.id < 4",
    "resource has note",
    r#"resource has note && resource.note like "*urgent*""#,
    "resource has email",
    r#"resource has tags && resource.tags.contains("vip")"#,
    // Overflows from 8 up.
    "resource.score * 1200000000000000000 > 0",
];

const ON_CALLS: &[&str] = &[
    "context.now.hour < 12",
    r#"context.now.weekday == "Fri" && context.now.minute > context.now.hour * 2"#,
    // Overflows from 19:00.
    "context.now.hour * 500000000000000000 > 0",
    r#"context.args has team && context.args.team == "red""#,
    "context.args has team && context.args.team == resource.team",
    "context.args has limit && context.args.limit < 3",
    r#"context.args has level && context.args.level == "mid""#,
    "context.args has score && context.args.score * 1200000000000000000 > 0",
    "context.args has note",
];

pub(super) fn policy() -> impl Strategy<Value = Policy> {
    (tier(), weighted(0.6, tier())).prop_map(|(owner, mut agent)| {
        for rule in agent.iter_mut().flatten() {
            if !rule.is_about_clerk() {
                rule.principal = "principal";
            }
            let is_hidden = |field| owner.iter().any(|it| it.is_about_clerk() && it.hides(field));
            if FIELDS.into_iter().any(|field| rule.reads(field) && is_hidden(field)) {
                rule.condition.clear();
            }
        }
        Policy { owner, agent }
    })
}

/// One permit is for every action, or nearly all calls would be denied.
fn tier() -> impl Strategy<Value = Vec<Rule>> {
    let broad = weighted(0.4, condition()).prop_map(|condition| Rule {
        permits: true,
        principal: "principal",
        actions: Actions::All,
        condition: condition.unwrap_or_default(),
        annotations: Vec::new(),
    });
    let others = vec(prop_oneof![2 => forbid(), 1 => rule(true)], 0..5);
    (broad, others).prop_map(|(broad, others)| [vec![broad], others].concat())
}

pub(crate) fn forbid() -> impl Strategy<Value = Rule> {
    rule(false)
}

fn rule(permits: bool) -> impl Strategy<Value = Rule> {
    let principal = prop_oneof![3 => Just("principal"), 2 => select(PRINCIPALS)];
    (principal, actions(), weighted(0.65, condition()), weighted(0.8, annotations()))
        .prop_map(move |(principal, actions, condition, annotations)| Rule {
            permits,
            principal,
            actions,
            condition: condition.unwrap_or_default(),
            annotations: annotations.unwrap_or_default(),
        })
        .prop_filter("the rule has no effect in its scope", has_effect)
        .prop_filter("the design leaves open what it does to a read", is_plain_for_reads)
}

fn has_effect(rule: &Rule) -> bool {
    let can_apply = |annotation: &Annotation| match annotation {
        Annotation::Cap(_) => rule.is_about(Action::List),
        Annotation::Clamp { .. } => Action::WRITES.iter().any(|write| rule.is_about(*write)),
        _ => true,
    };
    let is_taken =
        |name: &str| ACTIONS.iter().any(|action| rule.is_about(*action) && action.arguments().contains(&name));
    rule.annotations.iter().all(can_apply) && arguments_read(rule).all(is_taken)
}

/// A test of an argument that no read takes may settle a joined condition at load, or not. That decides
/// whether a query is barred or a whole listing held, and either way is safe.
fn is_plain_for_reads(rule: &Rule) -> bool {
    let is_joined = rule.condition.contains("{ (");
    let is_listed = |name| rule.is_about(Action::List) && Action::List.arguments().contains(&name);
    let is_about_reads = Action::READS.iter().any(|read| rule.is_about(*read));
    !is_joined || !is_about_reads || arguments_read(rule).all(is_listed)
}

fn arguments_read(rule: &Rule) -> impl Iterator<Item = &'static str> {
    let names = ACTIONS.iter().flat_map(|action| action.arguments()).copied();
    names.filter(|name| rule.condition.contains(&format!("args has {name}")))
}

fn actions() -> impl Strategy<Value = Actions> {
    let action = || select(&ACTIONS[..]);
    prop_oneof![
        3 => Just(Actions::All),
        3 => Just(Actions::Reads),
        2 => Just(Actions::Writes),
        2 => action().prop_map(Actions::One),
        1 => (action(), action()).prop_map(|(one, other)| Actions::Two(one, other)),
    ]
}

fn condition() -> impl Strategy<Value = String> {
    let test = || prop_oneof![3 => select(ON_RECORDS), 1 => select(ON_CALLS)];
    let joined = (test(), select(&["&&", "||", "&& !"][..]), test())
        .prop_map(|(left, by, right)| format!("({left}) {by} ({right})"));
    let expression = prop_oneof![3 => test().prop_map(String::from), 2 => joined];
    (select(&["when", "unless"][..]), expression)
        .prop_map(|(clause, expression)| format!(" {clause} {{ {expression} }}"))
}

/// At least one, and each key at most once.
pub(crate) fn annotations() -> impl Strategy<Value = Vec<Annotation>> {
    let cap = (1..4usize).prop_map(Annotation::Cap);
    let clamp = (weighted(0.7, select(&LEVELS[..2])), weighted(0.5, 2..9i64))
        .prop_filter("no bound", |(level, score)| level.is_some() || score.is_some())
        .prop_map(|(level, score)| Annotation::Clamp { level, score });
    let approver = Just(Annotation::Approver);
    (weighted(0.55, transform()), weighted(0.2, cap), weighted(0.3, clamp), weighted(0.08, approver))
        .prop_map(|all| <[_; 4]>::from(all).into_iter().flatten().collect::<Vec<_>>())
        .prop_filter("no annotation", |annotations| !annotations.is_empty())
}

fn transform() -> impl Strategy<Value = Annotation> {
    const HIDDEN: &[&str] = &["private", "note", "score", "email, tags", "level, note", "links", "team", "id"];
    const KEPT: &[&str] = &["summary", "summary, links", "summary, private, tags", "id, score"];
    let patterns = select(&["email", "phone", "phone, email"][..]);
    let masked = weighted(0.6, select(&["private", "note", "email, tags"][..]));
    prop_oneof![
        3 => select(HIDDEN).prop_map(Annotation::Strip),
        1 => select(KEPT).prop_map(Annotation::Keep),
        2 => select(HIDDEN).prop_map(Annotation::Redact),
        3 => (patterns, masked).prop_map(|(patterns, fields)| Annotation::Mask { patterns, fields }),
    ]
}
