//! Finds what a request asks the provider to do by itself. A search, a fetch or a remote MCP server reaches the network
//! from the provider's side, where no rule on connections sees it.
//!
//! Providers add such tools often, so the lists here name the tools that the *client* runs. Any other is hosted.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::Api;

/// Types of tool that the client runs, without their dates and `_preview`. A search among tools stays with the provider.
const CLIENT_TYPES: [&str; 13] = [
    "apply_patch",
    "bash",
    "computer",
    "computer_use",
    "custom",
    "function",
    "function_declarations",
    "local_shell",
    "memory",
    "text_editor",
    "tool_search",
    "tool_search_tool_bm25",
    "tool_search_tool_regex",
];
/// Keys of a request that turn a hosted feature on, and that feature's name. A stored prompt or cache can hold tools.
const SWITCHES: [(&str, &str); 7] = [
    ("cached_content", "stored_prompts"),
    ("container", "code_execution"),
    ("data_sources", "file_search"),
    ("mcp_servers", "mcp"),
    ("plugins", "plugins"),
    ("prompt", "stored_prompts"),
    ("web_search_options", "web_search"),
];
/// Keys whose values are the client's own data, in which the provider follows nothing.
const DATA: [&str; 8] =
    ["args", "format", "metadata", "response", "response_format", "response_json_schema", "response_schema", "schema"];
/// The name for images and documents that the provider fetches from a URL.
const REMOTE_FILES: &str = "remote_files";
const LONGEST_NAME: usize = 40;

/// The names of the hosted tools that a request's body would use.
pub(super) fn hosted_tools(api: Api, model: &str, body: &Value) -> BTreeSet<String> {
    let mut finder = Finder { api, found: BTreeSet::new() };
    // Some models search whatever their tools are.
    if ["search", ":online"].iter().any(|sign| model.to_lowercase().contains(sign)) {
        finder.add("web_search");
    }
    for (key, value) in body.as_object().into_iter().flatten() {
        let is_off = value.is_null() || value.as_array().is_some_and(Vec::is_empty);
        if let Some((_, name)) = SWITCHES.iter().find(|(switch, _)| *switch == snake_case(key)).filter(|_| !is_off) {
            finder.add(name);
        }
    }
    finder.walk(body);
    finder.found
}

struct Finder {
    api: Api,
    found: BTreeSet<String>,
}

impl Finder {
    /// A name is shown to people, so only a plain one is kept.
    fn add(&mut self, name: &str) {
        let is_plain = name.len() <= LONGEST_NAME && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
        self.found.insert(if is_plain && !name.is_empty() { name } else { "unknown" }.to_owned());
    }

    fn walk(&mut self, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.walk(item)),
            Value::Object(members) => members.iter().for_each(|(key, inner)| self.member(members, key, inner)),
            _ => {}
        }
    }

    fn member(&mut self, holder: &Map<String, Value>, key: &str, value: &Value) {
        let kind = holder.get("type").and_then(Value::as_str).unwrap_or_default();
        match snake_case(key).as_str() {
            "tools" => self.tools(value),
            "input" if kind.ends_with("tool_use") => {}
            key if DATA.contains(&key) => {}
            // Elsewhere a `url` is only cited, as in the result of an earlier search.
            "url" if kind == "url" => self.file(value),
            key if key.ends_with("_url") || key.ends_with("_uri") => self.file(value.get("url").unwrap_or(value)),
            _ => self.walk(value),
        }
    }

    fn file(&mut self, url: &Value) {
        if !url.is_null() && !url.as_str().is_some_and(|url| url.starts_with("data:")) {
            self.add(REMOTE_FILES);
        }
    }

    fn tools(&mut self, tools: &Value) {
        match tools {
            Value::Array(each) => each.iter().for_each(|tool| self.tools(tool)),
            // Gemini's tools have no type. Each key is one.
            Value::Object(tool) if self.api == Api::Gemini => tool.keys().for_each(|key| self.tool(&snake_case(key))),
            Value::Object(tool) => {
                for (_, kind) in tool.iter().filter(|(key, _)| key.eq_ignore_ascii_case("type")) {
                    let environment = tools.pointer("/environment/type").and_then(Value::as_str);
                    match kind.as_str().unwrap_or(if kind.is_null() { "custom" } else { "unknown" }) {
                        "namespace" => self.walk(tools),
                        "shell" if environment == Some("local") => {}
                        kind => self.tool(kind),
                    }
                }
            }
            _ => {}
        }
    }

    fn tool(&mut self, kind: &str) {
        let is_version = |part: &&str| *part == "preview" || part.bytes().all(|byte| byte.is_ascii_digit());
        let name = kind.split('_').filter(|part| !is_version(part)).collect::<Vec<_>>().join("_");
        if !CLIENT_TYPES.contains(&name.as_str()) {
            self.add(&name);
        }
    }
}

