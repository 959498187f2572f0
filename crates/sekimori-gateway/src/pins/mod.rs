//! Pins: the tool definitions and bundled connectors that the operator has accepted. A rulebook
//! is compiled from these, never from what an upstream says today.

mod difference;
mod lock;
mod sightings;

use std::collections::BTreeMap;
use std::path::PathBuf;

use sekimori_core::{Problem, Rulebook, Setup, Source, UpstreamSetup, digest_of};
use sekimori_handoff::ContractSetup;
use serde_json::{Value, json};

use crate::config::{Bundled, Config};
use crate::problems::{Problems, Result};
pub use difference::{Change, changes, diff};
pub(crate) use lock::tool_name;
pub use lock::{Lock, Pin};
pub use sightings::Sightings;

/// Tool definitions by upstream.
pub type Offers = BTreeMap<String, Vec<Value>>;

/// The operator's files, read once, ready to be compiled against pins.
#[derive(Clone)]
pub struct Pins {
    path: PathBuf,
    config: Source,
    setup: Setup,
    contracts: Vec<ContractSetup>,
    bundled: BTreeMap<String, Bundled>,
}

impl Pins {
    /// Reads the connectors and policies that `config` names.
    pub fn load(config: &Config) -> Result<Pins> {
        let mut problems = Problems::default();
        let (Some(setup), Some(contracts)) = (problems.keep(config.setup()), problems.keep(config.contracts())) else {
            return Err(problems);
        };
        let mut bundled = BTreeMap::new();
        for upstream in &config.upstreams {
            bundled.extend(upstream.bundled()?.map(|it| (upstream.name.clone(), it)));
        }
        Ok(Pins { path: config.lock.clone(), config: config.source.clone(), setup, contracts, bundled })
    }

    /// Reads the lock. A missing file is an empty lock.
    pub fn read(&self) -> Result<Lock> {
        Lock::read(&self.path)
    }

    /// The text of every connector, policy and schema.
    pub(crate) fn texts(&self) -> Vec<String> {
        let of_upstreams = self.setup.upstreams.iter().flat_map(|it| [&it.connector, &it.policy]);
        let of_agents = self.setup.agents.iter().filter_map(|it| it.policy.as_ref());
        of_upstreams.chain(of_agents).map(Source::text).chain(self.schemas()).map(str::to_owned).collect()
    }

    /// The text of every handoff's schemas.
    pub fn schemas(&self) -> Vec<&str> {
        self.contracts.iter().flat_map(|it| it.reply_schema.iter().chain([&it.schema])).map(Source::text).collect()
    }

    /// The same files with each `shadow_policy` in force, or `None` if the config names none.
    pub fn candidate(&self, config: &Config) -> Result<Option<Pins>> {
        Ok(config.candidate(&self.setup)?.map(|setup| Pins { setup, ..self.clone() }))
    }

    /// A digest of all that a rulebook is made of. Line endings do not count, as checkouts differ in them.
    fn version(&self, lock: &Lock) -> String {
        let texts = self.texts().into_iter().chain([self.config.text().to_owned()]);
        let texts: Vec<_> = texts.map(|text| text.replace("\r\n", "\n")).collect();
        digest_of(&json!([texts, lock])).chars().take(12).collect()
    }

    /// The rulebook that a start would make of `lock`. Nothing is written.
    pub fn preview(&self, mut lock: Lock) -> Result<Rulebook> {
        self.follow_config(&mut lock);
        self.compile(&lock)
    }

    /// The pin that accepting `tools` would make.
    pub fn propose(&self, upstream: &str, tools: &[Value]) -> Pin {
        Pin::new(tools, self.bundled.get(upstream))
    }

    /// How `tools` differ from an upstream's pin in a way that withholds something.
    pub fn withheld(&self, upstream: &str, pin: &Pin, tools: &[Value], rulebook: &Rulebook) -> Vec<Change> {
        let offered = self.propose(upstream, tools).with_occasional(pin.occasional());
        let is_unnoticed = |change: &Change| {
            (change.subject, change.kind()) == ("tool", "changed")
                && offered.tool(&change.name).is_some_and(|live| rulebook.is_indifferent_to(upstream, live))
        };
        changes(pin, &offered).into_iter().filter(|change| !is_unnoticed(change)).collect()
    }

    /// Pins the upstreams that are seen for the first time, and compiles. If another process got
    /// there first, its pin stands.
    pub fn adopt(&self, offers: &Offers) -> Result<(Lock, Rulebook)> {
        self.update(|lock| {
            for (name, tools) in offers {
                lock.upstreams.entry(name.clone()).or_insert_with(|| self.propose(name, tools));
            }
        })
    }

    /// Replaces the pins of these upstreams, and forgets those of `dropped`.
    pub fn accept(&self, accepted: &BTreeMap<String, Pin>, dropped: &[String]) -> Result<()> {
        let change = |lock: &mut Lock| {
            lock.upstreams.retain(|name, _| !dropped.contains(name));
            lock.upstreams.extend(accepted.clone());
        };
        self.update(change).map(drop)
    }

    /// Changes the lock. Nothing is written unless the policies load under the result.
    fn update(&self, change: impl Fn(&mut Lock)) -> Result<(Lock, Rulebook)> {
        let change = |lock: &mut Lock| {
            change(lock);
            self.follow_config(lock);
        };
        Lock::update(&self.path, change, |lock| self.compile(lock))
    }

    /// Naming another connector is the operator's own decision, so it needs no accepting.
    fn follow_config(&self, lock: &mut Lock) {
        for upstream in &self.setup.upstreams {
            let Some(pin) = lock.upstreams.get_mut(&upstream.name) else { continue };
            let wanted = self.propose(&upstream.name, &[]).connector;
            if pin.connector.as_ref().map(|it| &it.name) != wanted.as_ref().map(|it| &it.name) {
                pin.connector = wanted;
            }
        }
    }

    /// Compiles against the lock without asking any upstream. Fails if an MCP server has never been pinned.
    pub fn offline(&self, lock: Lock) -> Result<Rulebook> {
        let rulebook = self.preview(lock)?;
        let unpinned = |name| {
            let problem = Problem::new(format!(
                "upstream `{name}` is not in {}, so its tools are not known",
                self.path.display()
            ));
            problem.hint("run `sekimori check` once, and keep the lock in version control")
        };
        Problems::from(rulebook.unpinned().map(unpinned).collect::<Vec<_>>()).or(rulebook)
    }

    /// Lists each upstream's connector, followed by the bundled one that it extends, if any.
    pub fn connectors(&self, mut lock: Lock) -> BTreeMap<String, Vec<Source>> {
        self.follow_config(&mut lock);
        let sources = |it: UpstreamSetup| (it.name, [it.connector].into_iter().chain(it.base).collect());
        self.pinned(&lock).upstreams.into_iter().map(sources).collect()
    }

    fn compile(&self, lock: &Lock) -> Result<Rulebook> {
        Ok(sekimori_handoff::compile(self.pinned(lock), &self.contracts)?)
    }

    fn pinned(&self, lock: &Lock) -> Setup {
        let mut setup = Setup { version: self.version(lock), ..self.setup.clone() };
        for upstream in &mut setup.upstreams {
            let Some(pin) = lock.upstreams.get(&upstream.name) else { continue };
            upstream.tools = Some(pin.tools.clone());
            if let Some((bundled, pinned)) = self.bundled.get(&upstream.name).zip(pin.connector.as_ref()) {
                let source = bundled.source(&pinned.lines.join("\n"));
                if bundled.is_extended { upstream.base = Some(source) } else { upstream.connector = source }
            }
        }
        setup
    }
}
