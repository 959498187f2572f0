//! The apps that start tasks.

use sekimori_engine::App;

use super::file::{AppFile, ConfigFile, Text};
use super::identities::TOKEN;
use super::reader::Reader;
use super::secret::Secret;
use super::{Config, values};

pub(super) struct AppConfig {
    pub(super) app: App,
    pub(super) token: Secret,
}

impl AppConfig {
    pub(super) fn read(name: &Text, file: &AppFile, config: &ConfigFile, reader: &mut Reader) -> Option<AppConfig> {
        if file.agents.is_empty() {
            reader.refuse(name, "an app needs the `agents` that it may start");
        }
        let app = App {
            agents: reader.known(&file.agents, "agent", config.agents.keys()),
            viewers: reader.known(&file.viewers, "approver role", config.roles()),
            name: reader.parse(name, |name| values::name(name))?,
        };
        Some(AppConfig { app, token: Secret::read(&file.token, TOKEN, reader)? })
    }
}

impl Config {
    /// The configured apps, and `sekimori run`, which may start any agent.
    pub(crate) fn apps(&self) -> Vec<App> {
        let agents = self.agent_names().map(str::to_owned).collect();
        let run = App { name: crate::runs::APP.to_owned(), agents, viewers: Vec::new() };
        self.apps.iter().map(|config| config.app.clone()).chain([run]).collect()
    }

    /// Whether an app lists the agent and it has no credential of its own, so that it cannot drop a task's narrower binding.
    pub(crate) fn acts_only_through_tasks(&self, name: &str) -> bool {
        self.apps.iter().any(|config| config.app.agents.iter().any(|agent| agent == name))
            && self
                .agents
                .iter()
                .any(|agent| agent.name == name && agent.token.is_none() && agent.oidc_clients.is_empty())
    }
}
