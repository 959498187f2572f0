//! The ways out of an agent's sandbox: the tables `[network]` and `[models]`.

use std::path::PathBuf;

use http::{HeaderName, Uri};
use indexmap::IndexMap;
use schemars::JsonSchema;
use sekimori_core::UpstreamSetup;
use sekimori_egress::{
    Api, Governed, MODELS, ModelSettings, NETWORK, NetworkSettings, Target, models_upstream, network_upstream,
};
use sekimori_upstream::Transport;
use serde::Deserialize;

use super::Config;
use super::file::{ConfigFile, Text};
use super::raw::{Header, Raw};
use super::reader::{NamedFile, Reader};
use super::route::{fetch, header_name, secrets, url};
use super::secret::{Purpose, Secret};
use crate::problems::Result;

/// Which connections an agent under `sekimori run` may make.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table of `policy` and `private`")]
pub(super) struct NetworkFile {
    /// The Cedar file that is the ceiling for the action `network.connect`. While it has no rule, every connection is
    /// denied. Required.
    policy: Text,
    /// The only servers that may be reached at a private or loopback address, each "name:port". The policy must permit
    /// them too. One on loopback is forwarded to the same port inside the sandbox. By default there are none.
    #[serde(default)]
    private: Vec<Text>,
}

/// The models that an agent under `sekimori run` can use, by the API that each speaks.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [models.anthropic]")]
pub(super) struct ModelsFile {
    /// Anthropic's Messages API, which Claude Code uses.
    anthropic: Option<ModelFile>,
    /// OpenAI's Responses and Chat Completions APIs, which Codex uses.
    openai: Option<ModelFile>,
    /// Google's Gemini API, which Gemini CLI uses.
    gemini: Option<ModelFile>,
}

/// One provider of models.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table of `key`, `url`, `headers`, `ca_file` and `hosted_tools`")]
struct ModelFile {
    /// A secret that holds the API key, which Sekimori adds to each request. By default none is sent.
    key: Option<Raw>,
    /// The base URL, as the provider's SDK takes it, so that of `openai` ends in `/v1`. By default it is the provider's
    /// own.
    url: Option<Text>,
    /// Further headers for each request. Each value is text, or a secret after an optional prefix. By default there are
    /// none.
    #[serde(default)]
    headers: IndexMap<Text, Raw<Header>>,
    /// A PEM file of certificates to trust beside the system's.
    ca_file: Option<Text>,
    /// The tools that the provider may run by itself, such as "web_search". They reach the network where no rule on
    /// connections sees it. By default there are none.
    #[serde(default)]
    hosted_tools: Vec<Text>,
}

pub(super) struct EgressConfig {
    policy: Option<NamedFile>,
    private: Vec<Target>,
    models: Vec<ModelConfig>,
}

struct ModelConfig {
    api: Api,
    url: Uri,
    headers: Vec<(HeaderName, Secret)>,
    ca_file: Option<PathBuf>,
    hosted_tools: Vec<String>,
}

impl EgressConfig {
    pub(super) fn read(file: &ConfigFile, reader: &mut Reader) -> Self {
        let ModelsFile { anthropic, openai, gemini } = &file.models;
        let tables = Api::ALL.into_iter().zip([anthropic, openai, gemini]);
        let models: Vec<_> =
            tables.filter_map(|(api, table)| ModelConfig::read(api, table.as_ref()?, reader)).collect();
        for name in file.upstreams.keys().chain(file.handoffs.keys()) {
            let own = name.get_ref().as_str();
            if (own == NETWORK && file.network.is_some()) || (own == MODELS && !models.is_empty()) {
                reader.refuse(name, format!("`[{own}]` is in use, and its actions have this name"));
            }
        }
        let target =
            |text: &str| Target::parse(text, None).ok_or("expected a host and a port, such as \"localhost:4873\"");
        Self {
            policy: file.network.as_ref().map(|network| reader.file(&network.policy)),
            private: file.network.as_ref().map(|network| reader.each(&network.private, target)).unwrap_or_default(),
            models,
        }
    }
}

