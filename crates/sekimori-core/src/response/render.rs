//! Writes one record as the agent may see it.

use std::sync::Arc;

use crate::connector::{Field, Kind, RecordType, Rows};
use crate::exchange::Pass;
use crate::json::{Json, Text, close, write_list, write_object, write_string};
use crate::pattern::{Masks, Patterns, REDACTED};
use crate::policy::Verdict;
use crate::record::{Record, Slot, id_text};

/// How a record is shown.
pub(super) struct Showing<'a> {
    kind: &'a Arc<RecordType>,
    verdict: &'a Verdict,
    /// The masks on the field that holds a nested record.
    inherited: Masks,
    partial: bool,
}

impl<'a> Showing<'a> {
    pub(super) fn top(rows: &'a Rows, verdict: &'a Verdict) -> Self {
        Self { kind: &rows.record, verdict, inherited: Masks::default(), partial: rows.partial }
    }
}

pub(super) fn write_record(pass: &mut Pass<'_>, record: &Record<'_>, showing: &Showing<'_>, out: &mut String) {
    if !showing.verdict.is_noted.replace(true) {
        pass.shown.add_terms(&showing.verdict.restrictions);
        pass.trace.note_fields(showing.kind, &showing.verdict.restrictions);
    }
    showing.kind.layout.write(out, &mut |position, out| {
        let Some(field) = showing.kind.fields.get(position).filter(|field| field.kind != Kind::Links) else {
            return false;
        };
        let treatment = showing.verdict.restrictions.field(position);
        let masks = if field.holds_text() { treatment.masks.union(showing.inherited) } else { Masks::default() };
        match record.slot(position) {
            _ if treatment.removed => return false,
            // Whether the field is there at all is part of what is hidden.
            _ if treatment.redacted => write_string(REDACTED, out),
            slot if field.names_records() => {
                return write_others(pass, field, slot, masks, showing.partial, out);
            }
            Slot::Known(value) => write_masked(value, masks, &pass.plan.outlook.patterns, out),
            _ => return false,
        }
        true
    });
}

/// Writes the visible ones among the records that a field holds or refers to. A list of hidden records
/// must look like no list, so a whole record always has one, and a partial record never has an empty one.
fn write_others(
    pass: &mut Pass<'_>,
    field: &Field,
    slot: &Slot<'_>,
    masks: Masks,
    partial: bool,
    out: &mut String,
) -> bool {
    let (types, is_list) = (&pass.plan.outlook.service.records, field.path.is_list());
    out.extend(is_list.then_some('['));
    let start = out.len();
    match (slot, &field.kind) {
        (Slot::Nested(records), Kind::Record { name, partial }) => {
            for (kind, record) in types.get(name).into_iter().flat_map(|kind| records.iter().map(move |r| (kind, r))) {
                let Some(verdict) = pass.view(kind, record) else { continue };
                write_record(
                    pass,
                    record,
                    &Showing { kind, verdict: &verdict, inherited: masks, partial: *partial },
                    out,
                );
                out.extend(is_list.then_some(','));
            }
        }
        (Slot::Known(ids), _) => {
            let referred = field.refers.as_ref().and_then(|name| types.get(name));
            for (kind, id) in referred.into_iter().flat_map(|kind| ids.items().iter().map(move |id| (kind, id))) {
                let verdict = id_text(id).and_then(|id| pass.view_by_id(kind, id));
                let Some(of_id) = verdict.map(|v| v.restrictions.field(kind.id)).filter(|t| !t.is_withheld()) else {
                    continue;
                };
                write_masked(id, masks.union(of_id.masks), &pass.plan.outlook.patterns, out);
                out.extend(is_list.then_some(','));
            }
        }
        _ => {}
    }
    let any = out.len() > start;
    if is_list {
        close(out, ']');
    }
    any || (is_list && !partial)
}

pub(super) fn write_masked(value: &Json<'_>, masks: Masks, patterns: &Patterns, out: &mut String) {
    let write_text = |text: &Text<'_>, out: &mut String| match patterns.mask(text.as_str(), masks) {
        Some(masked) => write_string(&masked, out),
        None => text.write(out),
    };
    match value {
        _ if masks.is_empty() => value.write(out),
        Json::String(text) => write_text(text, out),
        Json::Number(digits) => match patterns.mask(digits, masks) {
            Some(masked) => write_string(&masked, out),
            None => value.write(out),
        },
        Json::Array(items) => write_list(items, out, |item, out| write_masked(item, masks, patterns, out)),
        Json::Object(members) => write_object(members, out, write_text, |key, inner, out| {
            let is_scalar = matches!(inner, Json::String(_) | Json::Number(_));
            match patterns.mask_for_label(key, masks).filter(|_| is_scalar) {
                Some(placeholder) => write_string(&placeholder, out),
                None => write_masked(inner, masks, patterns, out),
            }
        }),
        Json::Null | Json::Bool(_) => value.write(out),
    }
}
