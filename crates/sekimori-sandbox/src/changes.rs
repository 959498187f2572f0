//! Finds the changed files that programs outside would later run, by comparing a folder before and after a run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ignore::Match;

use crate::git;
use crate::walk::{matcher, walk};

const RUNS_OUTSIDE: &str = include_str!("runs-outside.txt");
/// A change anywhere below one of these is reported as a change of the folder.
const PACKAGE_FOLDERS: [&str; 4] = ["node_modules", "site-packages", ".venv", "venv"];

/// A file's inode, and the time of its last change. No program can set that time.
type Version = (u64, i64, i64);

/// The files that run outside, as they were at one moment. A link has its own version and that of what it leads to.
#[derive(Default)]
pub(crate) struct Snapshot(BTreeMap<PathBuf, [Option<Version>; 2]>);

impl Snapshot {
    /// `roots` are canonical.
    pub(crate) fn take(roots: &[PathBuf]) -> Result<Self, String> {
        let mut snapshot = Self::default();
        for root in roots {
            snapshot.add_folder(root)?;
        }
        Ok(snapshot)
    }

    fn add_folder(&mut self, root: &Path) -> Result<(), String> {
        let watch = matcher(root, RUNS_OUTSIDE.lines())?;
        // Ordinary folders that stand in for watched ones, by a link or by git's `core.hooksPath`.
        let mut stand_ins = Vec::new();
        let mut unsearched = walk(root, false, |path, kind, is_in_watched| {
            let is_watched = match watch.matched(path, kind.is_dir()) {
                Match::None => is_in_watched,
                Match::Ignore(_) => true,
                Match::Whitelist(_) => false,
            };
            if is_watched && !kind.is_dir() {
                self.add(path);
                stand_ins.extend(kind.is_symlink().then(|| path.to_owned()).or_else(|| git::hooks_named_in(path)));
            }
            Some(is_watched)
        });
        let stand_ins: BTreeSet<_> = stand_ins.iter().filter_map(|path| path.canonicalize().ok()).collect();
        for folder in stand_ins.iter().filter(|folder| folder.starts_with(root) && folder.is_dir()) {
            unsearched.extend(walk(folder, (), |path, kind, ()| {
                if !kind.is_dir() {
                    self.add(path);
                }
                Some(())
            }));
        }
        unsearched.iter().for_each(|folder| self.add(folder));
        Ok(())
    }

    fn add(&mut self, path: &Path) {
        let version = |metadata: Metadata| (metadata.ino(), metadata.ctime(), metadata.ctime_nsec());
        let versions = [fs::symlink_metadata(path), fs::metadata(path)].map(|it| it.ok().map(version));
        self.0.insert(path.to_owned(), versions);
    }

    /// The files that are new or changed since an `earlier` snapshot.
    pub(crate) fn changed_since(&self, earlier: &Self) -> Vec<PathBuf> {
        let mut changed = BTreeSet::new();
        for (path, _) in self.0.iter().filter(|(path, now)| earlier.0.get(*path) != Some(now)) {
            let is_packages = |folder: &&Path| PACKAGE_FOLDERS.iter().any(|name| folder.ends_with(name));
            changed.insert(path.ancestors().filter(is_packages).last().unwrap_or(path).to_owned());
        }
        changed.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::walk::tests::Folder;

    fn changes(folder: &Folder, change: impl FnOnce()) -> Vec<String> {
        let before = Snapshot::take(&[folder.root()]).unwrap();
        change();
        folder.names(&Snapshot::take(&[folder.root()]).unwrap().changed_since(&before))
    }

    #[test]
    fn only_changes_that_would_run_outside_are_reported() {
        let folder = Folder::with(&[".git/config", ".git/hooks/old", "Makefile", "plain/tasks.json"]);
        let ordinary = ["src/main.rs", ".git/index", ".git/HEAD", ".git/refs/heads/config", ".git/hooks/new.sample"];
        let risky = [".git/commondir", ".git/config", ".git/modules/a/hooks/x", "bare/HEAD", "nested/.git"];
        assert_eq!(changes(&folder, || ordinary.iter().chain(&risky).for_each(|name| folder.write(name))), risky);
        let rename = || fs::rename(folder.root().join("plain"), folder.root().join(".vscode")).unwrap();
        assert_eq!(changes(&folder, rename), [".vscode/tasks.json"]);
        let install = || ["node_modules/a/package.json", "node_modules/.bin/a"].iter().for_each(|it| folder.write(it));
        assert_eq!(changes(&folder, install), ["node_modules"]);
    }

    #[test]
    fn a_hook_is_watched_wherever_it_is_kept() {
        let hooks = ["by-config/pre-commit", "linked/pre-commit", "script"];
        let folder = Folder::with(&[&hooks[..], &[".git/hooks/other", "inner/.git/config"]].concat());
        fs::write(folder.root().join(".git/config"), "[core]\n\thooksPath = \"by-config\"\n").unwrap();
        symlink("../../linked", folder.root().join("inner/.git/hooks")).unwrap();
        symlink("../../script", folder.root().join(".git/hooks/pre-push")).unwrap();
        let changed = changes(&folder, || hooks.iter().for_each(|name| folder.write(name)));
        for expected in [".git/hooks/pre-push", "by-config/pre-commit", "linked/pre-commit"] {
            assert!(changed.iter().any(|name| name == expected), "{changed:?}");
        }
    }
}
