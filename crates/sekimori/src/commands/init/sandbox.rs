//! The `sandbox` of a server whose needs are known. Any other gets none, since a wrong guess would break it.

use std::env;
use std::path::{Path, PathBuf};

use sekimori_sandbox::{Needs, USUALLY_HIDDEN, lies_in};
use toml::Value;

/// How a server is started.
pub(super) struct Launched<'a> {
    pub(super) connector: &'a str,
    /// The program and its arguments.
    pub(super) words: Vec<String>,
    /// Where the client starts it.
    pub(super) folder: &'a Path,
    /// The value of its `MEMORY_FILE_PATH`.
    pub(super) memory_file: Option<&'a str>,
}

/// The command with its folders spelled out, so that it can start in the boundary's own folder, and its keys.
pub(super) struct Sandboxed {
    pub(super) words: Vec<String>,
    pub(super) settings: Vec<(String, Value)>,
}

/// `own` is the boundary's folder.
pub(super) fn for_server(
    Launched { connector, mut words, folder, memory_file }: Launched,
    own: &Path,
) -> Option<Sandboxed> {
    let program = Path::new(words.first()?);
    let name = program.file_name()?.to_str()?;
    let is_python = name.starts_with("python") || name == "mcp-server-git";
    let is_known_launcher = is_python || ["npx", "uvx"].contains(&name) || name.starts_with("mcp-server-");
    if !is_known_launcher || (program.is_relative() && program.components().count() > 1) {
        return None;
    }
    let home = env::home_dir()?;
    let Needs { mut read, hosts } = Needs::of(&words, own)?;
    // That is where `pip install --user` puts packages.
    read.extend(Some(home.join(".local/lib")).filter(|folder| is_python && folder.is_dir()));

    let mut write: Vec<PathBuf> = Vec::new();
    for word in words.iter_mut().skip(1) {
        let path = word.strip_prefix("~/").map_or_else(|| folder.join(&*word), |below| home.join(below));
        if path.is_dir() {
            write.push(path.components().collect());
            *word = write.last()?.to_str()?.to_owned();
        }
    }
    let mut hide = Vec::new();
    match connector {
        "filesystem" => {}
        // A linked worktree keeps its repository elsewhere.
        "git" if write.iter().all(|repository| repository.join(".git").is_dir()) => hide.extend(USUALLY_HIDDEN),
        "memory" => {
            write.push(Path::new(memory_file?).parent().filter(|it| it.is_absolute() && it.is_dir())?.to_owned())
        }
        _ => return None,
    }
    let holds_too_much =
        |folder: &PathBuf| folder.canonicalize().is_ok_and(|it| lies_in(own, &it) || lies_in(&home, &it));
    if write.is_empty() || write.iter().any(holds_too_much) {
        return None;
    }
    let texts = |paths: Vec<PathBuf>| paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>();
    let hide = hide.into_iter().map(str::to_owned).collect();
    let lists = [("read", texts(read)), ("write", texts(write)), ("hide", hide), ("hosts", hosts)];
    let filled = lists.into_iter().filter(|(_, list)| !list.is_empty());
    Some(Sandboxed { words, settings: filled.map(|(key, list)| (format!("sandbox.{key}"), list.into())).collect() })
}
