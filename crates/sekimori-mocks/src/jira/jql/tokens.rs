//! Splits JQL into words, quoted strings and signs.

use std::iter::Peekable;
use std::str::Chars;

#[derive(Clone, PartialEq)]
pub(super) enum Token {
    Word(String),
    /// Quoted or escaped, and so never a keyword.
    Quoted(String),
    Sign(String),
}

const SPACE: &str = " \t\r\n";
const SIGNS: &str = "=!<>~()[],&|";
const RESERVED: &str = "{}*/%+^$#@?;";

pub(super) fn split(text: &str) -> Result<Vec<Token>, String> {
    let (mut rest, mut tokens) = (text.chars().peekable(), Vec::new());
    while let Some(&first) = rest.peek() {
        if SPACE.contains(first) {
            rest.next();
        } else if RESERVED.contains(first) {
            return Err(format!(
                "The character '{first}' is a reserved JQL character. You must enclose it in a string."
            ));
        } else if SIGNS.contains(first) {
            rest.next();
            let second = rest.next_if(|&next| {
                matches!((first, next), ('!' | '<' | '>', '=') | ('!', '~') | ('&', '&') | ('|', '|'))
            });
            tokens.push(Token::Sign([first].into_iter().chain(second).collect()));
        } else if let Some(quote) = rest.next_if(|next| "\"'".contains(*next)) {
            let (text, _) = until(&mut rest, |next| next == quote || "\r\n".contains(next))?;
            rest.next_if_eq(&quote).ok_or(format!("The quoted string '{text}' has not been completed."))?;
            tokens.push(Token::Quoted(text));
        } else {
            let (text, escaped) =
                until(&mut rest, |next| [SPACE, SIGNS, RESERVED, "\"'"].iter().any(|set| set.contains(next)))?;
            tokens.push(if escaped { Token::Quoted(text) } else { Token::Word(text) });
        }
    }
    Ok(tokens)
}

/// The text up to a character that ends it, and whether it held an escape.
fn until(rest: &mut Peekable<Chars>, ends: impl Fn(char) -> bool) -> Result<(String, bool), String> {
    let (mut units, mut escaped) = (Vec::new(), false);
    while let Some(next) = rest.next_if(|next| !ends(*next)) {
        if next == '\\' {
            escaped = true;
            units.push(escape(rest).ok_or("The query has an illegal JQL escape sequence.")?);
        } else {
            units.extend_from_slice(next.encode_utf16(&mut [0; 2]));
        }
    }
    Ok((String::from_utf16_lossy(&units), escaped))
}

fn escape(rest: &mut Peekable<Chars>) -> Option<u16> {
    let meant = match rest.next()? {
        't' => '\t',
        'n' => '\n',
        'r' => '\r',
        same @ ('\\' | '"' | '\'' | ' ') => same,
        'u' => return (0..4).try_fold(0, |unit, _| Some(unit * 16 + rest.next()?.to_digit(16)?))?.try_into().ok(),
        _ => return None,
    };
    meant.try_into().ok()
}
