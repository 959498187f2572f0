//! What sandboxes have inside: the table `[run]` for agents, and an upstream's `sandbox` for its child.

use std::env;
use std::path::{self, Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexMap;
use schemars::JsonSchema;
use sekimori_core::digest_of;
use sekimori_egress::HostPattern;
use sekimori_sandbox::{Confinement, Layout, Needs, USUALLY_HIDDEN, check_pattern};
use serde::Deserialize;
use serde_json::json;

use super::file::Text;
use super::reader::Reader;
use super::{Config, values};
use crate::problems::{Context, Result};

/// It is read once, since the system forgets it when an upgrade replaces the file.
pub(super) static OWN_PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| env::current_exe().unwrap_or_default());

/// What `sekimori run` puts inside the sandbox, beside the work folder and the system's programs.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table of `hide`, `read`, `write` and `env`")]
pub(super) struct RunFile {
    /// Patterns, in the syntax of `.gitignore`, for files and folders that look empty inside. By default `[".env",
    /// ".env.*", "!.env/", "!.env.example", "!.env.sample", "!.env.template"]`.
    hide: Option<Vec<Text>>,
    /// Further files and folders that the agent can read, such as "~/.rustup". By default there are none.
    read: Vec<Text>,
    /// Further files and folders that the agent can change. By default there are none.
    write: Vec<Text>,
    /// Variables that are set inside. The agent can read them, so they cannot be secrets. By default there are none.
    env: IndexMap<Text, String>,
}

/// What a server can reach, beside the system's programs, its own installation, the files that its arguments name, and
/// a private home.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table of `read`, `write`, `hide` and `hosts`")]
pub(super) struct SandboxFile {
    /// The files and folders that it can read. A path may start with `~/`. By default there are none.
    read: Vec<Text>,
    /// The files and folders that it can change. By default there are none.
    write: Vec<Text>,
    /// Patterns, in the syntax of `.gitignore`, for what looks empty inside those folders. By default there
    /// are none.
    hide: Vec<Text>,
    /// The hosts that it can connect to through its proxy, each "name", "name:port" or "*.name". The port is 443 unless
    /// it is given. Only a host that is listed by its whole name may have a private address. By default there are none.
    hosts: Vec<Text>,
}

#[derive(Clone, Default)]
pub(super) struct SandboxConfig {
    read: Vec<PathBuf>,
    write: Vec<PathBuf>,
    hide: Vec<String>,
    hosts: Vec<String>,
}

pub(super) struct RunConfig {
    sandbox: SandboxConfig,
    env: Vec<(String, String)>,
}

impl RunConfig {
    pub(super) fn read(file: &RunFile, reader: &mut Reader) -> Self {
        let hide = match &file.hide {
            Some(patterns) => reader.each(patterns, check_pattern),
            None => USUALLY_HIDDEN.map(str::to_owned).into(),
        };
        let (read, write) = (paths(&file.read, reader), paths(&file.write, reader));
        let variable = |name: &Text, value: &String, reader: &mut Reader| {
            Some((reader.parse(name, |name| values::variable_name(name))?, value.clone()))
        };
        Self { sandbox: SandboxConfig { read, write, hide, hosts: Vec::new() }, env: reader.table(&file.env, variable) }
    }
}

impl SandboxConfig {
    pub(super) fn read(file: &SandboxFile, reader: &mut Reader) -> Self {
        Self {
            read: paths(&file.read, reader),
            write: paths(&file.write, reader),
            hide: reader.each(&file.hide, check_pattern),
            hosts: reader.each(&file.hosts, |text| HostPattern::parse(text).map(|_| text.to_owned())),
        }
    }

    /// For a child that has no table: only what its launcher needs.
    pub(super) fn usual(command: &[String], folder: &Path) -> Self {
        let Needs { read, hosts } = Needs::of(command, folder).unwrap_or_default();
        Self { read, hosts, ..Self::default() }
    }

    /// The confinement of the upstream `name`, whose `command` runs in `folder`.
    pub(super) fn confinement(
        &self,
        name: &str,
        command: &[String],
        folder: &Path,
        config: &Config,
    ) -> Result<Confinement> {
        let program = command.first().cloned().unwrap_or_default();
        let layout = config.layout(self, folder, program, &format!("upstream-{name}"))?;
        Ok(Confinement { launcher: OWN_PROGRAM.clone(), layout, hosts: self.hosts.clone() })
    }
}

/// Stands for a path in a file's name.
pub(crate) fn short_digest(path: &Path) -> String {
    digest_of(&json!(path.to_string_lossy())).chars().take(12).collect()
}

fn paths(texts: &[Text], reader: &mut Reader) -> Vec<PathBuf> {
    let folder = reader.folder.clone();
    reader.each(texts, |text| {
        let path = match text.strip_prefix("~/") {
            Some(below) => env::home_dir().ok_or("this account has no home folder")?.join(below),
            None if text.is_empty() => return Err("this path is empty"),
            None => folder.join(text),
        };
        path::absolute(path).map_err(|_| "the config's folder cannot be found")
    })
}

impl Config {
    /// What an agent has inside when it runs `program` in `folder`. It keeps one home for each work folder.
    pub(crate) fn run_layout(&self, agent: &str, folder: &Path, program: String) -> Result<Layout> {
        let folder = folder.canonicalize().context(format!("cannot work in {}", folder.display()))?;
        let home = format!("agent-{agent}-{}", short_digest(&folder));
        let mut layout = self.layout(&self.run.sandbox, &folder, program, &home)?;
        layout.write.insert(0, folder);
        Ok(layout)
    }

    pub(crate) fn run_variables(&self) -> &[(String, String)] {
        &self.run.env
    }

    /// Whether the operator vouches that an old bubblewrap has been patched.
    pub fn has_backport(&self) -> bool {
        self.has_backport
    }

    /// Where the sandboxes' private homes are.
    pub(super) fn homes(&self) -> PathBuf {
        self.store.state_folder(&self.folder).join("homes")
    }

    fn layout(&self, sandbox: &SandboxConfig, folder: &Path, program: String, home: &str) -> Result<Layout> {
        Ok(Layout {
            folder: folder.to_owned(),
            read: sandbox.read.clone(),
            write: sandbox.write.clone(),
            hide: sandbox.hide.clone(),
            programs: vec![program],
            home: path::absolute(self.homes().join(home)).context("cannot find the config's folder")?,
            has_backport: self.has_backport,
        })
    }
}
