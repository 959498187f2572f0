//! `pin`: shows how upstreams and bundled connectors differ from their pins, and accepts that.

use std::collections::BTreeMap;

use sekimori_core::Problem;
use sekimori_gateway::config::Config;
use sekimori_gateway::pins::{Lock, Pin, Pins, changes, diff};
use sekimori_gateway::{Problems, Result, ToolListings, visible};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::output::{Style, say};

pub(super) async fn run(
    config: &Config,
    only: Option<&str>,
    tools: &[String],
    dry_run: bool,
    shutdown: &CancellationToken,
) -> Result<()> {
    let names = || config.upstreams.iter().map(|upstream| upstream.name.as_str());
    only.map(|name| config.upstream(name)).transpose()?;
    // The old pins are never compiled: that they no longer load may be why `pin` is run.
    let pins = Pins::load(config)?;
    let lock = pins.read()?;
    let is_wanted = |name: &str| only.is_none_or(|only| only == name);
    let ToolListings { offers, unreachable } = ToolListings::fetch(config, is_wanted, shutdown).await?;

    let mut problems = Problems::default();
    for (name, unreachable) in &unreachable {
        problems.add(unreachable.problem(name, "so its pins stay as they are"));
    }
    let is_dropped = |pinned: &&String| only.is_none() && !names().any(|name| name == *pinned);
    let dropped: Vec<String> = lock.upstreams.keys().filter(is_dropped).cloned().collect();
    let mut proposed = BTreeMap::new();
    for (name, listed) in offers {
        let pinned = lock.upstreams.get(&name).cloned().unwrap_or_default();
        // A sighting of a tool that a fresh session should have too is only an old one.
        let sighted = config.upstream(&name)?.sightings(config).read();
        let is_occasional = |tool: &&Value| {
            let name = tool.get("name").and_then(Value::as_str).unwrap_or_default();
            pinned.tool(name).is_none_or(|own| pinned.occasional().any(|it| it == own))
        };
        let offered = pins.propose(&name, &listed).with_occasional(sighted.iter().filter(is_occasional));
        let offered = offered.with_occasional(pinned.occasional());
        proposed
            .insert(name.clone(), if tools.is_empty() { offered } else { some_of(&name, &pinned, &offered, tools)? });
    }
    let differing = show(&lock, proposed, &dropped)?;
    if differing.is_empty() && dropped.is_empty() {
        problems.or(())?;
        return say("The pins are up to date.");
    }
    if dry_run {
        problems.add(Problem::new("the pins differ").hint("`sekimori pin` accepts the difference"));
    } else if problems.keep(pins.accept(&differing, &dropped)).is_some() {
        say(format!("Wrote {}. Reload running gateways to use it.", config.lock.display()))?;
    } else {
        problems.add(Problem::new("nothing was pinned").hint("fix the above, then run `pin` again"));
    }
    problems.or(())
}

/// The pin that takes only the named tools from what is offered.
fn some_of(upstream: &str, pinned: &Pin, offered: &Pin, tools: &[String]) -> Result<Pin> {
    if let Some(unknown) = tools.iter().find(|name| pinned.tool(name).or(offered.tool(name)).is_none()) {
        let differing: Vec<_> = changes(pinned, offered).iter().map(|change| visible(&change.name)).collect();
        let problem = Problem::new(format!("upstream `{upstream}` has no tool `{unknown}`"));
        return Err(problem.suggest(unknown, differing.iter().map(String::as_str)).into());
    }
    Ok(pinned.clone().taking(tools, offered))
}

/// Prints every difference, and returns the pins that have one.
fn show(lock: &Lock, proposed: BTreeMap<String, Pin>, dropped: &[String]) -> Result<BTreeMap<String, Pin>> {
    let mut differing = BTreeMap::new();
    for (name, pin) in proposed {
        let pinned = lock.upstreams.get(&name);
        let found = changes(pinned.unwrap_or(&Pin::default()), &pin);
        found.iter().flat_map(|change| diff(&name, change)).try_for_each(print_line)?;
        if pinned.is_none() || !found.is_empty() {
            differing.insert(name, pin);
        }
    }
    for name in dropped {
        say(format!("{}: pinned, but no longer in the config", visible(name)))?;
    }
    Ok(differing)
}

fn print_line(line: String) -> Result<()> {
    say(match line.chars().next() {
        Some('+') => Style::Green.paint(line),
        Some('-') => Style::Red.paint(line),
        Some('@') => Style::Cyan.paint(line),
        _ => line,
    })
}
