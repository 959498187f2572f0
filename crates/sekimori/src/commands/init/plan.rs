//! Gives each of a client's servers an upstream, and each list an agent that has only that list's upstreams.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use indexmap::IndexMap;
use sekimori_core::{Problem, digest_of};
use sekimori_gateway::config::Config;
use sekimori_gateway::pins::Pins;
use sekimori_gateway::{Result, visible};
use serde_json::json;

use super::policy::{self, Starter};
use super::record::{Made, Place, real};
use super::secrets::Secrets;
use super::site::{FIRST_TOKEN, Site, agent_table, numbered};
use super::upstream::{self, Adopted};
use crate::clients::{ClientFile, List, Server};
use crate::commands::password::random_token;
use crate::output::say;

pub(super) struct Planned<'a> {
    pub(super) file: &'a Path,
    pub(super) list: &'a List,
    pub(super) servers: Vec<(&'a Server, Fate)>,
}

#[derive(Clone)]
pub(super) enum Fate {
    /// It is this upstream now, and can be taken out of the client.
    Served(String),
    /// It is this upstream, but stays in the client until the step that the words give.
    Waits(String, String),
    /// It has no upstream until the step that the words give.
    Lacks(String),
    /// It has no upstream, for this reason.
    Stays(String),
}

pub(super) fn lists<'a>(files: &'a [ClientFile], site: &mut Site, can_confine: bool) -> Result<Vec<Planned<'a>>> {
    let all = || files.iter().flat_map(|file| file.lists.iter().map(|list| (file.path.as_path(), list)));
    if !site.is_new() {
        let removed: Vec<_> = all().flat_map(|(file, list)| forget_changed(site, file, list)).collect();
        site.save()?;
        if !removed.is_empty() {
            // A new upstream may get the same name, and must not get the old pins with it.
            Pins::load(&Config::load(&site.path)?)?.accept(&BTreeMap::new(), &removed)?;
            say(format!("Took out of the config, as no client lists them that way now: {}", removed.join(", ")))?;
        }
    }
    let mut planner = Planner { site, can_confine, names: BTreeSet::new() };
    let mut planned = Vec::new();
    for (file, list) in all() {
        let entry = entry_name(planner.site, file, list);
        let mut servers = Vec::new();
        for server in list.servers.iter().filter(|server| !server.is_sekimori()) {
            let fate = match why_it_stays(server, list, &entry) {
                Some(why) => Fate::Stays(why),
                None => planner.upstream_for(server, list)?,
            };
            if let Fate::Served(upstream) = &fate {
                give(planner.site, file, list, &entry, upstream)?;
            }
            servers.push((server, fate));
        }
        planned.push(Planned { file, list, servers });
    }
    planned.retain(|list| !list.servers.is_empty());
    Ok(planned)
}

/// Fails if nothing in the lists could ever be moved.
pub(super) fn require_one(lists: &[Planned]) -> Result<()> {
    let mut causes = Vec::new();
    for (server, fate) in lists.iter().flat_map(|list| &list.servers) {
        let Fate::Stays(why) = fate else { return Ok(()) };
        causes.push(format!("`{}`: {why}", visible(&server.name)));
    }
    let causes = if causes.is_empty() { "it is Sekimori already".into() } else { causes.join("; ") };
    Err(Problem::new("no server can be put behind the boundary").hint(causes).into())
}

struct Planner<'a> {
    site: &'a mut Site,
    can_confine: bool,
    /// The names that this run has given out, also to servers that are not in the config yet.
    names: BTreeSet<String>,
}

impl Planner<'_> {
    fn upstream_for(&mut self, server: &Server, list: &List) -> Result<Fate> {
        let (site, digest) = (&mut *self.site, digest(server, list));
        let mut made = site.record.upstreams.iter();
        if let Some((name, _)) = made.find(|(name, it)| it.digest == digest && site.has("upstreams", name)) {
            return Ok(Fate::Served(name.clone()));
        }
        let name = upstream::free_name(&server.name, |name| {
            let has_left_files = !site.is_new() && site.file(&policy::file(name)).exists();
            !self.names.contains(name) && !site.has("upstreams", name) && !has_left_files
        });
        let folder = site.path.with_file_name("");
        let mut secrets = Secrets::new(&folder);
        let adopted = match Adopted::of(&name, server, list, self.can_confine.then_some(&folder), &mut secrets) {
            Ok(adopted) => adopted,
            Err(why) => return Ok(Fate::Stays(why.into())),
        };
        self.names.insert(name.clone());
        // With a secret missing, `serve` would not start, and the servers that have moved would be lost too.
        if let Some(step) = secrets.still_needed() {
            secrets.empty_files().for_each(|file| site.add_file(file, String::new()));
            return Ok(Fate::Lacks(step));
        }
        site.append(&adopted.table())?;
        let starter =
            Starter { upstream: &name, connector: adopted.connector, filter: &server.filter, own: site.own() };
        site.add_file(policy::file(&name), starter.provisional());
        secrets.files().for_each(|(file, text)| site.add_file(file, text));
        site.record.upstreams.insert(name.clone(), Made { digest, secrets: secrets.files().map(|it| it.0).collect() });
        Ok(Fate::Served(name))
    }
}

