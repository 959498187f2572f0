//! Checks that need all of one agent's routes to an upstream side by side.

use std::sync::Arc;

use super::outlook::Route;
use super::{Outlook, Plan};
use crate::connector::{Kind, RecordType, Verb};
use crate::policy::SlicedRule;
use crate::problem::Problem;

/// A tier that could branch on a field which a higher tier hides would learn it from the verdicts.
pub(super) fn hidden_fields_read(outlook: &Outlook) -> Vec<Problem> {
    let mut problems = Vec::new();
    for record in outlook.service.records.values() {
        let routes = outlook.routes.iter().filter(|route| route.is_about(Some(record)));
        let rules: Vec<_> = routes.flat_map(|route| &route.slice.rules).collect();
        for (position, field) in record.fields.iter().enumerate() {
            let hiders = rules.iter().filter(|sliced| hides(sliced, position));
            let Some(hider) = hiders.min_by_key(|sliced| sliced.tier) else { continue };
            for reader in rules
                .iter()
                .filter(|sliced| sliced.tier > hider.tier && sliced.reads.contains(&position))
            {
                let (name, words) =
                    (&field.name, [format!(".{}", field.name), format!("has {}", field.name)]);
                let message = format!(
                    "this rule reads `{name}`, which the {} may hide from this agent",
                    hider.tier
                );
                let hint = format!(
                    "see the rule at {}; a mask with no @field_group covers every text field",
                    hider.rule.place
                );
                problems.push(
                    reader
                        .rule
                        .text
                        .problem(&words.each_ref().map(String::as_str), message)
                        .hint(hint),
                );
            }
        }
    }
    problems
}

fn hides(sliced: &SlicedRule, field: usize) -> bool {
    sliced.can_match() && !sliced.restrictions.field(field).is_untouched()
}

/// Warns where a rule hides a field on one read, and another route returns that field untouched.
pub(super) fn other_routes(outlook: &Outlook) -> Vec<Problem> {
    let mut warnings = Vec::new();
    for record in outlook.service.records.values() {
        let reads =
            outlook.routes.iter().filter(|route| route.is_read() && route.is_about(Some(record)));
        let routes: Vec<_> = reads.filter(|route| route.slice.can_permit()).collect();
        for (position, field) in record.fields.iter().enumerate() {
            let mut open =
                routes.iter().filter(|route| route.slice.may.field(position).is_untouched());
            let Some(open) = open.find(|route| returns(outlook, route, record, position)) else {
                continue;
            };
            let other = open
                .tool
                .as_ref()
                .map_or_else(|| outlook.service.view_action(), |tool| tool.action.clone());
            for hider in routes
                .iter()
                .flat_map(|route| &route.slice.rules)
                .filter(|sliced| hides(sliced, position))
            {
                let message =
                    format!("this rule hides `{}`, but `{other}` still returns it", field.name);
                let hint = r#"write `action in Action::"read"` to cover every route"#;
                warnings
                    .push(hider.rule.text.problem(&["@transform"], message).hint(hint).warning());
            }
        }
    }
    warnings
}

fn returns(outlook: &Outlook, route: &Route, record: &Arc<RecordType>, field: usize) -> bool {
    let service = &outlook.service;
    let by = |tool: &crate::catalog::Tool| {
        let is_subject =
            tool.spec.subject.as_ref().is_some_and(|subject| Arc::ptr_eq(subject, record));
        let is_text = record.fields.get(field).is_some_and(|field| field.kind == Kind::Text);
        let rows = tool.spec.rows().filter(|rows| Arc::ptr_eq(&rows.record, record));
        rows.is_some_and(|rows| rows.codec.is_json() || !is_text || rows.field == Some(field))
            || (is_subject && tool.spec.reveals.contains(&field))
    };
    let Some(tool) = &route.tool else {
        let mut fields = service.records.values().flat_map(|outer| &outer.fields);
        let is_nested = fields
            .any(|field| matches!(&field.kind, Kind::Record { name, .. } if *name == record.name));
        return is_nested
            || service.tools.iter().any(|tool| tool.spec.verb != Verb::Read && by(tool));
    };
    by(tool)
}

/// Warns of a tool that is permitted, but whose one way to ask is barred.
pub(super) fn useless_query(agent: &str, plan: &Plan) -> Option<Problem> {
    let path = plan
        .barred
        .iter()
        .find(|path| path.keys.first().is_some_and(|key| plan.tool.signature.is_required(key)))?;
    let message = format!(
        "every call of {} by `{agent}` is denied: `{path}` queries a field that may be hidden",
        plan.action()
    );
    Some(
        Problem::new(message)
            .hint("a search would give the hidden value away, a guess at a time")
            .warning(),
    )
}
