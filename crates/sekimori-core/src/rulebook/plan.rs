//! What is prepared for one agent and one tool, so that a call does only the work that depends on its values.

use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::{AgentView, definition};
use crate::catalog::{Offering, Tool, ToolPin};
use crate::connector::{Argument, Paging, Path, Role, Verb};
use crate::policy::{AppliedRule, Filter, Slice};

/// All that is prepared for one agent and one tool.
#[derive(Debug)]
pub struct Plan {
    pub(crate) tool: Arc<Tool>,
    pub(crate) agent_view: Arc<AgentView>,
    /// The rules for the call's targets, or for the tool if it names no record.
    pub(crate) gate: Arc<Slice>,
    /// The rules for the records that a read returns.
    pub(crate) rows: Option<Arc<Slice>>,
    /// Filters that the rules imply, for the upstream to apply where the agent gives none.
    pub(crate) pushdown: Vec<(String, Value)>,
    /// Arguments that would query a field which may be hidden.
    pub(crate) barred: Vec<Path>,
    reads_flow: bool,
    filter: OnceLock<Filter>,
    definition: OnceLock<Arc<Value>>,
}

impl Plan {
    /// `None` if no call of the tool could be permitted.
    pub(super) fn new(tool: &Arc<Tool>, agent_view: &Arc<AgentView>) -> Option<Self> {
        let gate = agent_view.slice(Some(tool), tool.gated().map(AsRef::as_ref))?.clone();
        let rows = tool.listed().and_then(|record| agent_view.slice(Some(tool), Some(record))).cloned();
        if !gate.can_permit() || rows.as_ref().is_some_and(|rows| !rows.can_permit()) {
            return None;
        }
        let is_barred = |argument: &&Argument| {
            tool.spec.verb == Verb::Read
                && argument.role.queried().iter().any(|field| may_hide(tool, agent_view, *field))
        };
        let arguments = || tool.spec.arguments.iter();
        let views = agent_view.actions.iter().filter(|route| route.tool.is_none()).map(|route| &route.slice);
        let reads_flow = views.chain([&gate]).chain(&rows).any(|slice| slice.reads_flow());
        Some(Self {
            reads_flow,
            pushdown: arguments().filter_map(|argument| pushdown(tool, argument, &gate, rows.as_ref()?)).collect(),
            barred: arguments().filter(is_barred).map(|argument| argument.path.clone()).collect(),
            tool: tool.clone(),
            agent_view: agent_view.clone(),
            gate,
            rows,
            filter: OnceLock::new(),
            definition: OnceLock::new(),
        })
    }

    /// The agent that it is for.
    pub fn agent(&self) -> &str {
        &self.agent_view.agent
    }

    /// The name of the tool's upstream.
    pub fn upstream(&self) -> &str {
        &self.agent_view.service.name
    }

    /// The tool's name in policies: `upstream.tool`.
    pub fn action(&self) -> &str {
        &self.tool.action
    }

    /// Whether it is for a tool, a resource or a prompt.
    pub fn offering(&self) -> Offering {
        self.tool.offering()
    }

    /// The name of the backend that serves it, which is its upstream's unless that is [built in](crate::BuiltIn).
    pub fn backend(&self) -> &str {
        self.agent_view.service.built_in.as_ref().map_or(self.upstream(), |built_in| built_in.backend)
    }

    /// Whether the boundary's own code serves it.
    pub fn is_built_in(&self) -> bool {
        self.agent_view.service.built_in.is_some()
    }

    /// Whether its connector says that making a call again does no harm.
    pub fn is_repeatable(&self) -> bool {
        self.tool.spec.is_repeatable
    }

    /// Whether its calls are requests that a door relays, as a website's are. No agent has it as a tool.
    pub fn is_relayed(&self) -> bool {
        let service = &self.agent_view.service;
        service.site.is_some() || service.built_in.as_ref().is_some_and(|built_in| built_in.is_relayed)
    }

    /// Whether the tool has any verb but `read`.
    pub fn is_write(&self) -> bool {
        self.tool.spec.verb != Verb::Read
    }

    /// Whether it is a write whose connector says which records it changes.
    pub fn writes_records(&self) -> bool {
        self.is_write() && self.tool.spec.subject.is_some()
    }

    /// Whether its reply is rebuilt from declared fields, as opposed to passed on.
    pub fn returns_records(&self) -> bool {
        self.tool.spec.rows().is_some()
    }

    /// Whether its listing pages by cursors, which the boundary encrypts.
    pub fn seals_cursors(&self) -> bool {
        self.tool.argument(&Role::Cursor).is_some()
    }

    /// Whether a rule that bears on a call or on its reply reads `context.flow` or `context.destinations`.
    pub fn reads_flow(&self) -> bool {
        self.reads_flow
    }

    /// Whether a call can name a destination.
    pub fn can_send(&self) -> bool {
        self.is_write() || self.tool.spec.arguments.iter().any(|argument| argument.destination.is_some())
    }

    /// Whether some call of it could wait for an approval.
    pub fn can_be_held(&self) -> bool {
        let backend_may_hold = self.agent_view.service.built_in.as_ref().is_some_and(|it| it.may_hold_writes);
        (self.is_write() && backend_may_hold) || self.possible_holds().next().is_some()
    }

