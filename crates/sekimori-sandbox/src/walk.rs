//! Walks a folder, and matches what is in it against patterns in the syntax of `.gitignore`.

use std::fs::{self, FileType};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// Checks a pattern of `hide`.
pub fn check_pattern(pattern: &str) -> Result<String, String> {
    if pattern.trim().is_empty() || pattern.starts_with('#') {
        return Err("this pattern matches nothing; write a first `#` as `\\#`".into());
    }
    matcher(Path::new(""), [pattern]).map(|_| pattern.to_owned())
}

pub(crate) fn matcher<'a>(root: &Path, patterns: impl IntoIterator<Item = &'a str>) -> Result<Gitignore, String> {
    let mut builder = GitignoreBuilder::new(root);
    for pattern in patterns {
        builder.add_line(None, pattern).map_err(|error| error.to_string())?;
    }
    builder.build().map_err(|error| error.to_string())
}

/// Shows `visit` all that is below `root`, and follows no link. `visit` gets what it returned for the entry's folder,
/// and returns `None` to leave a folder out. The result is the folders that could not be searched.
pub(crate) fn walk<Inherited: Copy>(
    root: &Path,
    at_root: Inherited,
    mut visit: impl FnMut(&Path, FileType, Inherited) -> Option<Inherited>,
) -> Vec<PathBuf> {
    let (mut waiting, mut unsearched) = (vec![(root.to_owned(), at_root)], Vec::new());
    while let Some((folder, inherited)) = waiting.pop() {
        match list(&folder) {
            Ok(entries) => {
                for (path, kind) in entries {
                    let below = visit(&path, kind, inherited);
                    if let Some(below) = below.filter(|_| kind.is_dir() && !path.ends_with(".git/objects")) {
                        waiting.push((path, below));
                    }
                }
            }
            Err(error) if [ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&error.kind()) => {}
            Err(_) => unsearched.push(folder),
        }
    }
    unsearched
}

fn list(folder: &Path) -> io::Result<Vec<(PathBuf, FileType)>> {
    // The `.` makes this fail for a folder whose names can be read, but not followed.
    let entries = fs::read_dir(folder.join("."))?;
    entries.map(|entry| entry.and_then(|entry| Ok((folder.join(entry.file_name()), entry.file_type()?)))).collect()
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) struct Folder(tempfile::TempDir);

    impl Folder {
        pub(crate) fn with(files: &[&str]) -> Self {
            let folder = Self(tempfile::tempdir().unwrap());
            files.iter().for_each(|name| folder.write(name));
            folder
        }

        pub(crate) fn root(&self) -> PathBuf {
            self.0.path().canonicalize().unwrap()
        }

        /// The file is replaced, so that it differs however coarse the clock is.
        pub(crate) fn write(&self, name: &str) {
            let path = self.root().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            tempfile::NamedTempFile::new_in(self.root()).unwrap().persist(path).unwrap();
        }

        pub(crate) fn names<'a>(&self, paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<String> {
            paths.into_iter().map(|path| path.strip_prefix(self.root()).unwrap().display().to_string()).collect()
        }
    }
}
