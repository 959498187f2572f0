//! Runs a property from a fixed seed, and counts the kinds of case that it met.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::env;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};

use super::gateway::Gateway;
use super::policy::Policy;

/// Guards against a property that holds only because nothing interesting was generated.
#[derive(Default)]
pub(super) struct Tally(RefCell<BTreeMap<&'static str, u64>>);

impl Tally {
    pub(super) fn note(&self, kind: &'static str, occurred: bool) {
        *self.0.borrow_mut().entry(kind).or_default() += u64::from(occurred);
    }

    /// `None` if the policy does not load.
    pub(super) fn load(&self, policy: &Policy) -> Option<Gateway> {
        let gateway = Gateway::load(policy);
        self.note("loaded", gateway.is_some());
        self.note("not loaded", gateway.is_none());
        gateway
    }

    fn count(&self, kind: &str) -> u64 {
        self.0.borrow().get(kind).copied().unwrap_or(0)
    }
}

/// Each kind in `expected` must occur at least so many times.
pub(super) fn check<S: Strategy>(
    cases: u64,
    strategy: S,
    expected: &[(&str, u64)],
    property: impl Fn(S::Value, &Tally) -> TestCaseResult,
) {
    let (seed, scale) = (setting("SEKIMORI_SEED"), setting("SEKIMORI_SCALE"));
    let config = Config {
        cases: (cases * scale).try_into().unwrap(),
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 2000,
        max_shrink_time: 8_000,
        ..Config::default()
    };
    let tally = Tally::default();
    if let Err(error) = TestRunner::new(config).run(&strategy, |case| property(case, &tally)) {
        panic!("with SEKIMORI_SEED={seed} SEKIMORI_SCALE={scale}: {error}");
    }
    println!("{:?}", tally.0.borrow());
    assert!(tally.count("loaded") > 3 * tally.count("not loaded"), "too few policies load");
    for (kind, least) in expected {
        assert!(tally.count(kind) >= least * scale, "too few cases of `{kind}`");
    }
}

fn setting(name: &str) -> u64 {
    env::var(name).map_or(1, |text| text.parse().unwrap_or_else(|_| panic!("{name} is no number")))
}
