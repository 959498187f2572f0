//! Sets git up inside, so that a commit has the user's name and takes no notice of hidden files.

use std::fs;
use std::path::Path;
use std::process::Command;

use sekimori_core::Problem;

use crate::messages::NewFile;
use crate::paths::find_program;
use crate::view::View;

/// It stands for the user's own config, since some agents have git ignore the system's.
pub(crate) const CONFIG: &str = "/sekimori/git/config";
/// A hidden file looks empty. If git tracks it, the filter gives git the content that it has already, so that
/// `git commit -a` does not record the emptiness.
const FOR_HIDDEN_FILES: &str = r#"[include]
path = ~/.gitconfig
[core]
excludesFile = /sekimori/git/ignore
attributesFile = /sekimori/git/attributes
[filter "hidden"]
clean = "if test -s %f; then cat; else git cat-file blob :%f 2>/dev/null || true; fi"
"#;

/// Git's config and the files that it names. A repository's own settings still take precedence over them.
pub(crate) fn files(view: &View) -> Vec<NewFile> {
    let covered = view.survey.hidden.keys().chain(&view.survey.sealed);
    let patterns: Vec<_> = covered.filter_map(|path| pattern_for(path)).collect();
    let files = [
        (CONFIG, format!("{FOR_HIDDEN_FILES}[user]\n{}", identity(view))),
        ("/sekimori/git/ignore", patterns.iter().map(|pattern| format!("{pattern}\n")).collect()),
        ("/sekimori/git/attributes", patterns.iter().map(|pattern| format!("{pattern} filter=hidden\n")).collect()),
    ];
    files.into_iter().map(|(path, text)| NewFile { path: path.into(), text, yields: true }).collect()
}

fn repository_of(path: &Path) -> Option<&Path> {
    path.ancestors().skip(1).find(|folder| folder.join(".git").exists())
}

/// Git matches a pattern from its repository's root. A character that would need quoting matches as `?`.
fn pattern_for(path: &Path) -> Option<String> {
    let below = repository_of(path).map_or(Some(path.file_name()?.as_ref()), |root| path.strip_prefix(root).ok())?;
    let plain =
        |byte: &u8| if byte.is_ascii_alphanumeric() || b"./_-".contains(byte) { char::from(*byte) } else { '?' };
    Some(format!("/{}", below.as_os_str().as_encoded_bytes().iter().map(plain).collect::<String>()))
}

/// The user's name and address, as lines of git's config. Git is asked from `/`, since a repository's own config can
/// make it run commands.
fn identity(view: &View) -> String {
    let Some(git) = find_program("git".as_ref(), Path::new("/"), |path| view.way_to_change(path).is_some()) else {
        return String::new();
    };
    let output = Command::new(git).args(["config", "--get-regexp", r"^user\.(name|email)$"]).current_dir("/").output();
    let settings = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let line = |setting: &str| {
        let (key, value) = setting.strip_prefix("user.")?.split_once(' ')?;
        Some(format!("{key} = \"{}\"\n", value.replace('\\', r"\\").replace('"', "\\\"")))
    };
    settings.lines().filter_map(line).collect()
}

impl View {
    /// What the user should know about the repository in the work folder.
    pub fn remarks_on_git(&self) -> Vec<Problem> {
        let mut remarks = Vec::new();
        let link = self.folder.join(".git");
        if link.is_file() && !self.mounts.iter().any(|mount| mount.source.ends_with(".git")) {
            // An agent can edit that file, so what it names is never mounted on its word.
            let problem = Problem::new("this is a linked worktree or a submodule, and its repository is outside");
            remarks.push(problem.hint("for git to work inside, use a clone, or add the `.git` folder to `run.write`"));
        }
        if self.survey.hidden.is_empty() {
            return remarks;
        }
        // The index lists each tracked path in plain bytes. Asking git would run the repository's config.
        let index = Some(link.join("index")).filter(|it| it.is_file()).and_then(|it| fs::read(it).ok());
        for path in self.survey.hidden.keys().filter_map(|path| path.strip_prefix(&self.folder).ok()) {
            let name = path.as_os_str().as_encoded_bytes();
            let entry = [&[name.len().to_le_bytes()[0]], name, b"\0"].concat();
            if index.as_ref().is_some_and(|index| memchr::memmem::find(index, &entry).is_some()) {
                let problem =
                    Problem::new(format!("{path:?} is hidden, but git tracks it, so its history can be read"));
                remarks.push(problem.hint("keep secrets in a file that has never been committed"));
            }
        }
        remarks
    }
}