/// Gemini takes each key in two spellings, and some servers take keys in any case.
fn snake_case(key: &str) -> String {
    let mut name = String::with_capacity(key.len() + 2);
    let mut follows_lower = false;
    for character in key.chars() {
        if character.is_ascii_uppercase() && follows_lower {
            name.push('_');
        }
        follows_lower = character.is_ascii_lowercase();
        name.push(character.to_ascii_lowercase());
    }
    name
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn found(api: Api, body: Value) -> String {
        hosted_tools(api, body["model"].as_str().unwrap_or_default(), &body).into_iter().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_clients_own_tools_and_data_are_not_hosted() {
        let own = json!({ "image_url": "https://a.example", "tools": [{ "type": "hammer" }] });
        let anthropic = json!({
            "tools": [{ "name": "Bash", "input_schema": { "properties": own } }, { "type": "text_editor_20250728" }],
            "messages": [{ "content": [{ "type": "tool_use", "input": own }, { "source": { "type": "base64" } }] }],
            "mcp_servers": [],
        });
        assert_eq!(found(Api::Anthropic, anthropic), "");
        let openai = json!({
            "tools": [{ "type": "namespace", "tools": [{ "type": "function", "parameters": own }] }, { "type": "custom" }],
            "input": [{ "content": [{ "type": "input_image", "image_url": "data:image/png;base64,AA==" }] }],
        });
        assert_eq!(found(Api::OpenAi, openai), "");
        let gemini = json!({
            "tools": [{ "functionDeclarations": [{ "parameters": own }] }],
            "contents": [{ "parts": [{ "functionCall": { "args": own } }, { "functionResponse": { "response": own } }] }],
        });
        assert_eq!(found(Api::Gemini, gemini), "");
    }

    #[test]
    fn whatever_makes_the_provider_reach_out_is_found() {
        let image = json!({ "type": "image", "source": { "type": "url", "url": "https://a.example" } });
        let cases = [
            (
                Api::Anthropic,
                json!({ "tools": [{ "type": "web_fetch_20250910" }, { "type": "new\u{1b}" }] }),
                "unknown web_fetch",
            ),
            (Api::Anthropic, json!({ "mcp_servers": [{ "url": "https://a.example" }] }), "mcp"),
            (
                Api::Anthropic,
                json!({ "messages": [{ "content": [{ "type": "tool_result", "content": [image] }] }] }),
                REMOTE_FILES,
            ),
            (Api::OpenAi, json!({ "Tools": [{ "Type": "web_search_preview_2025_03_11" }] }), "web_search"),
            (
                Api::OpenAi,
                json!({ "input": [{ "tools": [{ "type": "namespace", "tools": [{ "type": "mcp" }] }] }] }),
                "mcp",
            ),
            (
                Api::OpenAi,
                json!({ "tools": [{ "type": "shell", "environment": { "type": "container_auto" } }] }),
                "shell",
            ),
            (Api::OpenAi, json!({ "model": "gpt-4o-search-preview" }), "web_search"),
            (Api::OpenAi, json!({ "prompt": { "id": "pmpt_1" } }), "stored_prompts"),
            (
                Api::OpenAi,
                json!({ "messages": [{ "content": [{ "image_url": { "url": "https://a.example" } }] }] }),
                REMOTE_FILES,
            ),
            (Api::Gemini, json!({ "tools": { "googleSearch": {}, "url_context": {} } }), "google_search url_context"),
            (
                Api::Gemini,
                json!({ "contents": [{ "parts": [{ "fileData": { "fileUri": "https://a.example" } }] }] }),
                REMOTE_FILES,
            ),
        ];
        for (api, body, expected) in cases {
            assert_eq!(found(api, body.clone()), expected, "{body}");
        }
    }
}
