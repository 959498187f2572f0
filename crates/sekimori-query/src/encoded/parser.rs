//! Splits an encoded query at its carets, and arranges the terms into branches, groups and a sort order.

use super::value::{CONTROL, is_control};
use super::{Query, Sort, term};
use crate::Fault;

const EMPTY_BRANCH: &str = "`^NQ` needs a condition on each side, since an empty branch matches every row";
const LEADING_OR: &str = "`^OR` must directly follow a condition, and cannot lead a query or a branch";

#[derive(Clone, Copy, PartialEq)]
enum Last {
    Test,
    Other,
    /// `^EQ` has closed the conditions.
    End,
}

pub(super) fn query(text: &str) -> Result<Query, Fault> {
    if let Some(at) = text.find(is_control) {
        return Err(Fault(at, CONTROL));
    }
    if let Some(at) = text.find("^^") {
        return Err(Fault(at, "a doubled caret is not supported, and a value cannot hold a caret"));
    }
    let mut query = Query::default();
    let mut last = Last::Other;
    let mut start = 0;
    for term in text.split('^') {
        // With no doubled caret, only the first term and the last can be empty.
        if !term.is_empty() {
            last = add(&mut query, term, last).map_err(|cause| Fault(start, cause))?;
        }
        start += term.len() + 1;
    }
    Ok(query)
}

fn add(query: &mut Query, text: &str, last: Last) -> Result<Last, &'static str> {
    if let Some(sort) = text.strip_prefix("ORDERBY") {
        let (name, descending) = sort.strip_prefix("DESC").map_or((sort, false), |name| (name, true));
        query.order.push(Sort { field: term::field(name)?.to_owned(), descending });
        return Ok(if last == Last::End { last } else { Last::Other });
    }
    if text == "EQ" {
        return Ok(Last::End);
    }
    if last == Last::End {
        return Err("only a sort order can follow `^EQ`");
    }
    if let Some(first) = text.strip_prefix("NQ") {
        if query.branches.is_empty() || first.is_empty() || first == "EQ" || first.starts_with("ORDERBY") {
            return Err(EMPTY_BRANCH);
        }
        if first.starts_with("OR") {
            return Err(LEADING_OR);
        }
        query.branches.push(vec![vec![term::test(first)?]]);
    } else if let Some(alternative) = text.strip_prefix("OR") {
        let group = query.branches.last_mut().and_then(|branch| branch.last_mut());
        group.filter(|_| last == Last::Test).ok_or(LEADING_OR)?.push(term::test(alternative)?);
    } else {
        let group = vec![term::test(text)?];
        match query.branches.last_mut() {
            Some(branch) => branch.push(group),
            None => query.branches.push(vec![group]),
        }
    }
    Ok(Last::Test)
}
