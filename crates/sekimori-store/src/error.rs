//! Why the store could not do what it was asked.

use crate::Location;

/// A failure of the store. It never holds an entry's content.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot open the store at {location}: {cause}")]
    Open { location: Location, cause: String },
    #[error("there is no store at {0}")]
    Missing(Location),
    #[error(
        "the store at {location} was written by a newer release (its schema is version {found}, \
         and this release knows up to {known}): upgrade sekimori"
    )]
    Newer { location: Location, found: i64, known: i64 },
    #[error("there is a store at {0} already")]
    Exists(Location),
    #[error("the audit log cannot be written: {0}")]
    Unwritable(String),
    #[error("the audit log cannot be read: {0}")]
    Unreadable(String),
    /// A change that ends so may have been committed all the same: read before trying again.
    #[error("the store cannot be used: {0}")]
    Unavailable(String),
    #[error("the store is closed")]
    Closed,
}

impl StoreError {
    pub(crate) fn open(location: &Location, cause: impl ToString) -> StoreError {
        StoreError::Open { location: location.clone(), cause: cause.to_string() }
    }
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> StoreError {
        match error {
            sqlx::Error::PoolClosed => StoreError::Closed,
            other => StoreError::Unavailable(cause(&other)),
        }
    }
}

/// The database's own words, without the driver's preamble.
pub(crate) fn cause(error: &sqlx::Error) -> String {
    match error {
        sqlx::Error::Database(inner) => inner.message().to_owned(),
        sqlx::Error::Io(inner) => inner.to_string(),
        sqlx::Error::PoolTimedOut => "no connection to the database could be made in time".to_owned(),
        other => other.to_string(),
    }
}
