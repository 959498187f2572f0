//! Load errors and warnings that point at a line of the operator's own files.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use miette::{Diagnostic, LabeledSpan, NamedSource, Severity, SourceCode};
use serde::de::DeserializeOwned;

/// A named text: a config, a connector or a policy.
#[derive(Clone, Debug)]
pub struct Source(Arc<NamedSource<String>>);

impl Source {
    /// `name` is what errors call the text, usually its path.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let text: String = text.into();
        // Windows editors open a file with a byte-order mark, which Cedar's parser rejects.
        let text = text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text);
        Self(Arc::new(NamedSource::new(name.into(), text)))
    }

    /// What errors call the text.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// The text, without a byte-order mark.
    pub fn text(&self) -> &str {
        self.0.inner()
    }

    /// `file:line` of a byte offset.
    pub fn place(&self, offset: usize) -> String {
        let line = self.text().bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
        format!("{}:{line}", self.name())
    }

    /// Names a character at a syntax error that looks like another, or like nothing. Pasting from a web page brings
    /// them. One inside quotes is the author's own business.
    pub fn unseen_character(&self, span: &Range<usize>) -> Option<String> {
        let rest = self.text().get(span.start..)?.lines().next()?;
        let word = rest.split(['"', '\'', '#']).next()?;
        let near = word.char_indices().take_while(|(at, _)| *at <= span.len());
        let (character, name) = near.into_iter().find_map(|(_, character)| match character {
            '\u{a0}' | '\u{202f}' => Some((character, "a no-break space")),
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => Some((character, "an invisible character")),
            '\u{2018}' | '\u{2019}' | '\u{201c}' | '\u{201d}' => Some((character, "a curly quote")),
            _ if character.is_whitespace() && !character.is_ascii() => Some((character, "an unusual space")),
            _ => None,
        })?;
        Some(format!("this line has {name} (U+{:04X}); delete it, and type what was meant", u32::from(character)))
    }
}

/// Something wrong with what was loaded. It displays as `file:line: message`.
#[derive(Clone, Debug)]
pub struct Problem {
    message: String,
    place: Option<(Source, Range<usize>)>,
    hint: Option<String>,
    severity: Severity,
}

impl Problem {
    /// An error that points at no file.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), place: None, hint: None, severity: Severity::Error }
    }

    /// An error at a range of bytes in a file.
    pub fn at(source: &Source, span: Range<usize>, message: impl Into<String>) -> Self {
        Self { place: Some((source.clone(), span)), ..Self::new(message) }
    }

    /// Adds a line that says how to mend it.
    pub fn hint(self, text: impl Into<String>) -> Self {
        Self { hint: Some(text.into()), ..self }
    }

    /// Hints at the known name nearest to `wrong`, or lists them all if none is near.
    pub fn suggest<'a>(self, wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let mut known: Vec<&str> = known.into_iter().collect();
        known.sort_unstable();
        known.dedup();
        let distance = |name: &str| strsim::osa_distance(&wrong.to_lowercase(), &name.to_lowercase());
        match known.iter().min_by_key(|name| distance(name)) {
            Some(near) if distance(near) <= 2 => self.hint(format!("did you mean `{near}`?")),
            Some(_) => self.hint(format!("the known ones are: {}", known.join(", "))),
            None => self.hint("none is declared"),
        }
    }

    /// Makes it a warning, which does not keep the files from loading.
    pub fn warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    /// Restates a library's diagnostic about `source`, at `fallback` if it points nowhere.
    pub(crate) fn restate(source: &Source, error: &dyn Diagnostic, fallback: Range<usize>) -> Self {
        let label = error.labels().and_then(|mut labels| labels.next());
        let span = label.as_ref().map_or(fallback, |label| label.offset()..label.offset() + label.len());
        let hint = error.help().map(|help| help.to_string());
        let hint = hint.or_else(|| label?.label().map(str::to_owned));
        Self { hint: source.unseen_character(&span).or(hint), ..Self::at(source, span, error.to_string()) }
    }

    pub(crate) fn span(&self) -> Option<Range<usize>> {
        self.place.as_ref().map(|(_, span)| span.clone())
    }

    /// The text that it points at.
    pub(crate) fn quoted(&self) -> Option<&str> {
        self.place.as_ref().and_then(|(source, span)| source.text().get(span.clone()))
    }

    pub(crate) fn reworded(self, change: impl FnOnce(&str) -> String) -> Self {
        Self { message: change(&self.message), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((source, span)) = &self.place {
            write!(f, "{}: ", source.place(span.start))?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}

impl Diagnostic for Problem {
    fn severity(&self) -> Option<Severity> {
        Some(self.severity)
    }

    fn help<'a>(&'a self) -> Option<Box<dyn fmt::Display + 'a>> {
        Some(Box::new(self.hint.as_ref()?))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        let (source, _) = self.place.as_ref()?;
        Some(&*source.0)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let (_, span) = self.place.as_ref()?;
        Some(Box::new(std::iter::once(LabeledSpan::underline(span.clone()))))
    }
}

/// Reads a TOML file, reporting a mistake at its line.
pub fn parse_toml<T: DeserializeOwned>(source: &Source) -> Result<T, Problem> {
    toml::from_str(source.text()).map_err(|error| {
        let span = error.span().unwrap_or(0..0);
        let message = source.unseen_character(&span).unwrap_or_else(|| error.message().to_owned());
        Problem::at(source, span, message)
    })
}
