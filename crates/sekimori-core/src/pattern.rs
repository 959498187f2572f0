//! The patterns that `mask` looks for in text, and the masking itself.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use regex::Regex;

pub(crate) const REDACTED: &str = "[redacted]";

const EMAIL: &str =
    r"[A-Za-z0-9._%+'\-\u{C0}-\u{24F}]+[@＠][A-Za-z0-9\-\u{C0}-\u{24F}]+(?:\.[A-Za-z0-9\-\u{C0}-\u{24F}]+)+";
const PHONE: &str = r"(?x)
    \+[0-9]{1,3} (?: [\ .\-]? \(?[0-9]\)? ){7,12}
  | \([0-9]{2,4}\) \ ? [0-9]{3,4} [\ .\-] [0-9]{4} (?-u:\b)
  | (?-u:\b) (?: 0[0-9]{1,4} [\ \-] [0-9]{1,4} [\ \-] [0-9]{3,4} | [0-9]{3} [.\-] [0-9]{3} [.\-] [0-9]{4} | 0[0-9]{9,10} ) (?-u:\b)
  | ０[０-９]{1,4} [－ー−‐]? [０-９]{1,4} [－ー−‐]? [０-９]{4}";
const CARD: &str = r"(?x) (?-u:\b) (?:
    [0-9]{13,19} | [0-9]{4} (?: [\ \-] [0-9]{4} ){3} | [0-9]{4} [\ \-] [0-9]{6} [\ \-] [0-9]{4,5}
) (?-u:\b)";
const SECRET: &str = r#"(?x)
    -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY----- (?s:.*?) (?: -----END\ [A-Z\ ]*PRIVATE\ KEY----- | \z )
  | (?-u:\b) (?:
        (?:AKIA|ASIA) [A-Z0-9]{16} | AIza [A-Za-z0-9_\-]{35}
      | (?: gh[pousr]_ | github_pat_ | glpat- | xox[abeprs]- | sk- | [sr]k_(?:live|test)_ ) [A-Za-z0-9_\-]{16,}
      | eyJ [A-Za-z0-9_\-]{8,} \. [A-Za-z0-9_\-]{8,} \. [A-Za-z0-9_\-]* )
  | (?i-u: bearer ) \ + ( [A-Za-z0-9._~+/=\-]{16,} )
  | :// [^\s:/@]+ : ( [^\s/@]+ ) @
  | (?: (?i-u: passw(?:or)?d | passphrase | secret | token | (?:api|access|private|secret)[_\ \-]?key ) | パスワード | 暗証番号 )
    ["']? [\ \t]* [:=：] [\ \t]* (?: "([^"\n]+)" | '([^'\n]+)' | ([^\s"']+) )"#;

/// A named regular expression whose matches are replaced by `[name]`.
#[derive(Clone, Debug)]
pub struct Pattern {
    name: String,
    placeholder: String,
    finder: Finder,
}

#[derive(Clone, Debug)]
enum Finder {
    Configured(Regex),
    /// Compiled at first use. A group, if one takes part, is the value; the rest is its label.
    BuiltIn {
        source: &'static str,
        regex: Arc<OnceLock<Option<Regex>>>,
        accepts: fn(&str) -> bool,
    },
}

impl Pattern {
    /// A pattern of the operator's own.
    pub fn new(name: &str, regex: &str) -> Result<Self, String> {
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-') {
            return Err(format!("the pattern name `{name}` may hold only letters, digits, `_` and `-`"));
        }
        if name == "redacted" || built_in().any(|pattern| pattern.name == name) {
            return Err(format!("`{name}` is built in; give this pattern another name"));
        }
        let regex = Regex::new(regex).map_err(|error| error.to_string())?;
        if regex.is_match("") {
            return Err(format!("the pattern `{name}` matches empty text"));
        }
        Ok(Self::named(name, Finder::Configured(regex)))
    }

    fn named(name: &str, finder: Finder) -> Self {
        Self { name: name.to_owned(), placeholder: format!("[{name}]"), finder }
    }

    fn find(&self, text: &str, mut found: impl FnMut(Range<usize>)) {
        match &self.finder {
            Finder::Configured(regex) => regex.find_iter(text).for_each(|hit| found(hit.range())),
            Finder::BuiltIn { source, regex, accepts } => match regex.get_or_init(|| Regex::new(source).ok()) {
                None => found(0..text.len()),
                Some(regex) if regex.captures_len() == 1 => {
                    regex.find_iter(text).filter(|hit| accepts(hit.as_str())).for_each(|hit| found(hit.range()));
                }
                Some(regex) => regex
                    .captures_iter(text)
                    .filter_map(|groups| groups.iter().flatten().last())
                    .for_each(|hit| found(hit.range())),
            },
        }
    }
}

