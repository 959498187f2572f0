//! Finds which call a line answers when the line is too long to keep or too broken to decode.
//! Some servers put `id` after the result, so the line is read as it streams past.

use serde::{Deserialize, de::IgnoredAny};

const OUTLINE_BYTES: usize = 1024;

/// The top level of a JSON object, with `0` in place of everything nested.
#[derive(Default)]
pub(super) struct Outline {
    text: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

#[derive(Deserialize)]
struct TopLevel {
    id: u64,
    jsonrpc: Option<IgnoredAny>,
    method: Option<IgnoredAny>,
    result: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
}

impl Outline {
    pub(super) fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let was_top_level = self.depth <= 1;
            self.step(byte);
            if was_top_level && self.text.len() < OUTLINE_BYTES {
                self.text.push(if self.depth <= 1 { byte } else { b'0' });
            }
        }
    }

    fn step(&mut self, byte: u8) {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => self.escaped = byte == b'\\',
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }

    /// The id of the request that the line answers, if what was fed so far shows it.
    pub(super) fn answers(&self) -> Option<u64> {
        // At depth 1 the text may stop in the middle of the id, so it is not completed there.
        let closing: &[u8] = if self.depth > 1 { b"}" } else { b"" };
        let top: TopLevel = serde_json::from_slice(&[&self.text, closing].concat()).ok()?;
        // A stray log line in JSON may have an `id` too.
        let is_rpc = top.jsonrpc.or(top.result).or(top.error).is_some();
        (is_rpc && top.method.is_none()).then_some(top.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fuzzed_answers_outline_has_the_id_that_the_whole_has() {
        sekimori_fuzz::bytes(
            &[r#"{"jsonrpc":"2.0","id":7,"result":{"content":[{"type":"text","text":"a\"}\\"}],"id":8}}"#],
            |bytes| {
                let mut outline = Outline::default();
                bytes.chunks(3).for_each(|chunk| outline.feed(chunk));
                let (seen, whole) = (outline.answers(), crate::incoming::Message::decode(&bytes.to_vec().into()));
                let Some(crate::incoming::Message::Response { id, .. }) = whole else { return false };
                assert!(seen.is_none() || seen == id);
                seen.is_some()
            },
        );
    }
}
