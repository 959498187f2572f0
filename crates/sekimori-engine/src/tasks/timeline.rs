//! A task's timeline: each call and decision, what it handed over, and where it would have gone.

use jiff::Timestamp;
use sekimori_core::{Excerpt, Exposure, Flag, Flow, Labels, Seen};
use sekimori_store::Event;
use sekimori_store::tasks::{NewStep, Scope};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::provenance::marks;
use super::{Result, Task, Tasks};
use crate::Engine;

/// How many records and destinations a step names, and how many characters of each.
const MOST_NAMED: usize = 20;
const LONGEST_NAME: usize = 2000;

/// One step of a timeline. The first fields are those of its audit entry.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Moment {
    /// Its number, from 1.
    pub step: i64,
    /// When it happened.
    pub at: Timestamp,
    /// What was done, as `upstream.tool` or `sekimori.NAME`.
    pub action: String,
    /// How it ended.
    pub outcome: String,
    /// Why it ended so.
    pub reason: Option<String>,
    /// The rules that decided.
    pub rules: Vec<String>,
    /// The id of its approval.
    pub approval: Option<String>,
    /// Who decided.
    pub approver: Option<String>,
    /// The state that its approval was then in.
    pub state: Option<String>,
    /// The host and port that a connection was for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The labels of what it handed over.
    pub labels: Labels,
    /// Whether it handed over a value that must not leave.
    pub handed_secrets: bool,
    /// The first records that it handed over.
    pub records: Vec<Seen>,
    /// How many more it handed over.
    pub more_records: usize,
    /// Where its values came from, and where they would have gone.
    pub flow: Option<Flow>,
    /// The passages that the detector marked in what it handed over.
    pub flags: Vec<Flag>,
    /// What backends add to the step, each under a key of its own.
    #[serde(flatten)]
    pub notes: Map<String, Value>,
}

/// What a step handed over, as it is stored.
#[derive(Serialize, Deserialize)]
pub struct Reading<Excerpts = Vec<Excerpt>> {
    pub(super) at: Timestamp,
    /// The action of its call.
    pub action: String,
    /// The arguments of its call. `None` if the call cannot be made again.
    pub arguments: Option<Map<String, Value>>,
    /// The texts in its reply.
    pub excerpts: Excerpts,
}

impl Moment {
    fn of(event: &Event, flow: Option<&Flow>, exposure: &Exposure, at: Timestamp) -> Self {
        Self {
            at,
            action: event.action.clone(),
            outcome: event.outcome.to_owned(),
            reason: event.reason.map(str::to_owned),
            rules: event.rules.clone(),
            approval: event.approval.clone(),
            approver: event.approver.clone(),
            state: event.state.map(str::to_owned),
            host: event.host.clone(),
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
        notes: Map<String, Value>,
    ) -> Result<()> {
        let Some(task) = &event.task else { return Ok(()) };
        let moment = Moment { notes, ..Moment::of(event, flow, exposure, self.clock().now()) };
        let reading =
            Reading { at: moment.at, action: moment.action.clone(), arguments, excerpts: exposure.excerpts() };
        let step = NewStep {
            body: serde_json::to_string(&moment)?,
            text: (!reading.excerpts.is_empty()).then(|| serde_json::to_string(&reading)).transpose()?,
            marks: marks(Scope::Task(task), exposure),
        };
        Ok(self.store.tasks().add_step(task, &step).await?)
    }
}

impl Tasks {
    /// Adds a step that is no call, together with the marks of what the task is about to be handed.
    pub async fn add_moment(&self, task: &str, moment: &Moment, marks: Vec<String>) -> Result<()> {
        let step = NewStep { body: serde_json::to_string(moment)?, text: None, marks };
        Ok(self.0.store.tasks().add_step(task, &step).await?)
    }

    /// Some of what a task was handed after the step `after`, each with its step. It is empty once there is no more.
    pub async fn readings(&self, task: &Task, after: i64) -> Result<Vec<(i64, Reading)>> {
        let texts = self.0.store.tasks().texts(&task.id, after).await?;
        texts.into_iter().map(|(step, body)| Ok((step, crate::parse_stored(&body)?))).collect()
    }

    /// A task's steps after the step `after`, oldest first.
    pub async fn timeline(&self, task: &Task, after: i64, limit: usize) -> Result<Vec<Moment>> {
        let steps = self.0.store.tasks().steps(&task.id, after, limit).await?;
        steps.into_iter().map(|(step, body)| Ok(Moment { step, ..serde_json::from_str(&body)? })).collect()
    }
}
