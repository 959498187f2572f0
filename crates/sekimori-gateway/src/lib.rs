//! Turns the operator's files into a running boundary.
//!
//! 1. [`config::Config`] reads `sekimori.toml`.
//! 2. [`pins::Pins`] compiles the connectors and policies against the tools that `sekimori.lock` pins.
//! 3. [`Gateway`] starts the upstreams and builds an engine on them.
//! 4. [`Server`] puts HTTP listeners in front of a gateway, and [`serve_stdio_agent`] serves one agent on stdio.
//!    Both reload by starting a second gateway and retiring the first.
//! 5. [`Run`] starts a command in a sandbox, whose only way out is a gateway.
//!
//! The library prints nothing. It logs through `tracing`, returns what stops it as [`Problems`], and hands problems
//! that it can carry on after to the caller's [`Reporter`].

#![warn(missing_docs, clippy::print_stdout, clippy::print_stderr)]

mod backends;
pub mod checkpoints;
pub mod config;
mod drift;
mod gateway;
mod late_pins;
mod on_disk;
pub mod pins;
mod policies;
mod problems;
mod runs;
mod serve;
mod stdio;
mod upstreams;
mod visible;
mod watch;

pub use gateway::Gateway;
pub use problems::{Context, Problems, Reporter, Result, unless_interrupted};
pub use runs::{Run, RunReport, RunRequest};
pub use serve::{Port, ServeSettings, Server, serve_http};
pub use stdio::serve_stdio_agent;
pub use upstreams::{ToolListings, Unreachable, Upstreams};
pub use visible::visible;
