//! The clients whose files are understood, and where each keeps them.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const IN_PROJECT: [&str; 8] = [
    ".mcp.json",
    ".cursor/mcp.json",
    ".vscode/mcp.json",
    ".vscode/settings.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    "opencode.json",
    "opencode.jsonc",
];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    VsCode,
    Codex,
    Gemini,
    Opencode,
    Other,
}

impl Client {
    /// Whose list this is, by the file's name or else by the list's form.
    pub(super) fn of(path: &Path, keys: &[String], entries: &Map<String, Value>) -> Client {
        let is_in = |folder| path.parent().is_some_and(|it| it.ends_with(folder));
        let is_opencodes = |entry: &Value| entry.get("type").is_some_and(|it| it == "local" || it == "remote");
        match keys.first().map_or("", String::as_str) {
            "mcp_servers" => Client::Codex,
            "mcp" if entries.values().any(is_opencodes) => Client::Opencode,
            "servers" | "mcp" | "mcp.servers" => Client::VsCode,
            "projects" => Client::ClaudeCode,
            _ if path.ends_with(".claude.json") || path.ends_with(".mcp.json") => Client::ClaudeCode,
            _ if path.ends_with("claude_desktop_config.json") => Client::ClaudeDesktop,
            _ if is_in(".cursor") => Client::Cursor,
            _ if is_in(".gemini") || entries.values().any(|entry| entry.get("httpUrl").is_some()) => Client::Gemini,
            _ => Client::Other,
        }
    }

    /// Its name, in a form that an agent's name may take.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Client::ClaudeCode => "claude-code",
            Client::ClaudeDesktop => "claude-desktop",
            Client::Cursor => "cursor",
            Client::VsCode => "vscode",
            Client::Codex => "codex",
            Client::Gemini => "gemini",
            Client::Opencode => "opencode",
            Client::Other => "client",
        }
    }

    /// Whether its servers get the variables of the shell that started it.
    pub(crate) fn passes_variables(self) -> bool {
        !matches!(self, Client::Codex | Client::ClaudeDesktop)
    }

    /// An entry that launches `program`. `timeout` is the longest that one of its calls may take.
    pub(crate) fn entry(self, program: &str, arguments: &[String], timeout: Option<Duration>) -> Value {
        let words: Vec<_> = [program].into_iter().chain(arguments.iter().map(String::as_str)).collect();
        let mut entry = match self {
            Client::Opencode => json!({ "type": "local", "command": words }),
            Client::VsCode => json!({ "type": "stdio", "command": program, "args": arguments }),
            _ => json!({ "command": program, "args": arguments }),
        };
        if let Some((members, timeout)) = entry.as_object_mut().zip(timeout) {
            let seconds = timeout.as_secs() + u64::from(timeout.subsec_nanos() > 0);
            match self {
                Client::Codex => members.insert("tool_timeout_sec".into(), seconds.into()),
                _ => members.insert("timeout".into(), seconds.saturating_mul(1000).into()),
            };
        }
        entry
    }
}

/// The files in which clients list the user's own servers, as far as they exist.
pub(crate) fn user_files() -> Vec<PathBuf> {
    let Some(home) = env::home_dir() else { return Vec::new() };
    let settings = folder_in("XDG_CONFIG_HOME").unwrap_or(home.join(".config"));
    let mut files = vec![claude_file(&home), home.join(".cursor/mcp.json")];
    for apps in [&settings, &home.join("Library/Application Support")] {
        let names = ["Claude/claude_desktop_config.json", "Code/User/mcp.json", "Code/User/settings.json"];
        files.extend(names.map(|name| apps.join(name)));
    }
    files.extend([
        home.join(".vscode-server/data/User/mcp.json"),
        folder_in("CODEX_HOME").unwrap_or(home.join(".codex")).join("config.toml"),
        home.join(".gemini/settings.json"),
        settings.join("opencode/opencode.json"),
        settings.join("opencode/opencode.jsonc"),
    ]);
    files.retain(|file| file.is_file());
    files
}

/// The files that came with a project, as far as they exist. Anyone who can commit to it may have written them.
pub(crate) fn project_files(folder: &Path) -> Vec<PathBuf> {
    IN_PROJECT.iter().map(|name| folder.join(name)).filter(|file| file.is_file()).collect()
}

pub(super) fn claude_file(home: &Path) -> PathBuf {
    folder_in("CLAUDE_CONFIG_DIR").unwrap_or(home.to_owned()).join(".claude.json")
}

pub(super) fn claude_settings(home: &Path) -> PathBuf {
    folder_in("CLAUDE_CONFIG_DIR").unwrap_or(home.join(".claude")).join("settings.json")
}

/// The project that a file belongs to. A user's own file belongs to none, though it lies in the home folder as if so.
pub(super) fn workspace_of(file: &Path) -> Option<PathBuf> {
    let name = IN_PROJECT.iter().find(|name| file.ends_with(name))?;
    let folder = file.ancestors().nth(Path::new(name).components().count())?;
    let real = file.canonicalize().ok()?;
    let is_users = user_files().iter().any(|own| own.canonicalize().is_ok_and(|own| own == real));
    (!is_users).then(|| folder.components().collect())
}

fn folder_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from)
}
