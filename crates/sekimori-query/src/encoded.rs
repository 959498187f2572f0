//! ServiceNow's encoded queries, without joins, text search and scripts. The language has no quoting, so a value
//! that could be read as syntax is refused.

mod parser;
mod print;
mod term;
mod value;

use crate::Error;
pub use value::{Literal, has_script};

/// Parses at most 16 KiB.
pub fn parse(text: &str) -> Result<Query, Error> {
    crate::bounded(text, parser::query)
}

/// `Display` prints it. Whatever was parsed prints exactly, and so does `=` or `!=` with any [`Literal`].
///
/// A test that the language cannot express, such as `In` with a comma in a value, is printed as one that no row
/// passes, and so is an empty group. That only ever narrows a query. A sort on an invalid name is left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Query {
    /// A union (`^NQ`) of conjunctions (`^`) of alternatives (`^OR`). With no branches there is no filter.
    pub branches: Vec<Vec<Vec<Test>>>,
    pub order: Vec<Sort>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Test {
    pub field: String,
    pub operator: Operator,
    /// One or more for `In` and `NotIn`, two for `Between`, none from `IsEmpty` to `Anything`, and otherwise one.
    pub values: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Equals,
    NotEquals,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
    Like,
    NotLike,
    StartsWith,
    EndsWith,
    IsEmpty,
    IsNotEmpty,
    EmptyString,
    Anything,
    Between,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Text(Literal),
    /// `javascript:gs.name(arguments)`, with the arguments unquoted. The server runs it, so the caller must check
    /// the name against an allow-list.
    Function {
        name: String,
        arguments: Vec<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sort {
    pub field: String,
    pub descending: bool,
}
