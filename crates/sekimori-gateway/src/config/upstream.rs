//! One `[upstreams.NAME]` table.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use http::Uri;
use sekimori_adapters::Api;
use sekimori_browser::BrowserSettings;
use sekimori_core::{ConnectorOutline, Offering, Source, UpstreamSetup, parse_duration};
use sekimori_dialects::{gmail, playwright};
use sekimori_inbox::AGENT;
use sekimori_sandbox::Bubblewrap;
use sekimori_upstream::{Extras, Grant, Settings, Sharing, Transport, Upstream};

use super::browser::BrowserConfig;
use super::file::{Text, UpstreamFile};
use super::login::Login;
use super::oauth::OAuthConfig;
use super::overlap::Child;
use super::reader::{NamedFile, Place, Reader};
use super::route::{Route, Url};
use super::sandbox::SandboxConfig;
use super::secret::Secret;
use super::{Config, values};
use crate::pins::Sightings;
use crate::problems::{Context, Result};

const USUAL_MAX_TIMEOUT: Duration = Duration::from_secs(10 * 60);

/// One upstream's checked settings, whose secrets have not been fetched.
pub struct UpstreamConfig {
    /// Its name in the config.
    pub name: String,
    /// Who answers for its policy.
    pub owner: Option<String>,
    identity: Option<String>,
    place: Place,
    route: Route,
    /// Its connector and its policy. A handoff's remote receiver has neither, because its contract stands in for both.
    rules: Option<(Connector, Policy)>,
    pub(super) shadow_policy: Option<NamedFile>,
    prefix: bool,
    roots: Vec<PathBuf>,
    timeout: Duration,
    max_timeout: Option<Duration>,
    start_timeout: Duration,
    sharing: Sharing,
    browser: Option<BrowserConfig>,
    sandbox: Option<SandboxConfig>,
}

/// A connector that ships in the binary.
#[derive(Clone)]
pub(crate) struct Bundled {
    pub(crate) name: String,
    pub(crate) text: &'static str,
    /// Whether a file of the operator's is laid over it.
    pub(crate) is_extended: bool,
}

impl Bundled {
    fn named(name: &str, is_extended: bool) -> Option<Self> {
        Some(Self { name: name.to_owned(), text: sekimori_dialects::ALL.connector(name)?, is_extended })
    }

    /// `text` under this connector's name: its own, or the one that was pinned.
    pub(crate) fn source(&self, text: &str) -> Source {
        Source::new(format!("<bundled {}>", self.name), text)
    }
}

enum Connector {
    Bundled(Bundled),
    File(NamedFile),
    /// One of the inbox's. It is never pinned, as the inbox's code goes with it.
    Inbox(&'static str),
}

impl Connector {
    fn read(&self) -> Result<Source> {
        Ok(match self {
            Connector::Bundled(bundled) => bundled.source(bundled.text),
            Connector::Inbox(text) => Source::new("<the inbox's connector>", *text),
            Connector::File(file) => file.read().map_err(|problem| {
                problem.hint(format!(
                    "a connector is a file or one of: {}",
                    sekimori_dialects::ALL.connector_names().join(", ")
                ))
            })?,
        })
    }

