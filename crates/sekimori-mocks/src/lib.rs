//! Stand-in services for the demo, tests and benchmarks.
//!
//! [`Mock`] serves Jira or ServiceNow. `tests/harness/services.py` describes their fixtures and
//! control routes.

pub mod crm;
mod host;
mod jira;
mod json;
mod servicenow;

pub use host::{CREDENTIAL, Effect, Mock, Service};
