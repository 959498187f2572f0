//! Splits JQL into tokens and decodes quoted text.

use std::iter::Peekable;
use std::str::CharIndices;
use std::vec;

use super::words::is_control;
use crate::Fault;

/// Longer signs come first, so that the first match is the right one.
const SIGNS: [&str; 18] =
    ["!=", "!~", "<=", ">=", "&&", "||", "=", "~", "<", ">", "&", "|", "!", "(", ")", "[", "]", ","];
const ENDS_A_WORD: &str = "=~<>&|!()[],\"' \t\r\n";
const CONTROL: &str = "control characters are not allowed";

pub(super) enum Token<'a> {
    Sign(&'a str),
    Word(&'a str),
    Quoted(String),
}

pub(super) struct Tokens<'a> {
    rest: Peekable<vec::IntoIter<(usize, Token<'a>)>>,
    end: usize,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Result<Self, Fault> {
        let mut tokens = Vec::new();
        let mut rest = text;
        loop {
            rest = rest.trim_start_matches([' ', '\t', '\r', '\n']);
            let start = text.len() - rest.len();
            let (token, length) = match rest.chars().next() {
                None => return Ok(Self { rest: tokens.into_iter().peekable(), end: text.len() }),
                Some(quote @ ('"' | '\'')) => quoted(rest, quote),
                Some(_) => bare(rest),
            }
            .map_err(|Fault(at, cause)| Fault(start + at, cause))?;
            tokens.push((start, token));
            rest = rest.get(length..).unwrap_or_default();
        }
    }

    /// Where the next token starts.
    pub(super) fn offset(&mut self) -> usize {
        self.rest.peek().map_or(self.end, |(at, _)| *at)
    }

    pub(super) fn is_done(&mut self) -> bool {
        self.rest.peek().is_none()
    }

    pub(super) fn next(&mut self) -> Option<Token<'a>> {
        self.rest.next().map(|(_, token)| token)
    }

    /// Whether the next token is one of these signs or keywords.
    pub(super) fn sees(&mut self, spellings: &[&str]) -> bool {
        matches!(self.rest.peek(), Some((_, Token::Sign(text) | Token::Word(text)))
            if spellings.iter().any(|spelling| spelling.eq_ignore_ascii_case(text)))
    }

    pub(super) fn takes(&mut self, spellings: &[&str]) -> bool {
        self.sees(spellings) && self.next().is_some()
    }

    pub(super) fn require(&mut self, spelling: &str, cause: &'static str) -> Result<(), Fault> {
        if self.takes(&[spelling]) { Ok(()) } else { Err(self.fault(cause)) }
    }

    pub(super) fn fault(&mut self, cause: &'static str) -> Fault {
        Fault(self.offset(), cause)
    }
}

fn bare(text: &str) -> Result<(Token<'_>, usize), Fault> {
    if let Some(sign) = SIGNS.into_iter().find(|sign| text.starts_with(sign)) {
        return Ok((Token::Sign(sign), sign.len()));
    }
    let word = text.split(|character| ENDS_A_WORD.contains(character)).next().unwrap_or(text);
    for (at, character) in word.char_indices() {
        let cause = match character {
            '\\' => "escapes are allowed only inside quotes",
            _ if is_control(character) => CONTROL,
            _ if character.is_whitespace() => "only a plain space, a tab or a line break separates words",
            _ if "{}*/%+^$#@?;".contains(character) => "this character is reserved, so put its text in quotes",
            _ => continue,
        };
        return Err(Fault(at, cause));
    }
    Ok((Token::Word(word), word.len()))
}

fn quoted(text: &str, quote: char) -> Result<(Token<'_>, usize), Fault> {
    let mut decoded = String::new();
    let mut rest = text.char_indices();
    rest.next();
    while let Some((at, character)) = rest.next() {
        decoded.push(match character {
            _ if character == quote => return Ok((Token::Quoted(decoded), at + 1)),
            '\\' => escape(&mut rest).map_err(|cause| Fault(at, cause))?,
            '\n' | '\r' => character,
            _ if is_control(character) => return Err(Fault(at, CONTROL)),
            _ => character,
        });
    }
    Err(Fault(0, "this quote is never closed"))
}

fn escape(rest: &mut CharIndices) -> Result<char, &'static str> {
    match rest.next().map(|(_, character)| character) {
        Some('t') => Ok('\t'),
        Some('n') => Ok('\n'),
        Some('r') => Ok('\r'),
        Some(same @ ('\\' | '"' | '\'' | ' ')) => Ok(same),
        Some('u') => match unicode(rest) {
            Some(character) if is_control(character) && !"\t\n\r".contains(character) => Err(CONTROL),
            Some(character) => Ok(character),
            None => Err("a unicode escape needs four hexadecimal digits, and a surrogate needs its pair"),
        },
        _ => Err("unknown escape; write a backslash itself as two"),
    }
}

/// Reads what follows `\u`. Jira's strings are UTF-16, so a character may take two escapes.
fn unicode(rest: &mut CharIndices) -> Option<char> {
    let first = code_unit(rest)?;
    char::from_u32(first.into()).or_else(|| {
        (rest.next()?.1 == '\\' && rest.next()?.1 == 'u').then_some(())?;
        char::decode_utf16([first, code_unit(rest)?]).next()?.ok()
    })
}

fn code_unit(rest: &mut CharIndices) -> Option<u16> {
    (0..4).try_fold(0, |unit, _| Some(unit * 16 + rest.next()?.1.to_digit(16)?))?.try_into().ok()
}
