//! Loads `sekimori.toml`. Loading reads no other file and fetches no secret; each command asks
//! for the ones that it uses.

mod apps;
mod browser;
mod console;
mod file;
mod handoffs;
mod identities;
mod inbox;
mod limits;
mod login;
mod reader;
mod route;
mod secret;
mod store;
mod tls;
mod upstream;
mod values;
mod webhook;

use std::fs;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use sekimori_core::{Pattern, Problem, Setup, Source};
use sekimori_inbox::InboxSettings;

use crate::problems::{Problems, Result};
use apps::AppConfig;
pub(crate) use console::DEFAULT_CONSOLE;
use console::{Console, Timing};
use file::{ConfigFile, Text, VersionOnly};
use handoffs::HandoffConfig;
use identities::{Agent, Approver};
use inbox::InboxConfig;
use limits::Limits;
use reader::{Reader, parse_toml};
use store::StoreConfig;
use tls::TlsConfig;
pub(crate) use upstream::{Bundled, UpstreamConfig};
pub(crate) use values::console_url;
use webhook::WebhookConfig;

pub(crate) const DEFAULT_LISTEN: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 8400);

pub(crate) struct Config {
    pub(crate) path: PathBuf,
    pub(crate) source: Source,
    pub(crate) listen: SocketAddr,
    pub(crate) console: Console,
    pub(crate) timing: Timing,
    pub(crate) store: StoreConfig,
    /// The file of pins: the config's own path, ending in `.lock`.
    pub(crate) lock: PathBuf,
    pub(crate) time_zone: TimeZone,
    pub(crate) allowed_hosts: Vec<String>,
    pub(crate) allowed_origins: Vec<String>,
    pub(crate) limits: Limits,
    pub(crate) upstreams: Vec<UpstreamConfig>,
    folder: PathBuf,
    log_folder: PathBuf,
    tls: Option<TlsConfig>,
    webhook: Option<WebhookConfig>,
    patterns: Vec<Pattern>,
    agents: Vec<Agent>,
    approvers: Vec<Approver>,
    apps: Vec<AppConfig>,
    handoffs: Vec<HandoffConfig>,
    inbox: Option<InboxConfig>,
}

impl Config {
    pub(crate) fn load(path: &Path) -> Result<Config> {
        let text = fs::read_to_string(path).map_err(|error| {
            Problem::new(format!("cannot read {}: {error}", path.display()))
                .hint("name the config with `-c FILE`; `sekimori demo` needs none")
        })?;
        let source = Source::new(path.display().to_string(), text);
        let folder = path.parent().map(Path::to_owned).unwrap_or_default();
        let mut reader = Reader { source, folder, problems: Problems::default() };
        // The version comes first: a later one's keys would otherwise be reported as mistakes.
        if let VersionOnly { version: Some(version) } = parse_toml(&reader.source)?
            && version.get_ref().as_integer() != Some(1)
        {
            return Err(reader.place(&version).problem("this release reads only `version = 1`").into());
        }
        let config = Config::read(&parse_toml(&reader.source)?, path, &mut reader);
        reader.problems.or(config)
    }

    fn read(file: &ConfigFile, path: &Path, reader: &mut Reader) -> Config {
        let folder = reader.folder.clone();
        let store = StoreConfig::read(file.store.as_ref(), reader);
        let log_folder = file.log_folder.as_ref().map(|path| reader.file(path).path);
        if let Some(webhook) = file.webhook.as_ref().filter(|_| file.approvers.is_empty()) {
            reader.refuse(&webhook.url, "a webhook links to the console, which needs an `[approvers.NAME]`");
        }
        let mut upstreams = reader.table(&file.upstreams, UpstreamConfig::read);
        let inbox = InboxConfig::read(file, reader, &mut upstreams);
        let handoffs = HandoffConfig::read_all(file, reader, &mut upstreams);
        Config {
            path: path.to_owned(),
            source: reader.source.clone(),
            listen: reader.optional(&file.listen, values::address).unwrap_or(DEFAULT_LISTEN),
            tls: file.tls.as_ref().map(|tls| TlsConfig::read(tls, reader)),
            console: Console::read(file, reader),
            timing: Timing::read(file, reader),
            log_folder: log_folder.unwrap_or_else(|| store.log_folder(&folder)),
            store,
            webhook: file.webhook.as_ref().and_then(|webhook| WebhookConfig::read(webhook, reader)),
            lock: path.with_extension("lock"),
            time_zone: reader.optional(&file.time_zone, values::time_zone).unwrap_or(TimeZone::UTC),
            allowed_hosts: reader.each(&file.allowed_hosts, values::host),
            allowed_origins: reader.each(&file.allowed_origins, values::origin),
            limits: Limits::read(&file.limits, reader),
            upstreams,
            inbox,
            handoffs,
            patterns: reader.table(&file.patterns, pattern),
            agents: reader.table(&file.agents, Agent::read),
            approvers: reader.table(&file.approvers, Approver::read),
            apps: reader.table(&file.apps, |name, app, reader| AppConfig::read(name, app, file, reader)),
            folder,
        }
    }

    pub(crate) fn inbox(&self) -> Option<&InboxSettings> {
        self.inbox.as_ref().map(|inbox| &inbox.settings)
    }

    /// Reads the connectors and policies.
    pub(crate) fn setup(&self) -> Result<Setup> {
        let mut problems = Problems::default();
        let mut roles: Vec<_> = self.approvers.iter().flat_map(|it| it.roles.clone()).collect();
        roles.sort();
        roles.dedup();
        let agents = self.agents.iter().map(Agent::setup).chain(self.inbox.iter().map(InboxConfig::agent));
        let setup = Setup {
            upstreams: self.upstreams.iter().filter_map(|it| problems.keep(it.setup()?)).collect(),
            contracts: self.handoffs.iter().filter_map(|it| problems.keep(it.setup())).collect(),
            agents: agents.filter_map(|it| problems.keep(it)).collect(),
            roles,
            patterns: self.patterns.clone(),
            limits: self.limits.core,
        };
        problems.or(setup)
    }
}

fn pattern(name: &Text, regex: &Text, reader: &mut Reader) -> Option<Pattern> {
    reader.parse(regex, |regex| Pattern::new(name.get_ref(), regex))
}
