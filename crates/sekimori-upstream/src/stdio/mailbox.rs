//! The lines that wait for a child's stdin and the calls that wait for its answers. A call that is
//! still in the queue has certainly not run; once the writer has taken it, it may have.

use std::{
    collections::{HashMap, VecDeque},
    sync::Mutex,
};

use tokio::sync::{Notify, oneshot};

use crate::{
    Delivery, Failure, FailureKind,
    incoming::{Answer, RpcError},
    lock,
    outgoing::{self, Request},
};

/// Past this many queued lines the child is not reading, and notices to it are dropped.
const BACKLOG: usize = 4096;

type Outcome = Result<Result<Answer, RpcError>, Failure>;

#[derive(Default)]
pub(super) struct Mailbox {
    inner: Mutex<Inner>,
    queued: Notify,
}

#[derive(Default)]
struct Inner {
    queue: VecDeque<Line>,
    waiting: HashMap<u64, oneshot::Sender<Outcome>>,
    ending: Option<Failure>,
}

pub(super) struct Line {
    /// The call that waits for an answer to this line.
    pub(super) id: Option<u64>,
    pub(super) bytes: Vec<u8>,
}

/// A submitted call. Dropping it before its outcome withdraws the call.
pub(super) struct Claim<'a> {
    mailbox: &'a Mailbox,
    id: u64,
    is_cancellable: bool,
    is_open: bool,
    receiver: oneshot::Receiver<Outcome>,
}

impl Mailbox {
    pub(super) fn submit(&self, request: Request) -> Result<Claim<'_>, Failure> {
        let (id, is_cancellable) = (request.id, request.is_cancellable());
        let (sender, receiver) = oneshot::channel();
        let mut inner = lock(&self.inner);
        if let Some(ending) = &inner.ending {
            return Err(ending.clone().with_delivery(Delivery::NotSent));
        }
        inner.waiting.insert(id, sender);
        inner.queue.push_back(Line::new(Some(id), request.body));
        drop(inner);
        self.queued.notify_one();
        Ok(Claim { mailbox: self, id, is_cancellable, is_open: true, receiver })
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
    pub(super) fn settle(&self, id: u64, outcome: Outcome) {
        let waiting = lock(&self.inner).waiting.remove(&id);
        if let Some(caller) = waiting {
            let _ = caller.send(outcome);
        }
    }

    /// Fails every call, now and later.
    pub(super) fn close(&self, ending: Failure) {
        let inner = &mut *lock(&self.inner);
        for id in inner.queue.drain(..).filter_map(|line| line.id) {
            if let Some(caller) = inner.waiting.remove(&id) {
                let _ = caller.send(Err(ending.clone().with_delivery(Delivery::NotSent)));
            }
        }
        for (_, caller) in inner.waiting.drain() {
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

impl Claim<'_> {
    pub(super) async fn outcome(&mut self) -> Outcome {
        let outcome = (&mut self.receiver).await;
        self.is_open = false;
        outcome.unwrap_or_else(|_| Err(Failure::uncertain(FailureKind::Down, "the program ended")))
    }

    /// Takes the call out of the queue or, if it has left, tells the child to cancel it.
    pub(super) fn withdraw(&mut self) -> Delivery {
        self.is_open = false;
        let mut inner = lock(&self.mailbox.inner);
        let was_waiting = inner.waiting.remove(&self.id).is_some();
        if let Some(place) = inner.queue.iter().position(|line| line.id == Some(self.id)) {
            inner.queue.remove(place);
            return Delivery::NotSent;
        }
        drop(inner);
        if was_waiting && self.is_cancellable {
            self.mailbox.post(outgoing::cancelled(self.id));
        }
        Delivery::Uncertain
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        if self.is_open {
            self.withdraw();
        }
    }
}
