//! Starts a program in the system's bubblewrap. It knows nothing of agents or policy.
//!
//! 1. A [`Layout`] names the folders and programs that are wanted inside, and resolves to a [`View`] of the machine.
//! 2. [`Sandbox::open`] starts bubblewrap on that view. The first process inside is this same binary, in [`init`].
//! 3. That process listens on the sandbox's own loopback, and hands the listening sockets out. Whoever accepts on
//!    them is the program's only way out, so no socket of the host is ever mounted.
//! 4. [`Sandbox::run`] starts the program, and passes on its terminal, its signals and its exit status.

#![warn(missing_docs)]

mod bubblewrap;
mod changes;
mod channel;
mod child;
mod environment;
mod escapes;
mod git;
mod hiding;
#[cfg(target_os = "linux")]
mod inside;
mod messages;
mod paths;
mod profile;
mod programs;
mod sandbox;
mod signals;
mod streams;
#[cfg(target_os = "linux")]
mod syscalls;
mod terminal;
mod view;
mod walk;

pub use self::bubblewrap::Bubblewrap;
pub use self::channel::Channel;
pub use self::child::{Confinement, Needs};
pub use self::environment::{AUTHORITY_VARIABLES, boundary_url, inherited_variables, mcp_url};
pub use self::hiding::USUALLY_HIDDEN;
#[cfg(target_os = "linux")]
pub use self::inside::init;
pub use self::paths::lies_in;
pub use self::profile::Profile;
pub use self::sandbox::{Launch, Sandbox};
pub use self::signals::{Signals, exit_as};
pub use self::view::{Layout, View};
pub use self::walk::check_pattern;

/// The port on the sandbox's loopback where the boundary answers. It lies below the ports that the system hands out.
pub const BOUNDARY_PORT: u16 = 28400;
/// The private home, as the program sees it.
const HOME: &str = "/sekimori/home";
/// Where this binary is mounted.
const OWN_PROGRAM: &str = "/sekimori/bin/sekimori";

/// Only Linux has a sandbox to be inside of.
#[cfg(not(target_os = "linux"))]
pub async fn init() -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}
