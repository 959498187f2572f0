//! What can be promised of each tool, and which agents have it.

use std::fmt;
use std::sync::Arc;

use crate::catalog::{Service, Tool};
use crate::connector::{Returns, Verb};
use crate::rulebook::{Plan, Rulebook, free_text};

/// What `check` says of a tool.
#[derive(Debug)]
#[non_exhaustive]
pub struct ToolSummary {
    /// The name that agents see.
    pub name: String,
    /// The name that policies use.
    pub action: String,
    /// What the tool does.
    pub verb: Verb,
    /// What can be promised of its replies.
    pub guarantee: Guarantee,
    /// The agents for which some call could be permitted.
    pub agents: Vec<String>,
}

/// How much the boundary can promise about what a tool returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guarantee {
    /// The reply is rebuilt from declared fields of permitted records.
    Structural,
    /// The reply passes with patterns masked.
    BestEffortMask,
    /// The reply passes as it is, or an argument may choose what fills its fields.
    GateOnly,
}

impl Guarantee {
    /// The guarantee that holds for all the agents whose plans are given.
    pub(super) fn of<'a>(service: &Service, tool: &Tool, plans: impl IntoIterator<Item = &'a Arc<Plan>>) -> Self {
        let plans: Vec<_> = plans.into_iter().collect();
        let is_masked = !plans.is_empty() && plans.iter().all(|plan| !plan.gate.may.content.masks.is_empty());
        let is_relayed = plans.iter().any(|plan| plan.is_relayed());
        match tool.spec.returns {
            Returns::Content if is_masked => Self::BestEffortMask,
            Returns::Content => Self::GateOnly,
            _ if is_relayed || free_text(service, tool).is_some() => Self::GateOnly,
            Returns::Nothing | Returns::Records(_) => Self::Structural,
        }
    }
}

impl fmt::Display for Guarantee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Structural => "structural",
            Self::BestEffortMask => "best-effort mask",
            Self::GateOnly => "gate only",
        })
    }
}

impl Rulebook {
    /// Summarises every tool, whether or not any agent has it.
    pub fn summary(&self) -> Vec<ToolSummary> {
        let mut summaries = Vec::new();
        for service in &self.services {
            summaries.extend(service.tools.iter().map(|tool| ToolSummary {
                name: tool.exposed.clone(),
                action: tool.action.clone(),
                verb: tool.spec.verb,
                guarantee: Guarantee::of(service, tool, self.users(tool)),
                agents: self.users(tool).map(|plan| plan.agent().to_owned()).collect(),
            }));
        }
        summaries
    }
}
