//! Parses JSON that has exactly one meaning. What two parsers could read differently (a repeated
//! key, a lone surrogate, an integer that would be rounded) is refused.

use jiter::{Jiter, JiterError, Peek};
use serde_json::{Map, Number, Value};

use crate::DoorLimits;
use crate::refusal::Refusal;

/// The same reading for other listeners, with the cause of a refusal in words.
pub fn parse_json(bytes: &[u8], depth: usize) -> Result<Value, String> {
    parse(bytes, depth).map_err(|refusal| refusal.message().into_owned())
}

pub(crate) fn parse(bytes: &[u8], depth: usize) -> Result<Value, Refusal> {
    str::from_utf8(bytes).map_err(|error| Refusal::NotUtf8 { offset: error.valid_up_to() })?;
    let mut parser = Parser { input: Jiter::new(bytes), limit: depth.min(DoorLimits::MAX_DEPTH) };
    let first = parser.input.peek()?;
    let value = parser.value(first, 0)?;
    parser.input.finish()?;
    Ok(value)
}

struct Parser<'a> {
    input: Jiter<'a>,
    limit: usize,
}

impl Parser<'_> {
    fn value(&mut self, next: Peek, depth: usize) -> Result<Value, Refusal> {
        match next {
            Peek::Array | Peek::Object if depth >= self.limit => Err(Refusal::TooDeep { limit: self.limit }),
            Peek::Array => self.array(depth + 1).map(Value::Array),
            Peek::Object => self.object(depth + 1).map(Value::Object),
            _ => self.scalar(next),
        }
    }

    fn array(&mut self, depth: usize) -> Result<Vec<Value>, Refusal> {
        let mut items = Vec::new();
        let mut next = self.input.known_array()?;
        while let Some(item) = next {
            items.push(self.value(item, depth)?);
            next = self.input.array_step()?;
        }
        Ok(items)
    }

    fn object(&mut self, depth: usize) -> Result<Map<String, Value>, Refusal> {
        let mut members = Map::new();
        let mut next = self.input.known_object()?.map(str::to_owned);
        while let Some(key) = next {
            let first = self.input.peek()?;
            if members.insert(key, self.value(first, depth)?).is_some() {
                return Err(Refusal::DuplicateKey);
            }
            next = self.input.next_key()?.map(str::to_owned);
        }
        Ok(members)
    }

    fn scalar(&mut self, next: Peek) -> Result<Value, Refusal> {
        Ok(match next {
            Peek::Null => self.input.known_null().map(|()| Value::Null)?,
            Peek::True | Peek::False => self.input.known_bool(next)?.into(),
            Peek::String => self.input.known_str()?.into(),
            _ => number(self.input.next_number_bytes()?).ok_or(Refusal::NumberOutOfRange)?.into(),
        })
    }
}

fn number(literal: &[u8]) -> Option<Number> {
    let literal = str::from_utf8(literal).ok()?;
    if literal.contains(['.', 'e', 'E']) {
        Number::from_f64(literal.parse().ok()?)
    } else {
        Number::from_i128(literal.parse().ok()?)
    }
}

impl From<JiterError> for Refusal {
    fn from(error: JiterError) -> Self {
        Self::NotJson { offset: error.index }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(levels: usize) -> Vec<u8> {
        ["[".repeat(levels), "]".repeat(levels)].concat().into_bytes()
    }

    #[test]
    fn sound_json_reads_as_it_does_elsewhere() {
        let text = r#" {"a":[1,-2,0.1,1e20,true,null,{}],"関":"\u00e9\ud83d\ude00\n",
            "max":18446744073709551615,"min":-9223372036854775808} "#;
        assert_eq!(parse(text.as_bytes(), 8), Ok(serde_json::from_str(text).unwrap()));
    }

    #[test]
    fn numbers_are_never_rounded_to_fit() {
        for text in ["18446744073709551616", "-9223372036854775809", "1e999", &"9".repeat(60)] {
            assert_eq!(parse(text.as_bytes(), 8), Err(Refusal::NumberOutOfRange), "{text}");
        }
    }

    #[test]
    fn a_key_is_repeated_however_it_is_spelled() {
        assert_eq!(parse(br#"[{"a":1,"\u0061":1}]"#, 8), Err(Refusal::DuplicateKey));
    }

    #[test]
    fn broken_text_is_refused() {
        for text in ["", "{", "[1,]", "01", "1.", "-", "NaN", "{} {}", r#""\ud800""#, "\"\n\""] {
            assert!(matches!(parse(text.as_bytes(), 8), Err(Refusal::NotJson { .. })), "{text}");
        }
        assert_eq!(parse(b"\"a\xff\"", 8), Err(Refusal::NotUtf8 { offset: 2 }));
    }

    #[test]
    fn the_depth_limit_is_exact() {
        for limit in [1, 128, 512] {
            assert!(parse(&nested(limit), limit).is_ok());
            assert_eq!(parse(&nested(limit + 1), limit), Err(Refusal::TooDeep { limit }));
        }
        assert_eq!(parse(&nested(100_000), usize::MAX), Err(Refusal::TooDeep { limit: 512 }));
    }
}
