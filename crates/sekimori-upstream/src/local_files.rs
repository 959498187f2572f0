//! Answers the `path` look-up from this machine's files. `..`, relative paths, links and Unicode forms all
//! reach the same file, so they are resolved here, and the upstream is sent what was judged.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata};
use std::io::{ErrorKind, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use sekimori_core::{FileFacts, FileQuery, FileState};
use sekimori_engine::FoundFiles;
use unicode_normalization::UnicodeNormalization;

/// The longest path that Linux accepts.
const LONGEST_PATH: usize = 4096;
/// How many names of a path may be missing. Each is judged, as a folder that a call would create.
const MOST_MISSING: usize = 16;
/// The largest file that is read in order to see whether a mask would hide anything in it.
const LONGEST_TEXT: u64 = 8 << 20;

/// The folders that an upstream serves.
pub(crate) struct LocalFiles {
    roots: Vec<PathBuf>,
    most_below: usize,
    /// Whether a path has been refused for its length, or for how much of it is missing.
    has_met_limit: AtomicBool,
}

impl LocalFiles {
    /// `None` if none of the folders is on this machine.
    pub(crate) fn new(roots: &[String], most_below: usize) -> Option<Self> {
        let roots: Vec<_> = roots.iter().filter_map(|root| fs::canonicalize(root).ok()).collect();
        (!roots.is_empty()).then_some(Self { roots, most_below, has_met_limit: AtomicBool::new(false) })
    }

    /// Reads the disk, so it blocks.
    pub(crate) fn answer_all(&self, queries: Vec<FileQuery>) -> FoundFiles {
        let (mut answers, mut spellings) = (Vec::new(), Spellings::default());
        for query in queries {
            let facts = self.answer(&query, &mut spellings);
            answers.push((query, facts));
        }
        FoundFiles { answers, has_met_limit: self.has_met_limit.load(Ordering::Relaxed) }
    }

    /// `None` for a path that is outside the folders, unreadable or ambiguous.
    fn answer(&self, query: &FileQuery, spellings: &mut Spellings) -> Option<Vec<FileFacts>> {
        match query {
            FileQuery::Resolve(path) if path.len() <= LONGEST_PATH => self.resolve(Path::new(path), spellings),
            FileQuery::Resolve(_) => self.past_limit(),
            FileQuery::Entry(path) => self.entry(Path::new(path)),
            FileQuery::Lines(text) => Some(listed_paths(text)),
            FileQuery::Below(path) => self.below(Path::new(path)),
            FileQuery::Spelt(path) => self.spelt(Path::new(path)),
            FileQuery::Text(path) => self.text(Path::new(path)),
        }
    }

    fn past_limit(&self) -> Option<Vec<FileFacts>> {
        self.has_met_limit.store(true, Ordering::Relaxed);
        None
    }

    fn resolve(&self, asked: &Path, spellings: &mut Spellings) -> Option<Vec<FileFacts>> {
        let (mut path, mut missing, mut links) = (PathBuf::from("/"), Vec::new(), Vec::new());
        for name in names(&self.roots.first()?.join(asked)) {
            match if missing.is_empty() { spellings.find(&path, &name)? } else { None } {
                // A link that leads nowhere fails here, so nothing is ever created through one.
                Some(name) => {
                    let entry = path.join(name);
                    path = fs::canonicalize(&entry).ok()?;
                    // A link outside the folders, such as one that leads to them, is no record.
                    if path != entry && entry.is_symlink() {
                        links.extend(self.facts(&entry, Some(&fs::metadata(&path).ok()?)));
                    }
                }
                None if missing.len() == MOST_MISSING => return self.past_limit(),
                None => {
                    path.push(name);
                    missing.push(self.facts(&path, None)?);
                }
            }
        }
        let mut found: Vec<_> = missing.into_iter().rev().collect();
        if found.is_empty() {
            found.push(self.facts(&path, Some(&fs::metadata(&path).ok()?))?);
        }
        found.extend(links);
        Some(found)
    }

    /// Looks at nothing on the disk.
    fn spelt(&self, asked: &Path) -> Option<Vec<FileFacts>> {
        let mut path = PathBuf::from("/");
        path.extend(names(&self.roots.first()?.join(asked)));
        Some(vec![self.facts(&path, None)?])
    }

    fn text(&self, path: &Path) -> Option<Vec<FileFacts>> {
        let facts = self.facts(path, None).filter(|_| path.is_file())?;
        let mut bytes = Vec::new();
        File::open(path).ok()?.take(LONGEST_TEXT + 1).read_to_end(&mut bytes).ok()?;
        if bytes.len() as u64 > LONGEST_TEXT {
            return None;
        }
        Some(vec![FileFacts { state: Some(FileState::Text(String::from_utf8_lossy(&bytes).into_owned())), ..facts }])
    }

    fn entry(&self, listed: &Path) -> Option<Vec<FileFacts>> {
        let own = fs::canonicalize(listed.parent()?).ok()?.join(listed.file_name()?);
        let (target, metadata) = (fs::canonicalize(&own).ok()?, fs::metadata(&own).ok()?);
        let places = [Some(&own), Some(&target).filter(|target| **target != own)];
        places.into_iter().flatten().map(|path| self.facts(path, Some(&metadata))).collect()
    }

    /// Links are not followed, since a move takes the link and leaves what it leads to.
    fn below(&self, top: &Path) -> Option<Vec<FileFacts>> {
        let (mut found, mut waiting) = (Vec::new(), vec![top.to_owned()]);
        while let Some(path) = waiting.pop() {
            let metadata = fs::symlink_metadata(&path).ok()?;
            found.push(self.facts(&path, Some(&metadata))?);
            if !metadata.is_dir() {
                continue;
            }
            let room = (self.most_below + 1).saturating_sub(found.len() + waiting.len());
            for entry in fs::read_dir(&path).ok()?.take(room) {
                waiting.push(entry.ok()?.path());
            }
        }
        found.sort_by(|a, b| a.path.cmp(&b.path));
        Some(found)
    }

    fn facts(&self, path: &Path, metadata: Option<&Metadata>) -> Option<FileFacts> {
        let state = |metadata: &Metadata| match metadata.is_dir() {
            true => FileState::Folder,
            false => FileState::File {
                size: metadata.len(),
                modified: metadata.modified().ok().and_then(|t| t.try_into().ok()),
            },
        };
        let text = path.to_str().filter(|_| self.roots.iter().any(|root| path.starts_with(root)))?;
        Some(FileFacts { path: text.to_owned(), state: metadata.map(state) })
    }
}

/// A line that starts with `/` begins a new path, unless the disk shows that it goes on below a folder
/// whose name ends in a line break. Otherwise such a folder, though hidden, could list any visible file.
fn listed_paths(text: &str) -> Vec<FileFacts> {
    let exists = |path: &str| fs::symlink_metadata(path).is_ok();
    let goes_on = |path: &str, line: &str| {
        !line.starts_with('/')
            || (exists(&format!("{path}\n")) && (!exists(path) || exists(&format!("{path}\n{line}"))))
    };
    let mut paths: Vec<String> = Vec::new();
    for line in text.split('\n') {
        match paths.last_mut() {
            Some(path) if goes_on(path, line) => path.extend(["\n", line]),
            _ => paths.extend(line.starts_with('/').then(|| line.to_owned())),
        }
    }
    paths.into_iter().map(|path| FileFacts { path, state: None }).collect()
}

/// An absolute path's names. `..` is taken by the letter, as the upstream does, so that it cannot probe
/// the folder that it backs out of.
fn names(path: &Path) -> Vec<OsString> {
    let mut names = Vec::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => names.push(name.to_owned()),
            Component::ParentDir => drop(names.pop()),
            _ => {}
        }
    }
    names
}

/// For each folder that has been read, its names by their composed Unicode form.
#[derive(Default)]
struct Spellings(HashMap<PathBuf, HashMap<String, Vec<String>>>);

impl Spellings {
    /// How a folder spells a name: `Some(None)` if it holds no such name, `None` if that cannot be told.
    fn find(&mut self, folder: &Path, name: &OsStr) -> Option<Option<OsString>> {
        match fs::symlink_metadata(folder.join(name)) {
            Ok(_) => return Some(Some(name.to_owned())),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(_) => return None,
        }
        if !self.0.contains_key(folder) {
            let mut names: HashMap<String, Vec<String>> = HashMap::new();
            for name in fs::read_dir(folder).ok()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok()) {
                names.entry(name.nfc().collect()).or_default().push(name);
            }
            self.0.insert(folder.to_owned(), names);
        }
        match self.0.get(folder)?.get(&name.to_str()?.nfc().collect::<String>()).map(Vec::as_slice) {
            None => Some(None),
            Some([only]) => Some(Some(only.into())),
            Some(_) => None,
        }
    }
}
