//! The doors toward agents: MCP on Streamable HTTP and on stdio, REST and A2A. A door identifies the caller and
//! decodes its messages; every decision about a call is the engine's.

#![warn(missing_docs)]

mod a2a;
mod http;
mod mcp;
mod memory;
mod refusal;
mod stdio;

pub use crate::http::{AccessTokens, AgentDoor, HttpSettings, ResponseBody};
pub use crate::stdio::{Remote, StdioDoor, relay_stdio, serve_stdio};

/// Bounds on one message from an agent.
#[derive(Clone, Copy, Debug)]
pub struct DoorLimits {
    /// The most bytes that it may have.
    pub request_bytes: usize,
    /// Levels of arrays and objects, the message itself being the first.
    pub depth: usize,
}
