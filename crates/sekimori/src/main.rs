//! The `sekimori` binary: arguments, config loading, wiring and printing.

mod arguments;
mod commands;
mod config;
mod gateway;
mod output;
mod pins;
mod problems;
mod signals;

use std::io;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;

use arguments::Arguments;
use problems::{Context, Result};

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_max_level(arguments.log)
        .with_target(false)
        .log_internal_errors(false)
        .init();
    match run(arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(problems) => {
            problems.report();
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: Arguments) -> Result<()> {
    let runtime = tokio::runtime::Runtime::new().context("cannot start")?;
    let result = runtime.block_on(commands::run(arguments.command, &arguments.config));
    // A read of stdin cannot be cancelled, and must not keep the process alive.
    runtime.shutdown_timeout(Duration::from_millis(250));
    result
}
