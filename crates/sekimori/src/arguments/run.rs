//! The command lines that start a program in a sandbox.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;

#[derive(Args)]
pub(crate) struct Run {
    /// The agent whose policy applies
    #[arg(long, value_name = "NAME")]
    pub(crate) agent: String,
    /// What you ask of the agent, in your own words. Rules can trust the addresses and ids in it
    #[arg(long, value_name = "TEXT")]
    pub(crate) request: Option<String>,
    /// The work folder [default: the current one]
    #[arg(long, value_name = "DIR")]
    pub(crate) folder: Option<PathBuf>,
    /// A Cedar file that narrows the agent's policy for this run
    #[arg(long, value_name = "FILE")]
    pub(crate) policy: Option<PathBuf>,
    /// How to point the program at Sekimori: claude, codex, gemini, opencode, none, or a file [default: the one that
    /// is named after the program]
    #[arg(long, value_name = "PROFILE")]
    pub(crate) profile: Option<String>,
    /// The program and its arguments, after `--`
    #[arg(last = true, required = true)]
    pub(crate) command: Vec<OsString>,
}

#[derive(Args)]
pub(crate) struct Confine {
    /// What the program may reach, as JSON
    pub(crate) confinement: String,
    /// The program and its arguments, after `--`
    #[arg(last = true, required = true)]
    pub(crate) command: Vec<OsString>,
}
