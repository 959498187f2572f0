//! Asks the new upstreams for their tools, and finishes their connectors, policies and pins. A server may leave its
//! client only after that.

use std::collections::{BTreeMap, BTreeSet};

use sekimori_core::Rulebook;
use sekimori_gateway::config::Config;
use sekimori_gateway::pins::{Offers, Pins};
use sekimori_gateway::{Result, ToolListings};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::known;
use super::plan::{Fate, Planned};
use super::policy::{self, Starter};
use super::site::{Site, numbered};
use crate::clients::{ToolFilter, write_whole};
use crate::commands::learn::hints::{self, Hint};
use crate::output::say;

pub(super) struct Probed {
    /// The config as it is now.
    pub(super) config: Config,
    pub(super) rulebook: Rulebook,
    pub(super) offers: Offers,
    pub(super) drafts: Vec<Draft>,
}

/// A connector that this run has drafted.
pub(super) struct Draft {
    pub(super) upstream: String,
    pub(super) file: String,
    pub(super) hints: Vec<Hint>,
}

/// Changes the fate of each server that cannot be served.
pub(super) async fn all(
    config: &Config,
    site: &mut Site,
    lists: &mut [Planned<'_>],
    shutdown: &CancellationToken,
) -> Result<Probed> {
    let mut filters = BTreeMap::new();
    for (server, fate) in lists.iter().flat_map(|list| &list.servers) {
        if let Fate::Served(name) = fate {
            filters.insert(name.clone(), &server.filter);
        }
    }
    let mut setbacks = BTreeMap::new();
    for name in filters.keys() {
        if let Err(problems) = config.upstream(name)?.settings(config) {
            setbacks.insert(name.clone(), Fate::Waits(name.clone(), format!("mend this: {problems}")));
        }
    }
    if !filters.is_empty() {
        say("\nAsking each server for its tools. No tool is called.")?;
    }
    let is_wanted = |name: &str| filters.contains_key(name) && !setbacks.contains_key(name);
    let ToolListings { offers, unreachable } = ToolListings::fetch(config, is_wanted, shutdown).await?;
    for (name, it) in unreachable {
        let step = match it.wants_sign_in {
            true => format!("it wants a sign-in; {}", it.advice(&name)),
            false => format!("it cannot be reached ({}); {}", it.cause, it.advice(&name)),
        };
        let has_sandbox = site.setting(&name, "sandbox").is_some();
        let doubt = if has_sandbox { ", and its `sandbox` in the config may lack something" } else { "" };
        setbacks.insert(name.clone(), Fate::Waits(name, step + doubt));
    }

    let lock = Pins::load(config)?.read()?;
    let mut drafts = Vec::new();
    for (name, filter) in &filters {
        // `serve` or `check` may have pinned it since the last run.
        let tools = offers.get(name).map(|offered| lock.upstreams.get(name).map_or(offered, |pin| &pin.tools));
        match tools.filter(|_| site.has_first_policy(name)) {
            Some(tools) if tools.is_empty() => {
                setbacks.insert(name.clone(), Fate::Stays("it offers no tool".into()));
                site.remove_upstream(name);
            }
            Some(tools) => drafts.extend(finish(site, name, tools, filter)?),
            None => {}
        }
    }
    site.save()?;
    let rulebook = pin(site, &offers, &mut setbacks)?;

    for (_, fate) in lists.iter_mut().flat_map(|list| &mut list.servers) {
        if let Fate::Served(name) = fate
            && let Some(setback) = setbacks.get(name)
        {
            *fate = setback.clone();
        }
    }
    drafts.retain(|draft| !setbacks.contains_key(&draft.upstream));
    Ok(Probed { config: Config::load(&site.path)?, rulebook, offers, drafts })
}

/// Writes the policy for these tools, and drafts a connector if none is bundled.
fn finish(site: &mut Site, name: &str, tools: &[Value], filter: &ToolFilter) -> Result<Option<Draft>> {
    let connector = site.setting(name, "connector").and_then(|it| it.as_str()).unwrap_or_default().to_owned();
    let mut hints: Vec<_> = tools.iter().filter_map(Hint::of).collect();
    // Two tools of one name would make the draft invalid.
    let mut seen = BTreeSet::new();
    hints.retain(|hint| seen.insert(hint.tool.clone()));
    let mut names: Vec<_> = hints.iter().map(|hint| hint.tool.clone()).collect();
    let (mut fetches, mut draft) = (known::fetches(&connector), None);
    if connector == "opaque" {
        let path = |stem: &str| format!("connectors/{stem}.toml");
        let file = path(&numbered(name, |stem| !site.file(&path(stem)).exists()));
        site.create(&file, &hints::connector(&hints))?;
        site.set_connector(name, &file);
        fetches = hints.iter().filter(|hint| hint.is_fetch).map(|hint| hint.tool.clone()).collect();
        draft = Some(Draft { upstream: name.to_owned(), file, hints });
    } else {
        // A rule may name only a tool that the connector has.
        known::keep_covered(&connector, &mut names);
    }
    let starter = Starter { upstream: name, connector: &connector, filter, own: site.own() };
    write_whole(&site.file(&policy::file(name)), &starter.for_tools(&names, &fetches))?;
    Ok(draft)
}

/// Pins what answered. An upstream that does not load with its tools leaves the config, as `serve` would not start.
fn pin(site: &mut Site, offers: &Offers, setbacks: &mut BTreeMap<String, Fate>) -> Result<Rulebook> {
    let adopt = |site: &Site, offers: &Offers| Pins::load(&Config::load(&site.path)?)?.adopt(offers).map(|it| it.1);
    let mut offers = offers.clone();
    offers.retain(|name, _| !setbacks.contains_key(name));
    let mut outcome = adopt(site, &offers);
    if outcome.is_err() {
        // A fault that has nothing to do with the new tools is not blamed on them.
        adopt(site, &Offers::new())?;
        for (name, tools) in offers {
            if let Err(problems) = adopt(site, &Offers::from([(name.clone(), tools)])) {
                site.remove_upstream(&name);
                site.save()?;
                setbacks.insert(name, Fate::Stays(format!("its tools do not fit its connector or policy: {problems}")));
            }
        }
        outcome = adopt(site, &Offers::new());
    }
    outcome
}