fn why_it_stays(server: &Server, list: &List, entry: &str) -> Option<String> {
    if server.is_disabled() {
        Some("it is disabled".into())
    } else if let Some(obstacle) = server.obstacle {
        Some(obstacle.into())
    } else if list.allowed.as_ref().is_some_and(|names| names.iter().all(|name| name != entry)) {
        Some(format!("the client would not start Sekimori; add \"{entry}\" to its `mcp.allowed`"))
    } else if list.workspace.as_ref().is_some_and(|folder| !folder.is_dir()) {
        Some("its project's folder is gone".into())
    } else if server.command.is_empty() && server.url.is_none() {
        Some("it has no `command` and no `url`".into())
    } else {
        None
    }
}

/// All that an upstream is made from.
fn digest(server: &Server, list: &List) -> String {
    let Server { command, url, env, headers, inherited, timeout, start_timeout, filter, .. } = server;
    let folders = (&list.workspace, server.setting("cwd"), server.setting("envFile"));
    digest_of(&json!([command, url, env, headers, inherited, timeout, start_timeout, filter, folders]))
}

/// Takes back the upstreams that were made of servers which the list has since changed, switched off or lost. Returns
/// those that have left the config, as no other list has them.
fn forget_changed(site: &mut Site, file: &Path, list: &List) -> Vec<String> {
    let listed = list.servers.iter().filter(|server| !server.is_disabled() && server.obstacle.is_none());
    let digests: Vec<_> = listed.map(|server| digest(server, list)).collect();
    let current = site.record.upstreams.iter().filter(|(_, made)| digests.contains(&made.digest));
    let current: Vec<_> = current.map(|(name, _)| name.clone()).collect();
    let Some(place) = site.record.place(file, list) else { return Vec::new() };
    let is_kept = |name: &String| current.contains(name) || place.moved.values().any(|it| it.upstream == *name);
    let (kept, stale): (Vec<_>, Vec<_>) = place.upstreams.iter().cloned().partition(is_kept);
    place.upstreams = kept;
    let agent = place.agent.clone();
    let mut removed = Vec::new();
    for name in stale {
        site.set_group(&agent, &name, false);
        if site.record.places.iter().all(|place| !place.upstreams.contains(&name)) {
            site.remove_upstream(&name);
            removed.push(name);
        }
    }
    removed
}

/// A client lets one list's entry override another's of the same name, so its lists for the user and for a project
/// call Sekimori by different names.
fn entry_name(site: &Site, file: &Path, list: &List) -> String {
    if let Some(place) = site.record.places.iter().find(|place| place.is(file, list)) {
        return place.entry.clone();
    }
    let is_seen_with = |place: &&Place| place.client == list.client && (place.keys.len() < 3 || list.keys.len() < 3);
    let taken: Vec<_> = site.record.places.iter().filter(is_seen_with).map(|place| place.entry.as_str()).collect();
    numbered("sekimori", |name| !taken.contains(&name) && list.servers.iter().all(|server| server.name != name))
}

/// Gives an upstream to the list's agent, which is made if the list has none.
fn give(site: &mut Site, file: &Path, list: &List, entry: &str, upstream: &str) -> Result<()> {
    if site.record.place(file, list).is_none() {
        let (mut agent, mut token) = (site.record.agent.clone(), FIRST_TOKEN.to_owned());
        if !site.record.places.is_empty() {
            let project = list.workspace.as_ref().and_then(|folder| folder.file_name()).unwrap_or_default();
            let project: String =
                project.to_string_lossy().chars().filter(char::is_ascii_alphanumeric).take(32).collect();
            let stem = format!("{}-{project}", list.client.name());
            agent = numbered(stem.trim_end_matches('-'), |name| !site.has("agents", name));
            token = format!("secrets/{agent}.token");
            site.append(&agent_table(&agent, &token))?;
            site.add_file(token.clone(), random_token()?);
        }
        site.record.places.push(Place {
            client: list.client,
            file: real(file),
            keys: list.keys.clone(),
            agent,
            token,
            entry: entry.to_owned(),
            upstreams: Vec::new(),
            moved: IndexMap::new(),
        });
    }
    if let Some(place) = site.record.place(file, list).filter(|it| it.upstreams.iter().all(|name| name != upstream)) {
        place.upstreams.push(upstream.to_owned());
        let agent = place.agent.clone();
        site.set_group(&agent, upstream, true);
    }
    Ok(())
}
