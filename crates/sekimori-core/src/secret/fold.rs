//! Text in one width and without invisible characters, and the way back to its original.

use std::borrow::Cow;
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::{expression, part};

// What folding can change, each with the sound marks that half-width and decomposed kana write apart.
expression!(
    FOLDABLE = r"(?x) . [\u{FF9E}\u{FF9F}\u{3099}\u{309A}]
  | [\u{A0}\u{AD}\u{2000}-\u{200F}\u{202A}-\u{202F}\u{2060}-\u{2069}\u{3000}\u{FEFF}\u{FF01}-\u{FFE6}\u{1D400}-\u{1D7FF}]"
);
expression!(INVISIBLE = r"\p{Default_Ignorable_Code_Point}");

pub(crate) struct Folded<'a> {
    pub(crate) text: Cow<'a, str>,
    /// Where each change is in the folded text and in the original.
    changes: Vec<[Range<u32>; 2]>,
}

impl<'a> Folded<'a> {
    pub(crate) fn new(original: &'a str) -> Self {
        let (mut text, mut changes, mut done) = (String::new(), Vec::new(), 0);
        for found in FOLDABLE.find_iter(original) {
            text.push_str(part(original, done..found.start()));
            let start = text.len();
            text.extend(INVISIBLE.replace_all(found.as_str(), "").nfkc());
            changes.push([start..text.len(), found.range()].map(|range| range.start as u32..range.end as u32));
            done = found.end();
        }
        let text = if done == 0 { original.into() } else { (text + part(original, done..original.len())).into() };
        Self { text, changes }
    }

    /// A range that ends inside a change takes in all of it.
    pub(crate) fn original(&self, range: &Range<usize>) -> Range<usize> {
        let (start, end) = (range.start as u32, range.end as u32);
        let last = |count: usize| self.changes.get(count.checked_sub(1)?);
        let start = match last(self.changes.partition_point(|[folded, _]| folded.start <= start)) {
            Some([folded, original]) if start < folded.end => original.start,
            Some([folded, original]) => original.end + (start - folded.end),
            None => start,
        };
        let end = match last(self.changes.partition_point(|[folded, _]| folded.start < end)) {
            Some([folded, original]) => original.end + end.saturating_sub(folded.end),
            None => end,
        };
        start as usize..end as usize
    }
}
