//! What JQL makes of a word: reserved, a number, a plain name or a custom field's id.

use std::collections::HashSet;
use std::sync::LazyLock;

const RESERVED: &str = "\
    abort access add after alias all alter and any as asc audit avg before begin between boolean break by byte catch \
    cf changed char character check checkpoint collate collation column commit connect continue count create current \
    date decimal declare decrement default defaults define delete delimiter desc difference distinct divide do \
    double drop during else empty encoding end equals escape exclusive exec execute exists explain false fetch field \
    file first float for from function go goto grant greater group having identified if immediate in increment index \
    initial inner inout input insert int integer intersect intersection into is isempty isnull join last left less \
    like limit lock long max min minus mode modify modulo more multiply next noaudit not notin nowait null number \
    object of on option or order outer output power previous prior privileges public raise raw remainder rename \
    resource return returns revoke right row rowid rownum rows select session set share size sqrt start strict \
    string subtract sum synonym table then to trans transaction trigger true uid union unique update user validate \
    values view was when whenever where while with";

/// Jira's manual reserves these too, but its parser takes them. They are accepted bare and printed in quotes.
const DISPUTED: &str = "a an are at be but it no such that the their there these they this will";

pub(super) fn is_reserved(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| RESERVED.split(' ').collect());
    WORDS.contains(word.to_ascii_lowercase().as_str())
}

/// Whether a name is safe to print without quotes.
pub(super) fn is_plain(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !is_reserved(name)
        && !DISPUTED.split(' ').any(|word| word.eq_ignore_ascii_case(name))
}

pub(super) fn is_integer(word: &str) -> bool {
    is_digits(word.strip_prefix('-').unwrap_or(word))
}

/// The one spelling of a name that gives a custom field's id.
pub(super) fn custom_field(name: &str) -> Option<String> {
    let name = name.trim().to_ascii_lowercase();
    let digits = match name.strip_prefix("customfield_") {
        Some(digits) => digits,
        None => name.strip_prefix("cf")?.trim_start().strip_prefix('[')?.strip_suffix(']')?.trim(),
    };
    let id: i64 = digits.parse().ok().filter(|_| is_digits(digits))?;
    Some(format!("cf[{id}]"))
}

/// Jira allows these only as escapes, except that line breaks may stand in quotes.
pub(super) fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{fdd0}'..='\u{fdef}' | '\u{fffe}' | '\u{ffff}')
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
