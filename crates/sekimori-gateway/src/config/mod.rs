//! Loads `sekimori.toml`. Loading reads no other file and fetches no secret; each command asks
//! for the ones that it uses.

mod apps;
mod audit;
mod browser;
mod console;
mod egress;
mod file;
mod handoffs;
mod identities;
mod inbox;
mod limits;
mod login;
mod oauth;
mod oidc;
mod overlap;
mod raw;
mod reader;
mod route;
mod sandbox;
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
use sekimori_handoff::ContractSetup;
use sekimori_inbox::InboxSettings;

use crate::problems::{Problems, Result};
use apps::AppConfig;
pub use audit::AuditConfig;
pub use console::{Console, DEFAULT_CONSOLE, Timing, reachable};
use egress::EgressConfig;
use file::{ConfigFile, Text, VersionOnly};
use handoffs::HandoffConfig;
use identities::{Agent, Approver};
use inbox::InboxConfig;
use limits::Limits;
use oidc::OidcConfig;
use reader::{Reader, parse_toml};
use sandbox::RunConfig;
pub(crate) use sandbox::short_digest;
use secret::{Purpose, Secret};
pub use store::StoreConfig;
pub use tls::TlsConfig;
pub(crate) use upstream::Bundled;
pub use upstream::UpstreamConfig;
pub use values::{console_url, name as checked_name};
use webhook::WebhookConfig;

/// Where agents are served unless the config says otherwise.
pub const DEFAULT_LISTEN: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 8400);

/// A checked `sekimori.toml`.
pub struct Config {
    /// Where the file is.
    pub path: PathBuf,
    /// Its text.
    pub source: Source,
    /// The address of the agents' listener.
    pub listen: SocketAddr,
    /// The certificate of the agents' listener, if that speaks HTTPS.
    pub tls: Option<TlsConfig>,
    /// The console's listener.
    pub console: Console,
    /// How checkpoints of the audit log are signed, if they are.
    pub audit: Option<AuditConfig>,
    /// The lengths of time for waiting and for retention.
    pub timing: Timing,
    /// Where the store is.
    pub store: StoreConfig,
    /// The file of pins: the config's own path, ending in `.lock`.
    pub lock: PathBuf,
    pub(crate) time_zone: TimeZone,
    /// The hosts that the agents' listener answers to, beside the loopback names.
    pub allowed_hosts: Vec<String>,
    pub(crate) allowed_origins: Vec<String>,
    pub(crate) limits: Limits,
    /// Every upstream, including the inbox's connections and the remote receivers of handoffs.
    pub upstreams: Vec<UpstreamConfig>,
    /// Every file that the config names, except those that hold only a secret.
    pub files: Vec<PathBuf>,
    /// The files that hold secrets.
    pub secret_files: Vec<PathBuf>,
    /// The config's folder, from which relative paths start.
    pub folder: PathBuf,
    /// The folder of the upstreams' private logs.
    pub log_folder: PathBuf,
    oidc: Option<OidcConfig>,
    metrics_token: Option<Secret>,
    token_key: Option<Secret>,
    webhook: Option<WebhookConfig>,
    patterns: Vec<Pattern>,
    agents: Vec<Agent>,
    approvers: Vec<Approver>,
    apps: Vec<AppConfig>,
    handoffs: Vec<HandoffConfig>,
    inbox: Option<InboxConfig>,
    run: RunConfig,
    egress: EgressConfig,
    has_backport: bool,
}

impl Config {
    /// Reads and checks the file, and returns all of its mistakes at once.
    pub fn load(path: &Path) -> Result<Config> {
        let text = fs::read_to_string(path).map_err(|error| {
            Problem::new(format!("cannot read {}: {error}", path.display()))
                .hint("name the config with `-c FILE`; `sekimori demo` needs none")
        })?;
        let source = Source::new(path.display().to_string(), text);
        let folder = path.parent().map(Path::to_owned).unwrap_or_default();
        let mut reader = Reader::new(source, folder);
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
        if let Some(webhook) =
            file.webhook.as_ref().filter(|_| file.approvers.is_empty() && file.roles().next().is_none())
        {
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
            log_folder: log_folder.unwrap_or_else(|| store.state_folder(&folder).join("logs")),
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
            audit: file.audit.as_ref().and_then(|audit| AuditConfig::read(audit, reader)),
            oidc: OidcConfig::read(file, reader),
            metrics_token: file.metrics.as_ref().and_then(|it| Secret::read(&it.token, identities::TOKEN, reader)),
            token_key: file.token_key.as_ref().and_then(|it| Secret::read(it, Purpose::Credential("a key"), reader)),
            run: RunConfig::read(&file.run, reader),
            egress: EgressConfig::read(file, reader),
            has_backport: file.bubblewrap_backport,
            files: std::mem::take(&mut reader.files),
            secret_files: std::mem::take(&mut reader.secret_files),
            folder,
        }
    }

