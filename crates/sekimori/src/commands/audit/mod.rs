//! `audit list`, `export`, `verify` and `checkpoint`. None writes to the store.

mod verify;

use std::io::{self, BufWriter, Write};
use std::path::Path;

use sekimori_core::Problem;
use sekimori_gateway::config::Config;
use sekimori_gateway::{Problems, Result, visible};
use sekimori_store::{Entry, Filter, History};
use serde_json::json;

use crate::arguments::{Audit, AuditList};
use crate::output::{say, written};

pub(super) async fn run(config: &Path, command: Audit) -> Result<()> {
    let load = || Config::load(config);
    match command {
        Audit::List(options) => reading(&load()?, async |history| list(history, options).await).await,
        Audit::Export { after } => reading(&load()?, async |history| export(history, after).await).await,
        Audit::Verify(options) => verify::run(config, &options).await,
        Audit::Checkpoint => checkpoint(&load()?).await,
    }
}

pub(super) async fn reading<T>(config: &Config, work: impl AsyncFnOnce(&History) -> Result<T>) -> Result<T> {
    let history = History::open(&config.store.location()?).await?;
    let done = work(&history).await;
    history.close().await;
    done
}

async fn checkpoint(config: &Config) -> Result<()> {
    let signer =
        config.audit.as_ref().ok_or(Problem::new("the config has no `[audit]` with a `signing_key`"))?.signer()?;
    let newest = reading(config, async |history| Ok(history.newest().await?)).await?;
    say(json!(signer.sign(newest.ok_or(Problems::one("the audit log is empty"))?)))
}

async fn export(history: &History, after: i64) -> Result<()> {
    let mut lines = history.export(after);
    let mut out = BufWriter::new(io::stdout());
    while let Some(line) = lines.next().await? {
        if let Err(error) = writeln!(out, "{line}") {
            return written(Err(error));
        }
    }
    written(out.flush())
}

async fn list(history: &History, options: AuditList) -> Result<()> {
    let AuditList { json, agent, task, outcome, action, approval, since, limit } = options;
    let mut entries = history.list(Filter { agent, task, outcome, action, approval, since, limit }).await?;
    let mut out = BufWriter::new(io::stdout());
    while let Some(entry) = entries.next().await? {
        if let Err(error) = print(&mut out, &entry, json) {
            return written(Err(error));
        }
    }
    written(out.flush())
}

fn print(out: &mut impl Write, entry: &Entry, json: bool) -> io::Result<()> {
    let line = if json { serde_json::to_string(entry)? } else { visible(&in_words(entry)) };
    writeln!(out, "{}", line.trim_end())
}

fn in_words(entry: &Entry) -> String {
    let Entry { seq, at, outcome, .. } = entry;
    let agent = entry.agent.as_deref().unwrap_or("-");
    let action = if entry.action.is_empty() { "-" } else { &entry.action };
    let details = [
        ("reason", entry.reason.clone().unwrap_or_default()),
        ("host", entry.host.clone().unwrap_or_default()),
        ("user", entry.user.clone().unwrap_or_default()),
        ("task", entry.task.clone().unwrap_or_default()),
        ("app", entry.app.clone().unwrap_or_default()),
        ("approval", entry.approval.clone().unwrap_or_default()),
        ("state", entry.state.clone().unwrap_or_default()),
        ("approver", entry.approver.clone().unwrap_or_default()),
        ("rules", entry.rules.join(", ")),
        ("transformed", entry.transformed.join(", ")),
        ("version", entry.version.clone().unwrap_or_default()),
    ];
    let details = details.iter().filter(|(_, text)| !text.is_empty());
    let details: Vec<_> = details.map(|(label, text)| format!("{label}: {text}")).collect();
    format!("{seq:>6}  {at:.3}  {agent:12}  {outcome:7}  {action:28}  {}", details.join("; "))
}
