//! Seeded samples, and random edits of a text.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

pub(crate) fn samples<S: Strategy>(count: usize, strategy: S) -> impl Iterator<Item = S::Value> {
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() });
    (0..count).map(move |_| strategy.new_tree(&mut runner).unwrap().current())
}

/// Replaces up to three short stretches of each text with a piece of syntax, any character, or nothing.
pub(crate) fn mutated(
    texts: impl Strategy<Value = String>,
    pieces: &'static [&'static str],
) -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        6 => select(pieces).prop_map(str::to_owned),
        1 => any::<char>().prop_map(String::from),
        1 => Just(String::new()),
    ];
    (texts, prop::collection::vec((any::<Index>(), 0..3usize, piece), 1..4)).prop_map(|(text, edits)| {
        let mut characters: Vec<_> = text.chars().collect();
        for (at, length, piece) in edits {
            let start = at.index(characters.len() + 1);
            characters.splice(start..characters.len().min(start + length), piece.chars());
        }
        characters.into_iter().collect()
    })
}

/// An error points into its text, or just past it, and reads as part of a sentence.
pub(crate) fn check_error(text: &str, error: &sekimori_query::Error) {
    assert!((1..=text.chars().count() + 1).contains(&error.character), "{text:?}: {error}");
    assert!(!error.cause.starts_with(char::is_uppercase) && !error.cause.ends_with('.'), "{error}");
}
