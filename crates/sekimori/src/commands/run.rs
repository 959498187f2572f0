//! `run`: starts an agent in a sandbox, and says at its end what it was refused and what it has changed.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::{env, fs};

use sekimori_core::{Problem, Source};
use sekimori_egress::Blocked;
use sekimori_gateway::config::Config;
use sekimori_gateway::{Context, Result, Run, RunReport, RunRequest, visible};

use crate::arguments;
use crate::output::tell;
use crate::report::report;

/// Holds the command's `PATH` once this process has had to shorten its own.
const WHOLE_PATH: &str = "SEKIMORI_RUN_PATH";
const MOST_FILES_LISTED: usize = 50;

pub(crate) async fn run(options: arguments::Run, config: &Path) -> Result<ExitStatus> {
    let config = Arc::new(Config::load(config)?);
    let read = |path: &PathBuf| fs::read_to_string(path).context(format!("cannot read {}", path.display()));
    let folder = options.folder.unwrap_or_else(|| ".".into());
    let request = RunRequest {
        agent: options.agent,
        request: options.request.unwrap_or_default(),
        policy: options.policy.as_ref().map(read).transpose()?.map(|text| Source::new("", text).text().to_owned()),
        folder: folder.clone(),
        profile: options.profile,
        command: options.command,
        search_path: env::var_os(WHOLE_PATH),
    };
    let run = Run::prepare(config.clone(), request)?;
    if let Some(path) = options.policy.filter(|path| run.can_change(path)) {
        let problem = Problem::new(format!("the agent could change {}, and so widen its next run", path.display()));
        return Err(problem.hint("keep the policy outside the work folder").into());
    }
    restart_if_path_is_writable(&run)?;
    let RunReport { status, blocked, changed } = Box::pin(run.start(report)).await?;
    list_blocked(&blocked, &config);
    list_changed(&changed, &folder.canonicalize().unwrap_or(folder));
    Ok(status?)
}

/// With a project's virtual environment active, `PATH` leads into the work folder. This process may start servers, so
/// it must not look there. It starts again without those entries, and keeps them for the command alone.
fn restart_if_path_is_writable(run: &Run) -> Result<()> {
    let whole = env::var_os("PATH").unwrap_or_default();
    let is_writable = |entry: &PathBuf| entry.is_absolute() && run.can_change(entry);
    let (writable, safe): (Vec<_>, Vec<_>) = env::split_paths(&whole).partition(is_writable);
    if writable.is_empty() {
        return Ok(());
    }
    const DOING: &str = "cannot start again with a shorter PATH";
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let mut again = Command::new(env::current_exe().context(DOING)?);
    again.args(arguments).env("PATH", env::join_paths(safe).context(DOING)?).env(WHOLE_PATH, whole);
    Err(again.exec()).context(DOING)
}

fn list_blocked(blocked: &[Blocked], config: &Config) {
    if blocked.is_empty() {
        return;
    }
    tell("\nSekimori blocked:");
    for Blocked { what, why, rule, setting } in blocked {
        tell(format!("  {}: {}", visible(what), visible(why)));
        rule.iter().for_each(|rule| tell(format!("    {}", visible(rule))));
        setting.iter().for_each(|setting| tell(format!("    To permit it, {}", visible(setting))));
    }
    if blocked.iter().any(|it| it.rule.is_some()) {
        let place = match config.network_policy() {
            Some(file) => file.display().to_string(),
            None => format!("a file, and name that as `network.policy` in {}", config.path.display()),
        };
        tell(format!("To permit a host, put its rule into {place}. A running `serve` then needs SIGHUP."));
    }
}

fn list_changed(changed: &[PathBuf], folder: &Path) {
    if changed.is_empty() {
        return;
    }
    tell("\nThese changed during the run. Programs outside the sandbox run what they say, so read them first:");
    // An agent could bury one among many, so git's come first and the count is exact.
    let mut changed: Vec<_> = changed.iter().map(|path| path.strip_prefix(folder).unwrap_or(path)).collect();
    changed.sort_by_key(|path| (!path.starts_with(".git"), path.components().count()));
    changed.iter().take(MOST_FILES_LISTED).for_each(|path| tell(format!("  {}", visible(&path.to_string_lossy()))));
    if let Some(more @ 1..) = changed.len().checked_sub(MOST_FILES_LISTED) {
        tell(format!("  and {more} more"));
    }
}
