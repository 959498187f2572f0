//! `sekimori.lock`: its format, and changing it safely while other processes do the same.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use sekimori_core::Problem;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::Bundled;
use crate::problems::{Context, Problems, Result};

const VERSION: u64 = 1;

/// The content of `sekimori.lock`.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: u64,
    /// Each pinned upstream, by name.
    pub upstreams: BTreeMap<String, Pin>,
}

/// What was accepted of one upstream.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) connector: Option<PinnedConnector>,
    /// Its tool definitions, sorted by name.
    pub tools: Vec<Value>,
    /// The names of those that it offers only at times, and whose absence is therefore no change.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) at_times: BTreeSet<String>,
}

/// The text of a bundled connector as it was accepted.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PinnedConnector {
    pub(crate) name: String,
    /// Line by line, so that version control shows a change as it is.
    pub(crate) lines: Vec<String>,
}

impl Pin {
    pub(crate) fn new(tools: &[Value], bundled: Option<&Bundled>) -> Pin {
        let mut tools = tools.to_vec();
        tools.sort_by(|left, right| tool_name(left).cmp(tool_name(right)));
        let connector = bundled.map(|bundled| PinnedConnector {
            name: bundled.name.clone(),
            lines: bundled.text.lines().map(str::to_owned).collect(),
        });
        Pin { connector, tools, at_times: BTreeSet::new() }
    }

    /// The same with each of `tools` whose name it lacks, as one that is offered only at times.
    pub fn with_occasional<'a>(mut self, tools: impl IntoIterator<Item = &'a Value>) -> Pin {
        for tool in tools {
            if self.tool(tool_name(tool)).is_none() {
                self.at_times.insert(tool_name(tool).to_owned());
                self.tools.push(tool.clone());
            }
        }
        self.tools.sort_by(|left, right| tool_name(left).cmp(tool_name(right)));
        self
    }

    /// The tools that are offered only at times.
    pub fn occasional(&self) -> impl Iterator<Item = &Value> {
        self.tools.iter().filter(|tool| self.at_times.contains(tool_name(tool)))
    }

    /// The same with only the tools of these names as `offered` has them, or lacks them.
    pub fn taking(mut self, names: &[String], offered: &Pin) -> Pin {
        self.tools.retain(|tool| !names.iter().any(|name| name == tool_name(tool)));
        self.tools.extend(names.iter().filter_map(|name| offered.tool(name)).cloned());
        self.tools.sort_by(|left, right| tool_name(left).cmp(tool_name(right)));
        self.tools.dedup();
        self.at_times.retain(|name| !names.contains(name));
        self.at_times.extend(offered.at_times.iter().filter(|name| names.contains(name)).cloned());
        self
    }

    /// The definition of a tool.
    pub fn tool(&self, name: &str) -> Option<&Value> {
        self.tools.iter().find(|tool| tool_name(tool) == name)
    }
}

pub(crate) fn tool_name(tool: &Value) -> &str {
    tool.get("name").and_then(Value::as_str).unwrap_or_default()
}

impl Lock {
    pub(crate) fn read(path: &Path) -> Result<Lock> {
        match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Ok(Lock { version: VERSION, upstreams: BTreeMap::new() })
            }
            text => Lock::parse(path, &text.context(format!("cannot read {}", path.display()))?),
        }
    }

    fn parse(path: &Path, text: &str) -> Result<Lock> {
        #[derive(Deserialize)]
        struct VersionOnly {
            version: u64,
        }

        let name = path.display();
        let damaged = |error: serde_json::Error| {
            Problem::new(format!("{name}:{}: {error}", error.line()))
                .hint("restore the file, or delete it and review everything with `sekimori pin`")
        };
        let VersionOnly { version } = serde_json::from_str(text).map_err(damaged)?;
        if version != VERSION {
            let message = format!("{name} is version {version}, and this release reads {VERSION}");
            return Err(Problems::one(message));
        }
        Ok(serde_json::from_str(text).map_err(damaged)?)
    }

    /// Applies `change` to the newest lock, and writes the result if `accept` takes it.
    pub(super) fn update<T>(
        path: &Path,
        change: impl Fn(&mut Lock),
        accept: impl FnOnce(&Lock) -> Result<T>,
    ) -> Result<(Lock, T)> {
        let read_and_change = || {
            let before = Lock::read(path)?;
            let mut after = before.clone();
            change(&mut after);
            Ok::<_, Problems>((after != before, after))
        };
        if let (false, lock) = read_and_change()? {
            return accept(&lock).map(|accepted| (lock, accepted));
        }
        // The file is replaced on each write, so it is the folder that is locked.
        let doing = format!("cannot write {}", path.display());
        let folder = path.with_file_name(".");
        let held = File::open(&folder).and_then(|held| held.lock().map(|()| held)).context(&doing)?;
        let (_, lock) = read_and_change()?;
        let accepted = accept(&lock)?;
        lock.replace(path, &folder).and_then(|()| held.sync_all()).context(&doing)?;
        Ok((lock, accepted))
    }

    fn replace(&self, path: &Path, folder: &Path) -> io::Result<()> {
        let text = serde_json::to_string_pretty(self)? + "\n";
        // A definition nested too deeply to read back would stop every later start.
        serde_json::from_str::<Lock>(&text)?;
        let readable = Permissions::from_mode(0o644);
        let mut file = tempfile::Builder::new().permissions(readable).tempfile_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    }
}
