//! Agents and approvers, and the credentials of all callers.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};
use sekimori_console::{ApproverLogin, check_password_hash};
use sekimori_core::{AgentSetup, Problem};

use super::apps::AppConfig;
use super::file::{AgentFile, ApproverFile, Text};
use super::oidc::OidcConfig;
use super::reader::{NamedFile, Reader};
use super::secret::{Purpose, Secret};
use super::{Config, values};
use crate::problems::{Problems, Result};

const SHORTEST_TOKEN: usize = 16;
pub(super) const TOKEN: Purpose = Purpose::Credential("a token");
const PASSWORD_HASH: Purpose = Purpose::Credential("a password's hash");

pub(super) struct Agent {
    pub(super) name: String,
    pub(super) token: Option<Secret>,
    pub(super) oidc_clients: Vec<String>,
    policy: Option<NamedFile>,
    pub(super) shadow_policy: Option<NamedFile>,
    groups: Vec<String>,
    user: Option<String>,
}

pub(super) struct Approver {
    name: String,
    token: Option<Secret>,
    password_hash: Option<Secret>,
    roles: Vec<String>,
}

/// What callers prove themselves with. No two hold the same token.
#[derive(Default)]
pub(crate) struct Credentials {
    pub(crate) agents: Vec<(String, SecretString)>,
    pub(crate) approvers: Vec<ApproverLogin>,
    pub(crate) apps: Vec<(String, SecretString)>,
    pub(crate) metrics: Option<SecretString>,
}

impl Agent {
    pub(super) fn read(name: &Text, file: &AgentFile, reader: &mut Reader) -> Option<Agent> {
        Some(Agent {
            token: file.token.as_ref().and_then(|raw| Secret::read(raw, TOKEN, reader)),
            policy: file.policy.as_ref().map(|path| reader.file(path)),
            shadow_policy: file.shadow_policy.as_ref().map(|path| reader.file(path)),
            oidc_clients: file.oidc_clients.iter().map(|client| client.get_ref().clone()).collect(),
            groups: reader.each(&file.groups, values::name),
            user: reader.optional(&file.user, user_name),
            name: reader.parse(name, |name| values::name(name))?,
        })
    }

    pub(super) fn setup(&self) -> Result<AgentSetup> {
        let policy = self.policy.as_ref().map(NamedFile::read).transpose()?;
        Ok(AgentSetup { name: self.name.clone(), groups: self.groups.clone(), policy })
    }
}

impl Approver {
    pub(super) fn read(name: &Text, file: &ApproverFile, reader: &mut Reader) -> Option<Approver> {
        if file.token.is_none() && file.password_hash.is_none() {
            reader.refuse(name, "an approver needs a `token`, a `password_hash` or both");
        }
        Some(Approver {
            roles: reader.each(&file.roles, values::name),
            token: file.token.as_ref().and_then(|raw| Secret::read(raw, TOKEN, reader)),
            password_hash: file.password_hash.as_ref().and_then(|raw| Secret::read(raw, PASSWORD_HASH, reader)),
            name: reader.parse(name, |name| values::name(name))?,
        })
    }

    fn person(&self) -> sekimori_core::Approver {
        sekimori_core::Approver { name: self.name.clone(), roles: self.roles.clone() }
    }

    fn login(&self, holders: &mut HashMap<String, String>) -> Result<ApproverLogin> {
        let holder = format!("approver `{}`", self.name);
        Ok(ApproverLogin {
            approver: self.person(),
            password_hash: self.password_hash.as_ref().map(|secret| password_hash(secret, &holder)).transpose()?,
            token: self.token.as_ref().map(|secret| fetch_token(secret, holder, holders)).transpose()?,
        })
    }
}

impl Config {
    /// The names of the configured agents.
    pub fn agent_names(&self) -> impl Iterator<Item = &str> {
        self.agents.iter().map(|agent| agent.name.as_str())
    }

    /// For each agent that always acts for one person, that person's name.
    pub(crate) fn agents_users(&self) -> HashMap<String, String> {
        self.agents.iter().filter_map(|agent| Some((agent.name.clone(), agent.user.clone()?))).collect()
    }

    /// Fails, and suggests a near name, unless the config has this agent.
    pub fn require_agent(&self, name: &str) -> Result<()> {
        if self.agent_names().any(|known| known == name) {
            return Ok(());
        }
        Err(Problem::new(format!("there is no agent `{name}`")).suggest(name, self.agent_names()).into())
    }

