//! Stand-in services for the demo, tests and benchmarks.

pub mod crm;
