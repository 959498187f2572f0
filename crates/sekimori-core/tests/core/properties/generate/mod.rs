//! Strategies for policies, records and calls. Values come from small sets, so that they often meet.

mod data;
mod rules;

use proptest::collection::vec;
use proptest::prelude::*;

pub(super) use self::data::records;
pub(super) use self::rules::{annotations, forbid};
use super::backend::Backend;
use super::desk::Call;
use super::policy::Policy;

/// Many calls share a policy, because loading one is the slow part.
#[derive(Clone, Debug)]
pub(super) struct Scene {
    pub(super) policy: Policy,
    pub(super) backend: Backend,
    pub(super) calls: Vec<Call>,
}

pub(super) fn scene() -> impl Strategy<Value = Scene> {
    let parts = (rules::policy(), records(), prop::bool::weighted(0.7), vec(data::call(), 1..30));
    parts.prop_map(|(policy, records, obeys, calls)| Scene { policy, backend: Backend { records, obeys }, calls })
}
