//! What can be a label's value. The closer a place is tied to the label, the less it has to look like one.

use std::ops::Range;

use super::{SECRET, expression, part};

/// A word's meaning can rest on so many bytes to either side.
const CONTEXT: usize = 40;

// Digits in groups, as codes are printed, or any run of ASCII.
expression!(WORD = r"(?:[0-9]{3,4}(?:[ ー−‐][0-9]{3,4}){1,3}|[0-9]{1,2}(?: [0-9]{1,2}){2,7})(?-u:\b)|[!-~]+");
expression!(
    QUOTED = r#"^(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|`([^`\n]{1,200})`|[「『“【]([^」』”】\n]{1,100})[」』”】])"#
);
expression!(PHRASE = r"^(?:[A-Za-z]+(?: [A-Za-z]+){1,7}(?:\r?\n|$)|[^\s。、,()]+)");
// Dates, times, amounts, versions, addresses and telephone numbers.
expression!(
    ORDINARY = r"(?ix-u) ^ (?:
        \d{4} [\-/.] \d{1,2} (?: [\-/.] \d{1,2} (?: t[\d:+\-z]+ )? )? | \d{1,2} [\-/.] \d{1,2} (?: [\-/.] \d{2,4} )?
      | \d{1,2} (?: :\d\d ){1,2} (?:[ap]m)? (?: [\-~] \d{1,2}:\d\d (?:[ap]m)? )? | \d{1,2} (?: [ap]m | st | nd | rd | th )
      | \$ [\d,.]+ k? | \d{1,3} (?: ,\d{3} )+ (?: \.\d+ )? | v? \d{1,3} (?: \.\d{1,3} )+ | [\d.]+ % | \#\d+
      | \d{1,3} -? (?: digits? | char(?:acter)?s? | min(?:ute)?s? | hours? | days? | bit ) | (?: office | microsoft | windows ) \d+
      | [\w.+\-]+ @ [\w\-]+ (?: \.[\w\-]+ )* \.[a-z]{2,} | 0\d{1,4} - \d{1,4} - \d{3,4} | \+\d[\d\-]{7,}
      | [\w\-]+ \. (?: zip | pdf | docx? | xlsx? | pptx? | csv | txt ) | (?-i: [A-Z]{2,10} ) (?: -\d{1,5} )+ ) $"
);
expression!(
    UNIT = r"(?x) ^ \ ? (?: [円年月日時分秒件名個回桁%] | 文字 | 万 | ドル | 号室
  | (?i-u: usd | eur | jpy | gbp | yen | dollars | euros | seconds | minutes | hours | days | characters | users ) (?-u:\b) )"
);
// What makes the number after it another thing's.
expression!(
    OTHER_LABEL = r"(?x) (?: [¥€£] | (?: 注文 | 請求書? | 受付 | 予約 | 会員 | 電話 | 伝票 | 管理 | 問い?合わ?せ ) 番号 | 内線 | 金額
  | (?-u:\b) (?i-u: order | invoice | ticket | case | ref(?:erence)? | room | ext | tel | call | usd | eur | jpy | id
      | jan | feb | mar | apr | may | jun | jul | aug | sep | oct | nov | dec | january | february | march | april | june
      | july | august | september | october | november | december ) (?: \ \d{1,2}, | \ (?i-u: number | no ) )? ) [\ .:\#は]* $"
);
// What people write where a value could stand.
expression!(
    NO_VALUE = r"(?x) ^ (?: 別[途送メ便] | 下記 | 以下 | 上記 | 次[のに] | 後[ほ程日] | 追って | 先[ほ程] | 同[じ一] | なし | 不要 | こちら
  | (?i-u: \w+(?:ed|ing|ble) | incorrect | correct | wrong | (?:in)?valid | below | above | here | there | ready | weak | strong
      | safe | secure | fine | ok | okay | empty | blank | case-sensitive | optional | mandatory | reset | set | sent | lost | gone
      | secret | private | confidential | temporary | different | unknown | important | necessary | active | new | old | it
      | now | not | too | the | a | an | in | on | as | to | for | no | your | still | also | only | due | about | long | short ) $ )"
);

/// Whatever stands there, unless it says that the value is elsewhere.
pub(super) fn after_colon(text: &str, at: usize) -> Option<Range<usize>> {
    let rest = part(text, at..text.len());
    let word = || {
        let run = PHRASE.find(part(rest, 0..rest.ceil_char_boundary(200)))?.as_str().trim_end();
        let length = match WORD.find_at(rest, 0).filter(|_| rest.starts_with(|c: char| c.is_ascii_graphic())) {
            Some(word) if !run.contains(' ') => word.len(),
            _ => run.len(),
        };
        (run.is_ascii() || !NO_VALUE.is_match(run)).then_some(at..at + length)
    };
    placeholder(text, at).or_else(|| quoted(text, at)).or_else(word)
}

