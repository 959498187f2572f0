//! Parses one condition of an encoded query: a field, an operator and its values.

use super::value::{self, SCRIPT};
use super::{Operator, Test, Value};

const FIELD: &str = "expected a field name of lower-case letters, digits and underscores, with dots between its parts";
const SECOND_FIELD: &str = "operators that compare with a second field are not supported";
const HIERARCHY: &str = "operators on classes and hierarchies are not supported";

/// The first match is the right one, and an operator's first spelling is the one printed.
pub(super) const OPERATORS: [(&str, Operator); 20] = [
    ("=", Operator::Equals),
    ("!=", Operator::NotEquals),
    ("<=", Operator::LessOrEqual),
    ("<", Operator::Less),
    (">=", Operator::GreaterOrEqual),
    (">", Operator::Greater),
    ("IN", Operator::In),
    ("NOT IN", Operator::NotIn),
    ("LIKE", Operator::Like),
    ("CONTAINS", Operator::Like),
    ("NOT LIKE", Operator::NotLike),
    ("NOTLIKE", Operator::NotLike),
    ("DOES NOT CONTAIN", Operator::NotLike),
    ("STARTSWITH", Operator::StartsWith),
    ("ENDSWITH", Operator::EndsWith),
    ("ISEMPTY", Operator::IsEmpty),
    ("ISNOTEMPTY", Operator::IsNotEmpty),
    ("EMPTYSTRING", Operator::EmptyString),
    ("ANYTHING", Operator::Anything),
    ("BETWEEN", Operator::Between),
];

/// Tried first, since some begin like `IN`.
const REFUSED: [(&[&str], &str); 6] = [
    (&["SAMEAS", "NSAMEAS", "GT_", "LT_", "MORETHAN", "LESSTHAN"], SECOND_FIELD),
    (&["INSTANCEOF", "IN_HIERARCHY", "INHIERARCHY"], HIERARCHY),
    (&["NOT INSTANCEOF", "NOT IN_HIERARCHY", "NOT INHIERARCHY"], HIERARCHY),
    (&["DYNAMIC"], "dynamic filters are not supported"),
    (&["ON", "NOTON", "RELATIVE", "DATEPART"], "this date operator is not supported; use `BETWEEN`, `<` or `>`"),
    (&["JOIN", "SUBQUERY"], "joins are not supported"),
];

pub(super) fn test(text: &str) -> Result<Test, &'static str> {
    value::refuse_keywords(text)?;
    let (name, rest) = text.split_at(text.find(|character| !is_in_name(character)).unwrap_or(text.len()));
    if let Some((_, cause)) = REFUSED.iter().find(|(words, _)| words.iter().any(|word| rest.starts_with(word))) {
        return Err(cause);
    }
    let found = OPERATORS.iter().find_map(|(spelling, operator)| Some((*operator, rest.strip_prefix(spelling)?)));
    match found {
        Some((operator, rest)) => {
            Ok(Test { field: field(name)?.to_owned(), operator, values: values(operator, rest)? })
        }
        None if value::has_script(text) => Err(SCRIPT),
        None if name.is_empty() => Err(FIELD),
        None => Err("expected an operator such as `=`, `IN` or `LIKE` right after a lower-case field name"),
    }
}

pub(super) fn field(name: &str) -> Result<&str, &'static str> {
    value::refuse_keywords(name)?;
    let is_part = |part: &str| !part.is_empty() && part.chars().all(is_in_name);
    if name.split('.').all(is_part) { Ok(name) } else { Err(FIELD) }
}

fn is_in_name(character: char) -> bool {
    matches!(character, 'a'..='z' | '0'..='9' | '_' | '.')
}

fn values(operator: Operator, text: &str) -> Result<Vec<Value>, &'static str> {
    let filled = |text: &str| if text.is_empty() { Err("a value is missing") } else { value::parse(text) };
    match operator {
        Operator::IsEmpty | Operator::IsNotEmpty | Operator::EmptyString | Operator::Anything => {
            if text.is_empty() {
                Ok(Vec::new())
            } else {
                Err("this operator takes no value")
            }
        }
        // The server may run a whole list as one script, in which the other members would be code.
        Operator::In | Operator::NotIn if text.contains(',') && value::has_script(text) => Err(SCRIPT),
        Operator::In | Operator::NotIn => text.split(',').map(filled).collect(),
        Operator::Between => match text.split_once('@') {
            Some((low, high)) if !high.contains('@') => Ok(vec![filled(low)?, filled(high)?]),
            _ => Err("a range takes two values with one `@` between them"),
        },
        Operator::Equals | Operator::NotEquals => Ok(vec![value::parse(text)?]),
        _ => Ok(vec![filled(text)?]),
    }
}
