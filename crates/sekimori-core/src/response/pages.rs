//! Fills a listing from as many of the upstream's pages as it takes, so that where its pages end, and what
//! was hidden in them, does not show.

use serde_json::Value;

use super::codecs::Row;
use super::envelope::{self, Figures};
use super::form::Form;
use super::render::{Showing, write_record};
use super::rows::judge;
use super::{Answer, Shaped};
use crate::connector::{Path, Rows, Section};
use crate::exchange::{Cleared, Halt, Pass, Place, Walk};
use crate::fault::Fault;
use crate::json::{Json, close};

/// What a page without a visible record costs at least, so that an upstream cannot lead on for ever.
const EMPTY_PAGE: usize = 10;

/// What the upstream says of the rest of its listing.
pub(super) struct Ahead {
    cursor: Option<Value>,
    total: Option<usize>,
    /// The page's rows as the upstream counts them, with those that are no record.
    found: usize,
}

impl Ahead {
    pub(super) fn of(document: &Json<'_>, rows: &Rows, answer: Answer<'_>, found: usize) -> Self {
        let at = |path: &Option<Path>| match document.at(&path.as_ref()?.keys)? {
            Json::String(text) if !text.as_str().is_empty() => Some(text.as_str().into()),
            Json::Number(digits) => digits.parse().ok().map(Value::Number),
            _ => None,
        };
        let total = answer.count.or(at(&rows.total).and_then(|total| total.as_u64()));
        Self { cursor: at(&rows.next), total: total.and_then(|total| total.try_into().ok()), found }
    }

    /// Where the next page is, if there is one.
    fn next(self, pass: &Pass<'_>, rows: &Rows, walk: &Walk) -> Option<Place> {
        let found = self.found;
        let asked = walk.place.length.filter(|_| rows.sparse).unwrap_or(0);
        let at = walk.place.at.saturating_add(found.max(asked));
        let is_before_total = self.total.is_some_and(|total| at < total);
        // An MCP tool's total may count just the page.
        let has_all = pass.plan.tool.spec.http.is_some() && self.total.is_some_and(|total| walk.received >= total);
        let by_offset = match walk.seal {
            Some(_) => walk.offset.is_some() && walk.place.page.is_null() && found > 0 && is_before_total,
            // An upstream may give less than it was asked for, so a short page is not the end.
            None => !has_all && (found > 0 || (rows.sparse && is_before_total)),
        };
        let page = self.cursor.or(by_offset.then_some(Value::Null))?;
        Some(Place { page, at, seen: 0, length: walk.place.length })
    }
}

pub(super) fn shape(
    pass: &mut Pass<'_>,
    cleared: &Cleared,
    rows: &Rows,
    mut walk: Walk,
    found: &[Row<'_>],
    ahead: Ahead,
) -> Result<Shaped, Halt> {
    let mut wanted = cleared.page.wanted.unwrap_or(usize::MAX);
    let unseen = found.get(walk.place.seen..).unwrap_or_default();
    let (hidden_before, form) = (walk.hidden, Form::of(pass.plan, &cleared.judged));
    pass.shown.add_terms(&walk.shown);
    if let Some(earlier) = walk.exposure.take() {
        pass.exposure = earlier;
    }
    for (position, (row, verdict)) in unseen.iter().zip(judge(pass, cleared, rows, unseen)).enumerate() {
        let wanted_with_it = wanted.min(verdict.restrictions.cap.unwrap_or(usize::MAX));
        if !verdict.shows() {
            walk.hidden += 1;
        } else if walk.skipped < walk.start {
            walk.skipped += 1;
        } else if walk.handed < wanted_with_it {
            (wanted, walk.handed) = (wanted_with_it, walk.handed + 1);
            write_record(pass, &row.record, &Showing::top(rows, &verdict, &form), &mut walk.written);
            walk.written.push(',');
        } else {
            walk.place.seen += position;
            return finish(pass, cleared, rows, &walk, wanted, true);
        }
    }
    walk.received += ahead.found;
    let Some(place) = ahead.next(pass, rows, &walk) else {
        return finish(pass, cleared, rows, &walk, wanted, false);
    };
    let hidden = walk.hidden - hidden_before;
    walk.wasted += if hidden == unseen.len() { hidden.max(EMPTY_PAGE) } else { hidden };
    walk.place = place;
    if walk.wasted >= walk.patience(pass.plan) {
        // An offset could never get past these rows, and an empty page would read as the end.
        if walk.seal.is_none() && walk.handed == 0 {
            return Err(Fault::TooSparse.into());
        }
        return finish(pass, cleared, rows, &walk, wanted, true);
    }
    (walk.shown, walk.exposure) = (pass.shown.clone(), Some(std::mem::take(&mut pass.exposure)));
    Err(Halt::FetchMore(Box::new(cleared.next_page(walk, wanted))))
}

fn finish(
    pass: &mut Pass<'_>,
    cleared: &Cleared,
    rows: &Rows,
    walk: &Walk,
    wanted: usize,
    goes_on: bool,
) -> Result<Shaped, Halt> {
    (pass.trace.returned, pass.trace.hidden) = (walk.handed, walk.hidden);
    let seal = walk.seal.as_ref().filter(|_| goes_on);
    let next = seal.map(|seal| seal.close(&walk.place).ok_or(Fault::Malformed)).transpose()?;
    // A client that pages by offset goes on for as long as the total is ahead of it.
    let total = walk.skipped + walk.handed + usize::from(goes_on && walk.seal.is_none());
    let figures = Figures { start: walk.start, length: Some(wanted), total, next, goes_on };
    Ok(envelope::build(cleared, rows, &figures, String::new(), |section, out| {
        let are_records = matches!(section, Section::Records);
        if are_records {
            out.extend(["[", &walk.written]);
            close(out, ']');
        }
        are_records
    }))
}
