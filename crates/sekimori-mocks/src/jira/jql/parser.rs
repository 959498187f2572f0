//! JQL's grammar. NOT binds tighter than AND, and AND tighter than OR.

use std::collections::VecDeque;

use super::tokens::{Token, split};
use super::{Clause, Condition, Operand, Query, Test};

const MAX_DEPTH: usize = 100;
/// The commoner of the words that need quotes.
const RESERVED: &str = "after all and any as asc before between by cf changed count delete desc \
    empty end false first from group having in insert is last like limit not null on or order public select set \
    table to true union update user was where with";

pub(in crate::jira) fn parse(text: &str) -> Result<Query, String> {
    let mut parser = Parser(split(text)?.into());
    let condition = if parser.0.is_empty() || parser.sees("order") { None } else { Some(parser.any(0)?) };
    let mut order = Vec::new();
    if parser.eat(&["order"]) {
        parser.expect("by")?;
        while order.is_empty() || parser.eat(&[","]) {
            let field = parser.field()?;
            order.push((field, if parser.eat(&["desc"]) { Some(true) } else { parser.eat(&["asc"]).then_some(false) }));
        }
    }
    if parser.0.is_empty() { Ok(Query { condition, order }) } else { Err(parser.unexpected("either 'OR' or 'AND'")) }
}

struct Parser(VecDeque<Token>);

impl Parser {
    fn any(&mut self, depth: usize) -> Result<Condition, String> {
        let mut alternatives = Vec::new();
        while alternatives.is_empty() || self.eat(&["or", "|", "||"]) {
            let mut terms = Vec::new();
            while terms.is_empty() || self.eat(&["and", "&", "&&"]) {
                terms.push(self.term(depth)?);
            }
            alternatives.push(Condition::All(terms));
        }
        Ok(Condition::Any(alternatives))
    }

    fn term(&mut self, depth: usize) -> Result<Condition, String> {
        if depth > MAX_DEPTH {
            Err(format!("The query is nested more than {MAX_DEPTH} deep."))
        } else if self.eat(&["not", "!"]) {
            Ok(Condition::Not(Box::new(self.term(depth + 1)?)))
        } else if self.eat(&["("]) {
            self.any(depth + 1).and_then(|inner| self.expect(")").map(|()| inner))
        } else {
            self.clause(depth).map(Condition::Clause)
        }
    }

    fn clause(&mut self, depth: usize) -> Result<Clause, String> {
        let field = self.field()?;
        let signs = [("=", Test::Is), ("!=", Test::Is), ("~", Test::Contains), ("!~", Test::Contains)];
        let orderings = ["<", "<=", ">", ">="].map(|sign| (sign, Test::Compares(sign)));
        let (test, negated, operands) = if let Some((sign, test)) =
            signs.into_iter().chain(orderings).find(|(sign, _)| self.eat(&[sign]))
        {
            (test, sign.starts_with('!'), vec![self.operand()?])
        } else if self.eat(&["is"]) {
            let negated = self.eat(&["not"]);
            self.eat(&["null"]).then_some(()).map_or_else(|| self.expect("empty"), Ok)?;
            (Test::Is, negated, vec![Operand::Empty])
        } else if self.eat(&["changed"]) {
            (Test::Changed, false, Vec::new())
        } else if self.eat(&["was"]) {
            (Test::Was, self.eat(&["not"]), if self.eat(&["in"]) { self.list(depth)? } else { vec![self.operand()?] })
        } else {
            let negated = self.eat(&["not"]);
            self.eat(&["in"]).then_some(()).ok_or_else(|| self.unexpected("operator"))?;
            (Test::Is, negated, self.list(depth)?)
        };
        Ok(Clause { field, test, negated, operands })
    }

    fn field(&mut self) -> Result<String, String> {
        let mut name = if self.eat(&["cf"]) { "cf".to_owned() } else { self.text("a field name")? };
        if self.eat(&["["]) {
            name = format!("{name}[{}]", self.text("a name or number")?);
            self.expect("]")?;
            if matches!(self.0.front(), Some(Token::Word(path)) if path.starts_with('.')) {
                name += &self.text("a path")?;
            }
        }
        Ok(name)
    }

    /// A list, which may hold lists, or a function that stands for one.
    fn list(&mut self, depth: usize) -> Result<Vec<Operand>, String> {
        if !self.eat(&["("]) {
            let call = Some(self.operand()?).filter(|operand| matches!(operand, Operand::Call(..)));
            return Ok(vec![call.ok_or("Operator 'in' does not support a non-list value.")?]);
        }
        let mut operands = Vec::new();
        while operands.is_empty() || self.eat(&[","]) {
            operands.extend(if self.sees("(") && depth < MAX_DEPTH {
                self.list(depth + 1)?
            } else {
                vec![self.operand()?]
            });
        }
        self.expect(")").map(|()| operands)
    }

    fn operand(&mut self) -> Result<Operand, String> {
        if self.eat(&["empty", "null"]) {
            return Ok(Operand::Empty);
        }
        let text = self.text("a value")?;
        if !self.eat(&["("]) {
            return Ok(Operand::Text(text));
        }
        let mut arguments = Vec::new();
        while !self.sees(")") && (arguments.is_empty() || self.eat(&[","])) {
            arguments.push(self.text("an argument")?);
        }
        self.expect(")").map(|()| Operand::Call(text, arguments))
    }

    fn text(&mut self, wanted: &str) -> Result<String, String> {
        let text = match self.0.front() {
            Some(Token::Word(word)) if RESERVED.split(' ').any(|reserved| self.sees(reserved)) => {
                return Err(format!("'{word}' is a reserved JQL word. You must surround it in quotation marks."));
            }
            Some(Token::Word(text) | Token::Quoted(text)) => text.clone(),
            _ => return Err(self.unexpected(wanted)),
        };
        self.0.pop_front();
        Ok(text)
    }

    fn sees(&self, word: &str) -> bool {
        matches!(self.0.front(), Some(Token::Word(next) | Token::Sign(next)) if next.eq_ignore_ascii_case(word))
    }

    fn eat(&mut self, words: &[&str]) -> bool {
        words.iter().any(|word| self.sees(word)) && self.0.pop_front().is_some()
    }

    fn expect(&mut self, word: &str) -> Result<(), String> {
        if self.eat(&[word]) { Ok(()) } else { Err(self.unexpected(&format!("'{word}'"))) }
    }

    fn unexpected(&self, wanted: &str) -> String {
        match self.0.front() {
            Some(Token::Word(text) | Token::Quoted(text) | Token::Sign(text)) => {
                format!("Expecting {wanted} but got '{text}'.")
            }
            None => format!("Expecting {wanted} before the end of the query."),
        }
    }
}
