//! Requests that a door relays. Such a request holds more than its arguments, such as cookies, and exists only while
//! its sender waits. So it is the backend of its own call, and an approval cannot send it later.

use std::sync::Arc;

use sekimori_core::{Exposure, Flow, Labels, Sought, Trace};
use sekimori_store::Event;
use serde_json::{Map, Value};

use crate::audited::Audited;
use crate::{Backend, Caller, Engine, Refusal};

/// One request that waits in a door until the gate has cleared its call.
pub trait Relay: Backend {
    /// Whether it has been sent, or has been tried.
    fn is_spent(&self) -> bool;

    /// The host that it goes to, if its action does not say. It goes into the audit log.
    fn host(&self) -> Option<String> {
        None
    }

    /// Learns how its call was audited, and returns the [notes](crate::Moment::notes) for its step on a task's timeline.
    fn conclude(&self, event: &Event) -> Map<String, Value>;
}

/// A relayed request, and whether a task's timeline should show it. It is audited either way.
pub struct Relayed {
    /// The request.
    pub relay: Arc<dyn Relay>,
    /// Whether to leave it off the timeline once it has a plan, as with an image.
    pub is_minor: bool,
    /// Whether to leave it off the timeline if it has no plan, as after many others of its kind.
    pub is_quiet: bool,
}

impl Engine {
    /// Audits a request to `url` that stands for no tool, and so is denied before any rule sees it.
    pub async fn block(self: &Arc<Self>, caller: &Caller, relayed: Relayed, url: &str, why: &'static str) {
        let mut audit = Audited::new(self, caller, "sekimori.request");
        audit.relay(relayed.relay, !relayed.is_quiet);
        let marks = self.marks_of(caller.name(), caller.task(), || Sought::in_url(url)).await;
        let mut trace = Trace::default();
        trace.flow = marks.ok().map(|marks| Flow::toward(url, &marks));
        audit.finish(Err(Refusal::Blocked(why)), trace).await;
    }

    /// Notes that a caller is about to be handed an answer that is not shaped. If this fails, it must not get it.
    pub async fn add_labels(&self, caller: &Caller, labels: Labels) -> Result<(), Refusal> {
        Ok(self.mark(caller, &Exposure::of_labels(labels)).await?)
    }
}
