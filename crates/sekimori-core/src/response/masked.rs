//! Writes a value with its masks applied.

use crate::json::{Json, Text, write_list, write_object, write_string};
use crate::pattern::{Masks, Patterns};

pub(super) fn write_masked(value: &Json<'_>, masks: Masks, patterns: &Patterns, out: &mut String) {
    let write_text =
        |text: &Text<'_>, out: &mut String| text.write_replacing(&patterns.hits(text.as_str(), masks), out);
    match value {
        _ if masks.is_empty() => value.write(out),
        Json::String(text) => write_text(text, out),
        Json::Number(digits) => match patterns.mask(digits, masks) {
            Some(masked) => write_string(&masked, out),
            None => value.write(out),
        },
        Json::Array(items) => write_list(items, out, |item, out| write_masked(item, masks, patterns, out)),
        Json::Object(members) => write_object(members, out, write_text, |key, inner, out| {
            let placeholder = patterns.mask_for_label(key, masks);
            let write = |value: &Json<'_>, out: &mut String| match (value, &placeholder) {
                (Json::String(_) | Json::Number(_), Some(placeholder)) => write_string(placeholder, out),
                _ => write_masked(value, masks, patterns, out),
            };
            if let Json::Array(items) = inner { write_list(items, out, write) } else { write(inner, out) }
        }),
        Json::Null | Json::Bool(_) => value.write(out),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_stands_around_a_match_keeps_its_escapes() {
        let (patterns, mut out) = (Patterns::new(&[]).unwrap(), String::new());
        let value = Json::parse(br#"["\" a@example.com \n","a@example.com, b@example.com."]"#, 9).unwrap();
        write_masked(&value, patterns.named("email").unwrap(), &patterns, &mut out);
        assert_eq!(out, r#"["\" [email] \n","[email], [email]."]"#);
    }

    #[test]
    fn a_key_labels_each_item_of_its_list() {
        let (patterns, mut out) = (Patterns::new(&[]).unwrap(), String::new());
        let value = Json::parse(br#"{"password":["hunter2",7],"pets":["cat"]}"#, 9).unwrap();
        write_masked(&value, patterns.named("secret").unwrap(), &patterns, &mut out);
        assert_eq!(out, r#"{"password":["[secret]","[secret]"],"pets":["cat"]}"#);
    }
}
