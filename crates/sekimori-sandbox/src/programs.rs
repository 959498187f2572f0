//! Finds what a program needs in order to run, when it is installed outside the system's folders. That is usually
//! somewhere in the real home, of which the sandbox must see no more.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::paths::find_program;

/// What a prefix such as a virtual environment or one of nvm's versions has for running. Its `etc` may hold tokens.
const PARTS_OF_PREFIX: [&str; 7] = ["bin", "include", "lib", "lib64", "libexec", "share", "pyvenv.cfg"];
/// The same for a version manager such as pyenv, whose shims start one of its versions.
const PARTS_OF_MANAGER: [&str; 9] =
    ["bin", "installs", "lib", "libexec", "plugins", "pyenv.d", "shims", "version", "versions"];
/// How many links and interpreters are followed.
const MOST_STEPS: usize = 40;

/// The files and folders to mount, and the links to make, so that programs run.
#[derive(Default)]
pub(crate) struct Installations {
    pub(crate) mounts: Vec<PathBuf>,
    pub(crate) links: Vec<(PathBuf, PathBuf)>,
}

impl Installations {
    /// Adds a program, the programs that it links to, and its interpreter. Nothing is followed that `is_writable`
    /// from inside, because an agent could make it lead to any file.
    pub(crate) fn add(&mut self, name: &OsStr, folder: &Path, is_writable: &impl Fn(&Path) -> bool) {
        if let Some(program) = find_program(name, folder, is_writable) {
            self.add_file(program, folder, is_writable);
        }
    }

    /// The same for a file that need not be executable, such as a script among a program's arguments.
    pub(crate) fn add_file(&mut self, file: PathBuf, folder: &Path, is_writable: &impl Fn(&Path) -> bool) {
        let mut next = Some(file);
        for _ in 0..MOST_STEPS {
            let Some(program) = next.filter(|program| !is_writable(program)) else { return };
            let Some(place) = program.parent().and_then(|parent| parent.canonicalize().ok()) else { return };
            let real = place.join(program.file_name().unwrap_or_default());
            if real != program {
                self.links.push((program, real.clone()));
            }
            self.mounts.extend(installation_around(&real));
            next = match fs::read_link(&real) {
                Ok(target) => {
                    self.links.push((real, target.clone()));
                    Some(place.join(target))
                }
                Err(_) => {
                    let interpreter = interpreter_of(&real);
                    self.mounts.push(real);
                    interpreter.and_then(|name| find_program(name.as_ref(), folder, is_writable))
                }
            };
        }
    }
}

/// The folders that hold the rest of a program. A program that stands alone has none.
fn installation_around(program: &Path) -> Vec<PathBuf> {
    if let Some(packages) = program.ancestors().filter(|folder| folder.ends_with("node_modules")).last() {
        return vec![packages.to_owned()];
    }
    let Some((folder, prefix)) = program.parent().and_then(|folder| Some((folder, folder.parent()?))) else {
        return Vec::new();
    };
    if program.ends_with("uvx") {
        // It only starts the `uv` that lies beside it.
        return vec![folder.join("uv")];
    }
    // These have a `bin` and a `lib` too, among the user's own data.
    let mut own = std::env::home_dir().into_iter().flat_map(|home| [home.join(".local"), home]);
    if prefix.ends_with(".local") || own.any(|folder| folder.canonicalize().is_ok_and(|it| it.starts_with(prefix))) {
        return Vec::new();
    }
    let existing = |parts: &[&str]| parts.iter().map(|part| prefix.join(part)).filter(|part| part.exists()).collect();
    if folder.ends_with("shims") && ["versions", "installs"].iter().any(|part| prefix.join(part).is_dir()) {
        return existing(&PARTS_OF_MANAGER);
    }
    if folder.ends_with("bin") && prefix.join("lib").is_dir() {
        return existing(&PARTS_OF_PREFIX);
    }
    Vec::new()
}

/// The program that a script's first line names, or the one that it has `env` find.
fn interpreter_of(script: &Path) -> Option<String> {
    let mut start = Vec::new();
    File::open(script).ok()?.take(256).read_to_end(&mut start).ok()?;
    let line = start.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?;
    let mut words = str::from_utf8(line).ok()?.split_whitespace();
    match words.next()? {
        program if program.ends_with("/env") => words.find(|word| !word.starts_with('-') && !word.contains('=')),
        program => Some(program),
    }
    .map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn write_program(path: &Path, text: &str) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn mounts_for(root: &Path, program: &str) -> Vec<String> {
        let mut found = Installations::default();
        found.add(program.as_ref(), root, &|path| crate::lies_in(path, &root.join("work")));
        let mut mounts: Vec<_> =
            found.mounts.iter().map(|path| path.strip_prefix(root).unwrap().display().to_string()).collect();
        mounts.sort();
        mounts
    }

    #[test]
    fn a_program_brings_its_package_and_its_interpreter_and_none_of_the_users_data() {
        let scratch = tempfile::tempdir().unwrap();
        let root = &scratch.path().canonicalize().unwrap();
        write_program(&root.join("node/bin/node"), "");
        let script = format!("#!/usr/bin/env -S {}/node/bin/node --flag\n", root.display());
        write_program(&root.join("tools/node_modules/agent/cli.js"), &script);
        for folder in ["node/lib", "node/etc", ".local/bin", ".local/lib", ".local/share"] {
            fs::create_dir_all(root.join(folder)).unwrap();
        }
        symlink("../../tools/node_modules/agent/cli.js", root.join(".local/bin/agent")).unwrap();
        let expected =
            ["node/bin", "node/bin/node", "node/lib", "tools/node_modules", "tools/node_modules/agent/cli.js"];
        assert_eq!(mounts_for(root, ".local/bin/agent"), expected);
    }

    #[test]
    fn a_folder_of_shims_brings_only_a_version_managers_parts() {
        let scratch = tempfile::tempdir().unwrap();
        let root = &scratch.path().canonicalize().unwrap();
        for name in ["dotfiles/shims/tool", "dotfiles/lib/netrc", "env/shims/tool", "env/versions/1", "env/token"] {
            write_program(&root.join(name), "");
        }
        assert_eq!(mounts_for(root, "dotfiles/shims/tool"), ["dotfiles/shims/tool"]);
        assert_eq!(mounts_for(root, "env/shims/tool"), ["env/shims", "env/shims/tool", "env/versions"]);
    }

    #[test]
    fn nothing_in_a_writable_folder_brings_anything() {
        let scratch = tempfile::tempdir().unwrap();
        let root = &scratch.path().canonicalize().unwrap();
        write_program(&root.join("private/key"), "");
        write_program(&root.join("work/script"), &format!("#!{}/private/key\n", root.display()));
        symlink("../private/key", root.join("work/link")).unwrap();
        symlink("../private", root.join("work/folder")).unwrap();
        for program in ["work/script", "work/link", "work/folder/key"] {
            assert_eq!(mounts_for(root, program), Vec::<String>::new(), "{program}");
        }
    }
}
