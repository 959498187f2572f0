//! Generated encoded queries, and mutations of their text.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use sekimori_query::encoded::Operator::*;
use sekimori_query::encoded::{Literal, Query, Sort, Test, Value, parse};

use crate::support::{check_error, mutated, samples};

const FIELDS: &[&str] = &["state", "caller_id.email", "order", "u_2", "nq"];
const TEXTS: &[&str] = &["1", "INC001", "OR", "NQ", "EQ", "a=b", "two words", "ISEMPTY", "関守", "'", "javascript"];
const PIECES: &[&str] = &[
    "^",
    "^^",
    "^OR",
    "^NQ",
    "^EQ",
    "OR",
    "NQ",
    "^ORDERBY",
    "DESC",
    "^NQa=1",
    "^ORa=1",
    ",",
    "@",
    "=",
    "<",
    "!",
    "IN",
    "STANCEOF",
    "LIKE",
    " ",
    ".",
    "a",
    "0",
    "'",
    "(",
    ")",
    ":",
    "javascript:",
    "javascript:gs.now()",
    "\n",
];

fn test() -> impl Strategy<Value = Test> {
    let text = || select(TEXTS).prop_map(|text| Value::Text(Literal::new(text).unwrap()));
    let arguments = vec(select(&["-7", "0", "007", "2026-01-31 09:00:00", "end"][..]).prop_map(String::from), 0..3);
    let call = arguments.prop_map(|arguments| Value::Function { name: "daysAgo".into(), arguments });
    let value = prop_oneof![3 => text(), 1 => call].boxed();
    let single = [Equals, NotEquals, Less, LessOrEqual, Greater, GreaterOrEqual, Like, NotLike, StartsWith, EndsWith];
    let test = prop_oneof![
        4 => (select(single.to_vec()), vec(value.clone(), 1)),
        1 => (select(vec![In, NotIn]), vec(text(), 1..4)),
        1 => (select(vec![IsEmpty, IsNotEmpty, EmptyString, Anything]), Just(Vec::new())),
        1 => (Just(Between), vec(value, 2)),
    ];
    (select(FIELDS), test).prop_map(|(field, (operator, values))| Test { field: field.into(), operator, values })
}

fn query() -> impl Strategy<Value = Query> {
    let sort = (select(FIELDS), any::<bool>()).prop_map(|(field, descending)| Sort { field: field.into(), descending });
    (vec(vec(vec(test(), 1..3), 1..3), 0..4), vec(sort, 0..3)).prop_map(|(branches, order)| Query { branches, order })
}

#[test]
fn a_printed_tree_parses_to_itself() {
    for query in samples(3_000, query()) {
        assert_eq!(parse(&query.to_string()), Ok(query));
    }
}

#[test]
fn any_literal_stands_as_the_value_of_an_equality() {
    let texts = samples(5_000, mutated(select(TEXTS).prop_map(String::from), PIECES));
    let literals: Vec<_> = texts.filter_map(|text| Literal::new(&text)).collect();
    assert!((1_000..4_000).contains(&literals.len()), "{} were accepted", literals.len());
    for literal in literals {
        let test = |operator| Test { field: "a".into(), operator, values: vec![Value::Text(literal.clone())] };
        let query = Query { branches: vec![vec![vec![test(Equals), test(NotEquals)]]], order: Vec::new() };
        assert_eq!(parse(&query.to_string()), Ok(query));
    }
}

#[test]
fn no_mutated_text_escapes_a_joined_condition() {
    let guard = parse("team=ops").unwrap().branches.remove(0).remove(0);
    let mut accepted = 0;
    for text in samples(15_000, mutated(query().prop_map(|query| query.to_string()), PIECES)) {
        let Ok(mut query) = parse(&text).inspect_err(|error| check_error(&text, error)) else { continue };
        accepted += 1;
        assert_eq!(parse(&query.to_string()).as_ref(), Ok(&query), "{text:?}");
        query.branches.resize(query.branches.len().max(1), Vec::new());
        query.branches.iter_mut().for_each(|branch| branch.insert(0, guard.clone()));
        let printed = query.to_string();
        assert!(printed.split("^NQ").all(is_guarded), "{text:?} became {printed:?}");
        assert_eq!(parse(&printed), Ok(query), "{text:?}");
    }
    assert!((1_000..14_000).contains(&accepted), "{accepted} were accepted");
}

/// Judges from the text alone, so that a mistake shared by the parser and the printer still shows.
fn is_guarded(branch: &str) -> bool {
    let mut terms = branch.split('^').filter(|term| !term.starts_with("ORDERBY"));
    terms.next() == Some("team=ops") && terms.next().is_none_or(|next| !next.starts_with("OR"))
}
