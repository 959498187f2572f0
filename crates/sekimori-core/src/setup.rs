//! Everything that a rulebook is compiled from, already read into memory.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::dialect::Dialects;
use crate::pattern::Pattern;
use crate::problem::Source;

/// All that a [`Rulebook`](crate::Rulebook) is compiled from.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// What the audit log calls this set of files.
    pub version: String,
    /// The upstreams, in the config's order.
    pub upstreams: Vec<UpstreamSetup>,
    /// The agents.
    pub agents: Vec<AgentSetup>,
    /// The contracts that tasks can accept.
    pub contracts: Option<Arc<dyn Contracts>>,
    /// The roles that some approver holds.
    pub roles: Vec<String>,
    /// The operator's own patterns for masks, beside the built-in ones.
    pub patterns: Vec<Pattern>,
    /// The bounds on the work of one call.
    pub limits: Limits,
    /// The code that connectors can ask for by name, and the bundled connectors that they can extend.
    pub dialects: Dialects,
}

impl Setup {
    pub(crate) fn reaches(&self, agent: &AgentSetup, upstream: &UpstreamSetup) -> bool {
        if let Some(built_in) = &upstream.built_in {
            return built_in.agents.contains(&agent.name);
        }
        let is_own = |upstream: &UpstreamSetup| upstream.kept_for.as_ref() == Some(&agent.name);
        is_own(upstream) || (upstream.kept_for.is_none() && !self.upstreams.iter().any(is_own))
    }
}

/// One upstream: what its tools mean, and what its owner allows.
#[derive(Clone, Debug)]
pub struct UpstreamSetup {
    /// The name that its actions and record types start with.
    pub name: String,
    /// Whether agents see its tools as `upstream_tool`.
    pub prefix: bool,
    /// The text of its connector.
    pub connector: Source,
    /// The pinned text of the bundled connector that it extends.
    pub base: Option<Source>,
    /// The owner's policy.
    pub policy: Source,
    /// The account that its credential acts as, which approvers are shown as the sender.
    pub identity: Option<String>,
    /// The one agent that reaches it. Such an agent reaches only the upstreams that are kept for it.
    pub kept_for: Option<String>,
    /// The pinned tool definitions; `None` if the upstream has never been seen. A REST connector defines its own.
    pub tools: Option<Vec<Value>>,
    /// `None` for an upstream from the config.
    pub built_in: Option<BuiltIn>,
}

/// What is special about an upstream that the boundary's own code defines and serves.
#[derive(Clone, Debug)]
pub struct BuiltIn {
    /// The name under which the engine finds its backend.
    pub backend: &'static str,
    /// The only agents that reach it.
    pub agents: Vec<String>,
    /// Whether its backend may hold a write for a person, although no rule does.
    pub may_hold_writes: bool,
    /// Whether its calls are requests that a door relays, so that no agent has them as tools.
    pub is_relayed: bool,
}

/// Named terms under which one agent's task accepts data from another's. They narrow the policy of the accepting task,
/// as the tier `contract`.
pub trait Contracts: Any + Debug + Send + Sync {
    /// The names of the contracts from one agent to another.
    fn between(&self, sender: &str, receiver: &str) -> Vec<String>;

    /// The policy over a task that accepts all of these. `None` if one of them is unknown.
    fn policy(&self, names: &[String]) -> Option<Source>;
}

/// One agent.
#[derive(Clone, Debug)]
pub struct AgentSetup {
    /// Its name in policies: `Agent::"NAME"`.
    pub name: String,
    /// The groups that it is in: `Group::"NAME"`.
    pub groups: Vec<String>,
    /// Its own policy, which narrows that of each upstream's owner.
    pub policy: Option<Source>,
}

/// The person on whose behalf an agent acts, as the identity provider says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct User {
    /// The person's name, which rules read as `context.user.name`.
    pub name: String,
    /// The person's groups, which rules read as `context.user.groups`.
    #[serde(default)]
    pub groups: Vec<String>,
}

/// Bounds on the work that one call can cause.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Levels of nesting in an upstream's reply.
    pub depth: usize,
    /// Records fetched to refill a listing that policy has thinned.
    pub fetched_records: usize,
    /// Targets of one call, and records that it looks up one at a time.
    pub lookups: usize,
    /// Keys and values in the JSON that an argument holds as a string.
    pub values: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { depth: 128, fetched_records: 1000, lookups: 1000, values: 65_536 }
    }
}
