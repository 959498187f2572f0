//! Chooses which of a reply's top-level records are handed over, and rebuilds the envelope around them.

use std::borrow::Cow;
use std::rc::Rc;

use super::codecs::{Row, json_rows, prose_rows, take_values};
use super::envelope::{self, Figures};
use super::form::Form;
use super::pages::{self, Ahead};
use super::render::{Showing, shows_part, write_record};
use super::{Answer, Shaped, links};
use crate::connector::{Rows, Section};
use crate::exchange::{Cleared, Halt, Pass, put_id};
use crate::json::{Json, close};
use crate::policy::{Restrictions, Verdict};
use crate::record::Record;
use crate::trace::Reason;

/// A top-level record, and what is taken from it if it is handed over.
pub(super) struct Judged<'a> {
    pub(super) record: Record<'a>,
    pub(super) handed: Option<Rc<Verdict>>,
}

/// What one reply of the upstream's holds.
#[derive(Default)]
struct Listing<'a> {
    found: Vec<Row<'a>>,
    /// The rows as the upstream counts them, with those that are no record.
    received: usize,
    links: Vec<Json<'a>>,
    bytes: usize,
}

pub(super) fn shape(pass: &mut Pass<'_>, cleared: &Cleared, rows: &Rows, answer: Answer<'_>) -> Result<Shaped, Halt> {
    let outlook = &pass.plan.outlook;
    if !rows.codec.is_json() {
        let found = prose_rows(pass, cleared, rows, answer)?;
        return shape_rows(pass, cleared, rows, Listing { received: found.len(), found, ..Listing::default() });
    }
    let bytes = answer.document(rows.codec, outlook.limits.depth)?;
    let mut document = Json::parse(&bytes, outlook.limits.depth)?;
    let links = rows.links.as_ref().map(|links| take_values(&mut document, &links.at)).transpose()?;
    let received =
        document.at(&rows.at.keys).map_or(0, |list| if let Json::Array(items) = list { items.len() } else { 0 });
    let paging = cleared.page.walk.as_ref().map(|walk| (walk, Ahead::of(&document, rows, answer, received)));
    let found: Vec<_> = json_rows(&mut document, rows, &outlook.service.records)?.into_iter().map(Row::from).collect();
    if let Some((walk, ahead)) = paging {
        return pages::shape(pass, cleared, rows, walk.clone(), &found, ahead);
    }
    shape_rows(pass, cleared, rows, Listing { found, received, links: links.unwrap_or_default(), bytes: bytes.len() })
}

fn shape_rows(
    pass: &mut Pass<'_>,
    cleared: &Cleared,
    rows: &Rows,
    Listing { found, received, links, bytes }: Listing<'_>,
) -> Result<Shaped, Halt> {
    let verdicts = judge(pass, cleared, rows, &found);
    if !rows.at.is_list() {
        let refusal = verdicts.first().map_or(Some(Reason::TargetNotFound), |verdict| verdict.refusal());
        match refusal {
            Some(_) if pass.plan.is_write() => return Ok(Shaped::empty(&cleared.adjusted)),
            Some(reason) => return Err(reason.into()),
            None => {}
        }
    }
    pass.trace.hidden = verdicts.iter().filter(|verdict| !verdict.shows()).count();
    let judged = hand_over(found, verdicts, cleared.page.wanted);
    pass.trace.returned = judged.iter().filter(|row| row.handed.is_some()).count();
    let truncated = pass.trace.returned + pass.trace.hidden < judged.len();
    if let Some(larger) = cleared.larger(received).filter(|_| !truncated) {
        return Err(Halt::FetchMore(Box::new(larger)));
    }
    let figures = Figures { total: pass.trace.returned, goes_on: truncated, ..Figures::default() };
    let form = Form::of(pass.plan, &cleared.judged);
    Ok(envelope::build(cleared, rows, &figures, String::with_capacity(bytes), |section, out| {
        match (section, &rows.links) {
            (Section::Records, _) => write_records(pass, rows, &judged, &form, out),
            (_, Some(spec)) => links::write(pass, &rows.record, spec, &links, &judged, out),
            (_, None) => return false,
        }
        true
    }))
}

