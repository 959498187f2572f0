//! Puts a rendered page into the reader's language.
//!
//! A template marks a phrase with `<t>…</t>`, and a value in it with `<v>…</v>`. Outside text is escaped, so it cannot
//! hold a mark. A phrase's key is its English with `{0}` for the first value, and its tags without their attributes.
//! A translation has the same values and tags, in any order.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

pub(crate) type Phrasebook = HashMap<String, String>;

static MARK: LazyLock<Regex> = LazyLock::new(|| pattern("</?[tv]>"));
static PART: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{(\d)\}|<(\w+)[^>]*>"));
/// Outside text is isolated by an element, which is no part of a key.
static ISOLATION: LazyLock<Regex> = LazyLock::new(|| pattern("</?bdi[^>]*>"));

#[expect(clippy::expect_used, reason = "constants, which the tests compile")]
fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

#[derive(Default)]
struct Phrase {
    /// With its values in place.
    english: String,
    outline: String,
    values: Vec<String>,
}

impl Phrase {
    fn add(&mut self, html: &str) {
        self.english.push_str(html);
        self.outline.push_str(html);
    }

    fn add_value(&mut self, html: String) {
        self.english.push_str(&html);
        self.outline.extend([format!("{{{}}}", self.values.len())]);
        self.values.push(html);
    }

    fn key(&self) -> String {
        let outline = ISOLATION.replace_all(&self.outline, "").replace("&#39;", "'");
        let bare = |part: &Captures<'_>| part.get(2).map_or(part[0].to_owned(), |name| format!("<{}>", name.as_str()));
        PART.replace_all(&outline, bare).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn translated(&self, translation: &str) -> String {
        let mut tags: Vec<_> = PART.captures_iter(&self.outline).collect();
        let mut fill = |part: &Captures<'_>| match (part.get(1), part.get(2)) {
            (Some(index), _) => index.as_str().parse().ok().and_then(|at: usize| self.values.get(at).cloned()),
            (_, name) => {
                let at = tags.iter().position(|tag| tag.get(2).map(|it| it.as_str()) == name.map(|it| it.as_str()));
                at.map(|at| tags.remove(at)[0].to_owned())
            }
        };
        PART.replace_all(translation, |part: &Captures<'_>| fill(part).unwrap_or_default()).into_owned()
    }
}

/// A phrase that the book lacks stays English.
pub(crate) fn translate(page: &str, book: &Phrasebook) -> String {
    if book.is_empty() {
        return MARK.replace_all(page, "").into_owned();
    }
    rewrite(page, |phrase| match book.get(&phrase.key()) {
        Some(translation) => phrase.translated(translation),
        None => phrase.english,
    })
}

fn rewrite(page: &str, mut say: impl FnMut(Phrase) -> String) -> String {
    let (mut open, mut outer, mut marks) = (Phrase::default(), Vec::new(), MARK.find_iter(page));
    for text in MARK.split(page) {
        open.add(text);
        match marks.next().map(|mark| mark.as_str()) {
            Some("<t>" | "<v>") => outer.push(std::mem::take(&mut open)),
            Some(end) => {
                let closed = std::mem::replace(&mut open, outer.pop().unwrap_or_default());
                if end == "</t>" { open.add(&say(closed)) } else { open.add_value(closed.english) }
            }
            None => {}
        }
    }
    open.english
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::view::Language;

    fn templates(folder: &Path) -> Vec<String> {
        let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        paths
            .flat_map(|it| if it.is_dir() { templates(&it) } else { vec![std::fs::read_to_string(it).unwrap()] })
            .collect()
    }

    #[test]
    fn every_phrase_of_the_templates_is_translated() {
        let (code, mut missing) = (Regex::new(r"\{\{.*?\}\}").unwrap(), std::collections::BTreeSet::new());
        for template in templates(&Path::new(env!("CARGO_MANIFEST_DIR")).join("templates")) {
            rewrite(&code.replace_all(&template, ""), |phrase| {
                let key = phrase.key();
                let is_written_out = !key.is_empty() && !key.contains("{%");
                missing.extend((is_written_out && !Language::Japanese.book().contains_key(&key)).then_some(key));
                String::new()
            });
        }
        assert!(missing.is_empty(), "{missing:#?}");
    }

    #[test]
    fn a_translation_keeps_every_value_and_tag() {
        let parts = |text: &str| {
            let mut parts: Vec<_> =
                Regex::new(r"\{\d\}|</?\w+>").unwrap().find_iter(text).map(|it| it.as_str().to_owned()).collect();
            parts.sort();
            parts
        };
        assert!(Language::Japanese.book().len() > 300);
        for (english, japanese) in Language::Japanese.book() {
            assert_eq!(parts(english), parts(japanese), "{english}");
        }
    }

    #[test]
    fn values_are_moved_and_never_translated() {
        let book =
            [("<a>{0}</a> of {1}", "{1} の<a>{0}</a>"), ("Yes", "はい")].map(|(a, b)| (a.into(), b.into())).into();
        let page = "<p><t><a href=\"/x\"><v>Yes</v></a>\n of <v>{0} <t>Yes</t></v></t> <t>No <v>1</v></t></p>";
        assert_eq!(translate(page, &book), "<p>{0} はい の<a href=\"/x\">Yes</a> No 1</p>");
        assert_eq!(translate(page, &Phrasebook::new()), "<p><a href=\"/x\">Yes</a>\n of {0} Yes No 1</p>");
    }
}
