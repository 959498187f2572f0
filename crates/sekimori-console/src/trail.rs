//! Tasks and their timelines a page at a time, as the API and the pages both ask for them.

use std::collections::{HashMap, HashSet};

use http::Uri;
use jiff::Timestamp;
use sekimori_engine::{Destination, Flow, Handoff, Moment, Named, Origin, Party, Task};
use serde::Deserialize;

use crate::refusal::Refusal;
use crate::{Console, body};

const TASKS: usize = 50;
const STEPS: usize = 100;
/// How many destinations of one page are searched for.
const MOST_SOUGHT: usize = 100;

pub(crate) struct Trail {
    pub(crate) task: Task,
    pub(crate) moments: Vec<Moment>,
    pub(crate) origins: Origins,
    handoffs: HashMap<String, Handoff>,
    /// The `after` of the next page.
    pub(crate) next: Option<i64>,
}

/// Where untrusted destinations first appeared.
#[derive(Default)]
pub(crate) struct Origins(HashMap<Destination, Origin>);

impl Origins {
    pub(crate) async fn find(console: &Console, party: &Party, task: &Task, flows: &[&Flow]) -> Result<Self, Refusal> {
        let untrusted = flows.iter().flat_map(|flow| flow.untrusted()).map(|named| &named.destination);
        let mut seen = HashSet::new();
        let sought = untrusted.filter(|it| seen.insert(*it)).take(MOST_SOUGHT).cloned().collect();
        Ok(Self(console.engine.tasks().origins(party, task, sought).await?))
    }

    /// Only what was handed over before a call can have supplied it.
    pub(crate) fn of(&self, named: &Named, called_at: &Timestamp) -> Option<&Origin> {
        self.0.get(&named.destination).filter(|origin| origin.at < *called_at)
    }
}

impl Trail {
    pub(crate) async fn load(console: &Console, party: &Party, id: &str, uri: &Uri) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Query {
            after: Option<i64>,
        }
        let (tasks, Query { after }) = (console.engine.tasks(), body::query(uri)?);
        let task = tasks.get(party, id).await?;
        let mut moments = tasks.timeline(&task, after.unwrap_or(0), STEPS).await?;
        if !tasks.may_read(party, &task) {
            moments.iter_mut().for_each(Moment::erase_passages);
        }
        let flows: Vec<_> = moments.iter().filter_map(|moment| moment.flow.as_ref()).collect();
        let origins = Origins::find(console, party, &task, &flows).await?;
        let next = moments.last().map(|last| last.step).filter(|last| *last < task.steps);
        let mut handoffs = HashMap::new();
        for id in moments.iter().filter_map(|moment| moment.handoff.as_ref()) {
            let readable = |it: Handoff| if tasks.may_read(party, &task) { it } else { it.without_text() };
            handoffs.extend(tasks.handoff(id).await?.map(|handoff| (id.clone(), readable(handoff))));
        }
        Ok(Self { task, moments, origins, handoffs, next })
    }

    pub(crate) fn handoff(&self, moment: &Moment) -> Option<&Handoff> {
        self.handoffs.get(moment.handoff.as_ref()?)
    }
}

/// Newest first, and the `before` of the next page.
pub(crate) async fn tasks(console: &Console, party: &Party, uri: &Uri) -> Result<(Vec<Task>, Option<String>), Refusal> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Query {
        before: Option<String>,
    }
    let Query { before } = body::query(uri)?;
    let mut tasks = console.engine.tasks().list(party, before.as_deref(), TASKS + 1).await?;
    let has_more = tasks.len() > TASKS;
    tasks.truncate(TASKS);
    let next = tasks.last().filter(|_| has_more).map(|last| last.id.clone());
    Ok((tasks, next))
}
