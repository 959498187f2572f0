//! The `sekimori` binary: arguments, config loading, wiring and printing.

mod arguments;
mod checkpoints;
mod clients;
mod commands;
mod config;
mod gateway;
mod output;
mod pins;
mod problems;
mod signals;
mod solver;
mod telemetry;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;

use arguments::Arguments;
use problems::{Context, Result};

/// A call makes hundreds of small allocations, on which the system's allocator spent a seventh of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    telemetry::start_logging(arguments.log, arguments.log_format);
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
    let traces = telemetry::start_tracing(runtime.handle())?;
    let result = runtime.block_on(commands::run(arguments.command, &arguments.config));
    // A failure to send has been logged.
    traces.iter().for_each(|provider| drop(provider.shutdown()));
    // A read of stdin cannot be cancelled, and must not keep the process alive.
    runtime.shutdown_timeout(Duration::from_millis(250));
    result
}