    fn outline(&self) -> Result<ConnectorOutline> {
        Ok(ConnectorOutline::of(&self.read()?, sekimori_dialects::ALL)?)
    }
}

enum Policy {
    File(NamedFile),
    Inbox(Source),
}

/// One of the inbox's own connections.
pub(super) struct InboxConnection {
    pub(super) name: String,
    pub(super) place: Place,
    pub(super) route: Route,
    pub(super) connector: &'static str,
    pub(super) identity: Option<String>,
    pub(super) timeout: Duration,
}

impl UpstreamConfig {
    pub(super) fn read(name: &Text, file: &UpstreamFile, reader: &mut Reader) -> Option<Self> {
        let checked_name = reader.parse(name, |name| values::upstream_name(name));
        let timeout = reader.optional(&file.timeout, parse_duration);
        let start_timeout = reader.optional(&file.start_timeout, parse_duration);
        let sharing = read_sharing(file, reader);
        let connector = match Bundled::named(file.connector.get_ref(), false) {
            Some(bundled) => Connector::Bundled(bundled),
            None => Connector::File(reader.file(&file.connector)),
        };
        Some(UpstreamConfig {
            route: Route::read(name, file, reader)?,
            name: checked_name?,
            owner: file.owner.clone(),
            identity: file.identity.clone(),
            place: reader.place(name),
            rules: Some((connector, Policy::File(reader.file(&file.policy)))),
            shadow_policy: file.shadow_policy.as_ref().map(|path| reader.file(path)),
            prefix: file.prefix.unwrap_or(true),
            roots: file.roots.iter().map(|path| reader.file(path).path).collect(),
            max_timeout: reader.optional(&file.max_timeout, parse_duration),
            timeout: timeout.unwrap_or(Duration::from_secs(30)),
            start_timeout: start_timeout.unwrap_or(Duration::from_secs(60)),
            sharing,
            browser: file.browser.as_ref().map(|file| BrowserConfig::read(file, reader)),
            sandbox: file.sandbox.as_ref().map(|file| SandboxConfig::read(file, reader)),
        })
    }

    pub(super) fn for_inbox(connection: InboxConnection, policy: String) -> Self {
        let InboxConnection { name, place, route, connector, identity, timeout } = connection;
        let policy = Policy::Inbox(Source::new(format!("<the inbox's ceiling for {name}>"), policy));
        let rules = Some((Connector::Inbox(connector), policy));
        Self { rules, owner: Some(AGENT.into()), identity, ..Self::for_receiver(&name, place, route, timeout) }
    }

    pub(super) fn for_receiver(name: &str, place: Place, route: Route, timeout: Duration) -> Self {
        let name = name.to_owned();
        let start_timeout = Duration::from_secs(60);
        Self {
            name,
            place,
            route,
            timeout,
            start_timeout,
            max_timeout: None,
            roots: Vec::new(),
            sharing: Sharing::default(),
            rules: None,
            shadow_policy: None,
            owner: None,
            identity: None,
            prefix: true,
            browser: None,
            sandbox: None,
        }
    }

    /// The bundled connector that it uses or extends.
    pub(crate) fn bundled(&self) -> Result<Option<Bundled>> {
        Ok(match &self.rules {
            Some((Connector::Bundled(bundled), _)) => Some(bundled.clone()),
            Some((file @ Connector::File(_), _)) => {
                file.outline()?.extends.and_then(|name| Bundled::named(&name, true))
            }
            _ => None,
        })
    }

    /// Reads the connector and the policy. Pins are applied later.
    pub(super) fn setup(&self) -> Option<Result<UpstreamSetup>> {
        let (connector, policy) = self.rules.as_ref()?;
        let name = self.name.clone();
        let prefix = self.prefix;
        let identity = self.identity.clone();
        let read = || {
            let (policy, kept_for) = match policy {
                Policy::File(file) => (file.read()?, None),
                Policy::Inbox(source) => (source.clone(), Some(AGENT.to_owned())),
            };
            let connector = connector.read()?;
            Ok(UpstreamSetup {
                name,
                prefix,
                identity,
                connector,
                base: None,
                kept_for,
                policy,
                tools: None,
                built_in: None,
            })
        };
        Some(read())
    }

