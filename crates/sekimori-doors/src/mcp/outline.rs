//! Finds the id of a message that is too large, too deep or too ambiguous to decode, so that its
//! sender gets the refusal instead of waiting for a timeout.

use super::json;
use super::message::Id;

const MAX_BYTES: usize = 4096;

/// The top level of a JSON object, with every nested array and object emptied.
#[derive(Default)]
pub(crate) struct Outline {
    kept: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Outline {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.feed(bytes);
        outline
    }

    pub(crate) fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let depth_before = self.depth;
            self.step(byte);
            if depth_before.min(self.depth) <= 1 && self.kept.len() < MAX_BYTES {
                self.kept.push(byte);
            }
        }
    }

    fn step(&mut self, byte: u8) {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => self.escaped = byte == b'\\',
            b'[' | b'{' => self.depth += 1,
            b']' | b'}' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }

    pub(crate) fn id(&self) -> Option<Id> {
        let mut top = json::parse(&self.kept, 2).ok()?;
        top.get("method")?;
        Id::new(top.get_mut("id")?.take())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_top_level_id_counts_wherever_the_input_is_split() {
        let text = br#"{"method":"m","params":{"id":1,"a":["}]\"\\",{"a":1,"a":2}]},"id":7}"#;
        for cut in 0..text.len() {
            let mut outline = Outline::of(&text[..cut]);
            outline.feed(&text[cut..]);
            assert_eq!(outline.id(), Id::new(7.into()));
        }
    }

    #[test]
    fn a_doubtful_id_is_not_guessed() {
        for text in [r#"{"method":"m","id":1,"id":2}"#, r#"{"method":"m","id":1"#, r#"[{"id":1}]"#] {
            assert_eq!(Outline::of(text.as_bytes()).id(), None, "{text}");
        }
    }
}
