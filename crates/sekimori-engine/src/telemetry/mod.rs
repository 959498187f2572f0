//! Metrics and traces. Both are made from the audit log's own events, so they can hold no value either.

mod metrics;
mod spans;

pub use self::metrics::Metrics;
pub(crate) use self::spans::Span;
pub use self::spans::trace_with;
