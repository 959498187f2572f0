//! Checks the config's values and collects every mistake at its line. The line itself is never
//! quoted: it, or its neighbour, may hold a credential.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;

use indexmap::IndexMap;
use sekimori_core::{Problem, Source, Spanned};

use super::file::Text;
use crate::problems::Problems;

/// Where in the config something was written.
#[derive(Clone)]
pub(super) struct Place {
    source: Source,
    span: Range<usize>,
}

impl Place {
    pub(super) fn problem(&self, message: impl Into<String>) -> Problem {
        Problem::new(Problem::at(&self.source, self.span.clone(), message).to_string())
    }
}

/// A file that the config names. Only the commands that use it read it.
pub(super) struct NamedFile {
    pub(super) path: PathBuf,
    pub(super) place: Place,
}

impl NamedFile {
    pub(super) fn read(&self) -> Result<Source, Problem> {
        let name = self.path.display().to_string();
        match fs::read_to_string(&self.path) {
            Ok(text) => Ok(Source::new(name, text)),
            Err(error) => Err(self.place.problem(format!("cannot read {name}: {error}"))),
        }
    }
}

/// Collects the problems and the named files while the config's values are checked.
pub(super) struct Reader {
    pub(super) source: Source,
    /// Where relative paths start.
    pub(super) folder: PathBuf,
    pub(super) problems: Problems,
    /// Every file that is named, for `doctor`.
    pub(super) files: Vec<PathBuf>,
    pub(super) secret_files: Vec<PathBuf>,
}

impl Reader {
    pub(super) fn new(source: Source, folder: PathBuf) -> Reader {
        Reader { source, folder, problems: Problems::default(), files: Vec::new(), secret_files: Vec::new() }
    }

    pub(super) fn place<T>(&self, value: &Spanned<T>) -> Place {
        Place { source: self.source.clone(), span: value.span() }
    }

    /// Notes a problem at the line of `value`.
    pub(super) fn refuse<T>(&mut self, value: &Spanned<T>, message: impl Into<String>) {
        self.problems.add(self.place(value).problem(message));
    }

    /// Checks a value. If that fails, it notes the problem and returns `None`.
    pub(super) fn parse<'a, T, U, E: Into<String>>(
        &mut self,
        value: &'a Spanned<T>,
        parse: impl FnOnce(&'a T) -> Result<U, E>,
    ) -> Option<U> {
        parse(value.get_ref()).map_err(|message| self.refuse(value, message)).ok()
    }

    /// Checks a value that may be absent. `None` means that it is absent, or that a problem was noted.
    pub(super) fn optional<T, E: Into<String>>(
        &mut self,
        text: &Option<Text>,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        self.parse(text.as_ref()?, |text| parse(text))
    }

    /// Checks each text of a list, and returns those that pass.
    pub(super) fn each<T, E: Into<String>>(&mut self, texts: &[Text], parse: impl Fn(&str) -> Result<T, E>) -> Vec<T> {
        texts.iter().filter_map(|text| self.parse(text, |text| parse(text))).collect()
    }

    /// Reads each entry of a table of names, and returns those that pass.
    pub(super) fn table<F, T>(
        &mut self,
        table: &IndexMap<Text, F>,
        read: impl Fn(&Text, &F, &mut Reader) -> Option<T>,
    ) -> Vec<T> {
        table.iter().filter_map(|(name, entry)| read(name, entry, self)).collect()
    }

    /// Notes a problem for each of `names` that is not among those `declared` elsewhere in the config.
    pub(super) fn known<'a>(
        &mut self,
        names: &[Text],
        what: &str,
        declared: impl Iterator<Item = &'a Text>,
    ) -> Vec<String> {
        let declared: Vec<_> = declared.map(|name| name.get_ref().as_str()).collect();
        for name in names.iter().filter(|name| !declared.contains(&name.get_ref().as_str())) {
            let problem = self.place(name).problem(format!("unknown {what} `{name}`"));
            self.problems.keep::<()>(Err(problem.suggest(name.get_ref(), declared.iter().copied())));
        }
        names.iter().map(|name| name.get_ref().clone()).collect()
    }

    /// Resolves a path against the config's folder, and remembers that the config names it.
    pub(super) fn file(&mut self, path: &Text) -> NamedFile {
        if path.get_ref().is_empty() {
            self.refuse(path, "this path is empty");
        }
        let file = NamedFile { path: self.folder.join(path.get_ref()), place: self.place(path) };
        self.files.push(file.path.clone());
        file
    }
}

/// Reads TOML into `T`, leaving out the value that a type error would quote.
pub(super) fn parse_toml<T: serde::de::DeserializeOwned>(source: &Source) -> Result<T, Problem> {
    toml::from_str(source.text()).map_err(|error| {
        let place = Place { source: source.clone(), span: error.span().unwrap_or(0..0) };
        let message = error.message();
        if let Some(unseen) = source.unseen_character(&place.span) {
            return place.problem(unseen);
        }
        if let Some(rest) = message.strip_prefix("unknown field `") {
            let mut names = rest.split('`').step_by(2);
            let key = names.next().unwrap_or_default();
            let known = names.filter(|name| !name.is_empty());
            return place.problem(format!("unknown key `{}`", key.escape_debug())).suggest(key, known);
        }
        match message.rsplit_once(", expected ") {
            Some((found, expected)) if found.starts_with("invalid type") => {
                place.problem(format!("wrong type of value: expected {expected}"))
            }
            _ => place.problem(message.replace("missing field", "missing key")),
        }
    })
}
