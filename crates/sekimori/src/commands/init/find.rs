//! Which clients' files `init` works on.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use sekimori_core::Problem;
use sekimori_gateway::Result;

use super::record::{Record, real};
use crate::arguments::Init;
use crate::clients::{ClientFile, List, project_files, user_files};
use crate::report::report;

#[derive(Default)]
pub(super) struct Found {
    pub(super) files: Vec<ClientFile>,
    /// Projects' files that list servers. Their commands are someone else's, so they are started only when named.
    pub(super) unasked: Vec<PathBuf>,
}

/// The files that are named, or else the user's own and those that an earlier run was given.
pub(super) fn clients(options: &Init, record: &Record) -> Result<Found> {
    let mut found = Found::default();
    let mut seen = IndexSet::new();
    for path in options.from.iter().filter(|path| seen.insert(real(path))) {
        let file = ClientFile::read(path)?;
        if file.lists.is_empty() {
            let problem = Problem::new(format!("{} lists no MCP server", path.display()));
            return Err(problem.hint("they are under `mcpServers`, `servers`, `mcp_servers` or `mcp`").into());
        }
        found.files.push(file);
    }
    if options.no_clients || !options.from.is_empty() {
        return Ok(found);
    }

    // A project's file may have gained a stranger's server since it was named, so it must be named again.
    let earlier = record.places.iter().map(|place| place.file.clone());
    let (in_projects, earlier): (Vec<_>, Vec<_>) =
        earlier.filter(|file| file.is_file()).partition(|it| is_checked_in(it));
    for path in user_files().into_iter().chain(earlier).filter(|path| seen.insert(real(path))) {
        match ClientFile::read(&path) {
            Ok(file) => found.files.push(file),
            Err(problems) => report(&Problem::new(format!("{problems}, so that client is left alone")).warning()),
        }
    }
    let folders = found.files.iter().flat_map(ClientFile::projects).chain([PathBuf::from(".")]);
    let others = folders.flat_map(|folder| project_files(&folder)).chain(in_projects).map(|path| real(&path));
    let lists_one = |path: &PathBuf| {
        let servers = |file: ClientFile| file.lists.into_iter().flat_map(|list| list.servers);
        ClientFile::read(path).is_ok_and(|file| servers(file).any(|it| !it.is_sekimori() && !it.is_disabled()))
    };
    found.unasked = others.filter(|path| seen.insert(path.clone())).filter(lists_one).collect();
    Ok(found)
}

fn is_checked_in(file: &Path) -> bool {
    let is_of_a_project =
        |list: &List| list.workspace.as_ref().is_some_and(|it| file.starts_with(it)) && list.keys.len() < 3;
    ClientFile::read(file).is_ok_and(|read| read.lists.iter().any(is_of_a_project))
}
