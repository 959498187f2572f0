//! MCP clients' lists of servers: where clients keep them, what they say, and how they are edited.

mod edit;
mod kinds;
mod limits;
mod server;
mod variables;

use std::fs;
use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use sekimori_core::Source;
use sekimori_gateway::{Context, Problems, Result};
use serde_json::Value;

pub(crate) use self::edit::write_whole;
pub(crate) use self::kinds::{Client, project_files, user_files};
pub(crate) use self::limits::ToolFilter;
pub(crate) use self::server::Server;
pub(crate) use self::variables::Expanded;

/// Most clients'; VS Code's `mcp.json`; its `settings.json` in two spellings; Codex's; opencode's.
const LISTS: [&[&str]; 6] =
    [&["mcpServers"], &["servers"], &["mcp", "servers"], &["mcp.servers"], &["mcp_servers"], &["mcp"]];

pub(crate) struct ClientFile {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    pub(crate) lists: Vec<List>,
    document: Value,
}

pub(crate) struct List {
    pub(crate) client: Client,
    /// Where in the file it is.
    pub(crate) keys: Vec<String>,
    /// The project that it belongs to, where its commands run.
    pub(crate) workspace: Option<PathBuf>,
    pub(crate) servers: Vec<Server>,
    /// If the client starts only servers of certain names, those names.
    pub(crate) allowed: Option<Vec<String>>,
}

impl ClientFile {
    /// The user's files, and those of the project in the current folder.
    pub(crate) fn usual_places() -> Vec<PathBuf> {
        let found = user_files().into_iter().chain(project_files(Path::new(".")));
        found.filter_map(|path| path.canonicalize().ok()).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    pub(crate) fn read(path: &Path) -> Result<ClientFile> {
        let text = fs::read_to_string(path).context(format!("cannot read {}", path.display()))?;
        let document = parse(path, &text)?;
        let path = std::path::absolute(path).context(path.display())?;
        let mut file = ClientFile { path, text, lists: Vec::new(), document };
        let workspace = kinds::workspace_of(&file.path);
        let mut places: Vec<(Vec<String>, _)> =
            LISTS.iter().map(|keys| (keys.iter().map(|key| key.to_string()).collect(), workspace.clone())).collect();
        // Claude Code keeps each project's own in the user's file.
        for folder in file.projects() {
            places.push((vec!["projects".into(), folder.display().to_string(), "mcpServers".into()], Some(folder)));
        }
        file.lists = places.into_iter().filter_map(|(keys, workspace)| file.list(keys, workspace)).collect();
        Ok(file)
    }

    /// The folders in which the client has been used, if it keeps them in this file.
    pub(crate) fn projects(&self) -> Vec<PathBuf> {
        let projects = self.document.get("projects").and_then(Value::as_object).into_iter().flatten();
        projects.map(|(folder, _)| folder.into()).collect()
    }

    /// What the file has under `name`, in the list at `keys`.
    pub(crate) fn entry(&self, keys: &[String], name: &str) -> Option<&Value> {
        self.at(keys)?.get(name)
    }

    fn at(&self, keys: &[String]) -> Option<&Value> {
        keys.iter().try_fold(&self.document, |inner, key| inner.get(key))
    }

    fn list(&self, keys: Vec<String>, workspace: Option<PathBuf>) -> Option<List> {
        let entries = self.at(&keys)?.as_object().filter(|it| !it.is_empty())?;
        let client = Client::of(&self.path, &keys, entries);
        // Other clients keep settings under `mcp`, and so does a newer opencode, whose list is one level down.
        if keys == ["mcp"] && (client != Client::Opencode || entries.contains_key("servers")) {
            return None;
        }
        let servers = entries.iter().map(|(name, entry)| Server::of(client, name, entry)).collect();
        let mut list = List { client, keys, workspace, servers, allowed: None };
        limits::apply(&mut list, self);
        Some(list)
    }
}

/// Whether the name of a variable, a header or a flag says that its value is a secret.
pub(crate) fn names_secret(name: &str) -> bool {
    let words = ["auth", "cookie", "credential", "dsn", "key", "pass", "pwd", "secret", "token"];
    words.iter().any(|word| name.to_lowercase().contains(word))
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "toml")
}

/// An error gives only the place, as the parser's own words could quote a credential.
fn parse(path: &Path, text: &str) -> Result<Value> {
    let (name, source) = (path.display(), Source::new("", text));
    if is_toml(path) {
        return toml::from_str(source.text()).map_err(|error| {
            let before = error.span().and_then(|span| source.text().get(..span.start)).unwrap_or_default();
            Problems::one(format!("{name}:{}: this is not valid TOML", before.matches('\n').count() + 1))
        });
    }
    jsonc_parser::parse_to_serde_value(source.text(), &options()).map_err(|error| {
        let (line, column) = (error.line_display(), error.column_display());
        Problems::one(format!("{name}:{line}: this is not valid JSON, at column {column}"))
    })
}

/// What the clients themselves take, so that a slip of the keyboard is not guessed at.
fn options() -> ParseOptions {
    ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    }
}

/// The strings of a list. Anything else has none.
fn strings(list: Option<&Value>) -> Vec<String> {
    list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}
