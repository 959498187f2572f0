//! The way to an upstream: a command and its environment, or a URL and its credentials.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use http::header::AUTHORIZATION;
use http::{HeaderName, Uri};
use indexmap::IndexMap;
use secrecy::{ExposeSecret, SecretString};
use sekimori_adapters::Mailbox;
use sekimori_core::Spanned;
use sekimori_upstream::{RestAdapterSettings, Transport};
use toml::Value;

use super::file::{Text, UpstreamFile};
use super::login::Login;
use super::raw::Raw;
use super::reader::{Place, Reader};
use super::secret::{Purpose, Secret};
use super::values;
use crate::problems::{Context, Problems, Result};

/// How the names of query parameters that carry a credential end.
const CREDENTIALS: [&str; 5] = ["key", "token", "secret", "password", "auth"];

/// The way to an upstream, with its secrets not yet fetched. Fetching them gives a `Transport`.
pub(super) enum Route {
    Command { command: Vec<Secret>, folder: Option<PathBuf>, env: Vec<(String, Secret)>, place: Place },
    Web(Box<Web>),
    Mail(Box<MailRoute>),
}

pub(super) struct Web {
    pub(super) url: Url,
    pub(super) headers: Vec<(HeaderName, Secret)>,
    pub(super) ca_file: Option<PathBuf>,
    pub(super) login: Option<Login>,
    pub(super) adapter: Option<Arc<dyn RestAdapterSettings>>,
    pub(super) place: Place,
}

/// An upstream's URL, which may be a secret because some services put the credential into it.
pub(super) enum Url {
    Plain(Uri),
    Secret(Secret),
}

/// The way to a mailbox. `mailbox` has an empty password until `password` is fetched.
pub(super) struct MailRoute {
    pub(super) mailbox: Mailbox,
    pub(super) password: Secret,
}

impl Route {
    pub(super) fn read(name: &Text, file: &UpstreamFile, reader: &mut Reader) -> Option<Route> {
        match (&file.command, &file.url) {
            (Some(words), None) => {
                if let Some(stray) = file.headers.keys().next().or(file.ca_file.as_ref()) {
                    reader.refuse(stray, "`headers` and `ca_file` go with `url`, not with `command`");
                }
                if let Some(stray) = Login::written(file).next() {
                    reader.refuse(&stray, "`basic` and `oauth` go with `url`, not with `command`");
                }
                let env = secrets(&file.env, Purpose::Variable, values::variable_name, reader);
                return Some(Route::Command {
                    command: command(words, reader)?,
                    folder: file.folder.as_ref().map(|path| reader.file(path).path),
                    env,
                    place: reader.place(words),
                });
            }
            (None, Some(text)) => {
                if let Some(stray) = file.env.keys().next().or(file.folder.as_ref()) {
                    reader.refuse(stray, "each of `env` and `folder` goes with `command`, not with `url`");
                }
                if file.sandbox.is_some() {
                    reader.refuse(text, "a `sandbox` goes with `command`, not with `url`");
                }
                let headers = secrets(&file.headers, Purpose::Header, header_name, reader);
                let ca_file = file.ca_file.as_ref().map(|path| reader.file(path).path);
                let login = Login::read(file, reader);
                let url = match text.get_ref().as_str() {
                    Some(plain) => Url::Plain(reader.parse(text, |_| url("url", plain))?),
                    None => Url::Secret(Secret::read(text, Purpose::Variable, reader)?),
                };
                return Some(Route::Web(Box::new(Web {
                    url,
                    headers,
                    ca_file,
                    login,
                    adapter: None,
                    place: reader.place(text),
                })));
            }
            (Some(_), Some(text)) => reader.refuse(text, "an upstream has a `command` or a `url`, not both"),
            (None, None) => reader.refuse(name, "an upstream needs a `command` or a `url`"),
        }
        None
    }

    /// The parts of its command or URL that are secrets.
    pub(super) fn hidden(&self) -> Result<Vec<SecretString>> {
        let words = match self {
            Route::Command { command, .. } => command.as_slice(),
            Route::Web(web) if let Url::Secret(url) = &web.url => std::slice::from_ref(url),
            _ => &[],
        };
        words.iter().filter(|word| !word.is_plain()).map(|word| Ok(word.fetch()?)).collect()
    }

    /// Fetches the route's secrets. `is_rest` is what the connector says of the upstream.
    pub(super) fn transport(&self, folder: &Path, is_rest: bool) -> Result<Transport> {
        match self {
            Route::Command { place, .. } if is_rest => {
                Err(place.problem("the connector is for a REST service, which needs a `url`, not a `command`").into())
            }
            Route::Command { command, env, folder: own, .. } => Ok(Transport::Stdio {
                command: command
                    .iter()
                    .map(|word| Ok(word.fetch()?.expose_secret().to_owned()))
                    .collect::<Result<_>>()?,
                folder: std::path::absolute(own.as_deref().unwrap_or(folder).join("."))
                    .context("cannot find the config's folder")?,
                env: fetch(env)?,
                sandbox: None,
            }),
            Route::Web(web) => web.transport(is_rest),
            Route::Mail(route) => {
                Ok(Transport::Custom(Arc::new(Mailbox { password: route.password.fetch()?, ..route.mailbox.clone() })))
            }
        }
    }
}

impl Web {
    fn has_credential(&self) -> bool {
        matches!(self.url, Url::Secret(_))
            || self.headers.iter().any(|(name, it)| name == AUTHORIZATION || !it.is_plain())
    }

