//! The way to an upstream: a command and its environment, or a URL and its headers.

use std::path::{Path, PathBuf};

use http::{HeaderName, Uri};
use indexmap::IndexMap;
use secrecy::SecretString;
use sekimori_upstream::Transport;
use toml::Value;

use super::file::{Raw, Text, UpstreamFile};
use super::reader::Reader;
use super::secret::{Purpose, Secret};
use super::values;
use crate::problems::{Context, Problems, Result};

/// How the names of query parameters that carry a credential end.
const CREDENTIALS: [&str; 5] = ["key", "token", "secret", "password", "auth"];

pub(super) enum Route {
    Command { command: Vec<String>, env: Vec<(String, Secret)> },
    Url { url: Uri, headers: Vec<(HeaderName, Secret)>, ca_file: Option<PathBuf> },
}

impl Route {
    pub(super) fn read(name: &Text, file: &UpstreamFile, reader: &mut Reader) -> Option<Route> {
        match (&file.command, &file.url) {
            (Some(words), None) => {
                if let Some(stray) = file.headers.keys().next().or(file.ca_file.as_ref()) {
                    reader.refuse(stray, "`headers` and `ca_file` go with `url`, not with `command`");
                }
                let env = secrets(&file.env, Purpose::Variable, values::variable_name, reader);
                return Some(Route::Command { command: reader.parse(words, command)?, env });
            }
            (None, Some(text)) => {
                if let Some(stray) = file.env.keys().next() {
                    reader.refuse(stray, "`env` goes with `command`, not with `url`");
                }
                let headers = secrets(&file.headers, Purpose::Header, header_name, reader);
                let ca_file = file.ca_file.as_ref().map(|path| reader.file(path).path);
                return Some(Route::Url { url: reader.parse(text, |text| url(text))?, headers, ca_file });
            }
            (Some(_), Some(text)) => reader.refuse(text, "an upstream has a `command` or a `url`, not both"),
            (None, None) => reader.refuse(name, "an upstream needs a `command` or a `url`"),
        }
        None
    }

    /// Fetches the route's secrets.
    pub(super) fn transport(&self, folder: &Path) -> Result<Transport> {
        Ok(match self {
            Route::Command { command, env } => Transport::Stdio {
                command: command.clone(),
                folder: std::path::absolute(folder.join(".")).context("cannot find the config's folder")?,
                env: fetch(env)?,
            },
            Route::Url { url, headers, ca_file } => {
                Transport::Http { url: url.clone(), headers: fetch(headers)?, ca_file: ca_file.clone() }
            }
        })
    }
}

type Parsed<T> = std::result::Result<T, &'static str>;

fn secrets<K>(
    table: &IndexMap<Text, Raw>,
    purpose: Purpose,
    key: fn(&str) -> Parsed<K>,
    reader: &mut Reader,
) -> Vec<(K, Secret)> {
    let read =
        |(name, raw): (&Text, &Raw)| reader.parse(name, |name| key(name)).zip(Secret::read(raw, purpose, reader));
    table.iter().filter_map(read).collect()
}

fn fetch<K: Clone>(secrets: &[(K, Secret)]) -> Result<Vec<(K, SecretString)>> {
    let mut problems = Problems::default();
    let fetch = |(key, secret): &(K, Secret)| Some((key.clone(), problems.keep(secret.fetch())?));
    let values = secrets.iter().filter_map(fetch).collect();
    problems.or(values)
}

fn command(value: &Value) -> Parsed<Vec<String>> {
    let words: Option<Vec<String>> = value.clone().try_into().ok();
    words
        .filter(|words| words.first().is_some_and(|program| !program.is_empty()))
        .ok_or("`command` must list a program and its arguments, such as [\"node\", \"server.js\"]")
}

fn header_name(text: &str) -> Parsed<HeaderName> {
    text.parse().map_err(|_| "this is not the name of an HTTP header")
}

fn url(text: &str) -> Parsed<Uri> {
    let is_web = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https"));
    let url = text.parse().ok().filter(is_web).ok_or("`url` must be an http:// or https:// URL")?;
    if url.authority().is_some_and(|authority| authority.as_str().contains('@')) {
        return Err("`url` holds a user name or password; put credentials in `headers`");
    }
    if url.scheme_str() == Some("http") && url.query().is_some_and(has_credential) {
        return Err("this http:// `url` has a credential in its query; use https:// or `headers`");
    }
    Ok(url)
}

fn has_credential(query: &str) -> bool {
    let mut names = query.split('&').filter_map(|pair| Some(pair.split_once('=')?.0.to_lowercase()));
    names.any(|name| CREDENTIALS.iter().any(|ending| name.ends_with(ending)))
}
