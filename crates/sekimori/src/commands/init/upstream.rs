//! One of a client's servers as an `[upstreams.NAME]`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use toml::Value;

use super::OWNER;
use super::sandbox::{self, Launched, Sandboxed};
use super::secrets::{Secrets, holds_secret, may_be_secret};
use crate::clients::{Expanded, List, Server, names_secret};
use crate::output::toml_key as key;

/// A package or program, and the bundled connector for it.
const KNOWN: [(&str, &str); 7] = [
    ("server-filesystem", "filesystem"),
    ("mcp-server-filesystem", "filesystem"),
    ("server-memory", "memory"),
    ("mcp-server-memory", "memory"),
    ("mcp-server-git", "git"),
    ("mcp_server_git", "git"),
    ("mcp-atlassian", "mcp-atlassian"),
];
/// Names that no upstream may have: the boundary's own, and Cedar's keywords.
const RESERVED: [&str; 13] =
    ["sekimori", "inbox", "models", "network", "else", "false", "has", "if", "in", "is", "like", "then", "true"];

/// The error says why a server is left where it is.
pub(super) type Adoption = Result<Adopted, &'static str>;

pub(super) struct Adopted {
    pub(super) name: String,
    pub(super) connector: &'static str,
    pub(super) has_sandbox: bool,
    settings: Vec<(String, Value)>,
}

impl Adopted {
    /// `own_folder` is the boundary's. It is `None` if this machine cannot confine a server.
    pub(super) fn of(
        server: &Server,
        list: &List,
        own_folder: Option<&Path>,
        names: &mut BTreeSet<String>,
        secrets: &mut Secrets,
    ) -> Adoption {
        let is_old = server.setting("type") == Some("sse")
            || server.url.as_ref().is_some_and(|url| url.trim_end_matches('/').ends_with("/sse"));
        let causes = [
            (server.is_disabled(), "it is disabled"),
            (server.is_sekimori(), "it is Sekimori already"),
            (is_old, "it speaks the old SSE transport"),
            (
                ["oauth", "auth", "headersHelper"].iter().any(|key| server.entry.get(key).is_some()),
                "the client signs in to it",
            ),
            (server.command.is_empty() && server.url.is_none(), "it has no `command` and no `url`"),
        ];
        causes.into_iter().find(|cause| cause.0).map_or(Ok(()), |(_, why)| Err(why))?;
        let name = free_name(&server.name, names);
        let mut own = secrets.clone();
        let mut adopted =
            Adopted { connector: connector_for(&server.command), name, has_sandbox: false, settings: Vec::new() };
        match &server.url {
            Some(url) if server.command.is_empty() => adopted.reach(url, server, list, &mut own),
            _ => adopted.launch(server, list, own_folder, &mut own)?,
        }
        names.insert(adopted.name.clone());
        *secrets = own;
        Ok(adopted)
    }

    fn reach(&mut self, url: &str, server: &Server, list: &List, secrets: &mut Secrets) {
        self.settings
            .push(("url".into(), secrets.keep(&format!("{}.url", self.name), list.expand(url), holds_secret, false)));
        self.add_table("headers", &server.headers, list, secrets);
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
        self.has_sandbox = sandboxed.is_some();
        if let Some(Sandboxed { words, settings }) = sandboxed {
            self.settings.push(("command".into(), words.into()));
            self.settings.extend(settings);
        } else {
            self.settings.push(("command".into(), words.into()));
            self.settings.extend(folder.map(|folder| ("folder".into(), folder.display().to_string().into())));
        }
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

    pub(super) fn policy_file(&self) -> String {
        format!("policies/{}.cedar", self.name)
    }

    pub(super) fn table(&self) -> String {
        let mut table = format!("\n[upstreams.{}]\n", self.name);
        table.extend(self.settings.iter().map(|(key, value)| format!("{key} = {value}\n")));
        let connector = self.connector;
        let policy = self.policy_file();
        table.extend([format!("connector = \"{connector}\"\nowner = \"{OWNER}\"\npolicy = \"{policy}\"\n")]);
        // The git server's tools begin with `git_` already.
        table + if self.connector == "git" && self.name == "git" { "prefix = false\n" } else { "" }
    }
}

fn read_variables(path: PathBuf) -> Result<IndexMap<String, String>, &'static str> {
    let variables = dotenvy::from_path_iter(path).and_then(Iterator::collect);
    variables.map_err(|_| "its `envFile` cannot be read")
}

/// The filesystem connector looks at the server's files itself, which it cannot do into a container.
fn connector_for(command: &[String]) -> &'static str {
    let is_elsewhere =
        command.first().is_some_and(|it| ["docker", "podman", "ssh"].iter().any(|program| it.ends_with(program)));
    let parts = || command.iter().flat_map(|word| word.split(['/', '@', '=', ':', '[']));
    let found = KNOWN.iter().find(|(package, _)| parts().any(|part| part == *package)).map(|(_, connector)| *connector);
    found.filter(|connector| !is_elsewhere || *connector != "filesystem").unwrap_or("opaque")
}

fn free_name(given: &str, taken: &BTreeSet<String>) -> String {
    let letters = given.chars().filter(char::is_ascii_alphanumeric).skip_while(char::is_ascii_digit);
    let stem = Some(letters.take(28).collect::<String>().to_lowercase())
        .filter(|it| !it.is_empty())
        .unwrap_or("server".into());
    let mut names = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}{number}")));
    names.find(|name| !taken.contains(name) && !RESERVED.contains(&name.as_str())).unwrap_or_default()
}
