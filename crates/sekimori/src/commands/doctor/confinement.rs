//! Whether agents can be confined here, and which clients are not.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use miette::Diagnostic;
use sekimori_gateway::config::Config;
use sekimori_sandbox::Bubblewrap;

use super::{Finding, Level};
use crate::account;

const CHECK: &str = "confinement";

pub(super) fn check(config: &Config, clients: &[PathBuf]) -> Vec<Finding> {
    let mut findings = vec![match Bubblewrap::probe(config.has_backport()) {
        Ok(()) => Level::Ok.of(CHECK, "`sekimori run` can confine an agent on this machine"),
        Err(problem) => {
            let remedy = problem.help().map(|hint| format!("; {hint}")).unwrap_or_default();
            Level::Warning.of(CHECK, format!("`sekimori run` would refuse to start: {problem}{remedy}"))
        }
    }];
    let owner = |path: &Path| path.metadata().ok().map(|metadata| metadata.uid());
    let shares_account = |client: &&PathBuf| owner(client).is_some() && owner(client) == owner(&config.path);
    let names: Vec<_> = clients.iter().filter(shares_account).map(|path| path.display().to_string()).collect();
    if !names.is_empty() {
        let message = format!(
            "the client of {} has the same account as the boundary. If it has a shell or reads files, it can reach \
             the boundary's files, secrets included. Start it with `sekimori run`, or serve from another account:",
            names.join(" and ")
        );
        findings
            .push(Finding { steps: account::steps(config).unwrap_or_default(), ..Level::Warning.of(CHECK, message) });
    }
    findings
}