    /// A listing's rules about single records leave them out, and hold nothing.
    pub(crate) fn possible_holds(&self) -> impl Iterator<Item = &AppliedRule> {
        let of_gate = self.gate.may.holds.iter().filter(|hold| self.tool.spec.subject.is_some() || !hold.is_per_record);
        of_gate.chain(self.rows.iter().flat_map(|rows| &rows.may.holds).filter(|hold| !hold.is_per_record))
    }

    pub(crate) fn slices(&self) -> impl Iterator<Item = &Arc<Slice>> {
        [&self.gate].into_iter().chain(&self.rows)
    }

    /// A read by id is judged on its own reply, unless it must be known beforehand whether it is held or charged.
    pub(crate) fn looks_up_first(&self) -> bool {
        let (spec, may) = (&self.tool.spec, &self.gate.may);
        let can_look_up = spec.subject.as_ref().is_some_and(|kind| kind.lookup.is_some());
        !spec.reads_by_id() || (can_look_up && (may.is_held() || !may.budgets.is_empty()))
    }

    /// Whether the rules can permit the call for one record and deny it for another.
    pub(crate) fn judges_each_record(&self) -> bool {
        self.slices().any(|slice| slice.rules.iter().any(|sliced| sliced.is_per_record))
    }

    /// Whether the rules can show some of the records that a read returns, and hide others.
    pub(crate) fn can_hide_rows(&self) -> bool {
        self.rows.as_ref().is_some_and(|rows| rows.rules.iter().any(|sliced| sliced.is_per_record))
    }

    /// The arguments that page a listing although the connector does not say so, where passing them on would lose or
    /// repeat records. Each comes with what an operator must do about it.
    pub(crate) fn undeclared_paging(&self) -> impl Iterator<Item = (&str, String)> {
        let is_listing = !self.is_write() && self.tool.spec.rows().is_some_and(|rows| rows.at.is_list());
        self.tool.spec.arguments.iter().filter(move |_| is_listing).filter_map(|argument| {
            // `learn` takes an argument that it does not understand to search every field.
            let is_undeclared = matches!(&argument.role, Role::Searches(fields) if fields.len() > 1)
                || (argument.role == Role::Plain && !argument.is_fixed());
            let name = argument.path.as_key().filter(|_| is_undeclared)?;
            let paging = Paging::by_name(name, self.tool.signature.is_number(name), self.agent_view.service.dialects)?;
            // The boundary sends a limit of its own, which moves every page but the first.
            let is_moved = paging == Paging::PageNumber && self.tool.argument(&Role::Limit).is_some();
            let remedy = || format!("declare it in the connector, as `args.{name} = {{ {} }}`", paging.declaration());
            (is_moved || self.can_hide_rows()).then(|| (name, remedy()))
        })
    }

    /// The condition that the rules add to a query.
    pub(crate) fn filter(&self) -> &Filter {
        self.filter.get_or_init(|| self.rows.as_deref().map(Filter::of).unwrap_or_default())
    }

    /// The upstream's definition of the tool, as it was pinned.
    pub fn pin(&self) -> ToolPin<'_> {
        ToolPin(&self.tool)
    }

    /// Whether the upstream's reports of progress may be passed on. Their numbers could count hidden records.
    pub fn shows_progress(&self) -> bool {
        self.agent_view.actions.iter().all(|action| action.slice.rules.iter().all(|sliced| !sliced.is_per_record))
    }

    /// The MCP definition that the agent is shown.
    pub fn definition(&self) -> Arc<Value> {
        self.definition.get_or_init(|| Arc::new(definition::of(self))).clone()
    }
}

/// `field` is of the records that a read returns, if it returns any. Parts suffer what the field that holds them does.
fn may_hide(tool: &Tool, agent_view: &AgentView, field: usize) -> bool {
    match (tool.spec.rows().and_then(|rows| Some((&rows.record, rows.of?))), tool.listed().or(tool.gated())) {
        (Some((part, holder)), Some(record)) => {
            agent_view.may_hide(part, field) || agent_view.may_transform(record, holder)
        }
        (None, Some(record)) => agent_view.may_hide(record, field),
        (_, None) => false,
    }
}

fn pushdown(tool: &Tool, argument: &Argument, gate: &Slice, rows: &Slice) -> Option<(String, Value)> {
    let Role::Equals(field) = argument.role else { return None };
    let (name, signature) = (argument.path.as_key()?, &tool.signature);
    let value = rows.only_value(&rows.record.as_ref()?.fields.get(field)?.name)?;
    let is_listed =
        signature.keyword(&argument.path, "enum").and_then(Value::as_array).is_none_or(|all| all.contains(value));
    // A rule that reads the argument has judged the call without it, and a default is a filter of the agent's.
    let is_free =
        !gate.reads_argument(name) && !rows.reads_argument(name) && signature.default_at(&argument.path).is_none();
    (signature.accepts(name, value) && is_listed && is_free).then(|| (name.to_owned(), value.clone()))
}
