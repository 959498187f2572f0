//! Keeps what may be a secret out of the config. A setting is one unless it plainly is not; an argument, if it looks it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use indexmap::IndexMap;
use toml::{Table, Value};

use crate::clients::{Expanded, names_secret};

/// Letters and digits in a row, from which on they may be a key.
const KEY_LENGTH: usize = 16;

/// Those of one server.
pub(super) struct Secrets {
    /// The config's.
    folder: PathBuf,
    /// By file. `Err` has the setting whose value only its owner knows.
    files: IndexMap<String, Result<String, String>>,
    variables: BTreeSet<String>,
}

impl Secrets {
    pub(super) fn new(folder: &Path) -> Secrets {
        Secrets { folder: folder.to_owned(), files: IndexMap::new(), variables: BTreeSet::new() }
    }

    /// A value as the config gives it. `label` says whose it is, as in `crm.API_KEY`.
    pub(super) fn keep(
        &mut self,
        label: &str,
        value: Expanded,
        is_secret: impl Fn(&str) -> bool,
        takes_prefix: bool,
    ) -> Value {
        let secret = match value {
            Expanded::Text(text) if text.is_empty() || !is_secret(&text) => return text.into(),
            Expanded::Text(text) => Ok(text),
            Expanded::Variable { prefix, name } if prefix.is_empty() || (takes_prefix && !holds_secret(&prefix)) => {
                self.variables.insert(name.clone());
                let prefix = (!prefix.is_empty()).then(|| ("prefix".to_owned(), prefix.into()));
                return Table::from_iter([("env".to_owned(), name.into())].into_iter().chain(prefix)).into();
            }
            Expanded::Variable { .. } | Expanded::Unknown => Err(label.to_owned()),
        };
        let plain = label.replace(|it: char| !it.is_ascii_alphanumeric() && !"._-".contains(it), "_");
        let mut file = format!("secrets/{plain}");
        // Some disks do not tell upper from lower case.
        while self.files.keys().any(|taken| taken.eq_ignore_ascii_case(&file)) {
            file.push('_');
        }
        self.files.insert(file.clone(), secret);
        Table::from_iter([("file".to_owned(), file.into())]).into()
    }

    /// The files whose values the client's entry held.
    pub(super) fn files(&self) -> impl Iterator<Item = (String, String)> {
        self.files.iter().filter_map(|(name, text)| Some((name.clone(), text.clone().ok()?)))
    }

    /// The files that the user must fill, and that are not there yet.
    pub(super) fn empty_files(&self) -> impl Iterator<Item = String> {
        self.unknown().filter(|(file, _)| !self.folder.join(file).exists()).map(|(file, _)| file.clone())
    }

    /// What the user must do before the server can start, if anything.
    pub(super) fn still_needed(&self) -> Option<String> {
        let is_empty = |file: &str| fs::read_to_string(self.folder.join(file)).unwrap_or_default().trim().is_empty();
        let files = self.unknown().filter(|(file, _)| is_empty(file));
        let files = files.map(|(file, label)| format!("put the whole value of {label} into {file}"));
        let unset = self.variables.iter().filter(|name| !is_set(name));
        let steps: Vec<_> = files.chain(unset.map(|name| format!("set the environment variable {name}"))).collect();
        (!steps.is_empty()).then(|| steps.join(", and "))
    }

    fn unknown(&self) -> impl Iterator<Item = (&String, &String)> {
        self.files.iter().filter_map(|(file, text)| Some((file, text.as_ref().err()?)))
    }
}

pub(super) fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty())
}

/// Whether the value of a variable or a header could be a secret: anything but a path, a number or a switch.
pub(super) fn may_be_secret(name: &str, text: &str) -> bool {
    let is_plain =
        text.starts_with('/') || text.starts_with("./") || text.parse::<u16>().is_ok() || text.parse::<bool>().is_ok();
    !is_plain || names_secret(name) || holds_secret(text)
}

/// Whether an argument or a URL seems to have a secret in it.
pub(crate) fn holds_secret(text: &str) -> bool {
    let is_key = |run: &str| {
        run.len() >= KEY_LENGTH && run.contains(|it: char| it.is_ascii_digit()) && run.contains(char::is_alphabetic)
    };
    let in_url = url::Url::parse(text)
        .is_ok_and(|url| !url.username().is_empty() || url.password().is_some() || url.query().is_some());
    let is_setting = text.split_once(['=', ':']).is_some_and(|(name, value)| names_secret(name) && !value.is_empty());
    in_url
        || is_setting
        || text.split(|it: char| !it.is_ascii_alphanumeric()).any(is_key)
        || sekimori_core::redact(&[text]) != [text]
}
