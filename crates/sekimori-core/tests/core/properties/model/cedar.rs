//! Asks stock Cedar whether one rule matches one record.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::LazyLock;

use cedar_policy::{
    Authorizer, Context, Decision, Entities, Entity, EntityUid, PolicySet, Request, RestrictedExpression as Expression,
};
use regex::Regex;
use serde_json::{Value, json};

use super::Record;
use crate::properties::desk::{Action, Call, FIELDS};
use crate::properties::policy::Rule;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Match {
    Yes,
    No,
    Failed,
}

pub(super) struct Question {
    request: Request,
    entities: Entities,
}

impl Question {
    pub(super) fn during(call: &Call, record: &Record) -> Self {
        let now = json!({ "hour": call.hour, "minute": 30, "weekday": "Fri" });
        let context = json!({ "args": call.arguments, "now": now, "unknown": [] });
        Self::new(call.action, &context, record)
    }

    /// About any call at any time: a rule that needs the context fails.
    pub(super) fn ever(action: Action, record: &Record) -> Self {
        Self::new(action, &json!({}), record)
    }

    /// With nothing known but which arguments the action takes: a rule fails unless that settles it.
    pub(super) fn at_load(action: Action) -> Self {
        Self::new(action, &json!({ "args": {}, "unknown": action.arguments() }), &Record::default())
    }

    fn new(action: Action, context: &Value, record: &Record) -> Self {
        let (clerk, case) = (uid(r#"Agent::"clerk""#), uid(r#"desk::Case::"case""#));
        let verb = if action.is_write() { r#"Action::"write""# } else { r#"Action::"read""# };
        let action = uid(&action.cedar());
        let mut attributes = json!(record.known);
        attributes["links"] = Value::Null;
        attributes["unknown"] = FIELDS.into_iter().filter(|field| !record.known.contains_key(field)).collect();
        let entities = [
            Entity::new_no_attrs(clerk.clone(), [uid(r#"Group::"staff""#)].into()),
            Entity::new_no_attrs(action.clone(), [uid(verb)].into()),
            Entity::new(case.clone(), members(&attributes).collect(), HashSet::new()).unwrap(),
        ];
        let context = Context::from_pairs(members(context)).unwrap();
        Self {
            request: Request::new(clerk, action, case, context, None).unwrap(),
            entities: Entities::from_entities(entities, None).unwrap(),
        }
    }

    pub(super) fn ask(&self, rule: &Rule) -> Match {
        let response = Authorizer::new().is_authorized(&self.request, &alone(rule), &self.entities);
        match (response.diagnostics().errors().next(), response.decision()) {
            (Some(_), _) => Match::Failed,
            (None, Decision::Allow) => Match::Yes,
            (None, Decision::Deny) => Match::No,
        }
    }
}

/// The rule as a lone permit, in which `has` fails on an unknown field or argument, as `.` does.
fn alone(rule: &Rule) -> Rc<PolicySet> {
    static HAS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"((resource|context)(?:\.args)?) has (\w+)").unwrap());
    thread_local!(static PARSED: RefCell<HashMap<String, Rc<PolicySet>>> = RefCell::default());
    let parse = |text: &String| {
        let guarded = HAS.replace_all(text, r#"(if $2.unknown.contains("$3") then $1.$3 else $0)"#);
        Rc::new(format!("permit {guarded};").parse().unwrap())
    };
    let text = rule.scope_and_condition();
    PARSED.with_borrow_mut(|parsed| parsed.entry(text).or_insert_with_key(parse).clone())
}

fn uid(text: &str) -> EntityUid {
    thread_local!(static PARSED: RefCell<HashMap<String, EntityUid>> = RefCell::default());
    let parse = || text.parse().unwrap();
    PARSED.with_borrow_mut(|parsed| parsed.entry(text.into()).or_insert_with(parse).clone())
}

/// Null is absent.
fn members(object: &Value) -> impl Iterator<Item = (String, Expression)> {
    let present = object.as_object().unwrap().iter().filter(|(_, value)| !value.is_null());
    present.map(|(name, value)| (name.clone(), expression(value)))
}

fn expression(value: &Value) -> Expression {
    match value {
        Value::String(text) => Expression::new_string(text.clone()),
        Value::Array(items) => Expression::new_set(items.iter().map(expression)),
        Value::Object(_) => Expression::new_record(members(value)).unwrap(),
        _ => Expression::new_long(value.as_i64().unwrap()),
    }
}
