//! The lines that wait for a child's stdin and the calls that wait for its answers. A call that is
//! still in the queue has certainly not run; once the writer has taken it, it may have.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Mutex,
};

use tokio::{
    sync::{Notify, oneshot},
    time::Instant,
};

use crate::{
    Delivery, Failure, FailureKind,
    link::Outcome,
    lock,
    outgoing::{self, Request},
};

/// Past this many queued lines the child is not reading, and notices to it are dropped.
const BACKLOG: usize = 4096;

#[derive(Default)]
pub(super) struct CallQueue {
    inner: Mutex<Inner>,
    queued: Notify,
}

#[derive(Default)]
struct Inner {
    queue: VecDeque<Line>,
    /// By id, and so in the order of sending.
    waiting: BTreeMap<u64, Waiter>,
    /// The highest id that the child has answered.
    last_answered: u64,
    /// The highest id of a call that was withdrawn after it had left.
    last_given_up: u64,
    ending: Option<Failure>,
}

struct Waiter {
    caller: oneshot::Sender<Outcome>,
    /// When the child last answered a call that was ahead of this one.
    moved_up_at: Option<Instant>,
}

pub(super) struct Line {
    /// The call that waits for an answer to this line.
    pub(super) id: Option<u64>,
    pub(super) bytes: Vec<u8>,
}

/// A submitted call. Dropping it before its outcome withdraws the call.
pub(super) struct PendingCall<'a> {
    calls: &'a CallQueue,
    id: u64,
    is_cancellable: bool,
    is_open: bool,
    receiver: oneshot::Receiver<Outcome>,
}

impl CallQueue {
    pub(super) fn submit(&self, request: Request) -> Result<PendingCall<'_>, Failure> {
        let id = request.id;
        let is_cancellable = request.is_cancellable();
        let (sender, receiver) = oneshot::channel();
        let mut inner = lock(&self.inner);
        if let Some(ending) = &inner.ending {
            return Err(ending.clone().with_delivery(Delivery::NotSent));
        }
        inner.waiting.insert(id, Waiter { caller: sender, moved_up_at: None });
        inner.queue.push_back(Line::new(Some(id), request.body));
        drop(inner);
        self.queued.notify_one();
        Ok(PendingCall { calls: self, id, is_cancellable, is_open: true, receiver })
    }

    /// Queues a line for which nobody waits.
    pub(super) fn post(&self, body: Vec<u8>) {
        let mut inner = lock(&self.inner);
        if inner.ending.is_none() && inner.queue.len() < BACKLOG {
            inner.queue.push_back(Line::new(None, body));
            self.queued.notify_one();
        }
    }

    pub(super) async fn next_line(&self) -> Line {
        loop {
            if let Some(line) = lock(&self.inner).queue.pop_front() {
                return line;
            }
            self.queued.notified().await;
        }
    }

    /// Returns a line of which no byte was written.
    pub(super) fn put_back(&self, line: Line) {
        lock(&self.inner).queue.push_front(line);
    }

    /// Hands a call its outcome. An answer that comes too late finds nobody and is dropped.
    pub(super) fn complete(&self, id: u64, outcome: Outcome) {
        let mut inner = lock(&self.inner);
        let waiter = inner.waiting.remove(&id);
        // An answer counts only once, or repeating it would keep the calls behind it waiting for ever.
        if waiter.is_some() || id > inner.last_answered {
            inner.last_answered = inner.last_answered.max(id);
            let now = Instant::now();
            for (_, behind) in inner.waiting.range_mut(id..) {
                behind.moved_up_at = Some(now);
            }
        }
        drop(inner);
        if let Some(Waiter { caller, .. }) = waiter {
            let _ = caller.send(outcome);
        }
    }

    /// Whether the child has answered neither the last call that was given up, nor any later one.
    pub(super) fn may_be_occupied(&self) -> bool {
        let inner = lock(&self.inner);
        inner.last_given_up > inner.last_answered
    }

    /// Fails every call, now and later.
    pub(super) fn close(&self, ending: Failure) {
        let inner = &mut *lock(&self.inner);
        for id in inner.queue.drain(..).filter_map(|line| line.id) {
            if let Some(Waiter { caller, .. }) = inner.waiting.remove(&id) {
                let _ = caller.send(Err(ending.clone().with_delivery(Delivery::NotSent)));
            }
        }
        for Waiter { caller, .. } in std::mem::take(&mut inner.waiting).into_values() {
            let _ = caller.send(Err(ending.clone().with_delivery(Delivery::Uncertain)));
        }
        inner.ending = Some(ending);
    }

    pub(super) fn ending(&self) -> Option<Failure> {
        lock(&self.inner).ending.clone()
    }
}

impl Line {
    fn new(id: Option<u64>, mut bytes: Vec<u8>) -> Self {
        bytes.push(b'\n');
        Self { id, bytes }
    }
}

impl PendingCall<'_> {
    pub(super) async fn outcome(&mut self) -> Outcome {
        let outcome = (&mut self.receiver).await;
        self.is_open = false;
        outcome.unwrap_or_else(|_| Err(Failure::uncertain(FailureKind::Down, "the program ended")))
    }

    /// When the child last answered a call that was ahead of this one.
    pub(super) fn moved_up_at(&self) -> Option<Instant> {
        lock(&self.calls.inner).waiting.get(&self.id)?.moved_up_at
    }

    /// Takes the call out of the queue or, if it has left, tells the child to cancel it.
    pub(super) fn withdraw(&mut self) -> Delivery {
        self.is_open = false;
        let mut inner = lock(&self.calls.inner);
        let was_waiting = inner.waiting.remove(&self.id).is_some();
        if let Some(place) = inner.queue.iter().position(|line| line.id == Some(self.id)) {
            inner.queue.remove(place);
            return Delivery::NotSent;
        }
        inner.last_given_up = inner.last_given_up.max(self.id);
        drop(inner);
        if was_waiting && self.is_cancellable {
            self.calls.post(outgoing::cancelled(self.id));
        }
        Delivery::Uncertain
    }
}

impl Drop for PendingCall<'_> {
    fn drop(&mut self) {
        if self.is_open {
            self.withdraw();
        }
    }
}
