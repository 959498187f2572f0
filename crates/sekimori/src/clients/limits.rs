//! What a client switches off outside a server's own entry. Those settings go by the server's name, so they would stop
//! working once the server has moved.

use std::path::Path;
use std::{env, fs};

use serde::Serialize;
use serde_json::Value;

use super::{Client, ClientFile, List, Server, kinds, parse, strings};

/// Which of a server's tools the client offers. In a pattern, `*` stands for any text.
#[derive(Clone, Default, PartialEq, Serialize)]
pub(crate) struct ToolFilter {
    /// If it is there, only these.
    pub(super) only: Option<Vec<String>>,
    /// Patterns of the server's own names for its tools.
    pub(super) except: Vec<String>,
    /// Patterns of the client's names for them, which start with `prefix`.
    pub(super) denied: Vec<String>,
    pub(super) prefix: String,
}

impl ToolFilter {
    pub(crate) fn allows(&self, tool: &str) -> bool {
        let whole = format!("{}{}", self.prefix, plain(tool));
        // Gemini CLI lets a name be followed by arguments in brackets.
        self.only.as_ref().is_none_or(|only| only.iter().any(|name| name.split('(').next() == Some(tool)))
            && !self.except.iter().any(|pattern| fits(pattern, tool))
            && !self.denied.iter().any(|pattern| fits(pattern, &whole))
    }

    /// What it switches off, or `None` if that is nothing.
    pub(crate) fn in_words(&self) -> Option<String> {
        let others = self.only.iter().map(|only| format!("all but [{}]", only.join(", ")));
        let parts: Vec<_> = others.chain(self.except.iter().chain(&self.denied).cloned()).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}

pub(super) fn apply(list: &mut List, file: &ClientFile) {
    match list.client {
        Client::ClaudeCode => claude(list, file),
        Client::Gemini => gemini(list, file),
        Client::Opencode => opencode(list, file),
        _ => {}
    }
}

/// A server of the user's is there in every project, so what any project denies it is carried over.
fn claude(list: &mut List, file: &ClientFile) {
    let home = env::home_dir().unwrap_or_default();
    let is_checked_in = file.path.ends_with(".mcp.json");
    let state = if is_checked_in { settings(&kinds::claude_file(&home)) } else { file.document.clone() };
    let folders = list.workspace.clone().map_or_else(|| file.projects(), |own| vec![own]);
    let projects: Vec<_> = folders.iter().filter_map(|folder| state.get("projects")?.get(folder.to_str()?)).collect();
    let in_projects = folders
        .iter()
        .flat_map(|it| ["settings.json", "settings.local.json"].map(|name| it.join(".claude").join(name)));
    let files: Vec<_> = in_projects.chain([kinds::claude_settings(&home)]).map(|path| settings(&path)).collect();
    let named = |pointer: &str| -> Vec<String> {
        projects.iter().copied().chain(&files).flat_map(|it| strings(it.pointer(pointer))).collect()
    };
    let mut disabled = named("/disabledMcpServers");
    if is_checked_in {
        disabled.extend(named("/disabledMcpjsonServers"));
    }
    let denied = named("/permissions/deny");

    for server in &mut list.servers {
        let own = format!("mcp__{}", plain(&server.name));
        server.is_disabled |= disabled.contains(&server.name) || denied.contains(&own);
        deny(server, format!("{own}__"), denied.iter().filter(|rule| rule.starts_with("mcp__")));
        let has_it = |holder: &Value| holder.get("mcpServers").is_some_and(|all| all.get(&server.name).is_some());
        let is_in_both = has_it(&state) && (is_checked_in || projects.iter().copied().any(has_it));
        if is_in_both {
            server.obstacle = Some("a project's server overrides the user's of this name; rename one of the two");
        }
    }
}

fn gemini(list: &mut List, file: &ClientFile) {
    let folder = env::home_dir().unwrap_or_default().join(".gemini");
    let files = [&file.document, &settings(&folder.join("settings.json"))];
    let named = |pointers: &[&str]| -> Vec<String> {
        files.iter().flat_map(|it| pointers.iter().flat_map(|pointer| strings(it.pointer(pointer)))).collect()
    };
    let allowed = named(&["/mcp/allowed", "/allowMCPServers"]);
    let excluded = named(&["/mcp/excluded", "/excludeMCPServers"]);
    let tools = named(&["/tools/exclude", "/excludeTools"]);
    let switches = settings(&folder.join("mcp-server-enablement.json"));
    for server in &mut list.servers {
        let switch = switches.get(server.name.to_lowercase()).and_then(|it| it.get("enabled"));
        server.is_disabled |= excluded.contains(&server.name)
            || (!allowed.is_empty() && !allowed.contains(&server.name))
            || switch == Some(&false.into());
        server.filter.except.extend(tools.clone());
        deny(server, format!("mcp_{}_", plain(&server.name)), tools.iter());
    }
    list.allowed = Some(allowed).filter(|names| !names.is_empty());
}

fn opencode(list: &mut List, file: &ClientFile) {
    let rules = |holder: &Value| -> Vec<(String, bool)> {
        let tables = ["tools", "permission"].into_iter().filter_map(|key| holder.get(key)?.as_object());
        tables.flatten().map(|(pattern, value)| (pattern.clone(), value == false || value == "deny")).collect()
    };
    let users = kinds::user_files().into_iter().filter(|it| it.file_stem().is_some_and(|name| name == "opencode"));
    let mut general: Vec<_> = users.filter(|it| *it != file.path).flat_map(|path| rules(&settings(&path))).collect();
    general.extend(rules(&file.document));
    let agents = file.document.get("agent").and_then(Value::as_object).into_iter().flatten();
    let of_agents: Vec<_> = agents.flat_map(|(_, agent)| rules(agent)).collect();
    for server in &mut list.servers {
        let prefix = format!("{}_", plain(&server.name));
        let names_it = |(pattern, _): &&(String, bool)| !pattern.starts_with('*') && may_fit(pattern, &prefix);
        let denied: Vec<_> = general.iter().filter(|(pattern, is_off)| *is_off && may_fit(pattern, &prefix)).collect();
        let has_exception = !denied.is_empty() && general.iter().filter(names_it).any(|(_, is_off)| !is_off);
        if has_exception || of_agents.iter().any(|rule| names_it(&rule)) {
            server.obstacle = Some("the client's rules for its tools have exceptions, or differ by agent");
        } else {
            deny(server, prefix, denied.into_iter().map(|(pattern, _)| pattern));
        }
    }
}

/// Keeps those of the client's `patterns` that concern the tools whose names start with `prefix`.
fn deny<'a>(server: &mut Server, prefix: String, patterns: impl Iterator<Item = &'a String>) {
    let own: Vec<_> = patterns.filter(|pattern| may_fit(pattern, &prefix)).cloned().collect();
    server.is_disabled |= own.iter().any(|pattern| pattern.ends_with('*') && fits(pattern, &prefix));
    if !own.is_empty() {
        (server.filter.denied, server.filter.prefix) = (own, prefix);
    }
}

/// A file of further settings. One that the client cannot read either switches nothing off.
fn settings(path: &Path) -> Value {
    fs::read_to_string(path).ok().and_then(|text| parse(path, &text).ok()).unwrap_or_default()
}

/// A name as clients put it into a tool's.
fn plain(name: &str) -> String {
    name.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_")
}

fn may_fit(pattern: &str, prefix: &str) -> bool {
    pattern.starts_with(prefix) || pattern.split_once('*').is_some_and(|(start, _)| prefix.starts_with(start))
}

fn fits(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(start).and_then(|it| it.strip_suffix(end));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}
