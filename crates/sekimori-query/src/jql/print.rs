//! Prints JQL. Every compound is parenthesised, since Atlassian's documents disagree on whether AND or OR binds first.

use std::fmt::{self, Display, Formatter};

use super::words::{custom_field, is_control, is_integer, is_plain};
use super::{Clause, Condition, Operand, Operator, Query, Sort};

/// JQL has no word for false.
const NEVER: &str = "(project IS EMPTY AND project IS NOT EMPTY)";

impl Display for Query {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let filter = match self.condition.as_ref().map(condition) {
            None | Some(Printed::Constant(true)) => String::new(),
            Some(Printed::Constant(false)) => NEVER.to_owned(),
            Some(Printed::Single(text) | Printed::Group(text)) => text,
        };
        match (filter.is_empty(), self.order.is_empty()) {
            (_, true) => out.write_str(&filter),
            (true, false) => write!(out, "ORDER BY {}", list(&self.order, sort)),
            (false, false) => write!(out, "{filter} ORDER BY {}", list(&self.order, sort)),
        }
    }
}

enum Printed {
    /// What an empty compound comes to. Merely leaving out an empty `Any` would widen the query.
    Constant(bool),
    Single(String),
    /// Text in parentheses of its own.
    Group(String),
}

fn condition(tree: &Condition) -> Printed {
    match tree {
        Condition::All(members) => compound(members, " AND ", true),
        Condition::Any(members) => compound(members, " OR ", false),
        Condition::Not(inner) => match condition(inner) {
            Printed::Constant(holds) => Printed::Constant(!holds),
            Printed::Single(text) => Printed::Single(format!("NOT ({text})")),
            Printed::Group(text) => Printed::Single(format!("NOT {text}")),
        },
        Condition::Clause(inner) => Printed::Single(clause(inner)),
    }
}

fn compound(members: &[Condition], joint: &str, neutral: bool) -> Printed {
    let mut printed: Vec<_> = members.iter().map(condition).collect();
    printed.retain(|member| !matches!(member, Printed::Constant(holds) if *holds == neutral));
    if printed.len() < 2 {
        return printed.pop().unwrap_or(Printed::Constant(neutral));
    }
    let texts = printed.into_iter().map(|member| match member {
        Printed::Constant(_) => None,
        Printed::Single(text) | Printed::Group(text) => Some(text),
    });
    match texts.collect::<Option<Vec<_>>>() {
        Some(texts) => Printed::Group(format!("({})", texts.join(joint))),
        None => Printed::Constant(!neutral),
    }
}

fn clause(clause: &Clause) -> String {
    let operator = match clause.operator {
        Operator::Equals => "=",
        Operator::NotEquals => "!=",
        Operator::Less => "<",
        Operator::LessOrEqual => "<=",
        Operator::Greater => ">",
        Operator::GreaterOrEqual => ">=",
        Operator::Contains => "~",
        Operator::NotContains => "!~",
        Operator::In => "IN",
        Operator::NotIn => "NOT IN",
        Operator::Is => "IS",
        Operator::IsNot => "IS NOT",
    };
    format!("{} {operator} {}", field(&clause.field), operand(&clause.operand))
}

fn operand(tree: &Operand) -> String {
    match tree {
        Operand::Empty => "EMPTY".to_owned(),
        Operand::Number(digits) if is_integer(digits) => digits.clone(),
        Operand::Number(text) | Operand::Text(text) => quote(text),
        // Jira hands every argument to a function as text, quoted or not.
        Operand::Function { name, arguments } => format!("{}({})", word(name), list(arguments, |text| quote(text))),
        Operand::List(members) => format!("({})", list(members, operand)),
    }
}

fn sort(sort: &Sort) -> String {
    let direction = sort.descending.map_or("", |descending| if descending { " DESC" } else { " ASC" });
    field(&sort.field) + direction
}

fn list<T>(items: &[T], print: impl Fn(&T) -> String) -> String {
    items.iter().map(print).collect::<Vec<_>>().join(", ")
}

fn field(name: &str) -> String {
    custom_field(name).unwrap_or_else(|| word(name))
}

fn word(name: &str) -> String {
    if is_plain(name) { name.to_owned() } else { quote(name) }
}

fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\t' | '\n' | '\r' => quoted.extend(character.escape_default()),
            _ if is_control(character) => quoted.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}
