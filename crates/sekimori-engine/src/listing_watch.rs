//! Tells a client when what its agent can list has changed. A watch outlives the engine that it began on, so that it
//! also covers a reload.

use std::sync::{Arc, Weak};

use sekimori_core::{Offering, digest_of};
use tokio::sync::watch;

use crate::{Caller, Engine};

const KINDS: [Offering; 3] = [Offering::Tool, Offering::Resource, Offering::Prompt];

/// Says which engine is in force, and wakes the watches when any listing may have changed. The engines before and
/// after a reload share it.
#[derive(Clone, Default)]
pub struct Announcer(pub(crate) watch::Sender<Weak<Engine>>);

/// Follows one caller's listings.
pub struct ListingWatch {
    in_force: watch::Receiver<Weak<Engine>>,
    caller: Caller,
    /// A digest of each kind's listing.
    known: Vec<String>,
}

impl Engine {
    /// Says that this engine now answers in the place of any earlier one.
    pub fn enter_into_force(self: &Arc<Self>) {
        self.settings.announcer.0.send_replace(Arc::downgrade(self));
    }

    /// Says that some agent's listings may have changed.
    pub fn note_listing_change(&self) {
        self.settings.announcer.0.send_modify(|_| {});
    }

    /// Begins to follow a caller's listings, as they are now.
    pub async fn watch_listings(&self, caller: &Caller) -> ListingWatch {
        let in_force = self.settings.announcer.0.subscribe();
        ListingWatch { in_force, caller: caller.detached(), known: self.digests(caller).await }
    }

    async fn digests(&self, caller: &Caller) -> Vec<String> {
        let mut digests = Vec::new();
        for kind in KINDS {
            digests.push(digest_of(&self.listing(caller, kind).await.iter().map(|it| digest_of(it)).collect()));
        }
        digests
    }
}

impl ListingWatch {
    /// Waits for a change that this caller can see, and gives the kinds that it is in. `None` means that the caller
    /// is no longer served. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Option<Vec<Offering>> {
        loop {
            // The change counts as seen only once it has been compared.
            let mut seen = self.in_force.clone();
            seen.changed().await.ok()?;
            let engine = seen.borrow_and_update().upgrade()?;
            let caller = match self.caller.task() {
                Some(task) => engine.caller_in(task.clone()),
                None => engine.caller(self.caller.name()),
            };
            let now = engine.digests(&caller?.on_behalf_of(self.caller.user().cloned())).await;
            let before = std::mem::replace(&mut self.known, now);
            self.in_force = seen;
            let compared = KINDS.into_iter().zip(before.iter().zip(&self.known));
            let changed: Vec<_> = compared.filter(|(_, (before, now))| before != now).map(|(kind, _)| kind).collect();
            if !changed.is_empty() {
                return Some(changed);
            }
        }
    }
}
