//! Fills a listing from as many of the upstream's pages as it takes, so that where its pages end, and what
//! was hidden in them, does not show.

use serde_json::Value;

use super::codecs::Row;
use super::render::{Showing, write_record};
use super::rows::judge;
use super::{Body, Shaped};
use crate::connector::{Part, Rows};
use crate::exchange::{Cleared, Halt, Pass, Place, Walk};
use crate::fault::Fault;
use crate::json::{Json, close, write_string};

/// What a page without a visible record costs at least, so that an upstream cannot lead on for ever.
const EMPTY_PAGE: usize = 10;

/// The upstream's cursor for its next page, if it gives one.
pub(super) fn next_cursor(document: &Json<'_>, rows: &Rows) -> Option<Value> {
    match rows.next.as_ref()?.keys.iter().try_fold(document, |value, key| value.get(key))? {
        Json::String(text) if !text.as_str().is_empty() => Some(text.as_str().into()),
        Json::Number(digits) => digits.parse().ok().map(Value::Number),
        _ => None,
    }
}

pub(super) fn shape(
    pass: &mut Pass<'_>,
    cleared: &Cleared,
    rows: &Rows,
    mut walk: Walk,
    found: &[Row<'_>],
    cursor: Option<Value>,
) -> Result<Shaped, Halt> {
    let mut wanted = cleared.page.wanted.unwrap_or(usize::MAX);
    let unseen = found.get(walk.place.seen..).unwrap_or_default();
    let hidden_before = walk.hidden;
    pass.shown.add_terms(&walk.shown);
    for (position, (row, verdict)) in unseen.iter().zip(judge(pass, cleared, rows, unseen)).enumerate() {
        let wanted_with_it = wanted.min(verdict.restrictions.cap.unwrap_or(usize::MAX));
        if !verdict.shows() {
            walk.hidden += 1;
        } else if walk.to_skip > 0 {
            walk.to_skip -= 1;
        } else if walk.handed < wanted_with_it {
            (wanted, walk.handed) = (wanted_with_it, walk.handed + 1);
            write_record(pass, &row.record, &Showing::top(rows, &verdict), &mut walk.written);
            walk.written.push(',');
        } else {
            walk.place.seen += position;
            return finish(pass, cleared, rows, &walk, true);
        }
    }
    // An upstream may give less than it was asked for, so by offset only an empty page is the end.
    let by_offset =
        || walk.place.page.as_u64().filter(|_| !found.is_empty()).map(|at| (at + found.len() as u64).into());
    let Some(page) = (if walk.seal.is_some() { cursor } else { by_offset() }) else {
        return finish(pass, cleared, rows, &walk, false);
    };
    let hidden = walk.hidden - hidden_before;
    walk.wasted += if hidden == unseen.len() { hidden.max(EMPTY_PAGE) } else { hidden };
    walk.place = Place { page, seen: 0, ..walk.place };
    if walk.wasted >= pass.plan.outlook.limits.fetched_records {
        return finish(pass, cleared, rows, &walk, true);
    }
    walk.shown = pass.shown.clone();
    Err(Halt::FetchMore(Box::new(cleared.next_page(walk, wanted))))
}

fn finish(pass: &mut Pass<'_>, cleared: &Cleared, rows: &Rows, walk: &Walk, goes_on: bool) -> Result<Shaped, Halt> {
    (pass.trace.returned, pass.trace.hidden) = (walk.handed, walk.hidden);
    let seal = walk.seal.as_ref().filter(|_| goes_on);
    let cursor = seal.map(|seal| seal.close(&walk.place).ok_or(Fault::Malformed)).transpose()?;
    let mut out = String::new();
    rows.envelope.write(&mut out, &mut |part, out| {
        match (Rows::PARTS.get(part), &cursor) {
            (Some(Part::Records), _) => {
                out.extend(["[", &walk.written]);
                close(out, ']');
            }
            (Some(Part::Total), _) => out.push_str(&walk.handed.to_string()),
            (Some(Part::Next), Some(cursor)) => write_string(cursor, out),
            _ => return false,
        }
        true
    });
    Ok(Shaped::new(cleared, Body::Value(out), goes_on))
}
