//! Checks and joins Jira's JQL.

use sekimori_query::jql::{Clause, Condition, Operand, Operator, Query, Sort, parse};
use serde_json::Value;

use super::Names;
use crate::connector::{Field, Kind};
use crate::exchange::Pass;
use crate::policy::Test;
use crate::trace::Reason;

pub(super) fn decode(text: &str, names: &Names<'_>) -> Result<Query, String> {
    let query = parse(text).map_err(|error| error.to_string())?;
    query.condition.iter().try_for_each(|condition| check(condition, false, names))?;
    query.order.iter().try_for_each(|sort| names.check_sort(&sort.field))?;
    Ok(query)
}

fn check(condition: &Condition, is_negated: bool, names: &Names<'_>) -> Result<(), String> {
    let Clause { field: name, operator, operand } = match condition {
        Condition::All(all) | Condition::Any(all) => return all.iter().try_for_each(|it| check(it, is_negated, names)),
        Condition::Not(inner) => return check(inner, true, names),
        Condition::Clause(clause) => clause,
    };
    for value in values(operand) {
        if let Operand::Function { name, .. } = value {
            names.check_function(name)?;
        }
    }
    let are_ids = || values(operand).iter().all(|value| literal(value).is_some());
    let finds = matches!(operator, Operator::Equals | Operator::In);
    let (fits, how) = match span(names, name).map_or_else(|| names.field(name).map(Some), |_| Ok(None))? {
        None => (*operator == Operator::Contains, "`~`"),
        // Any other question would tell which records have a hidden one there.
        Some(field) if refers(field) => (finds && !is_negated && are_ids(), "`=` or `in` and keys, outside any `not`"),
        Some(field) if field.identifies => (
            (finds || matches!(operator, Operator::NotEquals | Operator::NotIn)) && are_ids(),
            "`=`, `!=`, `in` or `not in`, and keys",
        ),
        Some(_) => (true, ""),
    };
    if fits { Ok(()) } else { Err(format!("`{name}` takes only {how}")) }
}

pub(super) fn join(query: &Query, names: &Names<'_>, pass: &mut Pass<'_>) -> Result<String, Reason> {
    let own = query.condition.as_ref().map(|condition| rewrite(condition, names, pass)).transpose()?;
    let group = |tests: &Vec<Test>| Condition::Any(tests.iter().map(test).collect());
    let all: Vec<_> = names.plan.filter().0.iter().map(group).chain(own).collect();
    let sort = |sort: &Sort| Ok(Sort { field: names.sort(&sort.field)?, descending: sort.descending });
    // Jira Cloud refuses a query that has no condition.
    let condition = Some(if all.is_empty() { constant(true) } else { Condition::All(all) });
    Ok(Query { condition, order: query.order.iter().map(sort).collect::<Result<_, Reason>>()? }.to_string())
}

fn rewrite(condition: &Condition, names: &Names<'_>, pass: &mut Pass<'_>) -> Result<Condition, Reason> {
    let mut each = |all: &[Condition]| all.iter().map(|it| rewrite(it, names, pass)).collect::<Result<_, _>>();
    let clause = match condition {
        Condition::All(all) => return each(all).map(Condition::All),
        Condition::Any(all) => return each(all).map(Condition::Any),
        Condition::Not(inner) => return rewrite(inner, names, pass).map(|inner| Condition::Not(inner.into())),
        Condition::Clause(clause) => clause,
    };
    if let Some(fields) = span(names, &clause.field) {
        return spread(clause, fields, names);
    }
    let has_literals = values(&clause.operand).iter().any(|value| literal(value).is_some());
    let is_ordering = !matches!(
        clause.operator,
        Operator::Equals | Operator::NotEquals | Operator::In | Operator::NotIn | Operator::Is | Operator::IsNot
    );
    let (field, name) = names.open(&clause.field, has_literals || is_ordering)?;
    let clause = Clause { field: name, ..clause.clone() };
    Ok(if field.identifies || refers(field) {
        with_known_ids(clause, field, names, pass)
    } else {
        Condition::Clause(clause)
    })
}

/// Jira's own `text` also searches fields that the connector does not name, so it is asked field by field.
fn spread(clause: &Clause, fields: &[usize], names: &Names<'_>) -> Result<Condition, Reason> {
    let own_names = fields.iter().filter_map(|position| names.kind.fields.get(*position)?.query.first());
    let open = own_names.filter_map(|name| names.open(name, true).ok());
    let any: Vec<_> = open.map(|(_, field)| Condition::Clause(Clause { field, ..clause.clone() })).collect();
    if any.is_empty() { Err(Reason::QueriesHiddenField) } else { Ok(Condition::Any(any)) }
}

/// Jira refuses a query that names a missing issue, but not one that names a hidden one. So missing ones are
/// taken out, and hidden ones too where the rows would not show them.
fn with_known_ids(clause: Clause, field: &Field, names: &Names<'_>, pass: &mut Pass<'_>) -> Condition {
    let referred = match &field.kind {
        Kind::Record { name, .. } => Some(name),
        _ => field.refers.as_ref(),
    };
    let referred = referred.and_then(|name| names.plan.outlook.service.records.get(name));
    let mut is_known = |id: &str| match referred {
        Some(kind) => pass.view_by_id(kind, id).is_some(),
        None => pass.locate(names.kind, id).is_some_and(|located| located.exists),
    };
    let known = values(&clause.operand).iter().filter(|value| literal(value).is_some_and(&mut is_known));
    let known: Vec<_> = known.cloned().collect();
    let finds = matches!(clause.operator, Operator::Equals | Operator::In);
    if known.is_empty() {
        return constant(!finds);
    }
    let operator = if finds { Operator::In } else { Operator::NotIn };
    Condition::Clause(Clause { operator, operand: Operand::List(known), ..clause })
}

fn refers(field: &Field) -> bool {
    field.names_records() && !field.holds_parts()
}

fn span<'a>(names: &Names<'a>, name: &str) -> Option<&'a [usize]> {
    names.vocabulary.spans.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, fields)| &**fields)
}

fn values(operand: &Operand) -> &[Operand] {
    match operand {
        Operand::List(values) => values,
        _ => std::slice::from_ref(operand),
    }
}

fn literal(operand: &Operand) -> Option<&str> {
    match operand {
        Operand::Text(text) | Operand::Number(text) => Some(text),
        _ => None,
    }
}

/// JQL has no true or false, but every issue has a project.
fn constant(value: bool) -> Condition {
    test(&if value { Test::NotEmpty("project".into()) } else { Test::Empty("project".into()) })
}

fn test(test: &Test) -> Condition {
    let operand = |value: &Value| match value {
        Value::Number(number) => Operand::Number(number.to_string()),
        _ => Operand::Text(value.as_str().map_or_else(|| value.to_string(), str::to_owned)),
    };
    let (field, operator, operand) = match test {
        Test::In(field, values) => (field, Operator::In, Operand::List(values.iter().map(operand).collect())),
        Test::Not(field, value) => (field, Operator::NotEquals, operand(value)),
        Test::Empty(field) => (field, Operator::Is, Operand::Empty),
        Test::NotEmpty(field) => (field, Operator::IsNot, Operand::Empty),
    };
    Condition::Clause(Clause { field: field.clone(), operator, operand })
}
