//! Follows the progress that an MCP server reports. Each report gives its call the whole timeout again, up to a bound.

use std::collections::BTreeMap;
use std::ops::RangeBounds;
use std::pin::pin;
use std::sync::Mutex;
use std::time::Duration;

use sekimori_engine::{ProgressReport, ProgressSink};
use tokio::time::{Instant, timeout_at};

use crate::lock;

/// The calls of one link that may report progress, by their ids. A call's id is its token too.
#[derive(Default)]
pub(crate) struct Reports(Mutex<BTreeMap<u64, Followed>>);

/// How long a call may take.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    /// The time for an answer or a report.
    pub(crate) timeout: Duration,
    /// The time in all, however many reports come.
    pub(crate) longest: Duration,
}

struct Followed {
    sink: Option<ProgressSink>,
    timeout: Duration,
    bound: Instant,
    extended_to: Option<Instant>,
}

/// Follows a call until it is dropped.
pub(crate) struct Following<'a> {
    reports: &'a Reports,
    id: u64,
}

impl Reports {
    pub(crate) fn follow(&self, id: u64, patience: Patience, sink: Option<ProgressSink>) -> Following<'_> {
        let bound = Instant::now() + patience.longest;
        lock(&self.0).insert(id, Followed { sink, timeout: patience.timeout, bound, extended_to: None });
        Following { reports: self, id }
    }

    /// A report on any other call is dropped.
    pub(crate) fn note(&self, id: u64, report: ProgressReport) {
        if let Some(call) = lock(&self.0).get_mut(&id) {
            call.extended_to = Some(call.bound.min(Instant::now() + call.timeout));
            call.sink.as_ref().map(|sink| sink.send_replace(Some(report)));
        }
    }

    /// The latest time that reports have earned any of these calls.
    pub(crate) fn extension(&self, ids: impl RangeBounds<u64>) -> Option<Instant> {
        lock(&self.0).range(ids).filter_map(|(_, call)| call.extended_to).max()
    }

    /// Waits for the `work` of a call until `deadline`, or as much longer as its reports earn it.
    pub(crate) async fn within<F: Future>(&self, id: u64, mut deadline: Instant, work: F) -> Option<F::Output> {
        let mut work = pin!(work);
        loop {
            if let Ok(output) = timeout_at(deadline, &mut work).await {
                return Some(output);
            }
            deadline = self.extension(id..=id).filter(|later| *later > deadline)?;
        }
    }
}

impl Drop for Following<'_> {
    fn drop(&mut self) {
        lock(&self.reports.0).remove(&self.id);
    }
}
