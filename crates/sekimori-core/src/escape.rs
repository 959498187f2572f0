//! Escapes text for a JSON string, exactly as `serde_json` does. That looks at one byte at a time, and this at
//! sixteen, which counts since every result passes through it.

use wide::u8x16;

const CONTROLS: &str = concat!(
    r"\u0000\u0001\u0002\u0003\u0004\u0005\u0006\u0007\u0008\u0009\u000a\u000b\u000c\u000d\u000e\u000f",
    r"\u0010\u0011\u0012\u0013\u0014\u0015\u0016\u0017\u0018\u0019\u001a\u001b\u001c\u001d\u001e\u001f",
);

/// Gives `write` the inside of the string, piece by piece.
#[inline]
pub fn escape(mut text: &str, mut write: impl FnMut(&str)) {
    while let Some((plain, rest)) = text.split_at_checked(plain_length(text.as_bytes())) {
        write(plain);
        let Some(&byte) = rest.as_bytes().first() else { return };
        match byte {
            b'"' => write("\\\""),
            b'\\' => write(r"\\"),
            b'\n' => write(r"\n"),
            b'\r' => write(r"\r"),
            b'\t' => write(r"\t"),
            0x08 => write(r"\b"),
            0x0c => write(r"\f"),
            _ => write(CONTROLS.get(usize::from(byte) * 6..usize::from(byte) * 6 + 6).unwrap_or_default()),
        }
        text = rest.get(1..).unwrap_or_default();
    }
}

#[inline]
fn plain_length(bytes: &[u8]) -> usize {
    let (blocks, rest) = bytes.as_chunks::<16>();
    for (at, block) in blocks.iter().map(|block| u8x16::from(*block)).enumerate() {
        let is = |byte| block.simd_eq(u8x16::splat(byte));
        let is_control = block.min(u8x16::splat(0x1f)).simd_eq(block);
        let found = (is_control | is(b'"') | is(b'\\')).to_bitmask();
        if found != 0 {
            return at * 16 + found.trailing_zeros() as usize;
        }
    }
    blocks.len() * 16 + rest.iter().take_while(|byte| !matches!(byte, ..0x20 | b'"' | b'\\')).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pair_of_characters_at_every_offset_is_escaped_as_serde_does() {
        let characters = || ('\0'..='\u{a2}').chain(['\u{dc}', '語', '\u{2028}', '🙂']);
        for (first, second) in characters().flat_map(|first| characters().map(move |second| (first, second))) {
            for offset in 0..34 {
                let (text, mut ours) = (format!("{:offset$}{first}{second}abcdefgh", ""), String::new());
                escape(&text, |piece| ours.push_str(piece));
                assert_eq!(format!("\"{ours}\""), serde_json::to_string(&text).unwrap());
            }
        }
    }
}
