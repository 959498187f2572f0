//! Walks the writable folders. Before a run, that finds what to hide. Comparing two walks finds the changed files that
//! programs outside would later run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// What is hidden unless the config says otherwise. A folder named `.env` is a virtual environment.
pub const USUALLY_HIDDEN: [&str; 6] = [".env", ".env.*", "!.env/", "!.env.example", "!.env.sample", "!.env.template"];
const RUNS_OUTSIDE: &str = include_str!("runs-outside.txt");
/// A change anywhere below one of these is reported as a change of the folder.
const PACKAGE_FOLDERS: [&str; 4] = ["node_modules", "site-packages", ".venv", "venv"];

/// What one walk found.
#[derive(Default)]
pub(crate) struct Survey {
    /// Files and folders that a pattern names, with links resolved.
    pub(crate) hidden: BTreeMap<PathBuf, Identity>,
    /// Sockets and pipes, which lead to programs outside, and folders that could not be searched.
    pub(crate) sealed: BTreeSet<PathBuf>,
    /// Folders that must keep their names, or a pattern with a path would miss its file in the next run.
    pub(crate) pinned: BTreeSet<PathBuf>,
    watched: BTreeMap<PathBuf, [Option<Version>; 2]>,
}

/// Tells a file from another that has taken its place.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Identity(u64, Option<SystemTime>);

/// A file's inode, and the time of its last change. No program can set that time.
type Version = (u64, i64, i64);

/// Checks a pattern of `hide`, which has the syntax of `.gitignore`.
pub fn check_pattern(pattern: &str) -> Result<String, String> {
    if pattern.trim().is_empty() || pattern.starts_with('#') {
        return Err("this pattern matches nothing; write a first `#` as `\\#`".into());
    }
    matcher(Path::new(""), [pattern]).map(|_| pattern.to_owned())
}

fn matcher<'a>(root: &Path, patterns: impl IntoIterator<Item = &'a str>) -> Result<Gitignore, String> {
    let mut builder = GitignoreBuilder::new(root);
    for pattern in patterns {
        builder.add_line(None, pattern).map_err(|error| error.to_string())?;
    }
    builder.build().map_err(|error| error.to_string())
}

impl Identity {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        fs::symlink_metadata(path).ok().map(|metadata| Self(metadata.ino(), metadata.created().ok()))
    }
}

impl Survey {
    /// Walks canonical folders, and follows no link.
    pub(crate) fn take(roots: &[PathBuf], hide: &[String]) -> Result<Self, String> {
        let mut survey = Self::default();
        for root in roots.iter().filter(|root| root.is_dir()) {
            survey.walk(root, &matcher(root, hide.iter().map(String::as_str))?, &matcher(root, RUNS_OUTSIDE.lines())?);
        }
        Ok(survey)
    }

    fn walk(&mut self, root: &Path, hide: &Gitignore, watch: &Gitignore) {
        let mut waiting = vec![(root.to_owned(), false)];
        while let Some((folder, is_in_watched)) = waiting.pop() {
            let entries = match list(&folder) {
                Ok(entries) => entries,
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(_) => {
                    // Its owner could open it from inside, and what it holds is unknown.
                    self.watch(folder.clone());
                    self.sealed.insert(folder);
                    continue;
                }
            };
            for (path, kind) in entries {
                if let Match::Ignore(pattern) = hide.matched(&path, kind.is_dir()) {
                    if pattern.original().trim_end_matches('/').contains('/') {
                        self.pinned.extend(folder.ancestors().take_while(|it| *it != root).map(Path::to_owned));
                    }
                    self.hide(&path);
                    continue;
                }
                let is_watched = match watch.matched(&path, kind.is_dir()) {
                    Match::None => is_in_watched,
                    Match::Ignore(_) => true,
                    Match::Whitelist(_) => false,
                };
                if kind.is_socket() || kind.is_fifo() {
                    self.sealed.insert(path);
                } else if kind.is_dir() && !path.ends_with(".git/objects") {
                    waiting.push((path, is_watched));
                } else if is_watched {
                    self.watch(path);
                }
            }
        }
    }

    fn hide(&mut self, path: &Path) {
        if let Ok(real) = path.canonicalize()
            && let Some(identity) = Identity::of(&real)
        {
            self.hidden.insert(real, identity);
        }
    }

