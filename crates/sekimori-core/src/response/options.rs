//! What the agent asked of a reply: which fields it holds, and which halves of each cell.

use serde_json::Value;

use crate::connector::{Field, Role};
use crate::dialect::{Cell, CellShape, WireForm};
use crate::exchange::selected;
use crate::json::{Json, close};
use crate::rulebook::Plan;

/// The default is for nested records, to which the call's arguments do not apply.
#[derive(Default)]
pub(super) struct ReplyOptions<'a> {
    /// For each field, whether the agent asked for it. It is `None` if the tool has no selector.
    pub(super) selected: Option<Vec<bool>>,
    /// The only fields that the connector hands over, if it does not hand over all.
    only: Option<&'a [usize]>,
    display: Option<&'a str>,
    bare_references: bool,
    /// The call's arguments, which a record's link may need.
    pub(super) arguments: Option<&'a Value>,
}

impl<'a> ReplyOptions<'a> {
    pub(super) fn of(plan: &'a Plan, arguments: &'a Value) -> Self {
        Self {
            selected: selected(plan, arguments),
            only: plan.tool.spec.rows().and_then(|rows| rows.only.as_deref()),
            display: plan.tool.given(&Role::Display, arguments).and_then(Value::as_str),
            bare_references: plan.tool.given(&Role::BareReferences, arguments).is_some_and(|bare| *bare == true),
            arguments: Some(arguments),
        }
    }

    pub(super) fn selects(&self, field: usize) -> bool {
        self.selected.as_ref().is_none_or(|selected| selected.get(field) == Some(&true))
            && self.only.is_none_or(|only| only.contains(&field))
    }

    /// Writes a field in the shape that its record's wire form chooses. `write` writes either half.
    pub(super) fn write_cell(
        &self,
        form: &dyn WireForm,
        field: &Field,
        [value, label]: [&Json<'_>; 2],
        out: &mut String,
        write: impl Fn(&Json<'_>, &mut String),
    ) {
        let cell = Cell {
            display: self.display,
            bare_references: self.bare_references,
            is_reference: field.reference,
            is_empty: value.as_str() == Some(""),
        };
        match form.shape(cell) {
            CellShape::Value => write(value, out),
            CellShape::Label => write(label, out),
            CellShape::Object { value: has_value, label: has_label } => {
                let keys = form.keys();
                out.push('{');
                for (is_wanted, key, half) in [(has_label, keys.label, label), (has_value, keys.value, value)] {
                    if is_wanted {
                        out.extend(["\"", key, "\":"]);
                        write(half, out);
                        out.push(',');
                    }
                }
                close(out, '}');
            }
        }
    }
}
