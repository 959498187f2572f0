//! Stand-in services for the demo, the examples and the tests.
//!
//! [`Mock`] serves Jira, ServiceNow, Gmail, Slack or Notion. `tests/harness/services.py` describes the
//! control routes, and it or the service's own harness describes the fixture.

mod gmail;
mod host;
mod jira;
mod json;
mod model;
mod notion;
mod servicenow;
mod slack;

pub use host::{CREDENTIAL, Effect, Mock, Service};
