//! Whether a client's config still reaches a backend directly, or holds a credential for one.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::Uri;
use secrecy::{ExposeSecret, SecretString};
use sekimori_gateway::config::Config;
use sekimori_upstream::{Settings, Transport};

use super::{Finding, Level};
use crate::clients::{ClientFile, Expanded, List, Server, names_secret};
use crate::commands::init::holds_secret;

const CHECK: &str = "client";
/// Programs that launch a server. Their names say how it is started, not which server it is.
const LAUNCHERS: [&str; 16] = [
    "bash", "bun", "bunx", "deno", "dlx", "docker", "env", "exec", "node", "npx", "pnpm", "python", "python3", "run",
    "uv", "uvx",
];
/// The shortest credential that is searched for, since a shorter value may match by chance.
const SHORTEST_SECRET: usize = 12;

pub(super) fn check(config: &Config, paths: &[PathBuf]) -> Vec<Finding> {
    let upstreams: Vec<_> = config.upstreams.iter().filter_map(|it| it.settings(config).ok()).collect();
    let of_file = |path: &PathBuf| match ClientFile::read(path) {
        Ok(file) => of_client(&file, config, &upstreams),
        Err(problems) => vec![Level::Failure.of(CHECK, problems)],
    };
    let none = paths
        .is_empty()
        .then(|| Level::Warning.of(CHECK, "no client's config was found; name one with `--client FILE`"));
    paths.iter().flat_map(of_file).chain(none).collect()
}

fn of_client(file: &ClientFile, config: &Config, upstreams: &[Settings]) -> Vec<Finding> {
    let path = file.path.display();
    let mut findings = Vec::new();
    for (list, server) in file.lists.iter().flat_map(|list| list.servers.iter().map(move |it| (list, it))) {
        let (level, what) = match upstreams.iter().find(|it| is_same(server, list, &it.transport)) {
            _ if server.is_sekimori() && server.command.iter().any(|word| word.starts_with("--agent")) => {
                (Level::Warning, "runs the boundary under the agent's own account; `stdio --url` does not".to_owned())
            }
            _ if server.is_sekimori() => continue,
            Some(upstream) if server.is_disabled() => {
                (Level::Warning, format!("would reach upstream `{}` directly, if enabled", upstream.name))
            }
            Some(upstream) => (Level::Failure, format!("reaches upstream `{}` directly", upstream.name)),
            None if server.is_disabled() || server.url.as_ref().is_some_and(|url| is_ours(url, config)) => continue,
            None => (Level::Warning, "is not behind the boundary".to_owned()),
        };
        findings.push(level.of(CHECK, format!("{path}: `{}` {what}", server.name)));
    }
    for upstream in upstreams.iter().filter(|it| credentials(it).any(|secret| file.text.contains(&secret))) {
        findings.push(Level::Failure.of(CHECK, format!("{path} holds a credential of upstream `{}`", upstream.name)));
    }
    if findings.is_empty() {
        findings.push(Level::Ok.of(CHECK, format!("{path} lists no server but the boundary")));
    }
    findings
}

fn is_ours(url: &str, config: &Config) -> bool {
    let is_listener = |url: Uri| {
        let is_named = |name: &String| url.authority().is_some_and(|it| it == &**name || it.host() == name);
        let is_local = url.host().is_some_and(|host| ["localhost", "127.0.0.1", "[::1]"].contains(&host));
        (is_local && url.port_u16() == Some(config.listen.port())) || config.allowed_hosts.iter().any(is_named)
    };
    url.parse().is_ok_and(is_listener)
}

fn is_same(server: &Server, list: &List, transport: &Transport) -> bool {
    let known = |text: &String| if let Expanded::Text(text) = list.expand(text) { text } else { text.clone() };
    match transport {
        Transport::Stdio { command, .. } => {
            let own: Vec<_> = server.command.iter().map(known).collect();
            package(&own).is_some() && package(&own) == package(command)
        }
        // A bridge takes the URL as an argument, and another server may take it in a variable.
        Transport::Http { url, .. } | Transport::Rest { url, .. } => {
            let mut texts = server.url.iter().chain(&server.command).chain(server.env.values()).map(known);
            texts.any(|text| {
                text.parse().is_ok_and(|other: Uri| other.scheme().is_some() && other.authority() == url.authority())
            })
        }
        Transport::Custom(_) => false,
    }
}

/// What a command runs, without its launcher, its version and the ways in which one package can be named.
fn package(command: &[String]) -> Option<String> {
    let is_setting = |word: &str| word.split('=').next().is_some_and(|name| !name.contains(char::is_lowercase));
    let is_launcher = |word: &str| word.rsplit('/').next().is_some_and(|name| LAUNCHERS.contains(&name));
    let word = command.iter().find(|word| !word.starts_with('-') && !is_setting(word) && !is_launcher(word))?;
    let (scope, last) = word.rsplit_once('/').unwrap_or(("", word));
    let name = last.split(['@', '=', ':']).next()?.replace('_', "-");
    // These say too little by themselves.
    let is_generic = name.contains('.') || ["mcp", "server", "mcp-server"].contains(&&*name);
    Some(if is_generic { format!("{scope}/{name}") } else { name.trim_start_matches("mcp-").to_owned() })
}

fn credentials(settings: &Settings) -> impl Iterator<Item = String> {
    let is_secret = |name: &str, value: &SecretString| names_secret(name) || holds_secret(value.expose_secret());
    let mut values: Vec<_> = match &settings.transport {
        Transport::Stdio { env, .. } => env.iter().filter(|(name, it)| is_secret(name, it)).map(|(_, it)| it).collect(),
        Transport::Http { headers, .. } | Transport::Rest { headers, .. } => {
            headers.iter().filter(|(name, it)| is_secret(name.as_str(), it)).map(|(_, it)| it).collect()
        }
        Transport::Custom(adapter) => adapter.secrets(),
    };
    values.extend(settings.transport.oauth().and_then(|(_, oauth, _)| oauth.client_secret.as_ref()));
    let values = values.into_iter().chain(&settings.hidden).filter_map(|it| bare(it.expose_secret()));
    values.filter(|value| value.len() >= SHORTEST_SECRET)
}

/// The credential in a header's value: without its scheme, and for HTTP Basic only the password.
fn bare(value: &str) -> Option<String> {
    let Some(pair) = value.strip_prefix("Basic ") else { return value.rsplit(' ').next().map(str::to_owned) };
    Some(String::from_utf8(BASE64_STANDARD.decode(pair).ok()?).ok()?.split_once(':')?.1.to_owned())
}