    fn transport(&self, config: &Config) -> Result<Transport> {
        let Some((connector, _)) = &self.rules else { return self.route.transport(&config.folder, true) };
        let outline = connector.outline()?;
        let mut transport =
            self.route.transport(&config.folder, outline.is_rest || outline.is_site || outline.adapter.is_some())?;
        match (outline.adapter.as_deref(), connector, &mut transport) {
            (Some(gmail::ADAPTER), _, Transport::Rest { adapter, .. }) => *adapter = Some(Arc::new(Api::GmailDrafts)),
            (None, ..) | (_, Connector::Inbox(_), _) => {}
            _ => return Err(self.place.problem("the adapter `inbox` is only for `[inbox]`").into()),
        }
        if let Transport::Stdio { env, .. } = &mut transport
            && self.bundled()?.is_some_and(|bundled| bundled.name == "git")
        {
            // A diff names a binary file's content only by its hash, and an approval must bind more than seven digits.
            env.insert(0, ("GIT_CONFIG_PARAMETERS".into(), "'core.abbrev=40'".into()));
        }
        if let Transport::Stdio { command, folder, sandbox, .. } = &mut transport {
            let is_browser = outline.driver == Some(playwright::DRIVER);
            let is_exempt = self.browser.as_ref().is_some_and(|browser| browser.is_unconfined);
            let usual =
                (is_browser && !is_exempt && self.sandbox.is_none()).then(|| SandboxConfig::usual(command, folder));
            let table = self.sandbox.as_ref().or(usual.as_ref());
            *sandbox = table.map(|table| table.confinement(&self.name, command, folder, config)).transpose()?;
        }
        Ok(transport)
    }

    /// How its program is started, if it has one.
    pub(super) fn child(&self, config: &Config) -> Option<Child<'_>> {
        let Route::Command { command, folder, .. } = &self.route else { return None };
        Some(Child {
            name: &self.name,
            folder: folder.as_ref().unwrap_or(&config.folder).join("."),
            words: command.iter().filter_map(Secret::plain_text).collect(),
            connector: self.bundled().ok().flatten().map(|bundled| bundled.name),
            has_sandbox: self.sandbox.is_some(),
        })
    }

    /// Fetches the upstream's secrets.
    pub fn settings(&self, config: &Config) -> Result<Settings> {
        let outline = self.outline()?;
        let names = |kind| outline.as_ref().is_some_and(|outline| outline.offerings.contains(&kind));
        let transport = self.transport(config)?;
        let is_mcp = matches!(transport, Transport::Stdio { .. } | Transport::Http { .. });
        if !is_mcp && (self.sharing != Sharing::default() || self.max_timeout.is_some() || !self.roots.is_empty()) {
            let keys = "`parallel_writes`, `max_sessions`, `session_idle`, `max_timeout` and `roots`";
            return Err(self.place.problem(format!("{keys} are only for an MCP server")).into());
        }
        let for_people = self.oauth().filter(|oauth| oauth.grant() != Grant::Machine);
        if let Some(oauth) = for_people.filter(|oauth| oauth.grant().is_personal())
            && outline.as_ref().is_some_and(|outline| outline.is_site)
        {
            return Err(oauth.place.problem("a site cannot have an account for each user").into());
        }
        let root = |path: &PathBuf| path.canonicalize().context(format!("cannot use the root {}", path.display()));
        // A browser upstream's own program only lists the tools. Each browser has another.
        let is_stateless =
            outline.as_ref().is_some_and(|outline| outline.is_stateless || outline.driver == Some(playwright::DRIVER));
        Ok(Settings {
            name: self.name.clone(),
            transport,
            timeout: self.timeout,
            max_timeout: self.max_timeout.unwrap_or(USUAL_MAX_TIMEOUT).max(self.timeout),
            start_timeout: self.start_timeout,
            roots: self.roots.iter().map(root).collect::<Result<_>>()?,
            vault: config.vault(for_people.map(|oauth| &oauth.place))?,
            accounts_url: format!("{}/accounts", config.console.url(config.console.address)),
            max_response_bytes: config.limits.response_bytes,
            log: self.log(config),
            hidden: self.route.hidden()?,
            extras: Extras { resources: names(Offering::Resource), prompts: names(Offering::Prompt) },
            sharing: Sharing { is_stateless, ..self.sharing },
        })
    }

