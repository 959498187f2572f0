//! `audit list` and `audit verify`. Neither writes to the store.

use std::io::{self, BufWriter, Write};

use sekimori_store::{Entry, Filter, History, Verdict};

use crate::arguments::{Audit, AuditList};
use crate::config::Config;
use crate::output::{say, visible, written};
use crate::problems::{Problems, Result};

pub(super) async fn run(config: &Config, command: Audit) -> Result<()> {
    let history = History::open(&config.store.location()?).await?;
    let done = match command {
        Audit::List(options) => list(&history, options).await,
        Audit::Verify { anchor } => verify(&history, anchor.as_deref()).await,
    };
    history.close().await;
    done
}

async fn verify(history: &History, anchor: Option<&str>) -> Result<()> {
    match history.verify(anchor).await? {
        Verdict::Intact(head) => say(format!("intact: {} entries, head {}", head.seq, head.hash)),
        Verdict::Broken(found) => Err(Problems::one(format!("the audit log is broken: {found}"))),
    }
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
        ("task", entry.task.clone().unwrap_or_default()),
        ("app", entry.app.clone().unwrap_or_default()),
        ("approval", entry.approval.clone().unwrap_or_default()),
        ("state", entry.state.clone().unwrap_or_default()),
        ("approver", entry.approver.clone().unwrap_or_default()),
        ("rules", entry.rules.join(", ")),
        ("transformed", entry.transformed.join(", ")),
    ];
    let details = details.iter().filter(|(_, text)| !text.is_empty());
    let details: Vec<_> = details.map(|(label, text)| format!("{label}: {text}")).collect();
    format!("{seq:>6}  {at:.3}  {agent:12}  {outcome:7}  {action:28}  {}", details.join("; "))
}
