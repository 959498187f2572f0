//! Encoded queries that must work, those that must be refused, and trees built by a caller.

use sekimori_query::encoded::{Literal, Operator, Query, Sort, Test, Value, parse};

#[test]
fn or_binds_tighter_than_and_and_nq_starts_afresh() {
    let equals = |field| test(field, Operator::Equals, &["1"]);
    let branches = vec![vec![vec![equals("a")], vec![equals("b"), equals("c.d")]], vec![vec![equals("e")]]];
    let order = vec![Sort { field: "f".into(), descending: true }, Sort { field: "g".into(), descending: false }];
    assert_eq!(parse("a=1^b=1^ORc.d=1^NQe=1^ORDERBYDESCf^ORDERBYg"), Ok(Query { branches, order }));
}

#[test]
fn only_lists_and_ranges_split_their_values() {
    for (text, operator, values) in [
        ("a=x,y@example.com", Operator::Equals, &["x,y@example.com"][..]),
        ("aININC1,x@y", Operator::In, &["INC1", "x@y"]),
        ("aBETWEEN1,5@2,5", Operator::Between, &["1,5", "2,5"]),
        ("a<=1", Operator::LessOrEqual, &["1"]),
        ("a!=", Operator::NotEquals, &[""]),
    ] {
        assert_eq!(parse(text).unwrap().branches, [[[test("a", operator, values)]]]);
    }
}

#[test]
fn ordinary_queries_are_printed_unchanged() {
    for text in [
        "",
        "ORDERBYsys_id",
        "active=True^priority<2^ORpriority>=4^assigned_toISEMPTY^ORDERBYsys_id",
        "numberSTARTSWITHINC^stateNOT IN6,7^aENDSWITHx^aNOT LIKEx^aISNOTEMPTY^aEMPTYSTRING^aANYTHING",
        "short_descriptionLIKEjavascript error: a=b^order=1^origin=関守",
        "opened_at>javascript:gs.daysAgoStart(7)^groupINjavascript:gs.getUserID()",
        "aBETWEENjavascript:gs.dateGenerate('2026-01-31','00:00:00')@javascript:gs.dateGenerate('2026-02-01','end')",
    ] {
        assert_eq!(parse(text).unwrap().to_string(), text);
    }
}

#[test]
fn other_spellings_are_printed_in_one_form() {
    for (text, printed) in [
        ("a=1^", "a=1"),
        ("a=1^EQ", "a=1"),
        ("a=1^EQ^ORDERBYsys_id", "a=1^ORDERBYsys_id"),
        ("^ORDERBYb^a=1", "a=1^ORDERBYb"),
        ("aCONTAINSx^bDOES NOT CONTAINy^cNOTLIKEz", "aLIKEx^bNOT LIKEy^cNOT LIKEz"),
        ("a>javascript:gs.f(\"2026-01-31\", -1)", "a>javascript:gs.f('2026-01-31',-1)"),
    ] {
        assert_eq!(parse(text).unwrap().to_string(), printed);
    }
}

#[test]
fn a_refusal_names_its_cause() {
    let scripts = [
        "javascript:secret()",
        "a=JavaScript:gs.now()",
        "a=x javascript :secret",
        "a=ｊａｖａ\u{200b}ſcrıpt：secret",
        "a=javascript%3asecret",
        "a=javascript:gs.now();secret()",
        "a=javascript:gs.getUser().secret()",
        "a=javascript:gs.f('secret')",
        "a=javascript:gs.f('1'+'1')",
        "a=javascript:gs.f(010)",
        "aINjavascript:gs.now(),secret()",
    ];
    for (cause, texts) in [
        ("scripts are not allowed", &scripts[..]),
        ("cannot lead", &["ORa=1", "^ORa=1", "a=1^NQORb=2", "a=1^ORDERBYa^ORb=2"]),
        ("empty branch", &["NQa=1", "^NQa=1", "a=1^NQ", "a=1^NQ^NQb=2", "a=1^NQORDERBYa", "a=1^NQEQ"]),
        ("doubled caret", &["a=secret^^b=2"]),
        ("control", &["a=secret\n", "a=\0", "a=x\u{2028}y"]),
        ("related list", &["a=1^RLQUERYtask.parent,>0^ENDRLQUERY"]),
        ("joins", &["JOINincident.sys_id=task.parent!"]),
        ("text search", &["123TEXTQUERY321=secret", "123textquery321=secret"]),
        ("grouping", &["a=1^GROUPBYb"]),
        ("dynamic", &["aDYNAMICsecret"]),
        ("second field", &["aSAMEASb", "aNSAMEASb", "aGT_FIELDb", "aLT_OR_EQUALS_FIELDb", "aMORETHANb@day@before@1"]),
        ("classes", &["aINSTANCEOFtask"]),
        ("like an operator", &["a==1", "a<>1", "a=>1"]),
        ("mean empty", &["a=NULL", "aIN1,nil"]),
        ("a space", &["a= secret", "aIN1, 2"]),
        ("one `@`", &["aBETWEEN1", "aBETWEEN1@2@3"]),
        ("missing", &["aIN", "aIN1,", "aLIKE", "aBETWEEN@1"]),
        ("no value", &["aISEMPTYsecret"]),
        ("field name", &["Active=true", "a..b=1", "=1", "a = 1", "ORDERBY", "ORDERBYa,b"]),
        ("follow `^EQ`", &["a=1^EQ^b=2"]),
    ] {
        for text in texts {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.contains(cause) && !error.contains("secret"), "{text}: {error}");
        }
    }
    assert_eq!(parse("a=関守^bDYNAMIC1").unwrap_err().character, 6);
}

#[test]
fn length_is_limited() {
    assert!(parse(&"a=1^".repeat(4096)).is_ok());
    assert!(parse(&format!("{}EQ", "a=1^".repeat(4096))).unwrap_err().cause.contains("16384 bytes"));
}

#[test]
fn a_literal_is_never_syntax() {
    for text in ["a^NQb=1", "a^", "javascript:gs.now()", "=1", " a", "a\n", "NULL"] {
        assert_eq!(Literal::new(text), None, "{text}");
    }
}

#[test]
fn what_cannot_be_written_matches_no_row() {
    let call = |argument: &str| Value::Function { name: "f".into(), arguments: vec![argument.into()] };
    for group in [
        vec![],
        vec![test("a", Operator::In, &["x,y"])],
        vec![test("a", Operator::In, &["STANCEOFtask"])],
        vec![test("a", Operator::NotIn, &[])],
        vec![test("a", Operator::Between, &["1@2", "3"])],
        vec![test("a=1^NQb", Operator::Equals, &["1"])],
        vec![Test { values: vec![call("');g('")], ..test("a", Operator::Equals, &[]) }],
    ] {
        assert_eq!(Query { branches: vec![vec![group]], order: vec![] }.to_string(), "sys_idISEMPTY");
    }
    let order = vec![Sort { field: "a^NQb=1".into(), descending: false }];
    assert_eq!(Query { branches: vec![vec![]], order }.to_string(), "sys_idISNOTEMPTY");
}

fn test(field: &str, operator: Operator, values: &[&str]) -> Test {
    let values = values.iter().map(|text| Value::Text(Literal::new(text).unwrap())).collect();
    Test { field: field.into(), operator, values }
}
