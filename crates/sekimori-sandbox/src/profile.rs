//! Profiles, which point one kind of agent at the boundary without touching the user's own settings.

use std::ffi::OsStr;
use std::fs;
use std::path::{Component, Path};

use indexmap::IndexMap;
use sekimori_core::{Problem, Source, parse_toml};
use serde::Deserialize;

use crate::environment::{boundary_url, mcp_url};
use crate::sandbox::Launch;

/// Each is named after its agent's program.
const BUNDLED: [(&str, &str); 4] = [
    ("claude", include_str!("../profiles/claude.toml")),
    ("codex", include_str!("../profiles/codex.toml")),
    ("gemini", include_str!("../profiles/gemini.toml")),
    ("opencode", include_str!("../profiles/opencode.toml")),
];
/// The name of the profile that adds nothing.
const NONE: &str = "none";

/// What is added to a command. In every value, `${mcp_url}` and `${models_url}` stand for the boundary's addresses.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    /// The entry of `[models]` without which the agent cannot work.
    pub model: Option<String>,
    /// They go between the program and the user's own arguments.
    arguments: Vec<String>,
    env: IndexMap<String, String>,
    /// Files of the private home, which are written at each start.
    files: IndexMap<String, String>,
    /// Files of the private home that the agent goes on to change, so they are written only if they are missing.
    first_files: IndexMap<String, String>,
}

impl Profile {
    /// The bundled profile or the file that `choice` names. Without one, it is the profile of `program`, if any.
    pub fn choose(choice: Option<&str>, program: &OsStr) -> Result<Self, Problem> {
        let name = choice.or_else(|| Path::new(program).file_name()?.to_str()).unwrap_or(NONE);
        let source = match BUNDLED.iter().find(|(known, _)| *known == name) {
            Some((_, text)) => Source::new(format!("<the profile {name}>"), *text),
            None if choice.is_none() || name == NONE => return Ok(Self::default()),
            None => {
                let text = fs::read_to_string(name).map_err(|error| {
                    let names = BUNDLED.map(|(known, _)| known).join(", ");
                    Problem::new(format!("cannot read the profile {name}: {error}"))
                        .hint(format!("a profile is a file, or one of: {names}, {NONE}"))
                })?;
                Source::new(name, text)
            }
        };
        let profile: Self = parse_toml(&source)?;
        let is_in_home = |name: &&String| Path::new(name).components().all(|it| matches!(it, Component::Normal(_)));
        match profile.files.keys().chain(profile.first_files.keys()).find(|name| !is_in_home(name)) {
            Some(stray) => Err(Problem::new(format!("{}: {stray:?} must be a path below the home", source.name()))),
            None => Ok(profile),
        }
    }

    /// Adds the profile's arguments, variables and files.
    pub fn apply(&self, launch: &mut Launch) {
        let (mcp, models) = (mcp_url(), format!("{}/models", boundary_url()));
        let filled = |text: &String| text.replace("${mcp_url}", &mcp).replace("${models_url}", &models);
        let after_program = launch.command.len().min(1);
        launch.command.splice(after_program..after_program, self.arguments.iter().map(|it| filled(it).into()));
        launch.env.extend(self.env.iter().map(|(name, value)| (name.into(), filled(value).into())));
        for (name, text) in &self.files {
            launch.add_to_home(name, filled(text), false);
        }
        for (name, text) in &self.first_files {
            launch.add_to_home(name, filled(text), true);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bundled_profile_is_chosen_by_its_program_and_names_the_boundary() {
        for (name, _) in BUNDLED {
            let program = format!("/opt/bin/{name}");
            let mut launch = Launch::new(vec![program.clone().into(), "last".into()], Vec::new());
            Profile::choose(None, program.as_ref()).unwrap().apply(&mut launch);
            assert_eq!(
                (launch.command.first().unwrap().to_str(), launch.command.last().unwrap().to_str()),
                (Some(&*program), Some("last"))
            );
            let files: Vec<_> = launch.files.iter().map(|file| &file.text).collect();
            let all = format!("{:?} {:?} {files:?}", launch.command, launch.env);
            assert!(all.contains("http://127.0.0.1:28400/mcp") && !all.contains("${"), "{all}");
        }
    }
}
