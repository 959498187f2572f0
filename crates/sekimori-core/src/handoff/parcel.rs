//! Data on its way to another agent: validated, normalised, with marked passages set aside, and validated again.

use jsonschema::Validator;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::detect::{Concern, detect};
use crate::secret::{expression, redact};

const MOST_BYTES: usize = 256 << 10;
const MOST_FLAGS: usize = 100;
const SET_ASIDE: &str = "[set aside]";

expression!(UNSEEN = r"[\p{Default_Ignorable_Code_Point}[\p{Cc}--[\n\t]]]");

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parcel {
    pub original: Value,
    /// What the other agent gets.
    pub data: Value,
    pub flags: Vec<Flag>,
}

/// A passage that the detector marked. It is a record for people, and no agent gets it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flag {
    pub concern: Concern,
    /// Its string's place in the data, as a JSON pointer.
    pub at: String,
    pub passage: String,
    /// A quotation stays in the data.
    pub is_set_aside: bool,
}

impl Parcel {
    pub(super) fn pack(original: &Value, schema: Option<&Validator>) -> Result<Self, String> {
        if original.to_string().len() > MOST_BYTES {
            return Err("`data` is larger than 256 KiB".into());
        }
        check(schema, original)?;
        let (mut data, mut flags) = (original.clone(), Vec::new());
        normalise(&mut data, "", &mut flags);
        check(schema, &data).map_err(|why| format!("once it is normalised, {why}"))?;
        Ok(Self { original: original.clone(), data, flags })
    }

    /// Whether a passage outside quotations was marked.
    pub fn is_suspect(&self) -> bool {
        self.flags.iter().any(|flag| flag.is_set_aside)
    }
}

fn check(schema: Option<&Validator>, data: &Value) -> Result<(), String> {
    let checked = schema.map_or(Ok(()), |schema| schema.validate(data));
    checked.map_err(|error| format!("`data{}`: {}", error.instance_path().as_str(), error.masked_with("the value")))
}

fn normalise(value: &mut Value, at: &str, flags: &mut Vec<Flag>) {
    match value {
        Value::Array(items) => {
            items.iter_mut().enumerate().for_each(|(index, item)| normalise(item, &format!("{at}/{index}"), flags));
        }
        Value::Object(members) => {
            for (key, inner) in members {
                normalise(inner, &format!("{at}/{}", key.replace('~', "~0").replace('/', "~1")), flags);
            }
        }
        // An id that is nearly right is another id.
        Value::String(text) if !at.ends_with("/source_id") => *text = normal_text(text, at, flags),
        _ => {}
    }
}

fn normal_text(text: &str, at: &str, flags: &mut Vec<Flag>) -> String {
    let is_quotation = at.ends_with("/quotation") || at.ends_with("/condition");
    let text: String = UNSEEN.replace_all(text, "").trim().nfc().collect();
    let (mut kept, mut done) = (String::new(), 0);
    for passage in detect(&text) {
        let is_set_aside = !is_quotation && !passage.is_quoted;
        if flags.len() < MOST_FLAGS || (is_set_aside && !flags.iter().any(|flag| flag.is_set_aside)) {
            let words = redact(&[text.get(passage.range.clone()).unwrap_or_default()]).concat();
            flags.push(Flag { concern: passage.concern, at: at.to_owned(), passage: words, is_set_aside });
        }
        if is_set_aside {
            kept.extend([text.get(done..passage.range.start).unwrap_or_default(), SET_ASIDE]);
            done = passage.range.end;
        }
    }
    kept + text.get(done..).unwrap_or_default()
}
