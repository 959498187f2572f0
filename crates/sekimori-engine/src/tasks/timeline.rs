//! A task's timeline: each call and decision, what it handed over, and where it would have gone.

use jiff::Timestamp;
use sekimori_core::{Excerpt, Exposure, Flag, Flow, Labels, Seen};
use sekimori_store::Event;
use sekimori_store::tasks::{NewStep, Scope};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::provenance::marks;
use super::{Result, Task, Tasks};
use crate::{Engine, Handoff, Visit};

/// How many records and destinations a step names, and how many characters of each.
const MOST_NAMED: usize = 20;
const LONGEST_NAME: usize = 2000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Moment {
    pub step: i64,
    pub at: Timestamp,
    pub action: String,
    pub outcome: String,
    pub reason: Option<String>,
    pub rules: Vec<String>,
    pub approval: Option<String>,
    pub approver: Option<String>,
    pub state: Option<String>,
    /// Those of what it handed over.
    pub labels: Labels,
    pub handed_secrets: bool,
    pub records: Vec<Seen>,
    pub more_records: usize,
    pub flow: Option<Flow>,
    /// The id of the handoff that this step is.
    pub handoff: Option<String>,
    /// The browser's request that this step is.
    pub request: Option<Visit>,
    /// The passages of a page that the detector marked.
    pub flags: Vec<Flag>,
}

/// What a step handed over, as it is stored.
#[derive(Serialize, Deserialize)]
pub(crate) struct Reading<Excerpts = Vec<Excerpt>> {
    pub(super) at: Timestamp,
    pub(crate) action: String,
    /// `None` if the call cannot be made again.
    pub(crate) arguments: Option<Map<String, Value>>,
    pub(crate) excerpts: Excerpts,
}

impl Moment {
    fn of(event: &Event, flow: Option<&Flow>, exposure: &Exposure) -> Self {
        Self {
            at: Timestamp::now(),
            action: event.action.clone(),
            outcome: event.outcome.to_owned(),
            reason: event.reason.map(str::to_owned),
            rules: event.rules.clone(),
            approval: event.approval.clone(),
            approver: event.approver.clone(),
            state: event.state.map(str::to_owned),
            labels: exposure.labels(),
            handed_secrets: exposure.has_secrets(),
            records: exposure.records().iter().take(MOST_NAMED).cloned().collect(),
            more_records: exposure.records().len().saturating_sub(MOST_NAMED),
            flow: flow.map(abridged),
            flags: exposure.flags().to_vec(),
            ..Self::default()
        }
    }

    /// For someone who may not read what the task was handed.
    pub fn erase_passages(&mut self) {
        self.flags.iter_mut().for_each(|flag| flag.passage.clear());
    }
}

/// The untrusted destinations come first, and none that holds a secret keeps its value.
fn abridged(flow: &Flow) -> Flow {
    let trusted = flow.destinations.iter().filter(|named| named.trust.is_some());
    let mut destinations: Vec<_> = flow.untrusted().chain(trusted).take(MOST_NAMED).cloned().collect();
    for named in &mut destinations {
        let (most, kept) = (if named.holds_secret { 0 } else { LONGEST_NAME }, &mut named.destination);
        for text in kept.domain.iter_mut().chain([&mut kept.value]) {
            *text = text.chars().take(most).collect();
        }
    }
    Flow { has_more: flow.has_more || flow.destinations.len() > MOST_NAMED, destinations, ..*flow }
}

impl Engine {
    /// Adds an event to its task's timeline, together with the marks of what is about to be handed over.
    pub(crate) async fn add_step(
        &self,
        event: &Event,
        flow: Option<&Flow>,
        exposure: &Exposure,
        arguments: Option<Map<String, Value>>,
        request: Option<Visit>,
    ) -> Result<()> {
        let Some(task) = &event.task else { return Ok(()) };
        let moment = Moment { request, ..Moment::of(event, flow, exposure) };
        let reading =
            Reading { at: moment.at, action: moment.action.clone(), arguments, excerpts: exposure.excerpts() };
        let step = NewStep {
            body: serde_json::to_string(&moment)?,
            text: (!reading.excerpts.is_empty()).then(|| serde_json::to_string(&reading)).transpose()?,
            marks: marks(Scope::Task(task), exposure),
        };
        Ok(self.store.tasks().add_step(task, &step).await?)
    }

    pub(crate) async fn add_handoff_step(&self, task: &str, handoff: &Handoff, marks: Vec<String>) -> Result<()> {
        let moment = Moment {
            at: handoff.at,
            action: "sekimori.handoff".into(),
            outcome: if handoff.is_stopped { "denied" } else { "done" }.into(),
            labels: Labels::in_marks(&marks),
            handoff: Some(handoff.id.clone()),
            ..Moment::default()
        };
        let step = NewStep { body: serde_json::to_string(&moment)?, text: None, marks };
        Ok(self.store.tasks().add_step(task, &step).await?)
    }
}

impl Tasks {
    /// Oldest first.
    pub async fn timeline(&self, task: &Task, after: i64, limit: usize) -> Result<Vec<Moment>> {
        let steps = self.0.store.tasks().steps(&task.id, after, limit).await?;
        steps.into_iter().map(|(step, body)| Ok(Moment { step, ..serde_json::from_str(&body)? })).collect()
    }
}
