//! The variables that clients put into their settings: `${NAME}`, `${env:NAME}`, `${input:id}` and a few folders.

use std::env;
use std::path::Path;

use super::{Client, List};

/// Variables that hold no secret, and that paths are made of.
const PLACES: [&str; 5] = ["HOME", "USER", "PWD", "PATH", "TMPDIR"];

#[derive(Debug, PartialEq)]
pub(crate) enum Expanded {
    Text(String),
    /// Some text, and then one environment variable.
    Variable {
        prefix: String,
        name: String,
    },
    /// A value that only the file's owner can supply.
    Unknown,
}

impl List {
    pub(crate) fn expand(&self, text: &str) -> Expanded {
        // Codex expands nothing. Its keys that name a variable have been put into this one form.
        if self.client == Client::Codex && !text.contains("${env:") {
            return Expanded::Text(text.to_owned());
        }
        let mut done = String::new();
        let mut rest = text;
        while let Some((before, (inside, after))) =
            rest.split_once("${").and_then(|(before, open)| Some((before, open.split_once('}')?)))
        {
            done.push_str(before);
            let name = inside.strip_prefix("env:").unwrap_or(inside);
            let (name, default) = name.split_once(":-").map_or((name, None), |(name, default)| (name, Some(default)));
            let unset = default.filter(|_| env::var_os(name).is_none()).map(str::to_owned);
            match self.place(name).or(unset) {
                Some(value) => done.push_str(&value),
                None if after.is_empty() && is_variable(name) => {
                    return Expanded::Variable { prefix: done, name: name.into() };
                }
                None => return Expanded::Unknown,
            }
            rest = after;
        }
        Expanded::Text(done + rest)
    }

    fn place(&self, name: &str) -> Option<String> {
        let text = |path: &Path| path.to_str().map(str::to_owned);
        match name {
            "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR" => text(self.workspace.as_ref()?),
            "workspaceFolderBasename" => text(self.workspace.as_ref()?.file_name()?.as_ref()),
            "userHome" => text(&env::home_dir()?),
            "pathSeparator" | "/" => Some("/".into()),
            _ => env::var(name).ok().filter(|_| PLACES.contains(&name)),
        }
    }
}

/// Rewrites Gemini CLI's `$NAME` and opencode's `{env:NAME}` in the form that the other clients use.
pub(super) fn in_braces(client: Client, text: &str) -> String {
    match client {
        Client::Opencode => text.replace("{env:", "${env:").replace("{file:", "${file:"),
        Client::Gemini => {
            let mut pieces = text.split('$');
            let mut done = pieces.next().unwrap_or_default().to_owned();
            for piece in pieces {
                let end = piece.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(piece.len());
                let (name, rest) = piece.split_at(end);
                done += &if name.is_empty() { format!("${rest}") } else { format!("${{{name}}}{rest}") };
            }
            done
        }
        _ => text.to_owned(),
    }
}

fn is_variable(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with("workspace")
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
