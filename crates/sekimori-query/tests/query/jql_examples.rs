//! JQL that must work, JQL that must be refused, and trees built by a caller.

use sekimori_query::jql::{Clause, Condition, Operand, Operator, Query, parse};

#[test]
fn ordinary_queries_are_printed_in_one_form() {
    for (text, printed) in [
        (" \t\r\n", ""),
        ("order by created desc, Rank, key Asc", "ORDER BY created DESC, Rank, key ASC"),
        ("a=1 OR b=2", r#"("a" = 1 OR b = 2)"#),
        ("x=1 or not y=2 and z=3", "(x = 1 OR (NOT (y = 2) AND z = 3))"),
        ("!(x=1||y=2|z=3)&&x=4&y=5", "(NOT (x = 1 OR y = 2 OR z = 3) AND x = 4 AND y = 5)"),
        ("((x = 1)) AND (y = 2 AND z = 3)", "(x = 1 AND (y = 2 AND z = 3))"),
        (r#"x="x"OR y='"'"#, r#"(x = "x" OR y = "\"")"#),
        ("summary ~ 'order by' ORDER BY 'order by'", r#"summary ~ "order by" ORDER BY "order by""#),
        (r#"x = "\t\n\r\\\"\'\ \u00e9\ud83d\ude00""#, r#"x = "\t\n\r\\\"' é😀""#),
        (r#""\u0070roject" != 関守"#, r#"project != "関守""#),
        ("x in (1, '1', -01, -7d, 1.5, null, 'null')", r#"x IN (1, "1", -01, "-7d", "1.5", EMPTY, "null")"#),
        ("x is null and y IS not Empty", "(x IS EMPTY AND y IS NOT EMPTY)"),
        ("x not in membersOf(ops, -1) or y<=now()", r#"(x NOT IN membersOf("ops", "-1") OR y <= now())"#),
        ("'Team[Dropdown]' !~ x and 'select' > 'a@b'", r#"("Team[Dropdown]" !~ "x" AND "select" > "a@b")"#),
    ] {
        assert_eq!(parse(text).unwrap().to_string(), printed);
    }
}

#[test]
fn a_custom_field_has_one_name() {
    for name in ["cf[123]", "CF [ 123 ]", "cf[0123]", "\"cf[123]\"", r"' \u0043f [0123] '", "CustomField_123"] {
        let query = parse(&format!("{name} = 1 order by {name}")).unwrap();
        assert_eq!(query.condition, Some(equals("cf[123]", Operand::Number("1".into()))));
        assert_eq!(query.order[0].field, "cf[123]");
    }
}

#[test]
fn a_refusal_names_its_cause_and_place() {
    for (text, character, cause) in [
        ("a=1) OR (b=2", 4, "no opening one"),
        ("x=1 or (y=2", 8, "never closed"),
        ("関 = 'secret", 5, "never closed"),
        ("()", 2, "expected a field name"),
        ("(x=1 order by y)", 6, "inside parentheses"),
        ("order by x and y=1", 12, "comes last"),
        ("x=1 -- secret", 5, "expected `and`"),
        ("status WAS secret", 8, "history"),
        ("status changed", 8, "history"),
        ("issue.property[k].a = 1", 1, "entity properties"),
        ("'issue.property[k]' = 1", 1, "entity properties"),
        ("order by cf[1][k]", 10, "entity properties"),
        ("cf[-1] = 1", 1, "custom field"),
        ("' project' = 1", 1, "a space"),
        (r"\u0070roject = 1", 1, "only inside quotes"),
        (r"x = 'secret\q'", 12, "unknown escape"),
        (r"x = '\ud83d'", 6, "its pair"),
        (r"x = '\u0000'", 6, "control"),
        ("x = 'a\tb'", 7, "control"),
        ("x = 1\u{3000}OR\u{a0}y = 2", 6, "plain space"),
        ("x = select", 5, "reserved"),
        ("x = secret@example.com", 11, "reserved"),
        ("x in (1, (2))", 10, "nested lists"),
        ("x in ()", 7, "expected a value"),
        ("x in secret", 6, "takes a list"),
        ("x = (1)", 5, "needs `in`"),
        ("x is secret", 6, "takes only"),
        ("x > empty", 5, "above or below"),
        ("x = 'now'()", 5, "function's name"),
        ("x = 9223372036854775808", 5, "too large"),
    ] {
        let error = parse(text).unwrap_err().to_string();
        assert!(error.starts_with(&format!("at character {character}: ")), "{text}: {error}");
        assert!(error.contains(cause) && !error.contains("secret"), "{text}: {error}");
    }
}

#[test]
fn length_and_nesting_are_limited() {
    for (open, close) in [("(", ")"), ("!", ""), ("!(", ")"), ("(x=1|", ")")] {
        let nested = |depth| parse(&format!("{}x=1{}", open.repeat(depth), close.repeat(depth)));
        assert_eq!(parse(&nested(32).unwrap().to_string()), nested(32));
        for depth in [33, 16_000 / (open.len() + close.len())] {
            assert!(nested(depth).unwrap_err().cause.contains("32 deep"));
        }
    }
    assert!(parse(&format!("{}x=12", "x=1&".repeat(4095))).is_ok());
    assert!(parse(&format!("{}x=123", "x=1&".repeat(4095))).unwrap_err().cause.contains("16384 bytes"));
}

#[test]
fn empty_compounds_keep_their_meaning() {
    use Condition::{All, Any, Not};

    let x = || equals("x", Operand::Empty);
    let never = "(project IS EMPTY AND project IS NOT EMPTY)";
    for (tree, printed) in [
        (All(vec![Any(vec![x()]), All(vec![])]), "x = EMPTY"),
        (Any(vec![x(), Any(vec![])]), "x = EMPTY"),
        (Any(vec![x(), All(vec![])]), ""),
        (All(vec![x(), Any(vec![])]), never),
        (Not(Box::new(All(vec![]))), never),
    ] {
        assert_eq!(print(tree), printed);
    }
}

#[test]
fn no_text_in_a_tree_is_printed_as_syntax() {
    let call = Operand::Function { name: "f() OR g".into(), arguments: vec!["\")".into()] };
    assert_eq!(print(equals("x=1 OR y", call)), r#""x=1 OR y" = "f() OR g"("\")")"#);
    assert_eq!(print(equals("x", Operand::Number("1 OR y=2".into()))), r#"x = "1 OR y=2""#);
    assert_eq!(print(equals("x", Operand::Text("\0\\".into()))), r#"x = "\u0000\\""#);
}

fn equals(field: &str, operand: Operand) -> Condition {
    Condition::Clause(Clause { field: field.into(), operator: Operator::Equals, operand })
}

fn print(condition: Condition) -> String {
    Query { condition: Some(condition), order: Vec::new() }.to_string()
}
