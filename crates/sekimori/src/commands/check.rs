//! `check`: loads everything, asks every upstream, and says what agents will get.

use std::time::Duration;

use sekimori_core::{Decision, Inspection, Problem, Rulebook, ToolSummary};
use sekimori_gateway::config::Config;
use sekimori_gateway::pins::{Change, Lock, Pins};
use sekimori_gateway::{Context, Problems, Result, ToolListings, visible};
use serde::Serialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::decisions;
use crate::output::{say, table};
use crate::report::report;
use crate::solver::Cvc5;

const ANALYSIS: Duration = Duration::from_secs(20);

struct Findings<'a> {
    config: &'a Config,
    listings: ToolListings,
    lock: Lock,
    rulebook: Rulebook,
    changes: Vec<(String, Change)>,
    decisions: Vec<Decision>,
    warnings: Vec<Problem>,
    /// Rules and agents, and why nothing could be said of their effect.
    undecided: Vec<(String, String)>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Line<'a> {
    Decision(&'a Decision),
}

pub(super) async fn run(config: &Config, json: bool, strict: bool, shutdown: &CancellationToken) -> Result<()> {
    let pins = Pins::load(config)?;
    let listings = ToolListings::fetch(config, |_| true, shutdown).await?;
    let findings = Findings::gather(config, &pins, listings, shutdown)?;
    if json { findings.print_json() } else { findings.print() }?;
    findings.verdict()?;
    let count = findings.rulebook.warnings().len() + findings.warnings.len() + findings.changes.len();
    if strict && count > 0 { Err(Problems::one(format!("--strict, and there are warnings: {count}"))) } else { Ok(()) }
}

impl<'a> Findings<'a> {
    fn gather(config: &'a Config, pins: &Pins, listings: ToolListings, shutdown: &CancellationToken) -> Result<Self> {
        let (lock, rulebook) = pins.adopt(&listings.offers).inspect_err(|_| {
            for (name, unreachable) in &listings.unreachable {
                report(&unreachable.problem(name, "so its tools were not compared").warning());
            }
        })?;
        let mut found = Vec::new();
        for name in config.upstreams.iter().map(|upstream| &upstream.name) {
            let Some(pinned) = lock.upstreams.get(name) else { continue };
            let offered = listings.offers.get(name).unwrap_or(&pinned.tools);
            found.extend(
                pins.withheld(name, pinned, offered, &rulebook).into_iter().map(|change| (name.clone(), change)),
            );
        }
        config.inbox().map_or(Ok(()), |inbox| inbox.check(&rulebook)).context("the inbox")?;
        let decisions = rulebook.decisions();
        pins.candidate(config)?.map(|candidate| candidate.preview(lock.clone())).transpose()?;
        let Inspection { mut warnings, undecided } = Cvc5::with(ANALYSIS, shutdown, |solver| rulebook.inspect(solver));
        warnings.extend(decisions::warnings(&decisions, &config.approvers()));
        Ok(Findings { config, listings, lock, rulebook, changes: found, decisions, warnings, undecided })
    }

    fn print(&self) -> Result<()> {
        let row = |tool: ToolSummary| {
            let agents = if tool.agents.is_empty() { "-".into() } else { tool.agents.join(", ") };
            [tool.name, tool.verb.to_string(), tool.guarantee.to_string(), agents]
        };
        let head = ["TOOL", "VERB", "GUARANTEE", "AGENTS"].map(String::from);
        table([head].into_iter().chain(self.rulebook.summary().into_iter().map(row)).collect())?;
        decisions::print(&self.decisions)?;
        say(format!("\nVersion {}", self.rulebook.version()))?;
        if let Some((_, why)) = self.undecided.first() {
            say(format!("Not analysed for effect: {} of the rules and agents, as {why}.", self.undecided.len()))?;
        }
        self.rulebook.warnings().iter().chain(&self.warnings).for_each(report);
        for (upstream, change) in &self.changes {
            report(&warning(upstream, change));
        }
        Ok(())
    }

    fn print_json(&self) -> Result<()> {
        for upstream in &self.config.upstreams {
            let unreachable = self.listings.unreachable.get(&upstream.name);
            say(json!({
                "kind": "upstream", "name": upstream.name, "owner": upstream.owner,
                "pinned": self.lock.upstreams.contains_key(&upstream.name),
                "reachable": unreachable.is_none(), "cause": unreachable.map(|it| &it.cause),
                "log": upstream.log(self.config).display().to_string(),
            }))?;
        }
        for ToolSummary { name, action, verb, guarantee, agents, .. } in self.rulebook.summary() {
            say(json!({
                "kind": "tool", "name": name, "action": action, "verb": verb.to_string(),
                "guarantee": guarantee.to_string(), "agents": agents,
            }))?;
        }
        self.decisions.iter().try_for_each(|decision| say(json!(Line::Decision(decision))))?;
        for (upstream, change) in &self.changes {
            say(json!({
                "kind": "withheld", "upstream": upstream, "subject": change.subject,
                "name": change.name, "change": change.kind(),
            }))?;
        }
        say(json!({"kind": "version", "version": self.rulebook.version()}))?;
        self.undecided
            .iter()
            .try_for_each(|(subject, why)| say(json!({"kind": "undecided", "subject": subject, "why": why})))?;
        let mut warnings = self.rulebook.warnings().iter().chain(&self.warnings);
        warnings.try_for_each(|it| say(json!({"kind": "warning", "message": it.to_string()})))
    }

    /// Being down is no mistake in the files, unless it kept them from being validated.
    fn verdict(&self) -> Result<()> {
        if self.config.upstreams.is_empty() {
            report(&Problem::new("the config has no `[upstreams.NAME]`, so no tools").warning());
        }
        let mut problems = Problems::default();
        for (name, unreachable) in &self.listings.unreachable {
            if self.lock.upstreams.contains_key(name) {
                report(&unreachable.problem(name, "so it was checked against its pins").warning());
            } else {
                let consequence = "and has never been pinned, so its policy cannot be validated";
                problems.add(unreachable.problem(name, consequence));
            }
        }
        problems.or(())
    }
}

fn warning(upstream: &str, change: &Change) -> Problem {
    let name = visible(&change.name);
    let what = match (change.subject, change.kind()) {
        ("connector", _) => {
            format!("this release's `{name}` connector is withheld; the pinned one is in use")
        }
        (_, "removed") => format!("the pinned tool `{name}` is no longer offered"),
        (_, kind) => format!("the {kind} tool `{name}` is withheld"),
    };
    Problem::new(format!("upstream `{upstream}`: {what}"))
        .hint(format!("review it with `sekimori pin --dry-run {upstream}`"))
        .warning()
}
