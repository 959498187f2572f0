//! One entry of a client's list, in the same form whichever client saved it.

use std::time::Duration;

use indexmap::IndexMap;
use serde_json::Value;

use super::variables::in_braces;
use super::{Client, ToolFilter, strings};

/// The keys that are carried over, and those that lose their meaning behind the boundary.
const UNDERSTOOD: &str = "args auth authProviderType bearer_token_env_var command cwd description disabled \
    disabledTools disabled_tools enabled enabled_tools env envFile env_http_headers env_vars environment excludeTools \
    gallery headers headersHelper httpUrl http_headers includeTools name oauth sandboxEnabled serverUrl \
    startup_timeout_ms startup_timeout_sec timeout tool_timeout_sec transport type url version";

pub(crate) struct Server {
    pub(crate) name: String,
    /// The program and its arguments; empty for a remote server.
    pub(crate) command: Vec<String>,
    pub(crate) url: Option<String>,
    pub(crate) env: IndexMap<String, String>,
    pub(crate) headers: IndexMap<String, String>,
    /// Variables that the client hands on from its own environment, if they are set.
    pub(crate) inherited: Vec<String>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) start_timeout: Option<Duration>,
    pub(crate) filter: ToolFilter,
    /// What the client does for it that Sekimori cannot do in its place.
    pub(crate) obstacle: Option<&'static str>,
    pub(super) is_disabled: bool,
    pub(crate) entry: Value,
}

impl Server {
    pub(super) fn of(client: Client, name: &str, entry: &Value) -> Server {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), |text| in_braces(client, text));
        let table = |key: &str| -> IndexMap<String, String> {
            let members = entry.get(key).and_then(Value::as_object).into_iter().flatten();
            members.filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.clone(), text(value))).collect()
        };
        let arguments = entry.get("args").and_then(Value::as_array).into_iter().flatten();
        let command = match entry.get("command") {
            Some(program @ Value::String(_)) => [program].into_iter().chain(arguments).map(text).collect(),
            Some(Value::Array(words)) => words.iter().map(text).collect(),
            _ => Vec::new(),
        };

        let mut headers: IndexMap<_, _> = table("headers").into_iter().chain(table("http_headers")).collect();
        for (header, variable) in table("env_http_headers") {
            headers.insert(header, format!("${{env:{variable}}}"));
        }
        if let Some(variable) = entry.get("bearer_token_env_var").and_then(Value::as_str) {
            headers.insert("Authorization".into(), format!("Bearer ${{env:{variable}}}"));
        }

        let length = |key: &str, per_second: f64| {
            let length = Duration::try_from_secs_f64(entry.get(key)?.as_f64()? / per_second).ok()?;
            Some(length).filter(|it| it.as_millis() > 0)
        };
        // An unknown client may count `timeout` in seconds or in milliseconds. Nobody means less than a second.
        let is_in_seconds = client == Client::Other && length("timeout", 1000.0).is_some_and(|it| it.as_secs() == 0);
        let list = |keys: &[&str]| keys.iter().flat_map(|key| strings(entry.get(key))).collect::<Vec<_>>();
        let included = ["includeTools", "enabled_tools"];
        Server {
            name: name.to_owned(),
            command,
            url: ["httpUrl", "url", "serverUrl"].iter().find_map(|key| entry.get(key)).map(text),
            env: table("env").into_iter().chain(table("environment")).collect(),
            headers,
            inherited: list(&["env_vars"]),
            timeout: length("timeout", if is_in_seconds { 1.0 } else { 1000.0 }).or(length("tool_timeout_sec", 1.0)),
            start_timeout: length("startup_timeout_sec", 1.0).or(length("startup_timeout_ms", 1000.0)),
            filter: ToolFilter {
                only: included.iter().any(|key| entry.get(key).is_some()).then(|| list(&included)),
                except: list(&["excludeTools", "disabled_tools", "disabledTools"]),
                ..ToolFilter::default()
            },
            obstacle: obstacle(entry),
            is_disabled: entry.get("disabled") == Some(&true.into()) || entry.get("enabled") == Some(&false.into()),
            entry: entry.clone(),
        }
    }

    pub(crate) fn setting(&self, key: &str) -> Option<&str> {
        self.entry.get(key)?.as_str()
    }

    pub(crate) fn is_disabled(&self) -> bool {
        self.is_disabled
    }

    /// Whether it launches `sekimori stdio`.
    pub(crate) fn is_sekimori(&self) -> bool {
        self.command.iter().any(|word| word.rsplit('/').next() == Some("sekimori"))
            && self.command.iter().any(|word| word == "stdio")
    }

    /// The keys of its entry that have no counterpart in the config.
    pub(crate) fn other_keys(&self) -> Vec<&str> {
        let keys = self.entry.as_object().into_iter().flatten().map(|(key, _)| key.as_str());
        keys.filter(|key| UNDERSTOOD.split(' ').all(|known| known != *key)).collect()
    }
}

fn obstacle(entry: &Value) -> Option<&'static str> {
    // Sekimori signs in by itself to a server that asks for it, so a bare switch says nothing.
    let has_settings =
        |key: &&str| entry.get(key).and_then(Value::as_object).is_some_and(|it| it.keys().any(|key| key != "enabled"));
    if ["oauth", "auth"].iter().any(has_settings) {
        Some("it has OAuth settings that were made for this client; give Sekimori its own in an `oauth` table")
    } else if entry.get("authProviderType").is_some_and(|kind| kind != "dynamic_discovery") {
        Some("the client signs in to it with Google's credentials")
    } else if entry.get("headersHelper").is_some() {
        Some("the client runs a program for its headers")
    } else if entry.get("sandboxEnabled") == Some(&true.into()) {
        Some("the client runs it in a sandbox of its own")
    } else {
        None
    }
}
