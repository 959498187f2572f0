//! HTML as text, with each link's address after its words. Styles are not applied, so hidden text shows.
//!
//! It works on tokens, in linear time, and wraps no line: redaction needs each value and address in one piece.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

use crate::LONGEST_BODY;

const BLOCKS: &str = "address article aside blockquote center dd div dl dt fieldset figure footer form \
    h1 h2 h3 h4 h5 h6 header hr li main nav ol p pre section table tr ul";

#[derive(Default)]
struct Page {
    text: String,
    /// The open link's address, and where its words start.
    link: Option<(String, usize)>,
    is_in_code: bool,
    is_preformatted: bool,
}

pub(super) fn to_text(html: &str) -> String {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut page = Page::default();
    for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
        match token {
            Token::StartTag(tag) => page.open(&tag),
            Token::EndTag(tag) => page.close(&tag.name),
            Token::String(text) if !page.is_in_code => page.write(&String::from_utf8_lossy(&text)),
            _ => {}
        }
        // Well past the bound, so that the message is still marked as cut.
        if page.text.len() > 2 * LONGEST_BODY {
            break;
        }
    }
    page.end_link();
    page.text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
}

impl Page {
    fn open(&mut self, tag: &StartTag<()>) {
        let attribute = |name: &[u8]| tag.attributes.get(name).map(|value| String::from_utf8_lossy(value));
        match tag.name.as_slice() {
            b"script" | b"style" | b"title" => self.is_in_code = true,
            b"br" => self.text.push('\n'),
            b"td" | b"th" => self.write(" "),
            b"img" => self.write(&attribute(b"alt").unwrap_or_default()),
            b"a" => {
                self.end_link();
                let address =
                    attribute(b"href").map(|it| it.trim().replace(['\t', '\n', '\r'], "").replace(' ', "%20"));
                self.link = address.filter(|it| !it.is_empty() && !it.starts_with('#')).map(|it| (it, self.text.len()));
            }
            name => {
                self.is_preformatted |= name == b"pre";
                self.end_line_at(name);
            }
        }
    }

    fn close(&mut self, name: &[u8]) {
        self.is_in_code = false;
        self.is_preformatted &= name != b"pre";
        match name {
            b"a" => self.end_link(),
            b"td" | b"th" => self.write(" "),
            _ => self.end_line_at(name),
        }
    }

    fn write(&mut self, words: &str) {
        for c in words.chars() {
            if self.is_preformatted || !(c.is_ascii_whitespace() || c == '\u{a0}') {
                self.text.push(c);
            } else if !self.text.is_empty() && !self.text.ends_with([' ', '\n']) {
                self.text.push(' ');
            }
        }
    }

    fn end_line_at(&mut self, tag: &[u8]) {
        if !self.text.ends_with('\n') && BLOCKS.split(' ').any(|block| block.as_bytes() == tag) {
            self.text.push('\n');
        }
    }

    fn end_link(&mut self) {
        let Some((address, start)) = self.link.take() else { return };
        if self.text.get(start..).map(str::trim) != Some(address.trim_start_matches("mailto:")) {
            self.write(&format!(" <{address}>"));
        }
    }
}
