//! Sample files, which stand in for the disk and for the filesystem server's prose about it.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use super::Samples;
use crate::connector::Codec;
use crate::exchange::{FileFacts, FileQuery, FileState, Request};

/// Each file's state and text. The folders above a sample are there too.
pub(super) struct Disk<'a>(BTreeMap<&'a Path, (FileState, &'a str)>);

impl Samples {
    pub(super) fn disk(&self) -> Disk<'_> {
        let mut disk = BTreeMap::new();
        for sample in self.records.values().flatten() {
            let text = |key| sample.get(key).and_then(Value::as_str);
            let (path, content) = (Path::new(text("path").unwrap_or_default()), text("content").unwrap_or_default());
            let size = sample.get("size").and_then(Value::as_u64).unwrap_or(content.len() as u64);
            let file = FileState::File { size, modified: text("modified").and_then(|time| time.parse().ok()) };
            disk.extend(path.ancestors().skip(1).map(|folder| (folder, (FileState::Folder, ""))));
            disk.insert(path, (if text("type") == Some("directory") { FileState::Folder } else { file }, content));
        }
        Disk(disk)
    }
}

impl Disk<'_> {
    pub(super) fn answer(&self, query: &FileQuery) -> Option<Vec<FileFacts>> {
        Some(match query {
            FileQuery::Resolve(path) => {
                let path = resolved(path)?;
                let missing = path.ancestors().skip(1).take_while(|folder| !self.0.contains_key(folder));
                [&*path].into_iter().chain(missing).map(|path| self.facts(path)).collect()
            }
            FileQuery::Entry(path) => vec![self.facts(Path::new(path))],
            FileQuery::Lines(text) => text.lines().map(|line| self.facts(Path::new(line))).collect(),
            FileQuery::Below(path) => {
                self.0.keys().filter(|it| it.starts_with(path)).map(|it| self.facts(it)).collect()
            }
        })
    }

    fn facts(&self, path: &Path) -> FileFacts {
        FileFacts { path: path.display().to_string(), state: self.0.get(path).map(|(state, _)| state.clone()) }
    }

    /// A search finds all that is below its folder.
    pub(super) fn prose(&self, request: &Request, codec: Codec) -> String {
        let arguments = Value::Object(request.arguments().clone());
        let targets = request.tool.spec.targets().flat_map(|target| target.values(&arguments));
        let targets: Vec<_> = targets.filter_map(Value::as_str).map(Path::new).collect();
        let first = targets.first().copied().unwrap_or(Path::new("/"));
        let content = |path: &Path| self.0.get(path).map_or("", |(_, content)| content);
        let lines: Vec<_> = match codec {
            Codec::JoinedText => {
                let files: Vec<_> = targets.iter().map(|it| format!("{}:\n{}\n", it.display(), content(it))).collect();
                return files.join("\n---\n");
            }
            Codec::FolderTree => return self.tree(first).to_string(),
            Codec::PathLines => self
                .0
                .keys()
                .filter(|it| it.starts_with(first) && **it != first)
                .map(|it| it.display().to_string())
                .collect(),
            // A listing only says where to look, so the kind of each entry does not matter.
            Codec::FolderLines | Codec::FolderSizes => {
                self.inside(first).map(|(name, _)| format!("[DIR] {name}")).collect()
            }
            _ => return content(first).to_owned(),
        };
        lines.join("\n")
    }

    fn inside(&self, folder: &Path) -> impl Iterator<Item = (&str, &Path)> {
        self.0
            .keys()
            .filter(move |it| it.parent() == Some(folder))
            .filter_map(|it| Some((it.file_name()?.to_str()?, *it)))
    }

    fn tree(&self, folder: &Path) -> Value {
        self.inside(folder).map(|(name, path)| json!({ "name": name, "children": self.tree(path) })).collect()
    }
}

/// A relative path has no folder to start from.
fn resolved(path: &str) -> Option<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in Path::new(path).components() {
        match component {
            Component::ParentDir => drop(resolved.pop()),
            other => resolved.push(other),
        }
    }
    resolved.has_root().then_some(resolved)
}
