//! One `[upstreams.NAME]` table.

use std::path::PathBuf;
use std::time::Duration;

use sekimori_core::{BUNDLED, ConnectorOutline, Source, UpstreamSetup, bundled_connector, parse_duration};
use sekimori_upstream::{Settings, Upstream};

use super::file::{Text, UpstreamFile};
use super::reader::{NamedFile, Place, Reader};
use super::route::Route;
use super::{Config, values};
use crate::problems::Result;

pub(crate) struct UpstreamConfig {
    pub(crate) name: String,
    pub(crate) owner: Option<String>,
    identity: Option<String>,
    place: Place,
    route: Route,
    connector: Connector,
    policy: NamedFile,
    prefix: bool,
    timeout: Duration,
    start_timeout: Duration,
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
        Some(Self { name: name.to_owned(), text: bundled_connector(name)?, is_extended })
    }

    /// `text` under this connector's name: its own, or the one that was pinned.
    pub(crate) fn source(&self, text: &str) -> Source {
        Source::new(format!("<bundled {}>", self.name), text)
    }
}

enum Connector {
    Bundled(Bundled),
    File(NamedFile),
}

impl UpstreamConfig {
    pub(super) fn read(name: &Text, file: &UpstreamFile, reader: &mut Reader) -> Option<Self> {
        let checked_name = reader.parse(name, |name| values::upstream_name(name));
        let timeout = reader.optional(&file.timeout, parse_duration);
        let start_timeout = reader.optional(&file.start_timeout, parse_duration);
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
            connector,
            policy: reader.file(&file.policy),
            prefix: file.prefix.unwrap_or(true),
            timeout: timeout.unwrap_or(Duration::from_secs(30)),
            start_timeout: start_timeout.unwrap_or(Duration::from_secs(60)),
        })
    }

    /// The bundled connector that it uses or extends.
    pub(crate) fn bundled(&self) -> Result<Option<Bundled>> {
        Ok(match &self.connector {
            Connector::Bundled(bundled) => Some(bundled.clone()),
            Connector::File(_) => self.outline()?.extends.and_then(|name| Bundled::named(&name, true)),
        })
    }

    fn connector(&self) -> Result<Source> {
        Ok(match &self.connector {
            Connector::Bundled(bundled) => bundled.source(bundled.text),
            Connector::File(file) => file
                .read()
                .map_err(|problem| problem.hint(format!("a connector is a file or one of: {}", BUNDLED.join(", "))))?,
        })
    }

    fn outline(&self) -> Result<ConnectorOutline> {
        Ok(ConnectorOutline::of(&self.connector()?)?)
    }

    /// Reads the connector and the policy. Pins are applied later.
    pub(super) fn setup(&self) -> Result<UpstreamSetup> {
        let (name, prefix, identity) = (self.name.clone(), self.prefix, self.identity.clone());
        let (connector, policy) = (self.connector()?, self.policy.read()?);
        Ok(UpstreamSetup { name, prefix, identity, connector, base: None, policy, tools: None })
    }

    /// Fetches the upstream's secrets.
    pub(crate) fn settings(&self, config: &Config) -> Result<Settings> {
        Ok(Settings {
            name: self.name.clone(),
            transport: self.route.transport(&config.folder, self.outline()?.is_rest)?,
            timeout: self.timeout,
            start_timeout: self.start_timeout,
            max_response_bytes: config.limits.response_bytes,
            log: self.log(config),
        })
    }

    pub(crate) fn start(&self, settings: Settings) -> Result<Upstream> {
        let refused = |error| self.place.problem(format!("upstream `{}`: {error}", self.name));
        Ok(Upstream::start(settings).map_err(refused)?)
    }

    pub(crate) fn log(&self, config: &Config) -> PathBuf {
        config.log_folder.join(format!("{}.log", self.name))
    }
}