    /// A hook is often a link to a script, so what a link leads to counts too.
    fn watch(&mut self, path: PathBuf) {
        let version = |metadata: Metadata| (metadata.ino(), metadata.ctime(), metadata.ctime_nsec());
        let versions = [fs::symlink_metadata(&path), fs::metadata(&path)].map(|it| it.ok().map(version));
        self.watched.insert(path, versions);
    }

    /// The watched files that are new or changed since an `earlier` walk.
    pub(crate) fn changed_since(&self, earlier: &Self) -> Vec<PathBuf> {
        let mut changed = BTreeSet::new();
        for (path, _) in self.watched.iter().filter(|(path, now)| earlier.watched.get(*path) != Some(now)) {
            let is_packages = |folder: &&Path| PACKAGE_FOLDERS.iter().any(|name| folder.ends_with(name));
            changed.insert(path.ancestors().filter(is_packages).last().unwrap_or(path).to_owned());
        }
        changed.into_iter().collect()
    }
}

fn list(folder: &Path) -> std::io::Result<Vec<(PathBuf, fs::FileType)>> {
    // The `.` makes this fail for a folder whose names can be read, but not followed.
    let entries = fs::read_dir(folder.join("."))?;
    entries.map(|entry| entry.and_then(|entry| Ok((folder.join(entry.file_name()), entry.file_type()?)))).collect()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    struct Folder(tempfile::TempDir);

    impl Folder {
        fn with(files: &[&str]) -> Self {
            let folder = Self(tempfile::tempdir().unwrap());
            files.iter().for_each(|name| folder.write(name));
            folder
        }

        fn root(&self) -> PathBuf {
            self.0.path().canonicalize().unwrap()
        }

        /// The file is replaced, so that it differs however coarse the clock is.
        fn write(&self, name: &str) {
            let path = self.root().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            tempfile::NamedTempFile::new_in(self.root()).unwrap().persist(path).unwrap();
        }

        fn survey(&self, hide: &[&str]) -> Survey {
            Survey::take(&[self.root()], &hide.iter().map(|it| it.to_string()).collect::<Vec<_>>()).unwrap()
        }

        fn names<'a>(&self, paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<String> {
            paths.into_iter().map(|path| path.strip_prefix(self.root()).unwrap().display().to_string()).collect()
        }
    }

    #[test]
    fn the_usual_patterns_hide_settings_but_no_examples_or_environments() {
        let folder = Folder::with(&[".env", "api/.env.local", ".env.example", "py/.env/bin/python", "real.txt"]);
        symlink("real.txt", folder.root().join(".env.linked")).unwrap();
        let survey = folder.survey(&USUALLY_HIDDEN);
        assert_eq!(folder.names(survey.hidden.keys()), [".env", "api/.env.local", "real.txt"]);
        assert!(survey.pinned.is_empty());
    }

    #[test]
    fn a_pattern_with_a_path_pins_the_folders_on_it() {
        let folder = Folder::with(&["config/prod/key.json", "other/key.json"]);
        let survey = folder.survey(&["config/prod/key.json"]);
        assert_eq!(folder.names(survey.hidden.keys()), ["config/prod/key.json"]);
        assert_eq!(folder.names(&survey.pinned), ["config", "config/prod"]);
    }

    #[test]
    fn only_changes_that_would_run_outside_are_reported() {
        let folder = Folder::with(&[".git/config", ".git/hooks/old", "scripts/hook", "Makefile", "plain/tasks.json"]);
        symlink("../../scripts/hook", folder.root().join(".git/hooks/pre-push")).unwrap();
        let before = folder.survey(&[]);
        let ordinary = ["src/main.rs", ".git/index", ".git/HEAD", ".git/refs/heads/config", ".git/hooks/new.sample"];
        let risky =
            [".git/commondir", ".git/config", ".git/modules/a/hooks/x", "bare/HEAD", "nested/.git", "scripts/hook"];
        for name in ordinary.iter().chain(&risky).chain(&["node_modules/a/package.json", "node_modules/.bin/a"]) {
            folder.write(name);
        }
        fs::rename(folder.root().join("plain"), folder.root().join(".vscode")).unwrap();
        let expected = [
            ".git/commondir",
            ".git/config",
            ".git/hooks/pre-push",
            ".git/modules/a/hooks/x",
            ".vscode/tasks.json",
            "bare/HEAD",
            "nested/.git",
            "node_modules",
        ];
        assert_eq!(folder.names(&folder.survey(&[]).changed_since(&before)), expected);
    }
}