impl ModelConfig {
    fn read(api: Api, file: &ModelFile, reader: &mut Reader) -> Option<Self> {
        let mut headers = secrets(&file.headers, Purpose::Header, header_name, reader);
        if let Some(key) = &file.key {
            let (name, prefix) = api.key_header();
            headers.push((name, Secret::read(key, Purpose::Credential("a model's key"), reader)?.after(prefix)));
        }
        let base = |text: &str| match url("url", text)? {
            base if base.query().is_some() => {
                Err("the `url` of a model is its base, and cannot have a query".to_owned())
            }
            base => Ok(base),
        };
        let tool = |name: &str| match name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            true => Ok(name.to_owned()),
            false => Err("a hosted tool's name has only letters, digits and `_`, as in \"web_search\""),
        };
        Some(Self {
            api,
            url: reader.optional(&file.url, base).unwrap_or_else(|| Uri::from_static(api.usual_url())),
            headers,
            ca_file: file.ca_file.as_ref().map(|path| reader.file(path).path),
            hosted_tools: reader.each(&file.hosted_tools, tool),
        })
    }
}

impl Config {
    /// The built-in upstreams for connections and for models, as far as the config has them.
    pub(super) fn egress_upstreams(&self) -> Result<Vec<UpstreamSetup>> {
        let agents = || self.agent_names().map(str::to_owned).collect();
        let mut upstreams = Vec::new();
        let policy = self.egress.policy.as_ref().map(NamedFile::read).transpose()?;
        // Elsewhere a policy with no rule is a mistake. Here it is where everyone starts.
        let is_rule = |line: &str| !line.is_empty() && !line.starts_with("//");
        if let Some(policy) = policy.filter(|policy| policy.text().lines().map(str::trim).any(is_rule)) {
            upstreams.push(network_upstream(policy, agents()));
        }
        let permitted: Vec<_> = self.egress.models.iter().map(|model| (model.api, &model.hosted_tools[..])).collect();
        if !permitted.is_empty() {
            upstreams.push(models_upstream(&permitted, agents()));
        }
        Ok(upstreams)
    }

    /// The file that rules for connections go into, if the config names one.
    pub fn network_policy(&self) -> Option<&PathBuf> {
        self.egress.policy.as_ref().map(|file| &file.path)
    }

    /// The APIs that have a table in `[models]`.
    pub fn model_apis(&self) -> impl Iterator<Item = Api> {
        self.egress.models.iter().map(|model| model.api)
    }

    /// The listed servers on loopback, which get a port inside the sandbox.
    pub(crate) fn forwarded_targets(&self) -> Vec<Target> {
        Target::to_forward(&self.egress.private)
    }

    /// Fetches the models' keys.
    pub(crate) fn model_settings(&self) -> Result<Vec<ModelSettings>> {
        let settings = |ModelConfig { api, url, headers, ca_file, .. }: &ModelConfig| {
            Ok(ModelSettings { api: *api, url: url.clone(), headers: fetch(headers)?, ca_file: ca_file.clone() })
        };
        self.egress.models.iter().map(settings).collect()
    }

    /// `routes` lead to the running upstreams, each under its name.
    pub(crate) fn network_settings(&self, routes: impl IntoIterator<Item = (String, Transport)>) -> NetworkSettings {
        let mut governed = Vec::new();
        let mut add = |target: Option<Target>, advice: &str| {
            governed.extend(target.map(|target| Governed { target, advice: advice.to_owned() }));
        };
        let console = self.console.url(self.console.address).parse().ok().and_then(|url| Target::of_url(&url));
        let listeners = [self.listen, self.console.address].map(|it| Target::new(&it.ip().to_string(), it.port()));
        for target in listeners.into_iter().chain([console]) {
            add(target, "it is the boundary itself");
        }
        for (name, route) in routes {
            let by_tools = format!("it is the upstream `{name}`; use its tools at $SEKIMORI_MCP_URL");
            match route {
                Transport::Stdio { .. } => {}
                Transport::Http { url, .. } => add(Target::of_url(&url), &by_tools),
                Transport::Rest { url, .. } => {
                    add(Target::of_url(&url), &format!("{by_tools}, or its API at $SEKIMORI_REST_URL/{name}"));
                }
                Transport::Custom(adapter) => add(Target::new(adapter.address().0, adapter.address().1), &by_tools),
            }
        }
        for ModelConfig { api, url, .. } in &self.egress.models {
            add(Target::of_url(url), &format!("it is a model's provider; use ${}", api.variables_inside().0));
        }
        NetworkSettings { private: self.egress.private.clone(), governed }
    }
}