fn built_in() -> impl Iterator<Item = Pattern> {
    let any: fn(&str) -> bool = |_| true;
    [("email", EMAIL, any), ("phone", PHONE, any), ("card", CARD, passes_luhn), ("secret", SECRET, any)]
        .into_iter()
        .map(|(name, source, accepts)| Pattern::named(name, Finder::BuiltIn { source, regex: Arc::default(), accepts }))
}

fn passes_luhn(number: &str) -> bool {
    let digits = number.chars().rev().filter_map(|c| c.to_digit(10));
    let sum: u32 = digits.enumerate().map(|(at, d)| if at % 2 == 0 { d } else { d * 2 % 10 + d * 2 / 10 }).sum();
    sum.is_multiple_of(10)
}

/// A set of patterns, by their positions in [`Patterns`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Masks(u64);

impl Masks {
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Every pattern that a policy can name.
#[derive(Debug)]
pub(crate) struct Patterns(Vec<Pattern>);

impl Patterns {
    pub(crate) fn new(configured: &[Pattern]) -> Result<Self, String> {
        let all: Vec<_> = built_in().chain(configured.iter().cloned()).collect();
        match all.len() {
            ..=64 => Ok(Self(all)),
            _ => Err("the config may name at most 60 patterns".into()),
        }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|pattern| pattern.name.as_str())
    }

    pub(crate) fn named(&self, name: &str) -> Option<Masks> {
        self.names().position(|known| known == name).map(|at| Masks(1 << at))
    }

    fn of(&self, masks: Masks) -> impl Iterator<Item = &Pattern> {
        self.0.iter().enumerate().filter(move |(at, _)| masks.0 >> at & 1 == 1).map(|(_, pattern)| pattern)
    }

    /// What masking with `masks` can leave in a text.
    pub(crate) fn placeholders(&self, masks: Masks) -> impl Iterator<Item = &str> {
        self.of(masks).map(|pattern| pattern.placeholder.as_str())
    }

    /// The placeholder for whatever value follows a label such as `password`. In JSON the label is a key,
    /// which masking the value alone would never see.
    pub(crate) fn mask_for_label(&self, label: &str, masks: Masks) -> Option<String> {
        let masked = self.mask(&format!("{label}: x"), masks)?;
        masked.strip_prefix(label)?.strip_prefix(": ").map(str::to_owned)
    }

    /// The masked text, if anything matched. Each pattern sees the original, so their order cannot matter.
    pub(crate) fn mask(&self, text: &str, masks: Masks) -> Option<String> {
        let mut hits: Vec<(Range<usize>, &str)> = Vec::new();
        for pattern in self.of(masks) {
            pattern.find(text, |range| hits.push((range, &pattern.placeholder)));
        }
        hits.retain(|(range, _)| !range.is_empty());
        if hits.is_empty() {
            return None;
        }
        hits.sort_by_key(|(range, _)| range.start);
        hits.dedup_by(|(next, _), (merged, placeholder)| {
            let overlaps = next.start < merged.end;
            if overlaps {
                (merged.end, *placeholder) = (merged.end.max(next.end), REDACTED);
            }
            overlaps
        });
        let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
        for (range, placeholder) in hits {
            masked.extend([text.get(done..range.start).unwrap_or_default(), placeholder]);
            done = range.end;
        }
        masked.push_str(text.get(done..).unwrap_or_default());
        Some(masked)
    }
}

/// Takes secrets out of texts that are read one after the other, such as a subject and its body.
pub fn redact(texts: &[&str]) -> Vec<String> {
    let patterns = Patterns(built_in().filter(|pattern| pattern.name == "secret").collect());
    texts.iter().map(|text| patterns.mask(text, Masks(1)).unwrap_or_else(|| text.to_string())).collect()
}
