//! The mock's own JQL. It shares no code with the boundary's, so that each is a check on the other.

mod column;
mod operands;
mod parser;
mod tokens;

use std::cmp::Ordering;

use serde_json::Value;

use super::fields::Kind;
use super::site::Site;
use crate::json::Json;
use column::Column;
pub(super) use parser::parse;

pub(super) struct Query {
    pub condition: Option<Condition>,
    /// Each field, and whether it descends if the query says.
    pub order: Vec<(String, Option<bool>)>,
}

pub(super) enum Condition {
    Any(Vec<Condition>),
    All(Vec<Condition>),
    Not(Box<Condition>),
    Clause(Clause),
}

pub(super) struct Clause {
    field: String,
    test: Test,
    negated: bool,
    operands: Vec<Operand>,
}

#[derive(Clone, Copy, PartialEq)]
enum Test {
    Is,
    Contains,
    Compares(&'static str),
    Was,
    Changed,
}

#[derive(PartialEq)]
enum Operand {
    Empty,
    Text(String),
    Call(String, Vec<String>),
}

/// Issues keep the fixture's order, which is also their rank, unless the query sorts them.
pub(super) fn run<'a>(site: &'a Site, query: &Query, keep_all: bool) -> Result<Vec<&'a Value>, String> {
    let verdicts = judge_query(site, query, false, 0)?;
    let kept = site.issues.iter().enumerate().zip(verdicts).filter(|(_, verdict)| *verdict || keep_all);
    let mut found: Vec<(usize, &Value)> = kept.map(|(ranked, _)| ranked).collect();
    for (name, descending) in query.order.iter().rev() {
        let directed = |order: Ordering, usual| if descending.unwrap_or(usual) { order.reverse() } else { order };
        if name.eq_ignore_ascii_case("rank") {
            found.sort_by(|(one, _), (other, _)| directed(one.cmp(other), false));
            continue;
        }
        let column = Column::named(site, name).map_err(|_| format!("Not able to sort using field '{name}'."))?;
        let usual = column.field.kind == Kind::DateTime || column.field.id == "priority";
        // Empty values sort last.
        let place = |issue| column.values(issue).first().map(|value| column.place(value)).ok_or(());
        found.sort_by(|(_, one), (_, other)| directed(place(one).cmp(&place(other)), usual));
    }
    Ok(found.into_iter().map(|(_, issue)| issue).collect())
}

fn judge_query(site: &Site, query: &Query, negated: bool, filters: usize) -> Result<Vec<bool>, String> {
    query
        .condition
        .as_ref()
        .map_or(Ok(vec![!negated; site.issues.len()]), |condition| judge(site, condition, negated, filters))
}

/// A verdict for each issue. Jira pushes NOT down to the clauses, where it skips empty fields.
fn judge(site: &Site, condition: &Condition, negated: bool, filters: usize) -> Result<Vec<bool>, String> {
    match condition {
        Condition::Not(inner) => judge(site, inner, !negated, filters),
        Condition::Any(parts) | Condition::All(parts) => {
            let all = matches!(condition, Condition::All(_)) != negated;
            combine(site, all, parts.iter().map(|part| judge(site, part, negated, filters)))
        }
        Condition::Clause(clause) if clause.field.eq_ignore_ascii_case("filter") && clause.test == Test::Is => {
            let negated = negated != clause.negated;
            let saved = |operand: &Operand| {
                let name = if let Operand::Text(name) = operand { name.as_str() } else { "" };
                // The count ends filters that name each other.
                let text = site.filters.get(name).filter(|_| filters < 4);
                judge_query(
                    site,
                    &parse(text.ok_or(format!("A filter named '{name}' does not exist."))?)?,
                    negated,
                    filters + 1,
                )
            };
            combine(site, negated, clause.operands.iter().map(saved))
        }
        Condition::Clause(clause) => judge_clause(site, clause, negated != clause.negated),
    }
}

fn combine(
    site: &Site,
    all: bool,
    mut parts: impl Iterator<Item = Result<Vec<bool>, String>>,
) -> Result<Vec<bool>, String> {
    parts.try_fold(vec![all; site.issues.len()], |so_far, part| {
        Ok(so_far.into_iter().zip(part?).map(|(one, other)| if all { one && other } else { one || other }).collect())
    })
}

fn judge_clause(site: &Site, clause: &Clause, negated: bool) -> Result<Vec<bool>, String> {
    let column = Column::named(site, &clause.field)?;
    let wanted = clause
        .operands
        .iter()
        .map(|operand| column.resolve(operand, clause.test))
        .collect::<Result<Vec<_>, _>>()?
        .concat();
    let fits = |value: &String, wanted: &String| match clause.test {
        Test::Contains => contains(value, wanted),
        Test::Compares(sign) => sign.contains(match column.place(value).cmp(&column.place(wanted)) {
            Ordering::Less => '<',
            Ordering::Equal => '=',
            Ordering::Greater => '>',
        }),
        _ => column.place(value) == column.place(wanted),
    };
    let verdict = |issue: &Value| {
        let mut changes = issue.list("changelog").iter().filter(|change| change.text("field") == column.field.id);
        let mut values = column.values(issue);
        match clause.test {
            Test::Changed => return changes.next().is_some() != negated,
            Test::Was => values.extend(changes.flat_map(|change| change.list("from")).map(Json::plain)),
            _ => {}
        }
        if values.is_empty() {
            return !negated && clause.operands.iter().any(|operand| column.means_empty(operand));
        }
        values.iter().any(|value| wanted.iter().any(|wanted| fits(value, wanted))) != negated
    };
    Ok(site.issues.iter().map(verdict).collect())
}

/// Text search: every word in any order, or a quoted phrase. Endings are ignored, and `*` ends a prefix.
fn contains(text: &str, sought: &str) -> bool {
    let words = |text: &str, kept: &str| {
        let parts = text.split(|letter: char| !letter.is_alphanumeric() && !kept.contains(letter));
        parts.filter(|word| !word.is_empty()).map(str::to_lowercase).collect::<Vec<_>>()
    };
    let stem = |word: &str| {
        ["ing", "ed", "s"]
            .iter()
            .find_map(|end| word.strip_suffix(end))
            .filter(|stem| stem.len() > 2)
            .unwrap_or(word)
            .to_owned()
    };
    let fits = |word: &String, term: &String| {
        term.strip_suffix('*').map_or_else(|| stem(word) == stem(term), |prefix| word.starts_with(prefix))
    };
    let (present, terms) = (words(text, ""), words(sought, "*"));
    match sought.starts_with('"') {
        _ if terms.is_empty() => false,
        true => present.windows(terms.len()).any(|run| run.iter().zip(&terms).all(|(word, term)| fits(word, term))),
        false => terms.iter().all(|term| present.iter().any(|word| fits(word, term))),
    }
}
