//! The requests in flight that a `notifications/cancelled` can reach.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::oneshot;

/// `K` names a request, and tells it apart from those of other clients.
pub(crate) struct InFlight<K>(Mutex<HashMap<K, Option<oneshot::Sender<()>>>>);

impl<K: Clone + Eq + Hash> InFlight<K> {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::default()))
    }

    /// Makes `work` cancellable from this moment on; it then gives `None`. If a client reuses the
    /// id of a request in flight, the id goes on naming the first.
    pub(crate) fn track<F: Future>(
        self: &Arc<Self>,
        key: K,
        work: F,
    ) -> impl Future<Output = Option<F::Output>> + use<K, F> {
        let (sender, cancelled) = oneshot::channel();
        let place = match self.requests().entry(key.clone()) {
            Entry::Occupied(_) => None,
            Entry::Vacant(entry) => {
                entry.insert(Some(sender));
                Some(Place { owner: Arc::clone(self), key })
            }
        };
        async move {
            let _place = place;
            tokio::select! {
                biased;
                output = work => Some(output),
                Ok(()) = cancelled => None,
            }
        }
    }

    pub(crate) fn cancel(&self, key: &K) {
        if let Some(sender) = self.requests().get_mut(key).and_then(Option::take) {
            // The request may have ended just now.
            let _ = sender.send(());
        }
    }
}

impl<K> InFlight<K> {
    fn requests(&self) -> MutexGuard<'_, HashMap<K, Option<oneshot::Sender<()>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Frees a request's key, however the request ends.
struct Place<K: Eq + Hash> {
    owner: Arc<InFlight<K>>,
    key: K,
}

impl<K: Eq + Hash> Drop for Place<K> {
    fn drop(&mut self) {
        self.owner.requests().remove(&self.key);
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use super::*;

    #[tokio::test]
    async fn only_the_named_request_is_cancelled_and_nothing_is_left() {
        let requests = InFlight::new();
        let named = requests.track(1, pending::<()>());
        let same_id = requests.track(1, tokio::task::yield_now());
        let other = requests.track(2, tokio::task::yield_now());
        drop(requests.track(3, pending::<()>()));
        requests.cancel(&1);
        assert_eq!((same_id.await, named.await, other.await), (Some(()), None, Some(())));
        assert!(requests.requests().is_empty());
    }
}
