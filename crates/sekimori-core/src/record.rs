//! A record as the boundary knows it: the declared fields of an upstream's object, and nothing else.

use crate::connector::{Field, Kind, RecordType, RecordTypes};
use crate::json::Json;

/// One slot for each field of the record's type, in the connector's order. If the type has display values,
/// one for each of those follows.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Record<'a>(Vec<Slot<'a>>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Slot<'a> {
    /// An optional field that the record is known not to have.
    Absent,
    /// Missing, mistyped or not known yet. It is never shown, and a rule that reads it fails.
    Unknown,
    Known(Json<'a>),
    Nested(Vec<Record<'a>>),
}

impl<'a> Record<'a> {
    /// A record of which nothing is known.
    pub(crate) fn unknown(kind: &RecordType) -> Self {
        Self(vec![Slot::Unknown; kind.fields.len()])
    }

    /// A record of which only the id is known.
    pub(crate) fn of_id(id: Json<'a>, kind: &RecordType) -> Option<Self> {
        kind.fields.get(kind.id)?.admits(&id).then_some(())?;
        let mut record = Self::unknown(kind);
        record.set(kind.id, Slot::Known(id));
        Some(record)
    }

    /// Takes the declared fields out of an object. In a `partial` record, a missing field may still exist.
    pub(crate) fn decode(mut object: Json<'a>, kind: &RecordType, partial: bool, types: &RecordTypes) -> Option<Self> {
        let mut slots = Vec::with_capacity(kind.fields.len());
        match object {
            Json::Object(_) if kind.has_display_values => {
                for key in ["value", "display_value"] {
                    slots.extend(kind.fields.iter().map(|field| decode_cell(&mut object, field, key)));
                }
            }
            Json::Object(_) => slots.extend(kind.fields.iter().map(|it| decode_field(&mut object, it, partial, types))),
            _ => return None,
        }
        Some(Self(slots))
    }

    pub(crate) fn display_value(&self, kind: &RecordType, field: usize) -> &Slot<'a> {
        self.slot(kind.fields.len() + field)
    }

    pub(crate) fn slot(&self, field: usize) -> &Slot<'a> {
        self.0.get(field).unwrap_or(&Slot::Unknown)
    }

    pub(crate) fn set(&mut self, field: usize, value: Slot<'a>) {
        if let Some(slot) = self.0.get_mut(field) {
            *slot = value;
        }
    }

    /// Moves a value out, leaving it unknown.
    pub(crate) fn take(&mut self, field: usize) -> Slot<'a> {
        self.0.get_mut(field).map_or(Slot::Unknown, |slot| std::mem::replace(slot, Slot::Unknown))
    }

    pub(crate) fn id(&self, kind: &RecordType) -> Option<&str> {
        match self.slot(kind.id) {
            Slot::Known(value) => id_text(value),
            _ => None,
        }
    }

    pub(crate) fn into_owned(self) -> Record<'static> {
        let own = |slot: Slot<'_>| match slot {
            Slot::Absent => Slot::Absent,
            Slot::Unknown => Slot::Unknown,
            Slot::Known(value) => Slot::Known(value.into_owned()),
            Slot::Nested(records) => Slot::Nested(records.into_iter().map(Record::into_owned).collect()),
        };
        Record(self.0.into_iter().map(own).collect())
    }
}

/// An id as text, whether it is written as a string or as a number.
pub(crate) fn id_text<'a>(value: &'a Json<'_>) -> Option<&'a str> {
    match value {
        Json::Number(digits) => Some(digits),
        _ => value.as_str(),
    }
}

fn decode_field<'a>(object: &mut Json<'a>, field: &Field, partial: bool, types: &RecordTypes) -> Slot<'a> {
    let other = field.or_else.as_ref().and_then(|path| object.at_mut(&path.keys).map(std::mem::take));
    match (decode_at_path(object, field, partial, types), other) {
        (Slot::Absent, Some(value)) if field.admits(&value) => Slot::Known(value),
        (slot, _) => slot,
    }
}

fn decode_at_path<'a>(object: &mut Json<'a>, field: &Field, partial: bool, types: &RecordTypes) -> Slot<'a> {
    let absent = |known: bool| match &field.if_missing {
        Some(value) if known => Slot::Known(value.clone()),
        _ if known && field.optional => Slot::Absent,
        _ => Slot::Unknown,
    };
    let mut value = object;
    for key in &field.path.keys {
        value = match value {
            Json::Null => break,
            Json::Object(_) => match value.get_mut(key) {
                Some(inner) => inner,
                None => return absent(!partial),
            },
            _ => return Slot::Unknown,
        };
    }
    match (std::mem::take(value), &field.kind) {
        (Json::Null, _) => absent(true),
        (value, Kind::Record { name, nesting }) => {
            let objects = match value {
                Json::Array(items) if field.path.is_list() => items,
                _ if field.path.is_list() => return Slot::Unknown,
                object => vec![object],
            };
            let decode = |object| Record::decode(object, types.get(name)?, nesting.is_partial(), types);
            Slot::Nested(objects.into_iter().filter_map(decode).collect())
        }
        (Json::Array(items), _) if field.path.enters_items() => {
            let inside = |mut item: Json<'a>| item.at_mut(field.path.each.as_ref()?).map(std::mem::take);
            let list = items.into_iter().map(inside).collect::<Option<_>>().map(Json::Array);
            list.filter(|list| field.admits(list)).map_or(Slot::Unknown, Slot::Known)
        }
        (value, _) if field.admits(&value) => Slot::Known(value),
        _ => Slot::Unknown,
    }
}

/// One half of `{value, display_value}`. A bare value could be either, so it is unknown.
fn decode_cell<'a>(object: &mut Json<'a>, field: &Field, key: &str) -> Slot<'a> {
    match object.at_mut(&field.path.keys).and_then(|cell| cell.get_mut(key)).map(std::mem::take) {
        Some(text @ Json::String(_)) if key != "value" || field.admits(&text) => Slot::Known(text),
        _ => Slot::Unknown,
    }
}
