//! Lengths of time as policies and the config write them.

use std::time::Duration;

use jiff::{SignedDuration, Span, SpanRelativeTo};

const LONGEST: Duration = Duration::from_secs(3660 * 24 * 60 * 60);

/// Reads a positive length of time such as `500ms`, `30m`, `1h 30m` or `2d`. A day is 24 hours.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    text.trim()
        .parse::<Span>()
        .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
        .and_then(Duration::try_from)
        .ok()
        .filter(|length| !length.is_zero() && *length <= LONGEST)
        .ok_or_else(|| format!("`{text}` is not a length of time such as 30s, 10m, 1h or 2d"))
}

pub(crate) fn in_words(length: Duration) -> String {
    format!("{:#}", SignedDuration::try_from(length).unwrap_or(SignedDuration::MAX))
}
