//! Tells the operator what agents do not get because it differs from its pin: in the log, once for each change, and in
//! the metrics for as long as it lasts.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use sekimori_core::Offering;
use sekimori_engine::{Engine, Withheld};
use sekimori_upstream::{Session, Upstream};
use serde_json::Value;
use tokio::time::sleep;

use crate::pins::{Change, Lock, Pin, Pins, Sightings, tool_name};
use crate::visible;

/// Polling sends nothing, because each upstream keeps its own list of tools up to date.
const POLL: Duration = Duration::from_millis(250);
const MOST_NAMED: usize = 20;
const LONGEST_NAME: usize = 100;

/// Compares what a gateway's upstreams offer with the pins that it runs on.
pub(crate) struct DriftMonitor {
    pins: Pins,
    upstreams: Vec<(Upstream, Sightings)>,
    engine: Arc<Engine>,
    state: Mutex<State>,
}

struct State {
    lock: Lock,
    /// By upstream. One that is missing has not been compared with `lock` yet.
    compared: HashMap<String, Compared>,
}

struct Compared {
    /// A session's tools never change. There is none if the upstream has not been up.
    sessions: Vec<Weak<Session>>,
    changes: Vec<Change>,
}

impl DriftMonitor {
    pub(crate) fn new(
        pins: Pins,
        lock: Lock,
        upstreams: Vec<(Upstream, Sightings)>,
        engine: Arc<Engine>,
    ) -> DriftMonitor {
        DriftMonitor { pins, upstreams, engine, state: Mutex::new(State { lock, compared: HashMap::new() }) }
    }

    /// Compares with `lock` from here on. It has gained an upstream that came up late.
    pub(crate) fn replace_lock(&self, lock: Lock) {
        self.state.lock().unwrap_or_else(PoisonError::into_inner).lock = lock;
        self.engine.note_listing_change();
    }

    pub(crate) async fn keep_checking(self: Arc<Self>) {
        loop {
            sleep(POLL).await;
            self.check();
        }
    }

    /// Reports whatever has changed since the last check.
    pub(crate) fn check(&self) {
        let State { lock, compared } = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        for (upstream, sightings) in &self.upstreams {
            let name = upstream.name();
            let Some(pin) = lock.upstreams.get(name) else { continue };
            let sessions = upstream.live_sessions();
            let earlier = compared.get(name);
            if earlier.is_some_and(|earlier| earlier.is_current(&sessions)) {
                continue;
            }
            // A bundled connector can be compared even while its upstream is down.
            let tools = if sessions.is_empty() { pin.tools.clone() } else { offered(pin, &sessions) };
            let found = self.pins.withheld(name, pin, &tools, &self.engine.rulebook());
            let earlier = earlier.map_or(&[][..], |earlier| &earlier.changes);
            let is_news = |tool: &&Value| found.iter().any(|it| it.name == tool_name(tool) && !earlier.contains(it));
            let news: Vec<_> = tools.iter().filter(is_news).cloned().collect();
            if let Some(Err(error)) = (!news.is_empty()).then(|| sightings.add(&news)) {
                tracing::warn!("upstream `{name}`: its new tools cannot be kept for `sekimori pin`: {error}");
            }
            log_changes(name, earlier, &found);
            self.engine.set_withheld(name, count(&found));
            self.engine.note_listing_change();
            let sessions = sessions.iter().map(Arc::downgrade).collect();
            compared.insert(name.to_owned(), Compared { sessions, changes: found });
        }
    }
}

impl Compared {
    /// Whether the comparison still holds for `sessions`. An upstream that is down is taken to offer what it last did.
    fn is_current(&self, sessions: &[Arc<Session>]) -> bool {
        let known: HashSet<_> = self.sessions.iter().map(Weak::as_ptr).collect();
        sessions.iter().all(|session| known.contains(&Arc::as_ptr(session)))
    }
}

/// Each tool that any of the sessions has. Where they define one differently, a definition that is not pinned counts.
fn offered(pin: &Pin, sessions: &[Arc<Session>]) -> Vec<Value> {
    let pinned: HashMap<_, _> = pin.tools.iter().map(|tool| (tool_name(tool), tool)).collect();
    let mut tools = BTreeMap::new();
    for tool in sessions.iter().flat_map(|session| session.tools()) {
        let name = tool_name(tool);
        if tools.get(name).is_none_or(|known| pinned.get(name) == Some(known)) {
            tools.insert(name, tool);
        }
    }
    tools.into_values().cloned().collect()
}

fn count(changes: &[Change]) -> Withheld {
    let tools = |kind| changes.iter().filter(|change| change.subject == "tool" && change.kind() == kind).count();
    Withheld {
        new: tools("new"),
        changed: tools("changed"),
        removed: tools("removed"),
        has_newer_connector: changes.iter().any(|change| change.subject == "connector"),
    }
}

fn log_changes(upstream: &str, earlier: &[Change], found: &[Change]) {
    let remedy = format!(
        "Read the difference with `sekimori pin --dry-run {upstream}`, accept it with `sekimori pin {upstream}`, and reload"
    );
    let mut tools = BTreeMap::<_, Vec<_>>::new();
    for change in found.iter().filter(|change| !earlier.contains(change)) {
        if change.subject == "tool" {
            tools.entry(change.kind()).or_default().push(change.name.as_str());
            continue;
        }
        tracing::warn!(
            "upstream `{upstream}` still runs on the `{}` connector that was pinned. This release has a newer one, and \
             its fixes do not apply until you accept it. {remedy}",
            change.name
        );
    }
    for (kind, names) in tools {
        let what = match kind {
            "new" => "has new tools, which are withheld from agents until they are pinned",
            "removed" => "no longer offers pinned tools, so agents have lost them",
            _ => "has changed tools since they were pinned, so they are withheld from agents",
        };
        tracing::warn!("upstream `{upstream}` {what}: {}. {remedy}", listed(&names));
    }
    if found.is_empty() && !earlier.is_empty() {
        tracing::info!("upstream `{upstream}` matches its pins again");
    }
}

/// The names are the upstream's own text. That of a resource is its URI, which may be data, so it is only counted.
fn listed(names: &[&str]) -> String {
    let named = names.iter().filter(|name| Offering::of(name).0 != Offering::Resource).take(MOST_NAMED);
    let shown = |name: &&str| format!("`{}`", visible(&name.chars().take(LONGEST_NAME).collect::<String>()));
    let mut parts: Vec<_> = named.map(shown).collect();
    if parts.len() < names.len() {
        parts.push(format!("{} not named here", names.len() - parts.len()));
    }
    parts.join(", ")
}
