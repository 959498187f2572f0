//! Writes a value with its masks applied.

use crate::json::{Json, Text, write_list, write_object, write_string};
use crate::pattern::{Masks, Patterns};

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