/// A read's records are judged under its own action. A write's echo is judged under `view`, and also
/// loses what the write's own rules take away.
pub(super) fn judge(pass: &mut Pass<'_>, cleared: &Cleared, rows: &Rows, found: &[Row<'_>]) -> Vec<Rc<Verdict>> {
    let (plan, spec) = (pass.plan, &pass.plan.tool.spec);
    if let Some(field) = rows.of {
        let (verdict, hidden) =
            (Rc::new(judge_parts(pass, cleared, rows, field)), Rc::new(Verdict::denied(Reason::NotPermitted)));
        let of_part = |row: &Row<'_>| if shows_part(pass, &rows.record, &row.record) { &verdict } else { &hidden };
        return found.iter().map(of_part).cloned().collect();
    }
    let Some(slice) = &plan.rows else {
        let same_type = spec.subject.as_ref().is_some_and(|subject| subject.name == rows.record.name);
        let own = if same_type { cleared.restrictions.fields_only() } else { Restrictions::default() };
        let hidden = Rc::new(Verdict::denied(Reason::NotPermitted));
        let echo = |row: &Row<'_>| {
            let view = if rows.lookup {
                pass.view_whole(&rows.record, &row.record)
            } else {
                pass.view(&rows.record, &row.record)
            };
            view.map_or(hidden.clone(), |view| Rc::new(view.with(&own)))
        };
        return found.iter().map(echo).collect();
    };
    // A read by id learns the canonical id only now.
    let mut arguments = Cow::Borrowed(&cleared.judged);
    let id = found
        .first()
        .and_then(|row| row.record.id(&rows.record))
        .filter(|_| slice.reads_context() && spec.reads_by_id());
    if let Some((target, id)) = spec.targets().next().zip(id) {
        put_id(arguments.to_mut(), &target.path.site(None), id);
    }
    // An approval covers the call and its targets, but not the other records that a listing comes across.
    let are_targets = spec.reads_by_id() || rows.codec.returns_targets();
    let approved = cleared.restrictions.holds.iter().filter(|hold| are_targets || !hold.is_per_record);
    pass.judging(slice, &arguments, |judge| {
        judge.waived = approved.cloned().collect();
        let verdict = |row: &Row<'_>| match row.leads_to.as_ref().map(|target| judge.record(target)) {
            Some(of_target) if of_target.shows() => Rc::new(judge.record(&row.record).with(&of_target.restrictions)),
            Some(of_target) => of_target,
            None => judge.record(&row.record),
        };
        found.iter().map(verdict).collect()
    })
}

/// Parts suffer what their field does. A write's target must also be visible.
fn judge_parts(pass: &mut Pass<'_>, cleared: &Cleared, rows: &Rows, field: usize) -> Verdict {
    let mut treatment = Some(cleared.restrictions.field(field));
    if let Some(kind) = pass.plan.tool.spec.subject.as_ref().filter(|_| pass.plan.is_write()) {
        let view = cleared.targets.first().and_then(|target| pass.view(kind, &target.record));
        treatment = treatment.zip(view).map(|(own, view)| own.and(view.restrictions.field(field)));
    }
    match treatment.filter(|treatment| !treatment.is_withheld()) {
        Some(treatment) => {
            Verdict { restrictions: Restrictions::uniform(&rows.record, treatment), ..Verdict::default() }
        }
        None => Verdict::denied(Reason::ShowsHiddenField),
    }
}

/// Takes visible records in order. Only a record that is handed over brings its cap to bear.
fn hand_over<'a>(found: Vec<Row<'a>>, verdicts: Vec<Rc<Verdict>>, wanted: Option<usize>) -> Vec<Judged<'a>> {
    let (mut most, mut count) = (wanted.unwrap_or(usize::MAX), 0);
    let choose = |(row, verdict): (Row<'a>, Rc<Verdict>)| {
        let most_with_it = most.min(verdict.restrictions.cap.unwrap_or(usize::MAX));
        let is_handed = verdict.shows() && count < most_with_it;
        if is_handed {
            (most, count) = (most_with_it, count + 1);
        }
        Judged { record: row.record, handed: is_handed.then_some(verdict) }
    };
    found.into_iter().zip(verdicts).map(choose).collect()
}

fn write_records(pass: &mut Pass<'_>, rows: &Rows, judged: &[Judged<'_>], form: &Form<'_>, out: &mut String) {
    let is_list = rows.at.is_list();
    out.extend(is_list.then_some('['));
    for (record, verdict) in judged.iter().filter_map(|row| Some((&row.record, row.handed.as_ref()?))) {
        write_record(pass, record, &Showing::top(rows, verdict, form), out);
        out.extend(is_list.then_some(','));
    }
    if is_list {
        close(out, ']');
    }
}