/// After "is" or は, a plain word counts too if it ends the clause.
pub(super) fn after_verb(text: &str, at: usize, is_weak: bool) -> Option<Range<usize>> {
    let word = || {
        let word = words(text, at..at + 1).next()?;
        let (said, rest) = (part(text, word.clone()), part(text, word.end..text.len()).trim_start_matches(' '));
        let is_plain =
            !rest.starts_with(|c: char| c.is_ascii_alphanumeric()) && !NO_VALUE.is_match(said) && said.len() > 2;
        (is_likely(text, &word) || (is_plain && !is_weak && !is_ordinary(text, &word))).then_some(word)
    };
    placeholder(text, at).or_else(|| quoted(text, at)).or_else(word)
}

pub(super) fn quoted(text: &str, at: usize) -> Option<Range<usize>> {
    let inside = QUOTED.captures(part(text, at..text.len()))?.iter().flatten().last()?;
    Some(at + inside.start()..at + inside.end())
}

/// The first line under a label that ends its own, if it is no sentence.
pub(super) fn under_heading(text: &str, line: Range<usize>, has_colon: bool) -> Option<Range<usize>> {
    let rest = part(text, line.clone()).trim_start_matches([' ', '\t', '>']);
    let (said, start) = (rest.trim_end(), line.end - rest.len());
    let is_bare = !said.ends_with(['.', ',', '?', ':']) && said.is_ascii();
    let most_words = if has_colon && !said.contains(|c: char| c == ':' || c.is_ascii_digit()) { 4 } else { 1 };
    quoted(text, start).or((is_bare && said.split(' ').count() <= most_words).then_some(start..start + said.len()))
}

/// The values on a line that holds nothing else, but for a list's marks or a closing です.
pub(super) fn alone(text: &str, line: Range<usize>) -> Vec<Range<usize>> {
    let (found, mut rest, mut done) = (likely(text, line.clone()), String::new(), line.start);
    for value in &found {
        rest.push_str(part(text, done..value.start));
        done = value.end;
    }
    rest.push_str(part(text, done..line.end));
    if rest.replace("です", "").contains(char::is_alphabetic) { Vec::new() } else { found }
}

/// The words that start in a stretch and look like a password or a code.
pub(super) fn likely(text: &str, within: Range<usize>) -> Vec<Range<usize>> {
    words(text, within).filter(|word| is_likely(text, word)).collect()
}

/// It counts as the value, so that text which has been redacted stays as it is.
fn placeholder(text: &str, at: usize) -> Option<Range<usize>> {
    part(text, at..text.len()).starts_with(SECRET).then_some(at..at + SECRET.len())
}

/// Without the marks that frame a word or end a sentence. The last may run past the stretch.
fn words(text: &str, within: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let reach = part(text, within.start..text.ceil_char_boundary(within.end + 200));
    let found = WORD.find_iter(reach).take_while(move |word| within.start + word.start() < within.end);
    found.map(move |word| {
        let rest = word.as_str().trim_start_matches(['(', '<', '"', '\'', '*', '`', ':', '=']);
        let start = within.start + word.end() - rest.len();
        let bare = rest.trim_end_matches(['(', ')', '>', '"', '\'', '*', '`', '.', ',', ';', ':', '?']);
        placeholder(text, start).unwrap_or(start..start + bare.len())
    })
}

fn is_likely(text: &str, word: &Range<usize>) -> bool {
    let said = part(text, word.clone());
    let has = |kind: fn(&u8) -> bool| said.as_bytes().iter().any(kind);
    let turns = said.as_bytes().windows(2).filter(|it| matches!(it, [b'a'..=b'z', b'A'..=b'Z'])).count();
    let has_sign = said.trim_end_matches('!').contains(['!', '#', '$', '%', '^', '@', '*', '+', '~']);
    let is_odd = has(u8::is_ascii_digit) || (has(u8::is_ascii_alphabetic) && (turns >= 2 || has_sign));
    said == SECRET || (said.len() >= 4 && is_odd && !is_ordinary(text, word))
}

fn is_ordinary(text: &str, word: &Range<usize>) -> bool {
    let before = part(text, text.floor_char_boundary(word.start.saturating_sub(CONTEXT))..word.start);
    let (said, after) = (part(text, word.clone()), part(text, word.end..text.ceil_char_boundary(word.end + CONTEXT)));
    let is_counted = said.bytes().all(|byte| byte.is_ascii_digit()) && UNIT.is_match(after);
    is_counted || said.contains("://") || ORDINARY.is_match(said) || OTHER_LABEL.is_match(before)
}
