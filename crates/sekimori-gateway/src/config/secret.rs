//! Secrets. The config says where each one is, and a command fetches only those that it uses.

use std::env::{self, VarError};
use std::fs;
use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};
use sekimori_core::{Problem, Spanned};
use toml::{Table, Value};

use super::reader::{Place, Reader};
use super::values;

const FORMS: &str = "{ env = \"NAME\" } or { file = \"path\" }";

/// What a value is for, which decides the forms that it may take.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// It may not stand in the config. The words name it in that error.
    Credential(&'static str),
    Variable,
    Header,
}

/// Where a secret is. Its value is read only by `fetch`.
pub(super) struct Secret {
    origin: Origin,
    prefix: String,
    pub(super) place: Place,
}

enum Origin {
    Plain(SecretString),
    Variable(String),
    File(PathBuf),
}

impl Secret {
    pub(super) fn read(raw: &Spanned<Value>, purpose: Purpose, reader: &mut Reader) -> Option<Secret> {
        let folder = reader.folder.clone();
        let (origin, prefix) = reader.parse(raw, |value| match (value, purpose) {
            (Value::Table(table), _) => reference(table, purpose, &folder),
            (_, Purpose::Credential(what)) => Err(format!("{what} may not stand in the config; use {FORMS}")),
            (Value::String(text), _) => Ok((Origin::Plain(text.as_str().into()), String::new())),
            _ => Err(format!("expected a string in quotes, {FORMS}")),
        })?;
        if let Origin::File(path) = &origin {
            reader.secret_files.push(path.clone());
        }
        Some(Secret { origin, prefix, place: reader.place(raw) })
    }

    /// A value that is no secret, where one could stand.
    pub(super) fn plain(text: &str, place: Place) -> Secret {
        Secret { origin: Origin::Plain(text.into()), prefix: String::new(), place }
    }

    /// The same secret, with `prefix` put before its value.
    pub(super) fn after(self, prefix: &str) -> Secret {
        Secret { prefix: prefix.to_owned(), ..self }
    }

    pub(super) fn is_plain(&self) -> bool {
        matches!(self.origin, Origin::Plain(_))
    }

    /// Its value, if that stands in the config.
    pub(super) fn plain_text(&self) -> Option<&str> {
        if let Origin::Plain(text) = &self.origin { Some(text.expose_secret()) } else { None }
    }

    pub(super) fn file(&self) -> Option<&Path> {
        match &self.origin {
            Origin::File(path) => Some(path),
            Origin::Plain(_) | Origin::Variable(_) => None,
        }
    }

    pub(super) fn fetch(&self) -> Result<SecretString, Problem> {
        let found = match &self.origin {
            Origin::Plain(text) => return Ok(text.clone()),
            Origin::Variable(name) => from_variable(name),
            Origin::File(path) => from_file(path),
        };
        let value = found.map_err(|message| self.place.problem(message))?;
        Ok(format!("{}{value}", self.prefix).into())
    }
}

fn reference(table: &Table, purpose: Purpose, folder: &Path) -> Result<(Origin, String), String> {
    let mut origins = Vec::new();
    let mut prefix = String::new();
    for (key, value) in table {
        let text = || value.as_str().ok_or_else(|| format!("`{key}` must be a string"));
        match key.as_str() {
            "env" => origins.push(Origin::Variable(values::variable_name(text()?)?)),
            "file" => origins.push(Origin::File(folder.join(text()?))),
            "prefix" if purpose == Purpose::Header => prefix = text()?.to_owned(),
            "prefix" => return Err("only a header takes a `prefix`".into()),
            _ => return Err(format!("unknown key `{}`; a secret is {FORMS}", key.escape_debug())),
        }
    }
    let [origin] = origins.try_into().map_err(|_| format!("a secret is either {FORMS}"))?;
    Ok((origin, prefix))
}

fn from_variable(name: &str) -> Result<String, String> {
    let state = match env::var(name) {
        Ok(value) if !value.is_empty() => return Ok(value),
        Ok(_) => "empty",
        Err(VarError::NotPresent) => "not set",
        Err(VarError::NotUnicode(_)) => "not UTF-8",
    };
    Err(format!("the environment variable {name} is {state}"))
}

fn from_file(path: &Path) -> Result<String, String> {
    let name = path.display();
    let text = fs::read_to_string(path).map_err(|error| format!("cannot read {name}: {error}"))?;
    match text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']) {
        "" => Err(format!("the file {name} is empty")),
        value => Ok(value.to_owned()),
    }
}
