//! Examples, round trips and mutated texts for both languages. `tests/test_jql_parser.py` compares the JQL parser
//! with Atlassian's.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::indexing_slicing)]

mod encoded_examples;
mod encoded_properties;
mod fuzzed;
mod jql_examples;
mod jql_properties;
mod support;
