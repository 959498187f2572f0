//! What the launcher and the first process inside say to each other, in the order in which they say it.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// From outside: what to listen on.
#[derive(Serialize, Deserialize)]
pub(crate) struct Prepare {
    pub(crate) ports: Vec<u16>,
    pub(crate) has_terminal: bool,
}

/// From inside. It carries a listener for each port, and then the terminal's outer end if there is one.
#[derive(Serialize, Deserialize)]
pub(crate) struct Prepared {}

/// From outside. It carries a descriptor for each standard stream that is not on the terminal.
///
/// The command and its variables come this way, and not among bubblewrap's arguments, which every account can read.
#[derive(Serialize, Deserialize)]
pub(crate) struct Start {
    pub(crate) command: Vec<OsString>,
    pub(crate) env: Vec<(OsString, OsString)>,
    pub(crate) files: Vec<NewFile>,
    /// Each link, and where it leads.
    pub(crate) links: Vec<(PathBuf, PathBuf)>,
    /// For stdin, stdout and stderr.
    pub(crate) is_on_terminal: [bool; 3],
}

/// A file that is written inside before the command starts.
#[derive(Serialize, Deserialize)]
pub(crate) struct NewFile {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    /// Whether a file that is there already stays as it is.
    pub(crate) yields: bool,
}

/// From outside, at any time: a signal for the command.
#[derive(Serialize, Deserialize)]
pub(crate) struct Forward {
    pub(crate) signal: i32,
}

/// From inside: what has become of the command.
#[derive(Serialize, Deserialize)]
pub(crate) enum Outcome {
    /// It was not found, or cannot be run.
    NotStarted { is_missing: bool, cause: String },
    /// It was suspended, as by Ctrl-Z.
    Stopped,
    /// It ended, with this status of `wait`.
    Ended(i32),
}
