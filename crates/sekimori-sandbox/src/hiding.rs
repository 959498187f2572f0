//! Finds what must be covered inside a sandbox's folders, and notices when a cover comes off.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ignore::Match;

use crate::git;
use crate::walk::{matcher, walk};

/// What is hidden unless the config says otherwise. A folder named `.env` is a virtual environment.
pub const USUALLY_HIDDEN: [&str; 6] = [".env", ".env.*", "!.env/", "!.env.example", "!.env.sample", "!.env.template"];

/// What is covered.
#[derive(Default)]
pub(crate) struct Hiding {
    /// Files and folders that a pattern names, with links resolved.
    pub(crate) hidden: BTreeSet<PathBuf>,
    /// Sockets and pipes, which lead to programs outside, and folders whose owner could open them from inside.
    pub(crate) sealed: BTreeSet<PathBuf>,
    /// Folders that must keep their names, or a pattern would miss its files in the next run.
    pub(crate) pinned: BTreeSet<PathBuf>,
}

impl Hiding {
    /// Adds what is in a canonical folder.
    pub(crate) fn search(&mut self, root: &Path, patterns: &[String]) -> Result<(), String> {
        let hide = matcher(root, patterns.iter().map(String::as_str))?;
        let unsearched = walk(root, false, |path, kind, is_in_hidden| {
            let (is_hidden, is_by_path) = match hide.matched(path, kind.is_dir()) {
                Match::Ignore(pattern) => (true, pattern.original().trim_end_matches('/').contains('/')),
                _ => (is_in_hidden, false),
            };
            if is_hidden && kind.is_dir() && git::tracks(path) {
                // Git would take an empty folder for deleted files, so these are covered one by one.
                return Some(true);
            }
            if is_by_path || is_in_hidden {
                self.pinned.extend(path.ancestors().skip(1).take_while(|it| *it != root).map(Path::to_owned));
            }
            if is_hidden {
                self.hidden.extend(path.canonicalize());
                return None;
            }
            if kind.is_socket() || kind.is_fifo() {
                self.sealed.insert(path.to_owned());
            }
            Some(false)
        });
        self.sealed.extend(unsearched);
        Ok(())
    }
}

/// One hidden file. If something outside replaces it, the kernel takes its cover away. Nothing inside can do that,
/// but it can rename the folder, so the file is looked for through the open folder.
pub(crate) struct Cover {
    pub(crate) path: PathBuf,
    folder: File,
    identity: Option<(u64, Option<SystemTime>)>,
}

impl Cover {
    pub(crate) fn over(path: &Path) -> io::Result<Self> {
        let cover = Self { path: path.to_owned(), folder: File::open(path.with_file_name(""))?, identity: None };
        Ok(Self { identity: cover.identity_now(), ..cover })
    }

    fn identity_now(&self) -> Option<(u64, Option<SystemTime>)> {
        let path = Path::new("/proc/self/fd").join(self.folder.as_raw_fd().to_string()).join(self.path.file_name()?);
        fs::symlink_metadata(path).ok().map(|metadata| (metadata.ino(), metadata.created().ok()))
    }

    pub(crate) fn is_off(&self) -> bool {
        self.identity_now().is_some_and(|now| Some(now) != self.identity)
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::walk::tests::Folder;

    fn search(folder: &Folder, patterns: &[&str]) -> Hiding {
        let mut hiding = Hiding::default();
        hiding.search(&folder.root(), &patterns.iter().map(|it| it.to_string()).collect::<Vec<_>>()).unwrap();
        hiding
    }

    #[test]
    fn the_usual_patterns_hide_settings_but_no_examples_or_environments() {
        let folder = Folder::with(&[".env", "api/.env.local", ".env.example", "py/.env/bin/python", "real.txt"]);
        symlink("real.txt", folder.root().join(".env.linked")).unwrap();
        let hiding = search(&folder, &USUALLY_HIDDEN);
        assert_eq!(folder.names(&hiding.hidden), [".env", "api/.env.local", "real.txt"]);
        assert!(hiding.pinned.is_empty());
    }

    #[test]
    fn a_pattern_with_a_path_pins_the_folders_on_it() {
        let folder = Folder::with(&["config/prod/key.json", "other/key.json"]);
        let hiding = search(&folder, &["config/prod/key.json"]);
        assert_eq!(folder.names(&hiding.hidden), ["config/prod/key.json"]);
        assert_eq!(folder.names(&hiding.pinned), ["config", "config/prod"]);
    }

    #[test]
    fn a_cover_follows_its_folder_and_comes_off_with_its_file() {
        let folder = Folder::with(&["api/.env"]);
        let cover = Cover::over(&folder.root().join("api/.env")).unwrap();
        fs::rename(folder.root().join("api"), folder.root().join("old")).unwrap();
        folder.write("api/.env");
        assert!(!cover.is_off());
        folder.write("old/.env");
        assert!(cover.is_off());
    }
}
