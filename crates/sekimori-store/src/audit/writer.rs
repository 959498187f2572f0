//! The task that commits queued events in groups, and keeps them while commits fail.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::time::timeout;

use super::{Event, QUEUE, chain};
use crate::StoreError;
use crate::database::Database;
use crate::error::cause;

/// How long an event that nobody waits for may wait for others to share its commit.
const LINGER: Duration = Duration::from_millis(20);
const RETRY: Duration = Duration::from_millis(200);

pub(super) type Receipt = oneshot::Sender<Result<(), StoreError>>;

pub(super) enum Request {
    Append { at: Timestamp, event: Event, receipt: Option<Receipt> },
    Flush(Receipt),
    Close(Receipt),
}

pub(super) struct Writer {
    database: Database,
    requests: mpsc::Receiver<Request>,
    hurry: Arc<Notify>,
    failure: watch::Sender<Option<StoreError>>,
    /// Taken from the queue and not yet committed.
    group: Vec<(Timestamp, Event)>,
    /// Who waits for the next commit, and for which event of the group.
    waiting: Vec<(Receipt, Option<usize>)>,
}

impl Writer {
    pub(super) fn new(
        database: Database,
        requests: mpsc::Receiver<Request>,
        hurry: Arc<Notify>,
        failure: watch::Sender<Option<StoreError>>,
    ) -> Writer {
        Writer { database, requests, hurry, failure, group: Vec::new(), waiting: Vec::new() }
    }

    pub(super) async fn run(mut self) {
        while !(self.requests.is_closed() && self.requests.is_empty()) {
            self.gather().await;
            self.commit().await;
        }
        self.failure.send_replace(Some(StoreError::Closed));
    }

    async fn gather(&mut self) {
        let retrying = !self.group.is_empty();
        if !retrying && let Some(first) = self.requests.recv().await {
            self.take(first);
        }
        if self.waiting.is_empty() {
            // Sleeping here, not on the queue, spares a wake-up for every event.
            let _ = timeout(if retrying { RETRY } else { LINGER }, self.hurry.notified()).await;
        }
        // New calls are refused while commits fail, so a kept group grows only by those in flight.
        for _ in 0..QUEUE {
            let Ok(request) = self.requests.try_recv() else { break };
            self.take(request);
        }
    }

    fn take(&mut self, request: Request) {
        match request {
            Request::Append { at, event, receipt } => {
                self.waiting.extend(receipt.map(|receipt| (receipt, Some(self.group.len()))));
                self.group.push((at, event));
            }
            Request::Flush(receipt) => self.waiting.push((receipt, None)),
            Request::Close(receipt) => {
                self.requests.close();
                self.waiting.push((receipt, None));
            }
        }
    }

    async fn commit(&mut self) {
        let result = self.write().await;
        self.report(&result);
        for (receipt, index) in self.waiting.drain(..) {
            // After a success the group is empty. After a failure the caller will not dispatch,
            // and the entry that is kept must not say that it did.
            if let Some((_, event)) = index.and_then(|index| self.group.get_mut(index)) {
                event.outcome = "failed";
                event.reason = Some("not dispatched: the audit log could not be written");
            }
            let _ = receipt.send(result.clone());
        }
    }

    async fn write(&mut self) -> Result<(), StoreError> {
        if !self.group.is_empty() {
            let written = chain::extend(&self.database, &self.group).await;
            written.map_err(|error| StoreError::Unwritable(cause(&error)))?;
            self.group.clear();
        }
        Ok(())
    }

    fn report(&self, result: &Result<(), StoreError>) {
        match (self.failure.send_replace(result.clone().err()), result) {
            (None, Err(error)) => tracing::error!("{error}; calls are refused until it can be"),
            (Some(_), Ok(())) => tracing::info!("the audit log can be written again"),
            _ => {}
        }
    }
}
