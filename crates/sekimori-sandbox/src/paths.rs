//! Where paths really lead.

use std::env;
use std::ffi::OsStr;
use std::path::{self, Component, Path, PathBuf};

use rustix::fs::{Access, access};

/// Whether `path`, or any link on the way to it, is inside `folder`, which must be canonical. Whoever can write to the
/// folder then decides what the path holds. The path need not exist.
pub fn lies_in(path: &Path, folder: &Path) -> bool {
    let Ok(path) = path::absolute(path) else { return true };
    let mut so_far = PathBuf::new();
    let mut names = path.components().peekable();
    while let Some(name) = names.next() {
        so_far.push(name);
        let Ok(real) = so_far.canonicalize() else { break };
        // As in `../gate/sekimori.toml`, given from the folder. Nobody inside it can change where its `..` leads.
        let leaves_at_once = real == folder && names.peek() == Some(&Component::ParentDir);
        if real.starts_with(folder) && !leaves_at_once {
            return true;
        }
    }
    false
}

/// Finds a program as a shell in `folder` would, but passes over those that `is_barred` names.
pub(crate) fn find_program(name: &OsStr, folder: &Path, is_barred: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    let is_usable = |path: &PathBuf| path.is_file() && access(path, Access::EXEC_OK).is_ok() && !is_barred(path);
    if name.as_encoded_bytes().contains(&b'/') {
        return Some(folder.join(name)).filter(is_usable);
    }
    env::split_paths(&env::var_os("PATH")?).map(|entry| folder.join(entry).join(name)).find(is_usable)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_path_lies_in_a_folder_if_any_step_of_it_does() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        for folder in ["work/below", "gate", "workshop"] {
            fs::create_dir_all(root.join(folder)).unwrap();
        }
        symlink(root.join("gate"), root.join("work/out")).unwrap();
        symlink(root.join("work/below"), root.join("gate/in")).unwrap();
        let lies_in_work = |path: &str| lies_in(&root.join(path), &root.join("work"));
        for inside in ["work", "work/absent/file", "work/out/file", "gate/in/file", "work/below/../../gate/file"] {
            assert!(lies_in_work(inside), "{inside}");
        }
        for outside in ["gate/file", "workshop", "work/../gate/file", "absent/file"] {
            assert!(!lies_in_work(outside), "{outside}");
        }
    }
}
