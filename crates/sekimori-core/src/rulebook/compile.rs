//! Compiles a rulebook: loads, validates, slices and reviews, stopping after the first stage that finds errors.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::outlook::{Outlook, Route};
use super::{Plan, Rulebook, advice, review};
use crate::catalog::{self, Service, Tool};
use crate::pattern::Patterns;
use crate::policy::{Lint, PolicyFile, Setting, SharedRules, Slice, Tier, Vocabulary, validate};
use crate::problem::{Problem, Source};
use crate::setup::{AgentSetup, Setup};

/// Policy files by name, since upstreams and agents can share one, each with the upstreams that it governs.
type Files<'a> = IndexMap<&'a str, (PolicyFile, Vec<&'a Service>)>;

impl Rulebook {
    pub fn compile(setup: &Setup) -> Result<Self, Vec<Problem>> {
        // Cedar recurses deeply on a long rule, and the caller's thread may have little stack.
        stacker::grow(64 << 20, || Self::build(setup))
    }

    fn build(setup: &Setup) -> Result<Self, Vec<Problem>> {
        let patterns = Arc::new(Patterns::new(&setup.patterns).map_err(|message| vec![Problem::new(message)])?);
        let mut warnings = Vec::new();
        let services: Vec<_> = catalog::load(&setup.upstreams, &mut warnings)?.into_iter().map(Arc::new).collect();
        let files = parse_policies(setup, &services, &patterns)?;
        none_of(files.values().flat_map(|(file, governed)| validate(file, governed, &setup.agents, &mut warnings)))?;

        let (mut lint, mut errors, mut plans) = (Lint::default(), Vec::new(), IndexMap::new());
        let mut shared = SharedRules::default();
        let mut outlooks: IndexMap<_, Vec<_>> = IndexMap::new();
        for agent in &setup.agents {
            let mut tools = IndexMap::new();
            for (service, upstream) in services.iter().zip(&setup.upstreams).filter(|(_, it)| setup.reaches(agent, it))
            {
                let tiers = [(Tier::Owner, Some(&upstream.policy)), (Tier::Agent, agent.policy.as_ref())];
                let tiers: Vec<_> =
                    tiers.iter().filter_map(|(tier, s)| Some((*tier, &files.get(s.as_ref()?.name())?.0))).collect();
                let routes = routes(agent, service, &tiers, &mut lint, &mut shared).map_err(|problem| vec![problem])?;
                let outlook =
                    Arc::new(Outlook::new(&agent.name, service.clone(), routes, patterns.clone(), setup.limits));
                errors.extend(review::hidden_fields_read(&outlook));
                warnings.extend(advice::other_routes(&outlook));
                for plan in service.tools.iter().filter_map(|tool| Plan::new(tool, &outlook)) {
                    warnings.extend(advice::on_plan(&plan));
                    tools.insert(plan.tool.exposed.clone(), Arc::new(plan));
                }
                outlooks.entry(agent.name.clone()).or_default().push(outlook);
            }
            plans.insert(agent.name.clone(), tools);
        }
        // Where tools are still unknown, so is what a rule can match.
        let complete = files.values().filter(|(_, governed)| governed.iter().all(|service| service.is_pinned));
        none_of(
            errors
                .into_iter()
                .chain(complete.filter(|_| !setup.agents.is_empty()).flat_map(|(file, _)| lint.problems(file))),
        )?;
        Ok(Self { services: services.clone(), plans, outlooks, warnings: distinct(warnings) })
    }
}

fn parse_policies<'a>(
    setup: &'a Setup,
    services: &'a [Arc<Service>],
    patterns: &Patterns,
) -> Result<Files<'a>, Vec<Problem>> {
    let upstreams = || setup.upstreams.iter().zip(services);
    let owners = upstreams().map(|(upstream, service)| (&upstream.policy, vec![service]));
    let reached = |agent| upstreams().filter(|(it, _)| setup.reaches(agent, it)).map(|(_, service)| service).collect();
    let agents = setup.agents.iter().filter_map(|agent| Some((agent.policy.as_ref()?, reached(agent))));
    let mut uses: IndexMap<&str, (&Source, IndexMap<&str, &Service>)> = IndexMap::new();
    for (source, governed) in owners.chain(agents) {
        let (_, all) = uses.entry(source.name()).or_insert((source, IndexMap::new()));
        all.extend(governed.into_iter().map(|service| (service.name.as_str(), service.as_ref())));
    }
    let vocabulary = Vocabulary { roles: &setup.roles, patterns };
    let (mut files, mut errors) = (Files::new(), Vec::new());
    for (name, (source, governed)) in uses {
        match PolicyFile::parse(source, &vocabulary) {
            Ok(file) => files.extend([(name, (file, governed.into_values().collect()))]),
            Err(problems) => errors.extend(problems),
        }
    }
    none_of(errors).map(|()| files)
}

/// One slice for each action of the upstream and each type of resource that it applies to.
fn routes(
    agent: &AgentSetup,
    service: &Service,
    tiers: &[(Tier, &PolicyFile)],
    lint: &mut Lint,
    shared: &mut SharedRules,
) -> Result<Vec<Route>, Problem> {
    let mut pairs = Vec::new();
    for tool in &service.tools {
        let other = tool.listed().filter(|listed| tool.gated().is_some_and(|gated| !Arc::ptr_eq(gated, listed)));
        pairs.extend([tool.gated()].into_iter().chain(other.map(Some)).map(|record| (Some(tool), record)));
    }
    pairs.extend(service.judged().map(|record| (None, Some(record))));
    let route = |(tool, record): (Option<&Arc<Tool>>, _)| {
        let setting = Setting::new(agent, service, tool, record);
        let slice = Slice::new(&setting, tiers, shared)?;
        lint.note(&setting, &slice);
        Ok(Route { tool: tool.cloned(), slice: Arc::new(slice) })
    };
    pairs.into_iter().map(route).collect()
}

fn none_of(problems: impl IntoIterator<Item = Problem>) -> Result<(), Vec<Problem>> {
    let problems = distinct(problems);
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}

/// One mistake is often found once for each agent and action.
fn distinct(problems: impl IntoIterator<Item = Problem>) -> Vec<Problem> {
    let mut seen = HashSet::new();
    problems.into_iter().filter(|problem| seen.insert(problem.to_string())).collect()
}
