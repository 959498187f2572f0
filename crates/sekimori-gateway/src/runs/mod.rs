//! `sekimori run`: a command in a sandbox whose only way out is a gateway.
//!
//! The [`launcher`] sets the sandbox up, and hands its listeners to a gateway over a Unix socket. That gateway is a
//! running `serve` on the same config, or else one of the launcher's [`own`]. Either way it [`host`]s the run: it starts
//! a task, and serves whatever arrives on those listeners as that task. So the sandbox needs no token.

mod door;
mod host;
mod launcher;
mod link;
mod own;
mod socket;

use std::path::PathBuf;

use sekimori_egress::{Blocked, Target};
use serde::{Deserialize, Serialize};

pub(crate) use self::door::RunDoor;
pub use self::launcher::{Run, RunReport, RunRequest};
pub(crate) use self::socket::RunSocket;

/// The app of every run's task. No app in a config can have this name.
pub(crate) const APP: &str = "sekimori run";

/// The launcher's first message. It carries the sandbox's listeners.
#[derive(Clone, Serialize, Deserialize)]
struct Begin {
    agent: String,
    request: String,
    policy: Option<String>,
    /// What each listener after the first stands for.
    forwarded: Vec<Target>,
    /// The folders that the agent can change.
    writable: Vec<PathBuf>,
    /// The task to go on with, after a `serve` has been restarted.
    task: Option<String>,
}

/// The launcher's last message. The gateway answers it with whatever it has still to say, and then closes.
#[derive(Serialize, Deserialize)]
struct End {}

/// What a gateway tells the launcher.
#[derive(Serialize, Deserialize)]
enum News {
    /// The run is being served, as the task with this id.
    Serving(String),
    /// The run cannot be served, for this reason.
    Refused(String),
    Blocked(Blocked),
    /// Someone has ended the task, and the sandbox is cut off.
    TaskEnded,
}
