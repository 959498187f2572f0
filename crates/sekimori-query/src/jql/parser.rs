//! Parses the logic of a JQL query and its sort order. NOT binds tightest, then AND, then OR.

use super::clause::{clause, field};
use super::tokens::Tokens;
use super::{Condition, Query, Sort};
use crate::Fault;

const MAX_DEPTH: usize = 32;
const TOO_DEEP: &str = "conditions are nested more than 32 deep";

/// A condition and its height. Limiting both heights and parentheses keeps the printed form within the limit too.
type Measured = (Condition, usize);

pub(super) fn query(text: &str) -> Result<Query, Fault> {
    let tokens = &mut Tokens::new(text)?;
    let condition = if tokens.is_done() || tokens.sees(&["order"]) { None } else { Some(any(tokens, 0)?.0) };
    let order = if tokens.takes(&["order"]) { order(tokens)? } else { Vec::new() };
    if tokens.is_done() {
        Ok(Query { condition, order })
    } else if tokens.sees(&[")"]) {
        Err(tokens.fault("this closing parenthesis has no opening one"))
    } else if order.is_empty() {
        Err(tokens.fault("expected `and`, `or` or `order by`; a value of several words needs quotes"))
    } else {
        Err(tokens.fault("expected a comma or the end, since `order by` comes last"))
    }
}

fn any(tokens: &mut Tokens, depth: usize) -> Result<Measured, Fault> {
    joined(tokens, &["or", "||", "|"], Condition::Any, |tokens| {
        joined(tokens, &["and", "&&", "&"], Condition::All, |tokens| negated(tokens, depth))
    })
}

fn joined(
    tokens: &mut Tokens,
    joints: &[&str],
    compound: fn(Vec<Condition>) -> Condition,
    member: impl Fn(&mut Tokens) -> Result<Measured, Fault>,
) -> Result<Measured, Fault> {
    let start = tokens.offset();
    let (first, mut height) = member(tokens)?;
    if !tokens.sees(joints) {
        return Ok((first, height));
    }
    let mut members = vec![first];
    while tokens.takes(joints) {
        let (next, next_height) = member(tokens)?;
        members.push(next);
        height = height.max(next_height);
    }
    Ok((compound(members), within_limit(height + 1, start)?))
}

fn negated(tokens: &mut Tokens, depth: usize) -> Result<Measured, Fault> {
    let start = tokens.offset();
    let mut count = 0;
    while tokens.takes(&["not", "!"]) {
        count += 1;
    }
    let (inner, height) = group_or_clause(tokens, depth)?;
    let height = within_limit(height + count, start)?;
    Ok(((0..count).fold(inner, |inner, _| Condition::Not(Box::new(inner))), height))
}

fn group_or_clause(tokens: &mut Tokens, depth: usize) -> Result<Measured, Fault> {
    let start = tokens.offset();
    if !tokens.takes(&["("]) {
        return Ok((Condition::Clause(clause(tokens)?), 0));
    }
    let inner = any(tokens, within_limit(depth + 1, start)?)?;
    if tokens.is_done() {
        return Err(Fault(start, "this parenthesis is never closed"));
    }
    if tokens.sees(&["order"]) {
        return Err(tokens.fault("`order by` cannot stand inside parentheses"));
    }
    tokens.require(")", "expected `and`, `or` or a closing parenthesis; a value of several words needs quotes")?;
    Ok(inner)
}

fn within_limit(depth: usize, offset: usize) -> Result<usize, Fault> {
    if depth <= MAX_DEPTH { Ok(depth) } else { Err(Fault(offset, TOO_DEEP)) }
}

fn order(tokens: &mut Tokens) -> Result<Vec<Sort>, Fault> {
    tokens.require("by", "expected `by` after `order`")?;
    let mut order = Vec::new();
    loop {
        let field = field(tokens)?;
        let descending = if tokens.takes(&["desc"]) { Some(true) } else { tokens.takes(&["asc"]).then_some(false) };
        order.push(Sort { field, descending });
        if !tokens.takes(&[","]) {
            return Ok(order);
        }
    }
}
