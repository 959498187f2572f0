//! Jira's query language, without history searches and entity properties.

mod clause;
mod parser;
mod print;
mod tokens;
mod words;

use crate::Error;

/// Parses at most 16 KiB, with conditions and parentheses each nested at most 32 deep.
pub fn parse(text: &str) -> Result<Query, Error> {
    crate::bounded(text, parser::query)
}

/// `Display` prints it. No text in the tree can change the structure of what is printed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Query {
    pub condition: Option<Condition>,
    pub order: Vec<Sort>,
}

/// The parser gives `All` and `Any` two members or more. With none, `All` always holds and `Any` never does.
#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    Clause(Clause),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Clause {
    /// Decoded, in its own case. Every spelling of a custom field's id, `customfield_1` included, is `cf[1]`.
    pub field: String,
    pub operator: Operator,
    pub operand: Operand,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Equals,
    NotEquals,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Contains,
    NotContains,
    In,
    NotIn,
    Is,
    IsNot,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    /// `EMPTY` or `null`, unquoted.
    Empty,
    /// Quoted text, or any other word: Jira reads `-7d` and `1.5` as it reads them in quotes.
    Text(String),
    /// An unquoted integer. Jira tries it as an id before a name, and text as a name before an id.
    Number(String),
    Function {
        name: String,
        arguments: Vec<String>,
    },
    List(Vec<Operand>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sort {
    pub field: String,
    /// `None` leaves the direction to the field's default.
    pub descending: Option<bool>,
}
