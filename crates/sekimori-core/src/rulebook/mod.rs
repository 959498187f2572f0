//! Everything that is decided at load: for each agent, the tools that it has and a plan for each.

mod advice;
mod compile;
mod cut;
mod decisions;
mod definition;
mod outlook;
mod plan;
mod review;

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;

use self::cut::{Remit, Shared};
pub use self::decisions::{Ability, Decision};
pub(crate) use self::outlook::Outlook;
pub use self::plan::Plan;
use crate::catalog::{Service, Tool};
use crate::connector::{Returns, Verb};
use crate::handoff::Contract;
use crate::problem::Problem;
use crate::rest::RestService;
use crate::site::SiteService;
use crate::trace::Trace;

/// Connectors, pinned tools and policies, compiled together.
#[derive(Debug)]
pub struct Rulebook {
    services: Vec<Arc<Service>>,
    /// By agent, then by the name that the agent sees. A tool that can never be permitted has no plan.
    plans: IndexMap<String, IndexMap<String, Arc<Plan>>>,
    /// By agent, one for each upstream.
    outlooks: IndexMap<String, Vec<Arc<Outlook>>>,
    warnings: Vec<Problem>,
    /// These two are kept to compile tasks' policies with.
    shared: Arc<Shared>,
    remits: IndexMap<String, Remit>,
}

/// What `check` says of a tool.
#[derive(Debug)]
#[non_exhaustive]
pub struct ToolSummary {
    pub name: String,
    pub action: String,
    pub verb: Verb,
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
    /// The reply passes as it is.
    GateOnly,
}

impl Guarantee {
    fn of<'a>(tool: &Tool, plans: impl IntoIterator<Item = &'a Arc<Plan>>) -> Self {
        let plans: Vec<_> = plans.into_iter().collect();
        let is_masked = plans.iter().any(|plan| !plan.gate.may.content.masks.is_empty());
        let is_site = plans.iter().any(|plan| plan.is_site_route());
        match tool.spec.returns {
            Returns::Content if is_masked => Self::BestEffortMask,
            Returns::Content => Self::GateOnly,
            _ if is_site => Self::GateOnly,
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
    pub fn warnings(&self) -> &[Problem] {
        &self.warnings
    }

    pub fn agents(&self) -> impl Iterator<Item = &str> {
        self.plans.keys().map(String::as_str)
    }

    pub fn contracts(&self) -> impl Iterator<Item = &Arc<Contract>> {
        self.services.iter().filter_map(|service| service.contract.as_ref())
    }

    pub fn plans(&self, agent: &str) -> impl Iterator<Item = &Arc<Plan>> {
        self.plans.get(agent).into_iter().flat_map(IndexMap::values)
    }

    /// `tool` is the name that the agent sees.
    pub fn plan(&self, agent: &str, tool: &str) -> Option<&Arc<Plan>> {
        self.plans.get(agent)?.get(tool)
    }

    /// Whether any of an agent's calls is judged by where its values came from.
    pub fn reads_flow(&self, agent: &str) -> bool {
        self.plans(agent).any(|plan| plan.reads_flow())
    }

    /// A REST upstream as an agent can reach it; `None` if it has no tool there.
    pub fn rest(&self, agent: &str, upstream: &str) -> Option<RestService<'_>> {
        let plan = self.plans(agent).find(|plan| plan.upstream() == upstream)?;
        RestService::new(&plan.outlook.service)
    }

    pub fn site(&self, upstream: &str) -> Option<SiteService<'_>> {
        SiteService::new(self.services.iter().find(|service| service.name == upstream)?)
    }

    /// The name that agents see and the action, of a tool that goes by either, whoever may use it.
    pub fn identify(&self, tool: &str) -> Option<(&str, &str)> {
        let found = self.tools().find(|known| known.exposed == tool || known.action == tool)?;
        Some((&found.exposed, &found.action))
    }

    /// Why an agent has no plan for a tool, given by the name that agents see.
    pub fn why_not(&self, agent: &str, tool: &str) -> Trace {
        let routes = self.outlooks.get(agent).into_iter().flatten().flat_map(|outlook| &outlook.routes);
        let mut of_tool = routes.filter(|route| route.tool.as_ref().is_some_and(|own| own.exposed == tool));
        of_tool
            .find(|route| !route.slice.can_permit())
            .map(|route| Trace::of_impossible(&route.slice))
            .unwrap_or_default()
    }

    pub fn summary(&self) -> Vec<ToolSummary> {
        self.tools().map(|tool| self.summarise(tool)).collect()
    }

    fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.services.iter().flat_map(|service| &service.tools).map(AsRef::as_ref)
    }

    /// The plans of the agents that have a tool.
    fn users(&self, tool: &Tool) -> impl Iterator<Item = &Arc<Plan>> {
        self.plans.values().filter_map(|plans| plans.get(&tool.exposed))
    }

    fn summarise(&self, tool: &Tool) -> ToolSummary {
        ToolSummary {
            name: tool.exposed.clone(),
            action: tool.action.clone(),
            verb: tool.spec.verb,
            guarantee: Guarantee::of(tool, self.users(tool)),
            agents: self.users(tool).map(|plan| plan.outlook.agent.clone()).collect(),
        }
    }
}
