//! Generated JQL trees, and mutations of their text.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use sekimori_query::jql::Operator::*;
use sekimori_query::jql::{Clause, Condition, Operand, Query, Sort, parse};

use crate::support::{check_error, mutated, samples};

const FIELDS: &[&str] = &["project", "Story Points", "cf[7]", "Team[Dropdown]", "order", "a", "1", "a.b", "x\"y", "関"];
const PIECES: &[&str] = &[
    "(",
    ")",
    "\"",
    "'",
    "\\",
    "\\\"",
    "\\u0022",
    "\\ud83d",
    " ",
    " OR ",
    " and ",
    "||",
    "&",
    "!",
    " not ",
    ",",
    "[",
    "]",
    "=",
    "~",
    "<",
    " in ",
    " is ",
    "null",
    "cf",
    "0",
    "-",
    " order by ",
    " desc",
    ") OR (x=1",
    " OR x=1 ",
    "\n",
];

fn text() -> impl Strategy<Value = String> {
    vec(select(PIECES), 0..4).prop_map(|pieces| pieces.concat())
}

fn clause() -> impl Strategy<Value = Condition> {
    let value = prop_oneof![
        text().prop_map(Operand::Text),
        any::<i64>().prop_map(|number| Operand::Number(number.to_string())),
        vec(text(), 0..3).prop_map(|arguments| Operand::Function { name: "membersOf".into(), arguments }),
    ]
    .boxed();
    let or_empty = prop_oneof![4 => value.clone(), 1 => Just(Operand::Empty)].boxed();
    let test = prop_oneof![
        (select(vec![Equals, NotEquals, Contains, NotContains]), or_empty.clone()),
        (select(vec![Less, LessOrEqual, Greater, GreaterOrEqual]), value),
        (select(vec![In, NotIn]), vec(or_empty, 1..4).prop_map(Operand::List)),
        (select(vec![Is, IsNot]), Just(Operand::Empty)),
    ];
    (select(FIELDS), test)
        .prop_map(|(field, (operator, operand))| Condition::Clause(Clause { field: field.into(), operator, operand }))
}

fn query() -> impl Strategy<Value = Query> {
    let condition = clause().prop_recursive(4, 12, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 2..4).prop_map(Condition::All),
            vec(inner.clone(), 2..4).prop_map(Condition::Any),
            inner.prop_map(|inner| Condition::Not(Box::new(inner))),
        ]
    });
    let sort = (select(FIELDS), any::<Option<bool>>())
        .prop_map(|(field, descending)| Sort { field: field.into(), descending });
    (option::weighted(0.9, condition), vec(sort, 0..3)).prop_map(|(condition, order)| Query { condition, order })
}

#[test]
fn a_printed_tree_parses_to_itself() {
    for query in samples(3_000, query()) {
        assert_eq!(parse(&query.to_string()), Ok(query));
    }
}

#[test]
fn no_mutated_text_escapes_a_joined_condition() {
    let guard = parse("project = OPS").unwrap().condition.unwrap();
    let mut accepted = 0;
    for text in samples(15_000, mutated(query().prop_map(|query| query.to_string()), PIECES)) {
        let Ok(mut query) = parse(&text).inspect_err(|error| check_error(&text, error)) else { continue };
        accepted += 1;
        assert_eq!(parse(&query.to_string()).as_ref(), Ok(&query), "{text:?}");
        query.condition = Some(query.condition.map_or(guard.clone(), |own| Condition::All(vec![guard.clone(), own])));
        assert_eq!(parse(&query.to_string()), Ok(query), "{text:?}");
    }
    assert!((1_000..14_000).contains(&accepted), "{accepted} were accepted");
}
