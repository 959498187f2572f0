//! What a link tells its supervisor between calls: the link is lost or may have hung, or the tools have changed.

use std::sync::{
    OnceLock,
    atomic::{AtomicBool, AtomicU64, Ordering},
};

use tokio::sync::Notify;

use crate::Failure;

#[derive(Default)]
pub(crate) struct Signals {
    loss: OnceLock<Failure>,
    notices: AtomicU64,
    is_doubted: AtomicBool,
    raised: Notify,
}

impl Signals {
    pub(crate) fn lose(&self, failure: Failure) {
        self.loss.get_or_init(|| failure);
        self.raised.notify_one();
    }

    pub(crate) fn tools_changed(&self) {
        self.notices.fetch_add(1, Ordering::SeqCst);
        self.raised.notify_one();
    }

    /// A call has timed out, so the other side may have hung.
    pub(crate) fn doubt(&self) {
        self.is_doubted.store(true, Ordering::SeqCst);
        self.raised.notify_one();
    }

    pub(crate) fn loss(&self) -> Option<&Failure> {
        self.loss.get()
    }

    /// How many times the upstream has said that its tools changed.
    pub(crate) fn notices(&self) -> u64 {
        self.notices.load(Ordering::SeqCst)
    }

    /// Waits until the link is lost or doubted, or there are more notices than `seen`. One task may wait.
    pub(crate) async fn raised(&self, seen: u64) {
        while self.loss().is_none() && self.notices() == seen && !self.is_doubted.swap(false, Ordering::SeqCst) {
            self.raised.notified().await;
        }
    }
}
