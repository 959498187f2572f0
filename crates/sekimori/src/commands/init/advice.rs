//! What `init` says about each server, and about the ways to start an agent.

use std::collections::BTreeSet;
use std::path::PathBuf;

use sekimori_core::{Problem, Verb};
use sekimori_gateway::config::Config;
use sekimori_gateway::{Result, visible};
use toml_edit::Item;

use super::plan::{Fate, Planned};
use super::probe::{Draft, Probed};
use super::site::Site;
use crate::account::{self, quoted};
use crate::clients::Server;
use crate::output::{Style, say, table};
use crate::report::report;

pub(super) fn on_servers(site: &Site, lists: &[Planned], probed: &Probed) -> Result<()> {
    for Planned { file, list, servers } in lists {
        let project = list.workspace.iter().filter(|_| list.keys.len() > 2).map(|it| format!(", for {}", it.display()));
        let agent = site.record.places.iter().find(|place| place.is(file, list));
        let agent = agent.map(|place| format!(", as the agent `{}`", place.agent)).unwrap_or_default();
        let heading = format!("{}{}{agent}", file.display(), project.collect::<String>());
        say(Style::Bold.paint(format!("\n{}", visible(&heading))))?;
        let head = ["SERVER", "UPSTREAM", "CONNECTOR", "SANDBOX", "OUTCOME"].map(String::from);
        table(
            [head].into_iter().chain(servers.iter().map(|(server, fate)| row(site, probed, server, fate))).collect(),
        )?;
    }
    probed.drafts.iter().try_for_each(on_draft)?;

    let fates = || lists.iter().flat_map(|list| &list.servers).map(|(_, fate)| fate);
    let mut variables = BTreeSet::new();
    for fate in fates() {
        if let Fate::Served(name) | Fate::Waits(name, _) = fate {
            variables.extend(site.variables(name));
        }
    }
    for name in variables {
        say(format!("`serve` needs the environment variable {name}, as it is set here."))?;
    }
    if fates().any(|fate| matches!(fate, Fate::Waits(..) | Fate::Lacks(_))) {
        say("\nOnce a server has what it lacks, run this `init` again with --write to finish its move.")?;
    }
    Ok(())
}

fn row(site: &Site, probed: &Probed, server: &Server, fate: &Fate) -> [String; 5] {
    let (upstream, outcome) = match fate {
        Fate::Served(name) => (Some(name), served(probed, server, name)),
        Fate::Waits(name, step) => (Some(name), format!("stays in the client for now: {step}")),
        Fate::Lacks(step) => (None, format!("stays in the client for now: {step}")),
        Fate::Stays(why) => (None, format!("stays in the client: {why}")),
    };
    let Some(name) = upstream else { return [server.name.clone(), "-".into(), "-".into(), "-".into(), outcome] };
    let connector = site.setting(name, "connector").and_then(Item::as_str).unwrap_or_default();
    let sandbox = if site.setting(name, "sandbox").is_some() { "yes" } else { "no" };
    [server.name.clone(), name.clone(), connector.into(), sandbox.into(), outcome]
}

/// How many of its tools do what, and all that the agent will miss.
fn served(probed: &Probed, server: &Server, upstream: &str) -> String {
    let summary = probed.rulebook.summary();
    let (mut reads, mut others, mut off, mut missing) = (0, 0, Vec::new(), Vec::new());
    for tool in probed.offers.get(upstream).into_iter().flatten().filter_map(|tool| tool.get("name")?.as_str()) {
        match summary.iter().find(|it| it.action == format!("{upstream}.{tool}") && !it.agents.is_empty()) {
            Some(known) if known.verb == Verb::Read => reads += 1,
            Some(_) => others += 1,
            None if server.filter.allows(tool) => missing.push(tool),
            None => off.push(tool),
        }
    }
    let lists =
        [("off, as in the client", off), ("not offered", missing), ("keys not carried over", server.other_keys())];
    let notes = lists
        .iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(what, names)| format!("; {what}: {}", names.join(", ")));
    format!("tools that read: {reads}, that may be held: {others}{}", notes.collect::<String>())
}

fn on_draft(Draft { upstream, file, hints }: &Draft) -> Result<()> {
    say(Style::Bold.paint(format!("\nCheck {file}, which is drafted from what the server says of itself:")))?;
    let rows = hints.iter().map(|hint| {
        let treatment = match hint.verb {
            Verb::Read => "allowed",
            _ if hint.is_fetch => "held unless the site is known",
            _ => "held",
        };
        [format!("  {}", hint.tool), hint.verb.to_string(), treatment.into(), hint.basis.into()]
    });
    table(rows.collect())?;
    say(format!(
        "Set a tool's `verb` to \"read\" there to let it pass. `sekimori learn {upstream}` drafts a fuller one."
    ))
}

pub(super) fn on_projects(files: &[PathBuf]) -> Result<()> {
    if !files.is_empty() {
        say("\nThese files came with a project, so their servers were not started. If you trust one, name it:")?;
    }
    files.iter().try_for_each(|file| say(format!("  sekimori init --from {}", visible(&quoted(file)))))
}

/// `confinement` says whether this machine can confine a program.
pub(super) fn on_running(config: &Config, agent: &str, confinement: std::result::Result<(), Problem>) -> Result<()> {
    say(Style::Bold.paint("\nStart an agent that has a shell in a sandbox. In your project's folder, run:"))?;
    say(format!("  sekimori -c {} run --agent {agent} -- claude", visible(&quoted(&config.path))))?;
    say("It knows how to set up claude, codex, gemini and opencode, and runs any other program as it is.")?;
    let apis: Vec<_> = config.model_apis().map(|api| api.key_variable()).collect();
    if apis.is_empty() {
        say("No model's key was found in the environment. `run` says what to add to the config for one.")?;
    } else {
        say(format!("Sekimori reads {} when it starts, and keeps that outside the sandbox.", apis.join(" and ")))?;
    }
    if let Err(problem) = confinement {
        report(
            &Problem::new("`sekimori run` would refuse to start on this machine, and no server has a sandbox")
                .warning(),
        );
        report(&problem.warning());
    }
    Ok(())
}

pub(super) fn on_other_clients(config: &Config) -> Result<()> {
    say("A client that `run` did not start has your account. If it has a shell or reads files, it can reach the")?;
    say("boundary's files, secrets included. To prevent that, serve from another account:")?;
    account::steps(config)?.iter().try_for_each(|step| say(format!("  {}", visible(step))))
}
