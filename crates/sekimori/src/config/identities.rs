//! Agents and approvers, and their tokens.

use std::collections::HashMap;

use secrecy::{ExposeSecret, SecretString};
use sekimori_core::{AgentSetup, Problem};

use super::file::{AgentFile, ApproverFile, Text};
use super::reader::{NamedFile, Reader};
use super::secret::{Purpose, Secret};
use super::{Config, values};
use crate::problems::{Problems, Result};

const SHORTEST_TOKEN: usize = 16;

pub(super) struct Agent {
    name: String,
    token: Option<Secret>,
    policy: Option<NamedFile>,
    groups: Vec<String>,
}

pub(super) struct Approver {
    name: String,
    token: Secret,
    pub(super) roles: Vec<String>,
}

impl Agent {
    pub(super) fn read(name: &Text, file: &AgentFile, reader: &mut Reader) -> Option<Agent> {
        Some(Agent {
            token: file.token.as_ref().and_then(|raw| Secret::read(raw, Purpose::Token, reader)),
            policy: file.policy.as_ref().map(|path| reader.file(path)),
            groups: reader.each(&file.groups, values::name),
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
        Some(Approver {
            roles: reader.each(&file.roles, values::name),
            token: Secret::read(&file.token, Purpose::Token, reader)?,
            name: reader.parse(name, |name| values::name(name))?,
        })
    }
}

impl Config {
    pub(crate) fn require_agent(&self, name: &str) -> Result<()> {
        let known = || self.agents.iter().map(|agent| agent.name.as_str());
        if known().any(|known| known == name) {
            return Ok(());
        }
        Err(Problem::new(format!("there is no agent `{name}`")).suggest(name, known()).into())
    }

    /// Each agent that has a token, with that token. Approvers' tokens are fetched too, as no
    /// agent may hold one.
    pub(crate) fn agent_tokens(&self) -> Result<Vec<(String, SecretString)>> {
        let mut problems = Problems::default();
        let mut holders = HashMap::new();
        let mut tokens = Vec::new();
        for Agent { name, token, .. } in &self.agents {
            let Some(secret) = token else { continue };
            let token = problems.keep(claim(secret, format!("agent `{name}`"), &mut holders));
            tokens.extend(token.map(|token| (name.clone(), token)));
        }
        for Approver { name, token, .. } in &self.approvers {
            problems.keep(claim(token, format!("approver `{name}`"), &mut holders));
        }
        problems.or(tokens)
    }
}

/// Fetches a token that is fit to identify `holder`, and nobody else.
fn claim(secret: &Secret, holder: String, holders: &mut HashMap<String, String>) -> Result<SecretString> {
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
