//! Sample files, which stand in for the disk and from which a codec imitates a server's prose.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::Samples;
use crate::connector::Codec;
use crate::exchange::{FileFacts, FileQuery, FileState, Request};

/// The sample files of a test case, each with its state and text. The folders above a sample are there too.
pub struct SampleFiles<'a>(BTreeMap<&'a Path, (FileState, &'a str)>);

impl Samples {
    pub(super) fn disk(&self) -> SampleFiles<'_> {
        let mut disk = BTreeMap::new();
        for sample in self.records.values().flatten() {
            let text = |key| sample.get(key).and_then(Value::as_str);
            let (path, content) = (Path::new(text("path").unwrap_or_default()), text("content").unwrap_or_default());
            let size = sample.get("size").and_then(Value::as_u64).unwrap_or(content.len() as u64);
            let file = FileState::File { size, modified: text("modified").and_then(|time| time.parse().ok()) };
            disk.extend(path.ancestors().skip(1).map(|folder| (folder, (FileState::Folder, ""))));
            disk.insert(path, (if text("type") == Some("directory") { FileState::Folder } else { file }, content));
        }
        SampleFiles(disk)
    }
}

impl SampleFiles<'_> {
    pub(super) fn answer(&self, query: &FileQuery) -> Option<Vec<FileFacts>> {
        Some(match query {
            FileQuery::Resolve(path) => {
                let path = resolved(path)?;
                let missing = path.ancestors().skip(1).take_while(|folder| !self.0.contains_key(folder));
                [&*path].into_iter().chain(missing).map(|path| self.facts(path)).collect()
            }
            FileQuery::Spelt(path) => vec![FileFacts { state: None, ..self.facts(&resolved(path)?) }],
            FileQuery::Text(path) => {
                let text = FileState::Text(self.text(Path::new(path)).to_owned());
                vec![FileFacts { path: path.clone(), state: Some(text) }]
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

    /// The text with which a server would answer a request.
    pub(super) fn prose(&self, request: &Request, codec: Codec) -> String {
        let arguments = Value::Object(request.arguments().clone());
        let targets = request.tool.spec.targets().flat_map(|target| target.values(&arguments));
        let targets: Vec<_> = targets.filter_map(Value::as_str).map(Path::new).collect();
        match codec {
            Codec::Dialect(codec) => (codec.imitate)(&targets, self),
            _ => targets.first().map_or("", |path| self.text(path)).to_owned(),
        }
    }

    /// The text of a file. It is empty for a folder, and for a path at which nothing is.
    pub fn text(&self, path: &Path) -> &str {
        self.0.get(path).map_or("", |(_, text)| text)
    }

    /// The name and the path of each entry of a folder.
    pub fn entries(&self, folder: &Path) -> impl Iterator<Item = (&str, &Path)> {
        let inside = self.0.keys().filter(move |path| path.parent() == Some(folder));
        inside.filter_map(|path| Some((path.file_name()?.to_str()?, *path)))
    }

    /// The paths of all that is inside a folder, at any depth.
    pub fn below(&self, folder: &Path) -> impl Iterator<Item = &Path> {
        self.0.keys().copied().filter(move |path| path.starts_with(folder) && *path != folder)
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
