//! A record as the boundary knows it: the declared fields of an upstream's object, and nothing else.

use crate::connector::{Field, Kind, RecordType, RecordTypes};
use crate::json::Json;

/// One slot for each field of the record's type, in the connector's order.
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

    /// Takes the declared fields out of an object. In a `partial` record, a missing field may still exist.
    pub(crate) fn decode(mut object: Json<'a>, kind: &RecordType, partial: bool, types: &RecordTypes) -> Option<Self> {
        let is_object = matches!(object, Json::Object(_));
        is_object
            .then(|| Self(kind.fields.iter().map(|field| decode_field(&mut object, field, partial, types)).collect()))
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
    let absent = |known: bool| if known && field.optional { Slot::Absent } else { Slot::Unknown };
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
        (value, Kind::Record { name, partial }) => {
            let objects = match value {
                Json::Array(items) if field.path.is_list() => items,
                _ if field.path.is_list() => return Slot::Unknown,
                object => vec![object],
            };
            let decode = |object| Record::decode(object, types.get(name)?, *partial, types);
            Slot::Nested(objects.into_iter().filter_map(decode).collect())
        }
        (value, _) if field.admits(&value) => Slot::Known(value),
        _ => Slot::Unknown,
    }
}
