//! Mutates sample inputs for the tests of our parsers. It is seeded and has no coverage to guide it, so that it
//! runs with the other tests. `FUZZ_ROUNDS` and `FUZZ_SEED` make a longer or another run.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;

const ROUNDS: u64 = 2_000;
const LONGEST: usize = 4096;
/// What parsers trip over: delimiters, extreme numbers, and characters whose length changes with their case or form.
const PIECES: &str = "\" \\ { } [ ] ( ) : , ; = & % < > ' ` / . @ ^ - + # ? * \r \n \r\n \t \0 %00 %2e%2e \\u0000 \\ud83d \
                      -0 1e999 9223372036854775808 99999999999999999999 İ ß ﬁ 語 🙂 ＠ \u{301} \u{202e} \u{feff}";

/// Gives `parse` the samples and their mutations. It says whether it took one, and some must be taken.
pub fn bytes(samples: &[&str], mut parse: impl FnMut(&[u8]) -> bool) {
    let setting = |name| std::env::var(name).ok().and_then(|number| number.parse().ok());
    let mut dice = Rng::with_seed(setting("FUZZ_SEED").unwrap_or(1));
    let mut kept: Vec<Vec<u8>> = samples.iter().map(|sample| sample.as_bytes().to_vec()).collect();
    let mut taken = 0;
    for _ in 0..setting("FUZZ_ROUNDS").unwrap_or(ROUNDS) {
        let mut input = dice.choice(&kept).cloned().unwrap_or_default();
        (0..dice.u8(1..4)).for_each(|_| mutate(&mut input, &kept, &mut dice));
        let outcome = catch_unwind(AssertUnwindSafe(|| parse(&input)));
        assert!(outcome.is_ok(), "it failed on b\"{}\"", input.escape_ascii());
        if outcome.is_ok_and(|is_taken| is_taken) {
            taken += 1;
            // What is taken leads further in, but the samples stay, or all would drift into noise.
            kept.truncate(if kept.len() > 200 { samples.len() } else { usize::MAX });
            kept.push(input);
        }
    }
    assert!(taken > 0, "no mutation was taken, so only the first check was tried");
}

pub fn text(samples: &[&str], mut parse: impl FnMut(&str) -> bool) {
    bytes(samples, |input| parse(&String::from_utf8_lossy(input)));
}

fn mutate(input: &mut Vec<u8>, others: &[Vec<u8>], dice: &mut Rng) {
    let stretch = |bytes: &[u8], dice: &mut Rng| {
        let start = dice.usize(..=bytes.len());
        start..bytes.len().min(start + dice.usize(..24))
    };
    let (place, other) = (stretch(input, dice), dice.choice(others).map_or(&[][..], Vec::as_slice));
    let new = match dice.u8(..6) {
        0 => Vec::new(),
        1 => vec![dice.u8(..)],
        2 => other.get(stretch(other, dice)).unwrap_or_default().to_vec(),
        3 => input.get(place.clone()).unwrap_or_default().repeat(dice.usize(2..40)),
        _ => dice.choice(PIECES.split(' ').chain([" "]).collect::<Vec<_>>()).unwrap_or_default().into(),
    };
    input.splice(if dice.bool() { place } else { place.start..place.start }, new);
    input.truncate(LONGEST);
}
