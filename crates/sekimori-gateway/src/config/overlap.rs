//! Refuses a sandbox that would have the boundary's own files inside, or a way to run code outside.

use std::path::{Path, PathBuf};

use sekimori_core::Problem;
use sekimori_sandbox::View;

use super::Config;
use super::sandbox::OWN_PROGRAM;

impl Config {
    /// The files and folders that give a credential or a hidden record away.
    pub fn private_files(&self) -> Vec<PathBuf> {
        let others = [&*self.path, &self.log_folder].into_iter().chain(self.store.file());
        others
            .map(Path::to_owned)
            .chain(self.secret_files.iter().cloned())
            .chain([self.homes()])
            .chain(self.own_key_file())
            .collect()
    }

    /// Fails if a program in `view` could read what is private, or change anything that the boundary relies on.
    pub(crate) fn keep_out_of(&self, view: &View) -> Result<(), Problem> {
        let overlap = |folder: &Path, file: &Path| {
            let (folder, file) = (folder.display(), file.display());
            Problem::new(format!("{folder} cannot be in a sandbox, as it overlaps the boundary's own {file}"))
                .hint("keep the boundary's files in a folder of their own, and name its config with `-c FILE`")
        };
        for file in self.private_files() {
            if let Some(folder) = view.way_to_read(&file) {
                return Err(overlap(folder, &file));
            }
        }
        // The config names folders too, but those hold other programs' files.
        let named = self.files.iter().filter(|path| !path.is_dir());
        for file in named.chain([&self.lock, &OWN_PROGRAM]) {
            if let Some(folder) = view.way_to_change(file) {
                return Err(overlap(folder, file));
            }
        }
        Ok(())
    }

    /// Fails if an agent in `view` could write code that a child server would run, with that server's rights.
    pub(crate) fn keep_children_out_of(&self, view: &View) -> Result<(), Problem> {
        for child in self.upstreams.iter().filter_map(|upstream| upstream.child(self)) {
            let name = child.name;
            // An option's value counts too, as in `--directory=PATH`.
            let words = child.words.iter().map(|word| word.split_once('=').map_or(*word, |(_, value)| value));
            let paths = words.filter(|word| !word.is_empty()).map(|word| child.folder.join(word));
            let (folders, mut code): (Vec<_>, Vec<_>) =
                paths.filter(|path| path.exists()).partition(|path| path.is_dir());
            // Launchers such as `npx` and `python -m` look for code in the folder where they start.
            code.push(child.folder.clone());
            let takes_data_folders = matches!(child.connector.as_deref(), Some("filesystem" | "git"));
            if !child.has_sandbox && !takes_data_folders {
                code.extend(folders.iter().cloned());
            }
            if let Some(path) = code.iter().find(|path| view.way_to_change(path).is_some()) {
                let problem =
                    format!("upstream `{name}` is started with {}, which the agent could change", path.display());
                let why = "it may be code, or data that the agent should reach only by that server";
                return Err(Problem::new(problem).hint(format!("{why}; move it out of the work folder")));
            }
            let is_shared = folders.is_empty() || folders.iter().any(|folder| view.way_to_read(folder).is_some());
            if child.connector.as_deref() == Some("git") && !child.has_sandbox && is_shared {
                let problem =
                    format!("upstream `{name}` would run whatever the agent writes into a repository's config");
                return Err(Problem::new(problem).hint(format!("give it an `[upstreams.{name}.sandbox]`")));
            }
        }
        Ok(())
    }
}

/// How an upstream's child is started, without its secrets.
pub(super) struct Child<'a> {
    pub(super) name: &'a str,
    pub(super) folder: PathBuf,
    /// Its program and arguments.
    pub(super) words: Vec<&'a str>,
    /// The bundled connector that it uses or extends.
    pub(super) connector: Option<String>,
    pub(super) has_sandbox: bool,
}
