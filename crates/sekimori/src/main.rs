//! The `sekimori` binary: it parses arguments, calls the libraries and prints.

mod account;
mod arguments;
mod clients;
mod commands;
mod output;
mod report;
mod signals;
mod solver;
mod telemetry;

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use sekimori_gateway::{Context, Result};
use sekimori_sandbox::exit_as;
use tokio::runtime::{Builder, Runtime};
use tracing::level_filters::LevelFilter;

use arguments::{Arguments, Command, Sandboxed};

/// A call makes hundreds of small allocations, on which the system's allocator spent a seventh of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The exit code when a command could not be confined, or was ended by its sandbox. `env` and `timeout` use it likewise.
const NOT_CONFINED: u8 = 125;

fn main() -> ExitCode {
    let Arguments { config, log, log_format, command } = Arguments::parse();
    let (ended, on_failure) = match command {
        Command::Plain(command) => {
            telemetry::start_logging(log, log_format);
            (with_runtime(commands::run(command, &config)).map(|()| ExitCode::SUCCESS), ExitCode::FAILURE)
        }
        Command::Sandboxed(command) => {
            // Stderr is the other program's too.
            telemetry::start_logging(if log == LevelFilter::INFO { LevelFilter::WARN } else { log }, log_format);
            (run_sandboxed(command, &config), ExitCode::from(NOT_CONFINED))
        }
    };
    ended.unwrap_or_else(|problems| {
        problems.report(report::report);
        on_failure
    })
}

fn run_sandboxed(command: Sandboxed, config: &Path) -> Result<ExitCode> {
    // There is one of these processes for each child, so they keep to one thread.
    let small_runtime = || Builder::new_current_thread().enable_all().build().context("cannot start");
    match command {
        Sandboxed::Run(options) => with_runtime(commands::run::run(options, config)).map(exit_as),
        Sandboxed::Confine(options) => small_runtime()?.block_on(commands::confine::run(options)).map(exit_as),
        Sandboxed::Inside => {
            small_runtime()?.block_on(sekimori_sandbox::init()).context("inside the sandbox")?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn with_runtime<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = Runtime::new().context("cannot start")?;
    let traces = telemetry::start_tracing(runtime.handle())?;
    let result = runtime.block_on(work);
    // A failure to send has been logged.
    if let Some(provider) = traces {
        provider.shutdown().ok();
    }
    // A read of stdin cannot be cancelled, and must not keep the process alive.
    runtime.shutdown_timeout(Duration::from_millis(250));
    result
}
