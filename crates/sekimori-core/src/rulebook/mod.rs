//! Everything that is decided at load: for each agent, the tools that it has and a plan for each.

mod agent_view;
mod builder;

mod compile;

mod definition;

mod hidden_reads;
mod plan;
mod undeclared;

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Map, Value};

pub(crate) use self::agent_view::{ActionRules, AgentView};
use self::builder::{Shared, TiersByUpstream};

pub(crate) use self::compile::STACK;
pub(crate) use self::hidden_reads::hides;
pub use self::plan::Plan;
pub(crate) use self::undeclared::free_text;
pub use self::undeclared::free_text_arguments;
use crate::catalog::{Service, Tool};

use crate::policy::json_schema;
use crate::problem::Problem;
use crate::rest::RestService;
use crate::setup::{AgentSetup, Contracts};
use crate::site::SiteService;
use crate::trace::Trace;

/// Connectors, pinned tools and policies, compiled together.
#[derive(Debug)]
pub struct Rulebook {
    pub(crate) services: Vec<Arc<Service>>,
    /// By agent, then by the name that the agent sees. A tool that can never be permitted has no plan.
    plans: IndexMap<String, IndexMap<String, Arc<Plan>>>,
    /// For each agent, its view of each upstream.
    agent_views: IndexMap<String, Vec<Arc<AgentView>>>,
    warnings: Vec<Problem>,
    /// This and the next are kept for compiling the policies of tasks.
    shared: Arc<Shared>,
    remits: IndexMap<String, TiersByUpstream>,
}

impl Rulebook {
    /// What the audit log calls the set of files that it was compiled from.
    pub fn version(&self) -> &Arc<str> {
        &self.shared.version
    }

    /// What is probably a mistake in those files, although they load.
    pub fn warnings(&self) -> &[Problem] {
        &self.warnings
    }

    /// The names of the upstreams.
    pub fn upstreams(&self) -> impl Iterator<Item = &str> {
        self.services.iter().map(|service| service.name.as_str())
    }

    /// How many of an upstream's pinned tools no agent gets, as their definitions cannot be used.
    pub fn left_out(&self, upstream: &str) -> usize {
        self.services.iter().find(|service| service.name == upstream).map_or(0, |service| service.left_out)
    }

    /// Whether there is an upstream of this name that the boundary's own code serves.
    pub fn is_built_in(&self, upstream: &str) -> bool {
        self.services.iter().any(|service| service.name == upstream && service.built_in.is_some())
    }

    /// Whether an upstream's present definition of a pinned tool differs from its pin in nothing that matters.
    pub fn is_indifferent_to(&self, upstream: &str, live: &Value) -> bool {
        let action = format!("{upstream}.{}", live.get("name").and_then(Value::as_str).unwrap_or_default());
        match self.tools().find(|tool| tool.action == action) {
            Some(tool) => crate::ToolPin(tool).holds_for(live),
            // The connector does not name the tool, unless its pinned definition could not be used.
            None => self.left_out(upstream) == 0,
        }
    }

    /// The upstreams whose tools are not known yet.
    pub fn unpinned(&self) -> impl Iterator<Item = &str> {
        self.services.iter().filter(|service| !service.is_pinned).map(|service| service.name.as_str())
    }

    /// The names of the agents.
    pub fn agents(&self) -> impl Iterator<Item = &str> {
        self.plans.keys().map(String::as_str)
    }

    /// The contracts that tasks can accept, if it was compiled with any.
    pub fn contracts(&self) -> Option<&dyn Contracts> {
        self.shared.contracts.as_deref()
    }

    /// The plan of each tool that an agent has.
    pub fn plans(&self, agent: &str) -> impl Iterator<Item = &Arc<Plan>> {
        self.plans.get(agent).into_iter().flat_map(IndexMap::values)
    }

    /// The plan for one of an agent's tools, by the name that the agent sees. There is none if no call of the tool
    /// could be permitted.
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
        RestService::new(&plan.agent_view.service)
    }

    /// The routes of an upstream that is a website.
    pub fn site(&self, upstream: &str) -> Option<SiteService<'_>> {
        SiteService::new(self.services.iter().find(|service| service.name == upstream)?)
    }

    /// Finds a tool by either of its names, whoever may use it, and returns both: the name that agents see, and its
    /// action.
    pub fn identify(&self, tool: &str) -> Option<(&str, &str)> {
        let found = self.tools().find(|known| known.exposed == tool || known.action == tool)?;
        Some((&found.exposed, &found.action))
    }

    /// Finds the resource that a URI names, and returns the name that it is gated under and the values of its
    /// variables. A fixed resource beats a template, whoever may read it, and a URI that could mean two things means
    /// neither.
    pub fn resource(&self, uri: &str) -> Option<(&str, Map<String, Value>)> {
        let find = |uri: &str| {
            let mut found: Vec<_> =
                self.tools().filter_map(|it| Some((it, it.uri.as_ref()?, it.uri.as_ref()?.values(uri)?))).collect();
            if found.iter().any(|(_, template, _)| template.is_fixed()) {
                found.retain(|(_, template, _)| template.is_fixed());
            }
            found.pop().filter(|_| found.is_empty())
        };
        let (_, template, values) = find(uri)?;
        let (tool, _, values) = find(&template.expand(&values)?)?;
        Some((&tool.exposed, values))
    }

    /// Why an agent has no plan for a tool. `tool` is the name that agents see.
    pub fn why_not(&self, agent: &str, tool: &str) -> Trace {
        let actions = self.agent_views.get(agent).into_iter().flatten().flat_map(|view| &view.actions);
        let mut of_tool = actions.filter(|action| action.tool.as_ref().is_some_and(|own| own.exposed == tool));
        match of_tool.find(|action| !action.slice.can_permit()) {
            Some(action) => Trace::of_impossible(&action.slice),
            None => Trace::default(),
        }
    }

    /// What its policies are validated against, in Cedar's JSON form.
    pub fn cedar_schema(&self) -> Value {
        json_schema(&self.services.iter().map(AsRef::as_ref).collect::<Vec<_>>())
    }

    /// An agent as the config describes it, and its view of each upstream that it reaches.
    pub(crate) fn agent(&self, name: &str) -> Option<(&AgentSetup, &[Arc<AgentView>])> {
        let agent = self.shared.agents.iter().find(|agent| agent.name == name)?;
        Some((agent, self.agent_views.get(name)?))
    }

    pub(crate) fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.services.iter().flat_map(|service| &service.tools).map(AsRef::as_ref)
    }

    /// The plans of the agents that have a tool.
    pub(crate) fn users(&self, tool: &Tool) -> impl Iterator<Item = &Arc<Plan>> {
        self.plans.values().filter_map(|plans| plans.get(&tool.exposed))
    }
}
