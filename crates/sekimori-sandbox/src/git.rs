//! Sets git up inside, so that a commit has the user's name and records no change of a hidden file.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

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
    let covered = view.hiding.hidden.union(&view.hiding.sealed);
    let patterns: Vec<_> = covered.filter_map(|path| pattern_for(path)).collect();
    let settings = users_settings(view);
    let identity: String = settings.lines().filter_map(identity_line).collect();
    let files = [
        (CONFIG, format!("{FOR_HIDDEN_FILES}[user]\n{identity}")),
        ("/sekimori/git/ignore", format!("{}\n{}\n", users_ignores(&settings, view), patterns.join("\n"))),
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

/// The user's name, address and file of ignored names, as lines of a key and a value. Git is asked from `/`, since a
/// repository's own config can make it run commands.
fn users_settings(view: &View) -> String {
    let Some(git) = find_program("git".as_ref(), Path::new("/"), |path| view.way_to_change(path).is_some()) else {
        return String::new();
    };
    let question = ["config", "--path", "--get-regexp", r"^(user\.name|user\.email|core\.excludesfile)$"];
    let output = Command::new(git).args(question).current_dir("/").output();
    output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
}

fn identity_line(setting: &str) -> Option<String> {
    let (key, value) = setting.strip_prefix("user.")?.split_once(' ')?;
    Some(format!("{key} = \"{}\"\n", value.replace('\\', r"\\").replace('"', "\\\"")))
}

/// Without them, `git add --all` would commit what the user keeps out of every repository.
fn users_ignores(settings: &str, view: &View) -> String {
    let named = settings.lines().rev().find_map(|line| line.strip_prefix("core.excludesfile ")).map(PathBuf::from);
    let folder = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".config")));
    let file = named.or(folder.map(|folder| folder.join("git/ignore")));
    let file = file.filter(|file| view.way_to_change(file).is_none());
    file.and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default()
}

/// A file of a repository's. An agent may have put a pipe in its place, on which a read would wait for ever.
fn read_plain_file(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| fs::read(path).ok()).flatten()
}

/// Whether git seems to track a file, or any file in a folder. The index has each path in plain bytes, after its
/// length. Asking git would run the repository's config.
pub(crate) fn tracks(path: &Path) -> bool {
    let in_index = || {
        let root = repository_of(path)?;
        let name = path.strip_prefix(root).ok()?.as_os_str().as_encoded_bytes();
        let [length, ..] = name.len().to_le_bytes();
        let entry = if path.is_dir() { [name, b"/"].concat() } else { [&[length], name, b"\0"].concat() };
        memchr::memmem::find(&read_plain_file(&root.join(".git/index"))?, &entry)
    };
    in_index().is_some()
}

/// The folder of hooks that a file names, if it is a repository's config.
pub(crate) fn hooks_named_in(config: &Path) -> Option<PathBuf> {
    let root = config.ancestors().nth(2).filter(|_| config.ends_with(".git/config"))?;
    let text = String::from_utf8(read_plain_file(config)?).ok()?;
    let mut settings = text.lines().filter_map(|line| line.split_once('='));
    let (_, folder) = settings.rfind(|(key, _)| key.trim().eq_ignore_ascii_case("hooksPath"))?;
    Some(root.join(folder.trim().trim_matches('"')))
}

impl View {
    /// What the user should know about the repository of the work folder.
    pub fn remarks_on_git(&self) -> Vec<Problem> {
        let mut remarks = Vec::new();
        let data = repository_of(&self.folder.join(".git")).map(|root| root.join(".git"));
        let is_listed = self.mounts.iter().any(|mount| mount.source.ends_with(".git"));
        // A `.git` that is a file names the real one. An agent can edit it, so nothing is mounted on its word.
        if !is_listed && data.is_some_and(|data| data.is_file() || !self.shows(&data)) {
            let problem = Problem::new("git will not work inside, because this folder's repository is outside it");
            remarks.push(problem.hint("use a clone's own folder, or add the repository's `.git` to `run.write`"));
        }
        if let Some(path) = self.hiding.hidden.iter().find(|path| tracks(path)) {
            let problem =
                format!("{path:?} is hidden, but git tracks it: its history can be read, and git cannot update it");
            remarks.push(Problem::new(problem).hint("untrack a secret; for any other file, add `!NAME` to `run.hide`"));
        }
        remarks
    }
}
