//! The steps that move the boundary to an account of its own. `init` and `doctor` give them for a client that cannot
//! be confined, such as an editor.

use std::collections::BTreeSet;
use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sekimori_gateway::config::Config;
use sekimori_gateway::{Context, Result};

const HOME: &str = "/var/lib/sekimori";
const PROGRAM: &str = "/usr/local/bin/sekimori";

/// Commands for a shell. They leave each agent's token where its client looks for it.
pub(crate) fn steps(config: &Config) -> Result<Vec<String>> {
    let path = config.path.canonicalize().context("cannot find the config")?;
    let (folder, name) = (path.with_file_name(""), Path::new(path.file_name().unwrap_or_default()));
    let owner = path.metadata().context("cannot find the config")?.uid();
    let below = |file: &PathBuf| Some(file.canonicalize().ok()?.strip_prefix(&folder).ok()?.to_owned());

    // The lock and the store may be made only later, so the first goes by a pattern and the second with its folder.
    let stem = name.file_stem().unwrap_or_default();
    let files = config.files.iter().filter(|file| file.is_file()).cloned().chain(config.private_files());
    let existing = files.filter_map(|file| file.ancestors().find_map(|step| below(&step.to_owned())));
    let tops: BTreeSet<PathBuf> = existing.filter_map(|file| file.iter().next().map(PathBuf::from)).collect();
    let others = tops.iter().filter(|top| top.file_stem() != Some(stem) || top.extension().is_none());
    let moved: Vec<_> =
        [format!("{}.*", quoted(stem.as_ref()))].into_iter().chain(others.map(|it| quoted(it))).collect();

    let mut steps = vec![format!("sudo useradd --system --create-home --home-dir {HOME} sekimori")];
    let program = env::current_exe().context("cannot find this program")?;
    if program != Path::new(PROGRAM) {
        steps.push(format!("sudo install -m 755 {} {PROGRAM}", quoted(&program)));
    }
    steps.push(format!("cd {} && sudo mv -- {} {HOME}/", quoted(&folder), moved.join(" ")));
    steps.push(format!("sudo chown -R sekimori: {HOME} && sudo chmod 700 {HOME}"));
    for token in config.agent_token_files().iter().filter_map(below) {
        let (moved, old) = (Path::new(HOME).join(&token), folder.join(&token));
        steps.push(format!("sudo install -D -o {owner} -m 600 {} {}", quoted(&moved), quoted(&old)));
    }
    steps.push(format!("sudo -H -u sekimori {PROGRAM} -c {} serve", quoted(&Path::new(HOME).join(name))));
    Ok(steps)
}

/// A path as one word for a shell.
pub(crate) fn quoted(path: &Path) -> String {
    // Only a zero byte cannot be quoted, and no path has one.
    shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned()
}
