//! Stand-in services for the demo, the examples and the tests.
//!
//! [`Mock`] serves Jira or ServiceNow. `tests/harness/services.py` describes their fixtures and
//! control routes.

mod host;
mod jira;
mod json;
mod servicenow;

pub use host::{CREDENTIAL, Effect, Mock, Service};