    fn transport(&self, is_rest: bool) -> Result<Transport> {
        let url = match &self.url {
            Url::Plain(url) => url.clone(),
            Url::Secret(secret) => {
                url("url", secret.fetch()?.expose_secret()).map_err(|fault| self.place.problem(fault))?
            }
        };
        if is_rest && url.query().is_some() {
            return Err(self.place.problem("the `url` of a REST service is its base, and cannot have a query").into());
        }
        let mut headers = fetch(&self.headers)?;
        let ca_file = self.ca_file.clone();
        let mut oauth = None;
        match &self.login {
            Some(Login::Basic(basic)) => headers.push((AUTHORIZATION, basic.header()?)),
            Some(Login::OAuth(config)) => oauth = Some(Box::new(config.fetch()?)),
            // Clients save a server that wants a sign-in with nothing but its URL.
            None if !is_rest && !self.has_credential() => oauth = Some(Box::default()),
            None => {}
        }
        Ok(match is_rest {
            true => Transport::Rest { url, headers, ca_file, oauth, adapter: self.adapter.clone() },
            false => Transport::Http { url, headers, ca_file, oauth },
        })
    }
}

type Parsed<T> = std::result::Result<T, &'static str>;

pub(super) fn secrets<K, Described>(
    table: &IndexMap<Text, Raw<Described>>,
    purpose: Purpose,
    key: fn(&str) -> Parsed<K>,
    reader: &mut Reader,
) -> Vec<(K, Secret)> {
    let read = |(name, raw): (&Text, &Raw<Described>)| {
        reader.parse(name, |name| key(name)).zip(Secret::read(raw, purpose, reader))
    };
    table.iter().filter_map(read).collect()
}

pub(super) fn fetch<K: Clone>(secrets: &[(K, Secret)]) -> Result<Vec<(K, SecretString)>> {
    let mut problems = Problems::default();
    let fetch = |(key, secret): &(K, Secret)| Some((key.clone(), problems.keep(secret.fetch())?));
    let values = secrets.iter().filter_map(fetch).collect();
    problems.or(values)
}

/// The program is named in errors, so only an argument can be a secret.
fn command(raw: &Spanned<Value>, reader: &mut Reader) -> Option<Vec<Secret>> {
    let words = reader.parse(raw, |value| {
        let has_program = |words: &&Vec<Value>| words.first().and_then(Value::as_str).is_some_and(|it| !it.is_empty());
        let words =
            value.as_array().filter(has_program).filter(|words| words.iter().all(|it| it.is_str() || it.is_table()));
        words.ok_or("`command` must list a program and its arguments, such as [\"node\", \"server.js\"]")
    })?;
    words.iter().map(|word| Secret::read(&Spanned::new(raw.span(), word.clone()), Purpose::Variable, reader)).collect()
}

pub(super) fn header_name(text: &str) -> Parsed<HeaderName> {
    text.parse().map_err(|_| "this is not the name of an HTTP header")
}

/// Checks the URL that is written under `key`.
pub(super) fn url(key: &str, text: &str) -> std::result::Result<Uri, String> {
    let is_web = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https"));
    let url = text.parse().ok().filter(is_web).ok_or_else(|| format!("`{key}` must be an http:// or https:// URL"))?;
    if url.authority().is_some_and(|authority| authority.as_str().contains('@')) {
        return Err(format!("`{key}` holds a user name or password; put credentials in `headers`, `basic` or `oauth`"));
    }
    if url.scheme_str() == Some("http") && url.query().is_some_and(has_credential) {
        return Err(format!("this http:// `{key}` has a credential in its query; use https:// or `headers`"));
    }
    Ok(url)
}

fn has_credential(query: &str) -> bool {
    let mut names = query.split('&').filter_map(|pair| Some(pair.split_once('=')?.0.to_lowercase()));
    names.any(|name| CREDENTIALS.iter().any(|ending| name.ends_with(ending)))
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use std::fs;

    use sekimori_core::Source;
    use sekimori_upstream::RefreshToken;

    use super::*;
    use crate::config::reader::parse_toml;

    fn as_rest(keys: &str) -> std::result::Result<Transport, String> {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("secret"), "value").unwrap();
        let source = Source::new("config", format!("connector = 'c'\npolicy = 'p'\n{keys}"));
        let file: UpstreamFile = parse_toml(&source).unwrap();
        let mut reader = Reader::new(source, folder.path().into());
        let route = Route::read(&file.connector, &file, &mut reader).unwrap();
        route.transport(folder.path(), true).map_err(|problems| problems.to_string())
    }

    #[test]
    fn a_rest_service_needs_a_base_url() {
        for (keys, words) in [("command = ['x']", "needs a `url`"), ("url = 'https://a.example?b'", "a query")] {
            let error = as_rest(keys).err().unwrap();
            assert!(error.starts_with("config:3: ") && error.contains(words), "{error}");
        }
    }

    #[test]
    fn a_refresh_token_in_a_file_is_passed_by_its_path() {
        let keys = "url = 'https://a.example'\n[oauth]\ntoken_url = 'https://b.example'\nclient_id = 'app'\n\
                    client_secret.file = 'secret'\nrefresh_token.file";
        let Ok(Transport::Rest { oauth: Some(oauth), .. }) = as_rest(&format!("{keys} = 'secret'")) else {
            unreachable!("the settings are good")
        };
        assert!(matches!(oauth.refresh_token, Some(RefreshToken::File(path)) if path.ends_with("secret")));
        assert!(as_rest(&format!("{keys} = 'absent'")).err().unwrap().starts_with("config:8: cannot read"));
    }
}