    /// Everyone who can approve. A role that goes with a group at the identity provider counts as one person.
    pub fn approvers(&self) -> Vec<sekimori_core::Approver> {
        let someone =
            |role: &str| sekimori_core::Approver { name: format!("someone in {role}"), roles: vec![role.into()] };
        self.approvers
            .iter()
            .map(Approver::person)
            .chain(self.oidc.iter().flat_map(OidcConfig::roles).map(someone))
            .collect()
    }

    /// Fetches one approver's token, and no other secret. `None` means that they have only a password.
    pub fn approver_token(&self, name: &str) -> Result<Option<SecretString>> {
        let Some(approver) = self.approvers.iter().find(|approver| approver.name == name) else {
            let known = self.approvers.iter().map(|approver| approver.name.as_str());
            return Err(Problem::new(format!("there is no approver `{name}`")).suggest(name, known).into());
        };
        let fetch = |token| fetch_token(token, format!("approver `{name}`"), &mut HashMap::new());
        approver.token.as_ref().map(fetch).transpose()
    }

    /// The files that hold agents' tokens.
    pub fn agent_token_files(&self) -> Vec<PathBuf> {
        self.agents.iter().filter_map(|agent| Some(agent.token.as_ref()?.file()?.to_owned())).collect()
    }

    /// A warning for each approver whose token lies in the same folder as an agent's. An agent's client is told where
    /// that folder is, so a shell there can approve the agent's own calls.
    pub fn exposed_approvers(&self) -> Vec<String> {
        let tokens = self.agent_token_files();
        let agents_folders: Vec<&Path> = tokens.iter().filter_map(|file| file.parent()).collect();
        let mut warnings = Vec::new();
        for Approver { name, token, password_hash, .. } in &self.approvers {
            let Some(file) = token.as_ref().and_then(Secret::file) else { continue };
            if !file.parent().is_some_and(|folder| agents_folders.contains(&folder)) {
                continue;
            }
            let remedy = match password_hash {
                Some(_) => "The console and `sekimori approvals` take their password",
                None => "Give them a `password_hash` in its place, which `sekimori password` makes",
            };
            warnings.push(format!(
                "the token of approver `{name}` lies beside an agent's, so a program that can read the one can approve \
                 calls with the other. Delete {} and the line `token` under [approvers.{name}], and reload. {remedy}",
                file.display()
            ));
        }
        warnings
    }

    pub(crate) fn credentials(&self) -> Result<Credentials> {
        let mut problems = Problems::default();
        let mut holders = HashMap::new();
        let mut found = Credentials::default();
        for Agent { name, token, .. } in &self.agents {
            let Some(secret) = token else { continue };
            let token = problems.keep(fetch_token(secret, format!("agent `{name}`"), &mut holders));
            found.agents.extend(token.map(|token| (name.clone(), token)));
        }
        found.approvers.extend(self.approvers.iter().filter_map(|it| problems.keep(it.login(&mut holders))));
        for AppConfig { app, token } in &self.apps {
            let token = problems.keep(fetch_token(token, format!("app `{}`", app.name), &mut holders));
            found.apps.extend(token.map(|token| (app.name.clone(), token)));
        }
        found.metrics =
            self.metrics_token.as_ref().and_then(|it| problems.keep(fetch_token(it, "`metrics`".into(), &mut holders)));
        problems.or(found)
    }
}

/// A provider can name people in any way, as in `auth0|64`.
fn user_name(text: &str) -> std::result::Result<String, &'static str> {
    if text.is_empty() || text.contains(char::is_control) {
        return Err("`user` must be a name, with no control character");
    }
    Ok(text.to_owned())
}

fn password_hash(secret: &Secret, holder: &str) -> Result<SecretString> {
    let hash = secret.fetch()?;
    check_password_hash(hash.expose_secret()).map_err(|fault| {
        let problem = secret.place.problem(format!("the `password_hash` of {holder} cannot be used: {fault}"));
        problem.hint("`sekimori password` makes one")
    })?;
    Ok(hash)
}

/// Fetches a token that is fit to identify `holder`, and nobody else.
fn fetch_token(secret: &Secret, holder: String, holders: &mut HashMap<String, String>) -> Result<SecretString> {
    let token = secret.fetch()?;
    let text = token.expose_secret();
    let fault = if text.len() < SHORTEST_TOKEN {
        format!("is shorter than {SHORTEST_TOKEN} characters")
    } else if !text.bytes().all(|byte| byte.is_ascii_graphic()) {
        "holds a space or a character outside printable ASCII".to_owned()
    } else if let Some(other) = holders.insert(text.to_owned(), holder.clone()) {
        format!("is also that of {other}")
    } else {
        return Ok(token);
    };
    let problem = secret.place.problem(format!("the token of {holder} {fault}"));
    Err(problem.hint("`openssl rand -hex 32` makes a good one").into())
}
