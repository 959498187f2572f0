//! One of a client's servers as an `[upstreams.NAME]`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use toml::Value;

use super::sandbox::{self, Launched, Sandboxed};
use super::secrets::{Secrets, holds_secret, is_set, may_be_secret};
use super::site::numbered;
use super::{OWNER, known, policy};
use crate::clients::{Client, Expanded, List, Server, names_secret};
use crate::output::toml_key as key;

/// Names that no upstream may have: the boundary's own, and Cedar's keywords.
const RESERVED: [&str; 13] =
    ["sekimori", "inbox", "models", "network", "else", "false", "has", "if", "in", "is", "like", "then", "true"];

const IN_OPEN_PROJECT: &str = "it works in whichever project the client has open; give it whole paths";

pub(super) struct Adopted {
    name: String,
    pub(super) connector: &'static str,
    settings: Vec<(String, Value)>,
}

impl Adopted {
    /// `own_folder` is the boundary's, or `None` if this machine cannot confine a server. The error says why the server
    /// is left where it is.
    pub(super) fn of(
        name: &str,
        server: &Server,
        list: &List,
        own_folder: Option<&Path>,
        secrets: &mut Secrets,
    ) -> Result<Adopted, &'static str> {
        let connector = known::connector_for(&server.command).map_or("opaque", |(connector, _)| connector);
        let mut adopted = Adopted { name: name.to_owned(), connector, settings: Vec::new() };
        match &server.url {
            Some(url) if server.command.is_empty() => adopted.reach(url, server, list, secrets)?,
            _ => adopted.launch(server, list, own_folder, secrets)?,
        }
        // These clients wait longer than Sekimori does, unless they are told otherwise.
        let usual = match list.client {
            Client::Codex => Some(Duration::from_secs(60)),
            Client::Gemini => Some(Duration::from_secs(600)),
            _ => None,
        };
        // A first start may include a download, so only a longer limit than the usual minute is kept.
        let start_timeout = server.start_timeout.filter(|it| it.as_secs() > 60);
        for (key, length) in [("timeout", server.timeout.or(usual)), ("start_timeout", start_timeout)] {
            adopted.settings.extend(length.map(|length| (key.into(), in_words(length).into())));
        }
        Ok(adopted)
    }

    fn reach(&mut self, url: &str, server: &Server, list: &List, secrets: &mut Secrets) -> Result<(), &'static str> {
        let url = list.expand(url);
        let is_web = |text: &str| url::Url::parse(text).is_ok_and(|url| ["http", "https"].contains(&url.scheme()));
        if matches!(&url, Expanded::Text(text) if !is_web(text)) {
            return Err("its `url` is no http:// or https:// address");
        }
        self.settings.push(("url".into(), secrets.keep(&format!("{}.url", self.name), url, holds_secret, false)));
        self.add_table("headers", &server.headers, list, secrets);
        Ok(())
    }

    fn launch(
        &mut self,
        server: &Server,
        list: &List,
        own_folder: Option<&Path>,
        secrets: &mut Secrets,
    ) -> Result<(), &'static str> {
        let known = |text: &str| {
            if let Expanded::Text(text) = list.expand(text) {
                Ok(text)
            } else {
                Err("a path of its has a variable that is not known")
            }
        };
        let folder = server
            .setting("cwd")
            .map(known)
            .transpose()?
            .map(|cwd| list.workspace.clone().unwrap_or_default().join(cwd));
        let folder = folder.or(list.workspace.clone());
        let needs_project = |word: &String| {
            let is_relative = [".", ".."].contains(&word.split('/').next().unwrap_or_default());
            (is_relative && folder.is_none()) || (word.contains("${workspace") && list.workspace.is_none())
        };
        // Given no folder, the filesystem server asks its client for roots.
        let wants_roots = known::connector_for(&server.command) == Some(("filesystem", server.command.len() - 1));
        if server.command.iter().chain(server.env.values()).any(needs_project)
            || folder.as_ref().is_some_and(|folder| folder.is_relative())
            || (wants_roots && folder.is_none())
        {
            return Err(IN_OPEN_PROJECT);
        }
        let mut words = vec![Value::from(known(server.command.first().map_or("", String::as_str))?)];
        // Cursor splits a command that has no `args`.
        if let [Value::String(line)] = words.as_slice()
            && server.command.len() == 1
            && line.contains(' ')
            && !PathBuf::from(line).exists()
        {
            return Err("its `command` is a whole line; move the arguments to `args`");
        }
        for (at, (before, word)) in server.command.iter().zip(server.command.iter().skip(1)).enumerate() {
            let follows_flag =
                before.starts_with('-') && names_secret(before) && !before.contains('=') && !word.starts_with("--");
            let label = format!("{}.argument{}", self.name, at + 1);
            words.push(secrets.keep(&label, list.expand(word), |text| follows_flag || holds_secret(text), false));
        }
        let mut env = match server.setting("envFile").map(known).transpose()? {
            Some(file) => read_variables(folder.clone().unwrap_or_default().join(file))?,
            None => IndexMap::new(),
        };
        env.extend(server.env.clone());
        let mut inherited = server.inherited.clone();
        if list.client.passes_variables() {
            inherited.extend(known::variables(server, self.connector));
        }
        for name in inherited.into_iter().filter(|name| is_set(name)) {
            let reference = format!("${{env:{name}}}");
            env.entry(name).or_insert(reference);
        }
        let sandboxed = own_folder.and_then(|own| {
            let memory_file = env.get("MEMORY_FILE_PATH").and_then(|text| known(text).ok());
            let launched = Launched {
                connector: self.connector,
                words: words.iter().map(|word| word.as_str().map(str::to_owned)).collect::<Option<_>>()?,
                folder: folder.as_deref().unwrap_or(own),
                memory_file: memory_file.as_deref(),
            };
            sandbox::for_server(launched, own)
        });
        let roots = folder.iter().filter(|_| wants_roots).map(|folder| vec![folder.display().to_string()]);
        let roots: Vec<_> = roots.map(|roots| ("roots".to_owned(), roots.into())).collect();
        if let Some(Sandboxed { words, settings }) = sandboxed {
            self.settings.push(("command".into(), words.into()));
            self.settings.extend(settings);
        } else {
            self.settings.push(("command".into(), words.into()));
            self.settings.extend(folder.map(|folder| ("folder".into(), folder.display().to_string().into())));
        }
        self.settings.extend(roots);
        self.add_table("env", &env, list, secrets);
        Ok(())
    }

    fn add_table(&mut self, table: &str, values: &IndexMap<String, String>, list: &List, secrets: &mut Secrets) {
        for (name, text) in values {
            let value = secrets.keep(
                &format!("{}.{name}", self.name),
                list.expand(text),
                |text| may_be_secret(name, text),
                table == "headers",
            );
            self.settings.push((format!("{table}.{}", key(name)), value));
        }
    }

    pub(super) fn table(&self) -> String {
        let mut table = format!("\n[upstreams.{}]\n", self.name);
        table.extend(self.settings.iter().map(|(key, value)| format!("{key} = {value}\n")));
        let connector = self.connector;
        let policy = policy::file(&self.name);
        table.extend([format!("connector = \"{connector}\"\nowner = \"{OWNER}\"\npolicy = \"{policy}\"\n")]);
        // The git server's tools begin with `git_` already.
        table + if self.connector == "git" && self.name == "git" { "prefix = false\n" } else { "" }
    }
}

fn read_variables(path: PathBuf) -> Result<IndexMap<String, String>, &'static str> {
    let variables = dotenvy::from_path_iter(path).and_then(Iterator::collect);
    variables.map_err(|_| "its `envFile` cannot be read")
}

fn in_words(length: Duration) -> String {
    if length.subsec_millis() == 0 { format!("{}s", length.as_secs()) } else { format!("{}ms", length.as_millis()) }
}

pub(super) fn free_name(given: &str, is_free: impl Fn(&str) -> bool) -> String {
    let letters = given.chars().filter(char::is_ascii_alphanumeric).skip_while(char::is_ascii_digit);
    let stem = Some(letters.take(28).collect::<String>().to_lowercase())
        .filter(|it| !it.is_empty())
        .unwrap_or("server".into());
    numbered(&stem, |name| is_free(name) && !RESERVED.contains(&name))
}
