//! Parses one JQL clause: a field, an operator, and an operand of a kind that the operator takes.

use super::tokens::{Token, Tokens};
use super::words::{custom_field, is_control, is_integer, is_plain, is_reserved};
use super::{Clause, Operand, Operator};
use crate::Fault;

const EMPTY: &[&str] = &["empty", "null"];
const SIGNS: [(&str, Operator); 9] = [
    ("=", Operator::Equals),
    ("!=", Operator::NotEquals),
    ("<", Operator::Less),
    ("<=", Operator::LessOrEqual),
    (">", Operator::Greater),
    (">=", Operator::GreaterOrEqual),
    ("~", Operator::Contains),
    ("!~", Operator::NotContains),
    ("in", Operator::In),
];

pub(super) fn clause(tokens: &mut Tokens) -> Result<Clause, Fault> {
    use Operator::{Greater, GreaterOrEqual, In, Is, IsNot, Less, LessOrEqual, NotIn};

    let field = field(tokens)?;
    let operator = operator(tokens)?;
    let start = tokens.offset();
    let operand = if tokens.takes(&["("]) { Operand::List(items(tokens, single)?) } else { single(tokens)? };
    let cause = match (operator, &operand) {
        (In | NotIn, Operand::List(_) | Operand::Function { .. }) | (Is | IsNot, Operand::Empty) => None,
        (In | NotIn, _) => Some("`in` takes a list in parentheses or a function"),
        (Is | IsNot, _) => Some("`is` takes only `empty` or `null`"),
        (_, Operand::List(_)) => Some("a list needs `in` or `not in`"),
        (Less | LessOrEqual | Greater | GreaterOrEqual, Operand::Empty) => Some("nothing is above or below `empty`"),
        _ => None,
    };
    cause.map_or(Ok(Clause { field, operator, operand }), |cause| Err(Fault(start, cause)))
}

pub(super) fn field(tokens: &mut Tokens) -> Result<String, Fault> {
    let start = tokens.offset();
    let name = if tokens.takes(&["cf"]) {
        custom_id(tokens).ok_or(Fault(start, "a custom field is written as `cf[` and its number and `]`"))?
    } else {
        text(tokens, "expected a field name")?
    };
    let name = custom_field(&name).unwrap_or(name);
    if tokens.sees(&["["]) || name.contains("].") || name.to_ascii_lowercase().contains(".property[") {
        return Err(Fault(start, "entity properties are not supported; a field name with brackets needs quotes"));
    }
    if name.is_empty() || name.trim() != name || name.contains(is_control) {
        return Err(Fault(start, "a field name cannot be empty, span lines, or begin or end with a space"));
    }
    Ok(name)
}

fn custom_id(tokens: &mut Tokens) -> Option<String> {
    match (tokens.next()?, tokens.next()?, tokens.next()?) {
        (Token::Sign("["), Token::Word(id), Token::Sign("]")) => custom_field(&format!("cf[{id}]")),
        _ => None,
    }
}

fn operator(tokens: &mut Tokens) -> Result<Operator, Fault> {
    if let Some((_, operator)) = SIGNS.into_iter().find(|(sign, _)| tokens.takes(&[sign])) {
        Ok(operator)
    } else if tokens.takes(&["is"]) {
        Ok(if tokens.takes(&["not"]) { Operator::IsNot } else { Operator::Is })
    } else if tokens.takes(&["not"]) {
        tokens.require("in", "expected `in` after `not`").map(|()| Operator::NotIn)
    } else if tokens.sees(&["was", "changed"]) {
        Err(tokens.fault("history searches with `was` or `changed` are not supported"))
    } else {
        Err(tokens.fault("expected an operator such as `=`, `~`, `in` or `is`; a name of several words needs quotes"))
    }
}

/// Any operand but a list.
fn single(tokens: &mut Tokens) -> Result<Operand, Fault> {
    let start = tokens.offset();
    if tokens.takes(EMPTY) {
        return Ok(Operand::Empty);
    }
    if tokens.sees(&["("]) {
        return Err(Fault(start, "nested lists are not supported"));
    }
    let (word, bare) = word(tokens, "expected a value")?;
    if tokens.takes(&["("]) {
        if !bare || !is_plain(&word) {
            return Err(Fault(start, "a function's name must be a plain word without quotes"));
        }
        let argument = |tokens: &mut Tokens| text(tokens, "expected a function's argument");
        let arguments = if tokens.takes(&[")"]) { Vec::new() } else { items(tokens, argument)? };
        Ok(Operand::Function { name: word, arguments })
    } else if !bare || !is_integer(&word) {
        Ok(Operand::Text(word))
    } else if word.parse::<i64>().is_ok() {
        Ok(Operand::Number(word))
    } else {
        Err(Fault(start, "this number is too large, so put it in quotes"))
    }
}

/// One item or more, up to the closing parenthesis.
fn items<T>(tokens: &mut Tokens, item: impl Fn(&mut Tokens) -> Result<T, Fault>) -> Result<Vec<T>, Fault> {
    let mut items = vec![item(tokens)?];
    while tokens.takes(&[","]) {
        items.push(item(tokens)?);
    }
    tokens.require(")", "expected a comma or a closing parenthesis; a value of several words needs quotes")?;
    Ok(items)
}

fn text(tokens: &mut Tokens, missing: &'static str) -> Result<String, Fault> {
    word(tokens, missing).map(|(text, _)| text)
}

/// The next token's text, and whether it stood without quotes.
fn word(tokens: &mut Tokens, missing: &'static str) -> Result<(String, bool), Fault> {
    let start = tokens.offset();
    match tokens.next() {
        Some(Token::Word(word)) if is_reserved(word) => {
            Err(Fault(start, "this word is reserved; as a name or a value it needs quotes"))
        }
        Some(Token::Word(word)) => Ok((word.to_owned(), true)),
        Some(Token::Quoted(text)) => Ok((text, false)),
        Some(Token::Sign(_)) | None => Err(Fault(start, missing)),
    }
}
