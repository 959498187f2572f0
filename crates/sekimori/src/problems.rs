//! Why a command failed, and how that is printed.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use miette::{Diagnostic, GraphicalReportHandler, Severity};
use sekimori_core::Problem;
use sekimori_store::StoreError;

static AS_LOGS: AtomicBool = AtomicBool::new(false);

pub(crate) type Result<T> = std::result::Result<T, Problems>;

/// Everything that was found wrong, so that one run shows it all.
#[derive(Debug, Default)]
pub(crate) struct Problems(Vec<Problem>);

impl Problems {
    pub(crate) fn one(message: impl Into<String>) -> Problems {
        Problem::new(message).into()
    }

    pub(crate) fn add(&mut self, more: impl Into<Problems>) {
        self.0.extend(more.into().0);
    }

    /// Notes the error, if there is one, and lets the caller carry on.
    pub(crate) fn keep<T>(&mut self, result: std::result::Result<T, impl Into<Problems>>) -> Option<T> {
        result.map_err(|problems| self.add(problems)).ok()
    }

    /// `value`, unless something was noted.
    pub(crate) fn or<T>(self, value: T) -> Result<T> {
        if self.0.is_empty() { Ok(value) } else { Err(self) }
    }

    pub(crate) fn report(&self) {
        self.0.iter().for_each(report);
    }
}

/// On one line, for a log.
impl Display for Problems {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.iter().map(Problem::to_string).collect::<Vec<_>>().join("; "))
    }
}

/// Keeps stderr to one JSON object a line.
pub(crate) fn report_as_logs() {
    AS_LOGS.store(true, Ordering::Relaxed);
}

pub(crate) fn report(problem: &Problem) {
    if AS_LOGS.load(Ordering::Relaxed) {
        let hint = problem.help().map(|hint| hint.to_string());
        return match problem.severity() {
            Some(Severity::Warning) => tracing::warn!(hint, "{problem}"),
            _ => tracing::error!(hint, "{problem}"),
        };
    }
    // Wrapping could split `file:line`, which editors and scripts look for.
    let handler = GraphicalReportHandler::new().with_wrap_lines(false);
    let mut text = String::new();
    if handler.render_report(&mut text, problem).is_err() {
        text = problem.to_string();
    }
    let _ = writeln!(io::stderr(), "{}", text.trim_end());
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Problems {
        Problems(vec![problem])
    }
}

impl From<Vec<Problem>> for Problems {
    fn from(problems: Vec<Problem>) -> Problems {
        Problems(problems)
    }
}

impl From<StoreError> for Problems {
    fn from(error: StoreError) -> Problems {
        Problems::one(error.to_string())
    }
}

/// Says what was being done when a library's error came.
pub(crate) trait Context<T> {
    fn context(self, doing: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for std::result::Result<T, E> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(|error| Problems::one(format!("{doing}: {error}")))
    }
}