    pub(super) fn oauth(&self) -> Option<&OAuthConfig> {
        let Route::Web(web) = &self.route else { return None };
        if let Some(Login::OAuth(oauth)) = &web.login { Some(oauth) } else { None }
    }

    fn outline(&self) -> Result<Option<ConnectorOutline>> {
        self.rules.as_ref().map(|(connector, _)| connector.outline()).transpose()
    }

    /// Its URL, if it is a website for browsers.
    pub(super) fn site(&self) -> Result<Option<(&Uri, &Place)>> {
        let Route::Web(web) = &self.route else { return Ok(None) };
        match (self.outline()?.is_some_and(|outline| outline.is_site), &web.url) {
            (true, Url::Plain(url)) => Ok(Some((url, &web.place))),
            (true, Url::Secret(_)) => {
                Err(web.place.problem("a site's `url` cannot be a secret, as the agent goes there").into())
            }
            (false, _) => Ok(None),
        }
    }

    /// The settings of its browsers, or `None` if it drives none.
    pub(crate) fn browser(&self, driver: &Settings, config: &Config) -> Result<Option<BrowserSettings>> {
        let is_browser = self.outline()?.is_some_and(|outline| outline.driver == Some(playwright::DRIVER));
        let refuse = |message| Err(self.place.problem(message).into());
        match (&self.browser, &self.route) {
            (None, _) if !is_browser => Ok(None),
            (Some(_), _) if !is_browser => refuse("`browser` goes with the connector `playwright`"),
            (browser, Route::Command { .. }) => {
                let usual = BrowserConfig::default();
                browser.as_ref().unwrap_or(&usual).settings(driver.clone(), &self.place, config).map(Some)
            }
            _ => refuse("the boundary launches the browser itself, so this upstream needs a `command`"),
        }
    }

    /// Fails if its child is to have a sandbox, and cannot. The child would only fail later, and less clearly.
    pub(crate) fn check_sandbox(&self, settings: &Settings, config: &Config) -> Result<()> {
        let Transport::Stdio { command, sandbox: Some(sandbox), .. } = &settings.transport else {
            return Ok(());
        };
        let checked = sandbox.view(command).and_then(|view| config.keep_out_of(&view));
        let Err(cause) = checked.and_then(|()| Bubblewrap::probe(sandbox.layout.has_backport)) else { return Ok(()) };
        let remedy = if self.sandbox.is_some() { "remove its `sandbox`" } else { "set `browser.sandbox = false`" };
        let problem = self.place.problem(format!("upstream `{}` cannot be confined", self.name));
        Err(vec![cause, problem.hint(format!("mend the above, or {remedy} to run it with this account's rights"))]
            .into())
    }

    pub(crate) fn start(&self, settings: Settings) -> Result<Upstream> {
        let refused = |error| self.place.problem(format!("upstream `{}`: {error}", self.name));
        Ok(Upstream::start(settings).map_err(refused)?)
    }

    /// The tools that it has offered only in the middle of a session.
    pub fn sightings(&self, config: &Config) -> Sightings {
        Sightings::beside(&self.log(config))
    }

    /// The path of its private log.
    pub fn log(&self, config: &Config) -> PathBuf {
        config.log_folder.join(format!("{}.log", self.name))
    }
}

fn read_sharing(file: &UpstreamFile, reader: &mut Reader) -> Sharing {
    let positive = |most: &usize| if *most > 0 { Ok(*most) } else { Err("`max_sessions` must be 1 or more") };
    let usual = Sharing::default();
    Sharing {
        parallel_writes: file.parallel_writes,
        max_sessions: file.max_sessions.as_ref().and_then(|most| reader.parse(most, positive)),
        idle: reader.optional(&file.session_idle, parse_duration).unwrap_or(usual.idle),
        ..usual
    }
}
