//! The confinement of a child process, such as an MCP server. The boundary starts `sekimori confine` in the child's
//! place, and that runs the child in a sandbox, on the same pipes.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use sekimori_core::Problem;
use serde::{Deserialize, Serialize};

use crate::view::{Layout, View};

/// What a child may reach.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Confinement {
    /// The path of this binary, as it was at the start. The system forgets it once an upgrade replaces the file.
    pub launcher: PathBuf,
    /// Its files.
    pub layout: Layout,
    /// The hosts that it may connect to, as `name:port`.
    pub hosts: Vec<String>,
}

impl Confinement {
    /// The view in which `command` runs. It can read each file that its arguments name, such as its script.
    pub fn view(&self, command: &[impl AsRef<Path>]) -> Result<View, Problem> {
        let named = command.iter().skip(1).map(|word| self.layout.folder.join(word));
        self.layout.resolve_with(named.filter(|path| path.is_file()).collect())
    }

    /// The command that runs `command` so confined.
    pub fn around(&self, command: &[String]) -> serde_json::Result<Vec<String>> {
        let own = [self.launcher.display().to_string(), "confine".into(), serde_json::to_string(self)?, "--".into()];
        Ok([&own, command].concat())
    }
}

/// What a launcher such as `npx` needs in order to find the program that it starts.
#[derive(Debug, Default, PartialEq)]
pub struct Needs {
    /// Folders to read.
    pub read: Vec<PathBuf>,
    /// Hosts to connect to.
    pub hosts: Vec<String>,
}

impl Needs {
    /// `None` if the user has settings for the launcher, such as a registry of their own, that a sandbox would lack.
    pub fn of(command: &[String], folder: &Path) -> Option<Self> {
        let (program, arguments) = command.split_first()?;
        let has_setting = |file: &str, word: &str| {
            env::home_dir()
                .and_then(|home| fs::read_to_string(home.join(file)).ok())
                .is_some_and(|it| it.contains(word))
        };
        let hosts =
            |names: &[&str]| Self { hosts: names.iter().map(|name| name.to_string()).collect(), read: Vec::new() };
        match Path::new(program).file_name()?.to_str()? {
            "npx" => match installed_packages(arguments, folder) {
                Some(packages) => Some(Self { read: vec![packages], hosts: Vec::new() }),
                None if has_setting(".npmrc", "registry=") => None,
                None => Some(hosts(&["registry.npmjs.org"])),
            },
            "uvx" if has_setting(".config/uv/uv.toml", "index") => None,
            "uvx" => Some(hosts(&["pypi.org", "files.pythonhosted.org"])),
            _ => Some(Self::default()),
        }
    }
}

/// The `node_modules` in which `npx` would find its package, so that it need not download it.
fn installed_packages(arguments: &[String], folder: &Path) -> Option<PathBuf> {
    let package = arguments.iter().find(|word| !word.starts_with('-'))?;
    let name = package.rsplit_once('@').filter(|(name, _)| !name.is_empty()).map_or(&**package, |(name, _)| name);
    let packages = folder.ancestors().map(|folder| folder.join("node_modules")).find(|it| it.is_dir())?;
    let manifest: serde_json::Value =
        serde_json::from_slice(&fs::read(packages.join(name).join("package.json")).ok()?).ok()?;
    let is_wanted = package == name || *package == format!("{name}@{}", manifest.get("version")?.as_str()?);
    is_wanted.then_some(packages)
}
