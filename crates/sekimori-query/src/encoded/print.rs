//! Prints an encoded query. Each test is read back before it is written, so none can say more than its tree does.

use std::fmt::{self, Display, Formatter};

use super::term::{self, OPERATORS};
use super::value::{CALL, is_integer};
use super::{Operator, Query, Test, Value};

/// Every row of every table has a `sys_id`.
const ALWAYS: &str = "sys_idISNOTEMPTY";
const NEVER: &str = "sys_idISEMPTY";

impl Display for Query {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let branch = |groups: &Vec<Vec<Test>>| join(groups, "^", ALWAYS, |group| join(group, "^OR", NEVER, test));
        let filter = (!self.branches.is_empty()).then(|| join(&self.branches, "^NQ", "", branch));
        let order = self.order.iter().filter_map(|sort| {
            let direction = if sort.descending { "DESC" } else { "" };
            Some(format!("ORDERBY{direction}{}", term::field(&sort.field).ok()?))
        });
        out.write_str(&filter.into_iter().chain(order).collect::<Vec<_>>().join("^"))
    }
}

fn join<T>(items: &[T], joint: &str, if_empty: &str, print: impl Fn(&T) -> String) -> String {
    if items.is_empty() { if_empty.to_owned() } else { items.iter().map(print).collect::<Vec<_>>().join(joint) }
}

fn test(test: &Test) -> String {
    let operator = OPERATORS.iter().find(|(_, operator)| *operator == test.operator).map_or("", |(text, _)| text);
    let joint = if test.operator == Operator::Between { "@" } else { "," };
    let text = format!("{}{operator}{}", test.field, join(&test.values, joint, "", value));
    if term::test(&text).is_ok_and(|read| read == *test) { text } else { NEVER.to_owned() }
}

fn value(value: &Value) -> String {
    let argument = |text: &String| if is_integer(text) { text.clone() } else { format!("'{text}'") };
    match value {
        Value::Text(literal) => literal.as_str().to_owned(),
        Value::Function { name, arguments } => format!("{CALL}{name}({})", join(arguments, ",", "", argument)),
    }
}
