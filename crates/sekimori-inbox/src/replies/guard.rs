//! What an automatic reply may not hold, wherever the model got it from. A false alarm only leaves the item to a person.

use std::sync::LazyLock;

use regex::RegexSet;
use sekimori_core::redact;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const LONGEST: usize = 1000;

/// A letter or digit of a script that puts spaces after its full stops.
macro_rules! spaced {
    () => {
        r"[\p{Alphabetic}\d--[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]]"
    };
}

const INVISIBLE: &str = "the draft holds an invisible character";
const LINK: &str = "the draft holds a link or a domain";
const MENTION: &str = "the draft holds a mention or markup";
const PADDING: &str = "the draft holds blank lines that would push the signature out of sight";

/// Each is tried on the text as it is, and as [`folded`] gives it.
const REFUSED: [(&str, &str); 11] = [
    (r"[\p{Other}\p{Separator}\p{Default_Ignorable_Code_Point}\u{2800}\u{FFFC}\u{1D159}--[\n \u{3000}]]", INVISIBLE),
    (r"(?i)[:][/\\]|[/\\]{2}|\b[a-z][a-z0-9+.\-]*:[!-~--:]|(?-u:\b)www(?-u:\b)|xn--", LINK),
    (r"(?i)(?:mailto|tel|sms|data|javascript|file|slack):", LINK),
    (r"\S\.+\p{Alphabetic}", LINK),
    (concat!(spaced!(), r"[。·・•∙۔܁܂٠ꓸ]", spaced!(), r"{2}|\S。(?:[a-z]{2}|(?:COM|NET|ORG|JP)(?-u:\b))"), LINK),
    (r"(?i)[\[({]\s*(?:\.|。|dot)\s*[\])}]|\w +\. *[a-z]{2}", LINK),
    (r"(?i)(?:\bdot|ドット|\w\.)\s*(?:com|net|org|io|jp|コム|ネット)(?:[^a-z]|$)", LINK),
    (r"\d+(?:[.。]\d+){3}", LINK),
    (r"[@<>]|&[a-z#]\w*;", MENTION),
    (r"#\p{Alphabetic}", MENTION),
    (r"(?:\n\s*){4}", PADDING),
];

pub(super) fn check(draft: &str) -> Result<(), &'static str> {
    static PATTERNS: LazyLock<Option<RegexSet>> = LazyLock::new(|| RegexSet::new(REFUSED.map(|(it, _)| it)).ok());
    let patterns = PATTERNS.as_ref().ok_or("the draft could not be checked")?;
    if draft.trim().is_empty() || draft.chars().count() > LONGEST {
        return Err("the draft is empty, or too long");
    }
    let found = [draft, &folded(draft)].into_iter().find_map(|text| patterns.matches(text).iter().next());
    match found.and_then(|position| REFUSED.get(position)) {
        Some((_, why)) => Err(why),
        None if has_placeholder(draft) || redact(&[draft]).concat() != draft => Err("the draft holds a secret"),
        None => Ok(()),
    }
}

/// What a reader sees: one width, no stray accents, and none of the marks that Slack turns into bold or code.
fn folded(draft: &str) -> String {
    // An ellipsis would become full stops, which read as a domain in Japanese.
    draft.replace('…', " ").nfkc().filter(|c| !is_combining_mark(*c) && !"*_~`".contains(*c)).collect()
}

pub(super) fn has_placeholder(text: &str) -> bool {
    text.contains("[secret]") || text.contains("[link present")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_replies_pass() {
        for draft in [
            "You're welcome! Glad it helped.",
            "The office opens at 9:30. It costs $12.50, and order #1234 ships on 2027-01-08.",
            "Note: Tuesday works.\nSee you then :)",
            "ありがとうございます。1月20日（水）15:00でお願いします。Slackでも連絡します。",
            "承知しました…確認します。　A案・B案のどちらでも大丈夫です 🙂",
        ] {
            assert_eq!(check(draft), Ok(()), "{draft}");
        }
    }

    #[test]
    fn links_mentions_and_invisible_characters_are_refused_in_any_width() {
        let links = "https://a.example/x|ｈｔｔｐｓ：／／ａ|see example.com|ｅｘａｍｐｌｅ．ｃｏｍ|example。com|example｡com|例え.jp|\
            例え。jp|пример.рф|example[.]com|example (dot) com|example dot com|example . com|example. com|エグザンプルドットコム|\
            192.0.2.1|１９２．０．２．１|//host/x|\\\\host\\x|mailto:a|連絡はtel:0312345678|slack://open|ⓔⓧ.ⓒⓞⓜ|i❤.ws|www example|\
            *example*.com|example.*com*|example.`ru`|(example).ru|example.\u{301}ru|exampleꓸru|例え。COM";
        let mentions = "@here|＠channel|﹫here|<!everyone>|＜!here＞|<@U123>|a@b|#general|＃総務|&lt;!here&gt;";
        let invisible = "a\u{200b}b|a\u{202e}b|a\u{feff}|a\u{e0041}|a\u{3164}|a\u{fe0f}|a\u{ad}b|a\u{2800}|a\u{a0}b|a\rb|a\u{2028}b";
        for (drafts, why) in [(links, LINK), (mentions, MENTION), (invisible, INVISIBLE)] {
            drafts.split('|').for_each(|draft| assert_eq!(check(draft), Err(why), "{draft:?}"));
        }
    }

    #[test]
    fn the_signature_cannot_be_pushed_out_of_sight() {
        assert_eq!(check("Hello,\n\nYes.\n\n\nRegards"), Ok(()));
        assert_eq!(check("Yes.\n \n\u{3000}\n\n."), Err(PADDING));
    }

    #[test]
    fn secrets_and_what_stands_for_them_are_refused() {
        for draft in ["Your password: Tr4in-Spot", "It is [secret]", "Open [link present]", "", &"a ".repeat(501)] {
            assert!(check(draft).is_err(), "{draft}");
        }
    }
}
