//! Everything that depends on the kind of database. The rest of the crate uses portable SQL.

use std::fmt;
use std::fs::{DirBuilder, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// Where a store is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Sqlite(PathBuf),
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Sqlite(path) => path.display().fmt(formatter),
        }
    }
}

/// The statements that differ between databases.
pub(crate) struct Dialect {
    /// Runs on each new connection of a process that writes.
    pub(crate) on_connect: &'static str,
    /// Runs on each new connection of a process that only reads.
    pub(crate) on_connect_read_only: &'static str,
    /// Starts a transaction that keeps other writers out from its first statement on.
    pub(crate) begin_write: &'static str,
    /// A 64-bit primary key.
    pub(crate) integer_key: &'static str,
    /// Whether an error only means that another connection was in the way.
    pub(crate) is_busy: fn(&sqlx::Error) -> bool,
}

const SQLITE: Dialect = Dialect {
    on_connect: "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL",
    on_connect_read_only: "PRAGMA query_only = ON",
    begin_write: "BEGIN IMMEDIATE",
    // This exact spelling makes the column the row id, which saves an index.
    integer_key: "INTEGER PRIMARY KEY",
    is_busy: sqlite_is_busy,
};

impl Location {
    pub(crate) fn dialect(&self) -> &'static Dialect {
        match self {
            Location::Sqlite(_) => &SQLITE,
        }
    }

    pub(crate) fn url(&self) -> io::Result<String> {
        match self {
            Location::Sqlite(path) => Ok(sqlite_url(&std::path::absolute(path)?)),
        }
    }

    pub(crate) fn exists(&self) -> io::Result<bool> {
        match self {
            Location::Sqlite(path) => path.try_exists(),
        }
    }

    /// Changes when the store is removed or replaced. SQLite would not notice, and would go on
    /// committing to a file that nobody can read any more.
    pub(crate) fn identity(&self) -> Option<(u64, u64)> {
        match self {
            Location::Sqlite(path) => path.metadata().ok().map(|file| (file.dev(), file.ino())),
        }
    }

    pub(crate) fn create_if_missing(&self) -> io::Result<()> {
        match self {
            Location::Sqlite(path) => create_private_file(path),
        }
    }
}

/// Escapes every byte, so that no part of the path is read as URL syntax.
fn sqlite_url(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes();
    let escaped: String = bytes.iter().map(|byte| format!("%{byte:02X}")).collect();
    format!("sqlite:{escaped}")
}

fn sqlite_is_busy(error: &sqlx::Error) -> bool {
    const SQLITE_BUSY: u32 = 5;
    let code = error.as_database_error().and_then(|inner| inner.code()?.parse::<u32>().ok());
    code.is_some_and(|extended| extended & 0xff == SQLITE_BUSY)
}

/// SQLite gives its side files the mode of the main file.
fn create_private_file(path: &Path) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    // An existing file must not be opened: closing it would drop this process's locks on it.
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