    /// Fails, and suggests a near name, unless the config has this upstream.
    pub fn upstream(&self, name: &str) -> Result<&UpstreamConfig> {
        let names = self.upstreams.iter().map(|upstream| upstream.name.as_str());
        let unknown = || Problem::new(format!("there is no upstream `{name}`")).suggest(name, names).into();
        self.upstreams.iter().find(|upstream| upstream.name == name).ok_or_else(unknown)
    }

    /// The inbox's settings, if the config has one.
    pub fn inbox(&self) -> Option<&InboxSettings> {
        self.inbox.as_ref().map(|inbox| &inbox.settings)
    }

    /// Whether anybody could use the console, so that `serve` opens it.
    pub(crate) fn has_console(&self) -> bool {
        !self.approvers().is_empty() || !self.apps.is_empty() || self.has_metrics() || self.has_personal_accounts()
    }

    /// Whether any upstream is a program that the boundary starts.
    pub(crate) fn has_children(&self) -> bool {
        self.upstreams.iter().any(|upstream| upstream.child(self).is_some())
    }

    /// The files of secrets and of the listeners' certificates, without those that Sekimori rewrites itself.
    pub(crate) fn credential_files(&self) -> impl Iterator<Item = &Path> {
        let rotated: Vec<_> = self.upstreams.iter().filter_map(|it| it.oauth()?.rotated_file()).collect();
        let certificates = self.tls.iter().chain(&self.console.tls).map(TlsConfig::certificate_file);
        self.secret_files.iter().map(PathBuf::as_path).filter(move |it| !rotated.contains(it)).chain(certificates)
    }

    pub(crate) fn has_metrics(&self) -> bool {
        self.metrics_token.is_some()
    }

    /// The JSON Schema of the file, with a description of every key.
    pub fn schema() -> schemars::Schema {
        schemars::schema_for!(ConfigFile)
    }

    /// The same as `enforced` with each `shadow_policy` in its policy's place; `None` if there is none.
    pub(crate) fn candidate(&self, enforced: &Setup) -> Result<Option<Setup>> {
        let mut candidate = None;
        for (name, file) in self.upstreams.iter().filter_map(|it| Some((&it.name, it.shadow_policy.as_ref()?))) {
            let setup = candidate.get_or_insert_with(|| enforced.clone());
            if let Some(upstream) = setup.upstreams.iter_mut().find(|it| it.name == *name) {
                upstream.policy = file.read()?;
            }
        }
        for (name, file) in self.agents.iter().filter_map(|it| Some((&it.name, it.shadow_policy.as_ref()?))) {
            let setup = candidate.get_or_insert_with(|| enforced.clone());
            if let Some(agent) = setup.agents.iter_mut().find(|it| it.name == *name) {
                agent.policy = Some(file.read()?);
            }
        }
        Ok(candidate)
    }

    /// Reads the schemas of the handoffs.
    pub(crate) fn contracts(&self) -> Result<Vec<ContractSetup>> {
        let mut problems = Problems::default();
        let contracts = self.handoffs.iter().filter_map(|it| problems.keep(it.setup())).collect();
        problems.or(contracts)
    }

    /// Reads the connectors and policies.
    pub(crate) fn setup(&self) -> Result<Setup> {
        let mut problems = Problems::default();
        let mut roles: Vec<_> = self.approvers().into_iter().flat_map(|it| it.roles).collect();
        roles.sort();
        roles.dedup();
        let agents = self.agents.iter().map(Agent::setup).chain(self.inbox.iter().map(InboxConfig::agent));
        let mut upstreams: Vec<_> = self.upstreams.iter().filter_map(|it| problems.keep(it.setup()?)).collect();
        upstreams.extend(problems.keep(self.egress_upstreams()).unwrap_or_default());
        let setup = Setup {
            dialects: sekimori_dialects::ALL,
            version: String::new(),
            upstreams,
            contracts: None,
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
