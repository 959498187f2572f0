//! Says which backend serves each upstream. A new kind of backend is one more line here.

use std::collections::HashMap;
use std::sync::Arc;

use sekimori_browser::Website;
use sekimori_core::Rulebook;
use sekimori_egress::Unrelayed;
use sekimori_engine::Backend;
use sekimori_handoff::HandoffBackend;
use sekimori_upstream::Upstream;

use crate::upstreams::Upstreams;

/// The backends by name. A later line takes the place of an earlier one with the same name.
pub(crate) fn backends(upstreams: &Upstreams, rulebook: &Rulebook) -> HashMap<String, Arc<dyn Backend>> {
    let running: Vec<Upstream> = upstreams.iter().cloned().collect();
    let mut backends: HashMap<String, Arc<dyn Backend>> = HashMap::new();
    for upstream in &running {
        backends.insert(upstream.name().to_owned(), Arc::new(upstream.clone()));
    }
    for site in rulebook.upstreams().filter(|name| rulebook.site(name).is_some()) {
        backends.insert(site.to_owned(), Arc::new(Website));
    }
    for (name, fleet) in &upstreams.fleets {
        backends.insert(name.clone(), Arc::new(fleet.clone()));
    }
    backends.insert(sekimori_handoff::BACKEND.to_owned(), Arc::new(HandoffBackend::new(&running)));
    backends.insert(sekimori_egress::BACKEND.to_owned(), Arc::new(Unrelayed));
    backends
}
