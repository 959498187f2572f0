//! Takes out of a program's output the escape sequences that reach past the terminal's screen. Control strings can
//! read and write the clipboard, move files, and pass commands through tmux, so only a few harmless ones are kept.

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
/// Either of these ends a sequence.
const CANCELS: [u8; 2] = [0x18, 0x1a];
/// The first byte of a C1 control in UTF-8.
const C1_LEAD: u8 = 0xc2;
/// After `ESC`, these start a control string other than an operating system command (OSC).
const STRING_STARTS: &[u8] = b"PX^_";
/// The OSCs that pass: titles, colours, links, notifications and prompt marks.
const HARMLESS: [&[u8]; 13] = [b"0", b"1", b"2", b"4", b"8", b"9", b"10", b"11", b"12", b"104", b"110", b"111", b"133"];

/// A filter over a stream, which may be cut anywhere.
#[derive(Default)]
pub(crate) enum Escapes {
    #[default]
    Text,
    /// A [`C1_LEAD`] is held back.
    Lead,
    /// An `ESC` is held back.
    Escape,
    /// `ESC ]` and these digits are held back.
    Number(Vec<u8>),
    /// A control string is being dropped.
    Dropping,
    /// An `ESC` has come while dropping.
    Ending,
}

impl Escapes {
    pub(crate) fn filter(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut kept = Vec::with_capacity(bytes.len());
        for byte in bytes {
            *self = std::mem::take(self).after(*byte, &mut kept);
        }
        kept
    }

    fn after(self, byte: u8, kept: &mut Vec<u8>) -> Self {
        match (self, byte) {
            (Self::Dropping, ESC) => Self::Ending,
            (_, ESC) => Self::Escape,
            (Self::Dropping, BEL) | (Self::Ending, b'\\') => Self::Text,
            (Self::Dropping, _) if !CANCELS.contains(&byte) => Self::Dropping,
            (_, C1_LEAD) => Self::Lead,
            (Self::Lead, 0x80..=0x9f) => Self::Text,
            (Self::Lead, 0xa0..=0xbf) => {
                kept.extend([C1_LEAD, byte]);
                Self::Text
            }
            (Self::Escape | Self::Ending, b']') => Self::Number(Vec::new()),
            (Self::Escape | Self::Ending, _) if STRING_STARTS.contains(&byte) => Self::Dropping,
            // Terminals differ on what else may follow an `ESC`, so one is passed on only with a printable character.
            (Self::Escape | Self::Ending, b' '..=b'~') => {
                kept.extend([ESC, byte]);
                Self::Text
            }
            (Self::Number(mut digits), b'0'..=b'9') if digits.len() < 3 => {
                digits.push(byte);
                Self::Number(digits)
            }
            (Self::Number(digits), b';' | BEL) if HARMLESS.contains(&digits.as_slice()) => {
                kept.extend([&[ESC, b']'], digits.as_slice(), &[byte]].concat());
                Self::Text
            }
            (Self::Number(_), BEL) => Self::Text,
            (Self::Number(_), _) => Self::Dropping,
            _ => {
                kept.push(byte);
                Self::Text
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It also checks that the result is the same wherever the stream is cut.
    fn filtered(bytes: &[u8]) -> Vec<u8> {
        let mut escapes = Escapes::default();
        let in_pieces: Vec<u8> = bytes.chunks(1).flat_map(|byte| escapes.filter(byte)).collect();
        assert_eq!(in_pieces, Escapes::default().filter(bytes));
        in_pieces
    }

    #[test]
    fn what_draws_the_screen_passes() {
        let drawn =
            "\x1b[31m関守 £5 ©\x1b[0m\r\n\x1b(B\x1b7\x1b]0;title\x07\x1b]11;?\x1b\\\x1b]8;;https://a.example\x1b\\";
        assert_eq!(filtered(drawn.as_bytes()), drawn.as_bytes());
    }

    #[test]
    fn what_reaches_further_is_dropped() {
        let sequences = [
            "\x1b]52;c;eA==\x07",
            "\x1b]052;c;?\x1b\\",
            "\x1b]1337;File=a\x07",
            "\x1bPtmux;a\x1b\\",
            "\x1b_Gt=f\x1b\\",
        ];
        for sequence in sequences {
            assert_eq!(filtered(format!("a{sequence}b").as_bytes()), b"ab", "{sequence:?}");
        }
    }

    #[test]
    fn fuzzed_output_never_starts_another_control_string() {
        let seeds =
            ["\x1b]52;c;eA==\x07", "\x1b\x1b]0;a\x1b\n]52;c;?", "\u{9d}52;c;?\u{9c}", "\x1bP\x1b\x1b]2;a\x1b\\"];
        sekimori_fuzz::bytes(&seeds, |bytes| {
            let kept = filtered(bytes);
            assert!(!kept.windows(2).any(|pair| matches!(pair, [C1_LEAD, 0x80..=0x9f])));
            for sequence in kept.split(|byte| *byte == ESC).skip(1) {
                let (first, rest) = sequence.split_first().unwrap();
                assert!((b' '..=b'~').contains(first) && !STRING_STARTS.contains(first));
                let number = rest.split(|byte| [b';', BEL].contains(byte)).next().unwrap();
                assert!(*first != b']' || HARMLESS.contains(&number));
            }
            kept != bytes
        });
    }
}
