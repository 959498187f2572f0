//! The two kinds of notification that a client can get: a call's progress, and a change to what it can list. Neither
//! carries any text of an upstream's.

use std::pin::pin;

use sekimori_engine::{Caller, Engine, ListingWatch, Offering, ProgressReport};
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};

use super::era::Era;
use super::message::Id;
use super::reply;

const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";
/// Each kind, its name in MCP's methods, and the key by which a client of the stateless era asks to hear of it.
pub(super) const LISTS: [(Offering, &str, &str); 3] = [
    (Offering::Tool, "tools", "toolsListChanged"),
    (Offering::Resource, "resources", "resourcesListChanged"),
    (Offering::Prompt, "prompts", "promptsListChanged"),
];

/// Takes messages for a client, beside the reply that ends a request.
pub(crate) type Outbox = mpsc::Sender<Vec<u8>>;

/// A client that hears when its listings change. It holds no engine, so it can outlast a reload.
pub(crate) struct Subscription {
    watch: ListingWatch,
    /// The request that opened it, in the stateless era.
    id: Option<Id>,
    kinds: Vec<Offering>,
}

impl Subscription {
    /// In the handshake era, a client hears of every kind without asking.
    pub(crate) async fn implied(engine: &Engine, caller: &Caller) -> Self {
        Self { watch: engine.watch_listings(caller).await, id: None, kinds: LISTS.map(|(kind, ..)| kind).into() }
    }

    pub(crate) async fn requested(engine: &Engine, caller: &Caller, id: Id, mut kinds: Vec<Offering>) -> Self {
        kinds.retain(|kind| *kind == Offering::Tool || engine.offers(caller, *kind));
        Self { watch: engine.watch_listings(caller).await, id: Some(id), kinds }
    }

    /// Runs until the caller is no longer served. It then gives the reply to the request that opened it, if one did.
    pub(crate) async fn run(mut self, outbox: Outbox) -> Option<Vec<u8>> {
        let id = self.id.as_ref().and_then(|id| id.as_json().parse::<Value>().ok());
        let params = id.as_ref().map_or(json!({}), |id| json!({ "_meta": { SUBSCRIPTION_KEY: id } }));
        let lists: Vec<_> = LISTS.into_iter().filter(|(kind, ..)| self.kinds.contains(kind)).collect();
        if let Some(id) = &id {
            let honoured: Value = lists.iter().map(|(.., key)| (*key, true)).collect();
            let params = json!({ "notifications": honoured, "_meta": { SUBSCRIPTION_KEY: id } });
            outbox.send(notification("notifications/subscriptions/acknowledged", &params)).await.ok()?;
        }
        while let Some(changed) = self.watch.next().await {
            for (_, name, _) in lists.iter().filter(|(kind, ..)| changed.contains(kind)) {
                outbox.send(notification(&format!("notifications/{name}/list_changed"), &params)).await.ok()?;
            }
        }
        let note = (SUBSCRIPTION_KEY.to_owned(), id?);
        Some(reply::result(&self.id?, Era::Stateless, |out| reply::meta(out, Era::Stateless, &[note])))
    }
}

/// Waits for a call's reply, and passes its `reports` on under the client's `token`.
pub(super) async fn with_progress(
    call: impl Future<Output = Vec<u8>>,
    mut reports: watch::Receiver<Option<ProgressReport>>,
    token: &Value,
    outbox: &Outbox,
) -> Vec<u8> {
    let mut call = pin!(call);
    let mut last = f64::NEG_INFINITY;
    // A client that is slow to read misses reports, and does not hold the call up.
    let mut pass_on = |report: Option<ProgressReport>| {
        let Some(ProgressReport { done, total }) = report.filter(|report| report.done > last) else { return };
        last = done;
        let numbers = [("progress", Some(done)), ("total", total)].into_iter();
        let numbers = numbers.filter_map(|(key, number)| Some((key, Value::from(number?))));
        let params = [("progressToken", token.clone())].into_iter().chain(numbers).collect();
        outbox.try_send(notification("notifications/progress", &params)).ok();
    };
    loop {
        tokio::select! {
            biased;
            Ok(()) = reports.changed() => pass_on(*reports.borrow_and_update()),
            reply = &mut call => {
                pass_on(*reports.borrow());
                return reply;
            }
        }
    }
}

pub(crate) fn notification(method: &str, params: &Value) -> Vec<u8> {
    json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string().into_bytes()
}
