//! Reads one JQL query a line, as a JSON string, and answers each with its tree and printed form, or the error.
//! `tests/test_jql_parser.py` compares the answers with those of Atlassian's parser.

use std::io::{self, Write};

use sekimori_query::jql::{self, Condition, Operand};
use serde_json::{Value, json};

fn main() -> io::Result<()> {
    let mut out = io::stdout().lock();
    for line in io::stdin().lines() {
        let answer = match jql::parse(&serde_json::from_str::<String>(&line?)?) {
            Ok(query) => {
                let order: Value = query.order.iter().map(|sort| json!([sort.field, sort.descending])).collect();
                let tree = json!({"where": query.condition.as_ref().map(condition), "order": order});
                json!({"tree": tree, "printed": query.to_string()})
            }
            Err(error) => json!({"error": error.to_string()}),
        };
        writeln!(out, "{answer}")?;
    }
    Ok(())
}

fn condition(tree: &Condition) -> Value {
    match tree {
        Condition::All(members) => json!({"and": members.iter().map(condition).collect::<Value>()}),
        Condition::Any(members) => json!({"or": members.iter().map(condition).collect::<Value>()}),
        Condition::Not(inner) => json!({"not": condition(inner)}),
        Condition::Clause(clause) => json!([clause.field, format!("{:?}", clause.operator), operand(&clause.operand)]),
    }
}

fn operand(tree: &Operand) -> Value {
    match tree {
        Operand::Empty => Value::Null,
        Operand::Text(text) => json!(text),
        Operand::Number(digits) => json!({"number": digits}),
        Operand::Function { name, arguments } => json!({"function": name, "arguments": arguments}),
        Operand::List(members) => members.iter().map(operand).collect(),
    }
}
