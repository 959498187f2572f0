//! Whatever either parser takes, it prints as something that it reads the same.

use sekimori_query::{encoded, jql};

#[test]
fn fuzzed_jql() {
    let sample = r#"project in (A, "b \"c") AND NOT (cf[7] >= -2d OR status WAS x BY currentUser()) ORDER BY a DESC"#;
    sekimori_fuzz::text(&[sample, "labels is not EMPTY and text ~ 'a\\u0022'"], |text| {
        jql::parse(text).inspect(|query| assert_eq!(jql::parse(&query.to_string()).as_ref(), Ok(query))).is_ok()
    });
}

#[test]
fn fuzzed_encoded_queries() {
    sekimori_fuzz::text(&["active=true^priorityIN1,2^ORnameLIKEa^^b^NQxISEMPTY^ORDERBYDESCnumber", "a=1"], |text| {
        encoded::parse(text).inspect(|query| assert_eq!(encoded::parse(&query.to_string()).as_ref(), Ok(query))).is_ok()
    });
}
