//! The servers for which a connector is bundled.

use crate::clients::Server;

/// A connector, the packages and programs that it is for, and the variables that they read.
const KNOWN: [(&str, &[&str], &[&str]); 18] = [
    ("filesystem", &["server-filesystem", "mcp-server-filesystem"], &[]),
    ("memory", &["server-memory", "mcp-server-memory"], &["MEMORY_FILE_PATH"]),
    ("git", &["mcp-server-git"], &[]),
    (
        "mcp-atlassian",
        &["mcp-atlassian"],
        &["JIRA_URL", "JIRA_USERNAME", "JIRA_API_TOKEN", "JIRA_PERSONAL_TOKEN", "READ_ONLY_MODE"],
    ),
    ("time", &["mcp-server-time"], &[]),
    ("fetch", &["mcp-server-fetch"], &[]),
    ("sequential-thinking", &["server-sequential-thinking", "mcp-server-sequential-thinking"], &[]),
    ("sqlite", &["mcp-server-sqlite"], &[]),
    ("context7", &["context7-mcp"], &["CONTEXT7_API_KEY"]),
    ("notion", &["notion-mcp-server"], &["NOTION_TOKEN", "OPENAPI_MCP_HEADERS"]),
    ("slack", &["server-slack", "mcp-server-slack"], &["SLACK_BOT_TOKEN", "SLACK_TEAM_ID", "SLACK_CHANNEL_IDS"]),
    ("brave-search", &["brave-search-mcp-server"], &["BRAVE_API_KEY"]),
    ("tavily", &["tavily-mcp"], &["TAVILY_API_KEY"]),
    ("exa", &["exa-mcp-server"], &["EXA_API_KEY"]),
    ("duckduckgo", &["duckduckgo-mcp-server"], &["DDG_SAFE_SEARCH", "DDG_REGION"]),
    ("aws-docs", &["awslabs.aws-documentation-mcp-server"], &["AWS_DOCUMENTATION_PARTITION"]),
    ("perplexity", &["perplexity-mcp"], &["PERPLEXITY_API_KEY"]),
    ("obsidian", &["mcp-obsidian"], &["OBSIDIAN_API_KEY", "OBSIDIAN_HOST", "OBSIDIAN_PORT"]),
];
/// Packages and images whose last part says too little by itself.
const BY_WHOLE_NAME: [(&str, &str); 7] = [
    ("@perplexity-ai/mcp-server", "perplexity"),
    ("mcp/time", "time"),
    ("mcp/fetch", "fetch"),
    ("mcp/sqlite", "sqlite"),
    ("mcp/memory", "memory"),
    ("mcp/sequentialthinking", "sequential-thinking"),
    ("mcp/notion", "notion"),
];
const CONTAINERS: [&str; 2] = ["docker", "podman"];

/// The bundled connector for a command, and the place of the last word that names the server.
pub(super) fn connector_for(command: &[String]) -> Option<(&'static str, usize)> {
    let (first, connector) = command.iter().enumerate().find_map(|(at, word)| Some((at, named_by(word)?)))?;
    // As in `uvx --from PACKAGE PROGRAM`.
    let last = command.iter().rposition(|word| named_by(word) == Some(connector)).unwrap_or(first);
    // The filesystem connector looks at the server's files itself, which it cannot do into a container.
    let is_elsewhere = is_container(command) || command.first().is_some_and(|program| program.ends_with("ssh"));
    (!is_elsewhere || connector != "filesystem").then_some((connector, last))
}

fn named_by(word: &str) -> Option<&'static str> {
    let word = word.replace('_', "-");
    let is_whole =
        |name: &str| word.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['@', ':']));
    let has_part = |name: &&str| word.split(['/', '@', '=', ':', '[']).any(|part| part == *name);
    let by_part = KNOWN.iter().find(|(_, packages, _)| packages.iter().any(has_part)).map(|(connector, ..)| *connector);
    by_part.or(BY_WHOLE_NAME.iter().find(|(name, _)| is_whole(name)).map(|(_, connector)| *connector))
}

/// The variables that a server would take from its client's environment.
pub(super) fn variables(server: &Server, connector: &str) -> Vec<String> {
    if !is_container(&server.command) {
        let own = KNOWN.iter().filter(|(name, ..)| *name == connector).flat_map(|(.., names)| names.iter());
        return own.map(|name| name.to_string()).collect();
    }
    let mut names = ["DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "XDG_RUNTIME_DIR"].map(String::from).to_vec();
    for (before, word) in server.command.iter().zip(server.command.iter().skip(1)) {
        let name = if before == "-e" || before == "--env" { Some(word.as_str()) } else { word.strip_prefix("--env=") };
        names.extend(name.filter(|name| !name.contains('=')).map(str::to_owned));
    }
    names
}

/// The tools of a bundled connector that only get a page: its sends that change nothing, and go only to a URL.
pub(super) fn fetches(connector: &str) -> Vec<String> {
    let is_fetch = |tool: &toml::Value| {
        let arguments = tool.get("args").and_then(toml::Value::as_table).into_iter().flatten();
        let kinds: Vec<_> = arguments.filter_map(|(_, argument)| argument.get("destination")?.as_str()).collect();
        let is_send = tool.get("verb").and_then(toml::Value::as_str) == Some("send");
        let is_repeatable = tool.get("repeatable").and_then(toml::Value::as_bool) == Some(true);
        is_send && is_repeatable && !kinds.is_empty() && kinds.iter().all(|kind| *kind == "url")
    };
    tools(connector).into_iter().flatten().filter(|(_, tool)| is_fetch(tool)).map(|(name, _)| name).collect()
}

/// Keeps those of a server's tools that a bundled connector names. Any other connector is taken to name them all.
pub(super) fn keep_covered(connector: &str, names: &mut Vec<String>) {
    if let Some(tools) = tools(connector).filter(|tools| !tools.contains_key("*")) {
        names.retain(|name| tools.contains_key(name));
    }
}

fn tools(connector: &str) -> Option<toml::Table> {
    let table: toml::Table = sekimori_dialects::ALL.connector(connector)?.parse().ok()?;
    table.get("tools")?.as_table().cloned()
}

fn is_container(command: &[String]) -> bool {
    command.first().is_some_and(|program| CONTAINERS.iter().any(|name| program.ends_with(name)))
}
