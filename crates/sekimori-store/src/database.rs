//! The connection pool, and transactions that exclude other writers.

use std::io;
use std::time::Duration;

use sqlx::any::AnyPoolOptions;
use sqlx::{Any, AnyConnection, AnyPool, Connection, Executor, Transaction};
use tokio::time::{Instant, sleep};

use crate::dialect::Dialect;
use crate::error::cause;
use crate::{Location, StoreError, migrations};

/// How long to wait for a connection, or for another process to finish setting the store up.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) struct Database {
    pool: AnyPool,
    location: Location,
    identity: Option<(u64, u64)>,
}

impl Database {
    pub(crate) async fn open(location: &Location) -> Result<Database, StoreError> {
        location.create_if_missing().map_err(|error| StoreError::open(location, error))?;
        let database = Database::connect(location, location.dialect().on_connect).await?;
        let found = migrations::run(&database).await;
        refuse_newer(location, found).map(|()| database)
    }

    /// Opens a store without creating or changing it.
    pub(crate) async fn open_read_only(location: &Location) -> Result<Database, StoreError> {
        if !location.exists().map_err(|error| StoreError::open(location, error))? {
            return Err(StoreError::Missing(location.clone()));
        }
        let database = Database::connect(location, location.dialect().on_connect_read_only).await?;
        let found = migrations::version(&database.pool).await;
        refuse_newer(location, found).map(|()| database)
    }

    async fn connect(location: &Location, setup: &'static str) -> Result<Database, StoreError> {
        sqlx::any::install_default_drivers();
        let dialect = location.dialect();
        let url = location.url().map_err(|error| StoreError::open(location, error))?;
        let failed = |error| StoreError::open(location, cause(&error));
        // A pool retries a failed set-up until it times out, which would hide the cause.
        probe(&url, setup, dialect).await.map_err(failed)?;
        let pool = AnyPoolOptions::new()
            .max_connections(4)
            .acquire_timeout(PATIENCE)
            .test_before_acquire(false)
            .after_connect(move |connection, _| Box::pin(async move { connection.execute(setup).await.map(drop) }))
            .connect_lazy(&url)
            .map_err(failed)?;
        Ok(Database { pool, location: location.clone(), identity: location.identity() })
    }

    pub(crate) fn pool(&self) -> &AnyPool {
        &self.pool
    }

    pub(crate) fn dialect(&self) -> &'static Dialect {
        self.location.dialect()
    }

    /// What this transaction reads stays true until it commits, in every process.
    pub(crate) async fn begin_write(&self) -> sqlx::Result<Transaction<'static, Any>> {
        if self.location.identity() != self.identity {
            return Err(io::Error::other("the store was removed or replaced while in use").into());
        }
        self.pool.begin_with(self.dialect().begin_write).await
    }

    pub(crate) async fn close(&self) {
        self.pool.close().await;
    }
}

/// Sets one connection up. Of two processes that do so on a new store, one may be turned away
/// at once instead of being made to wait.
async fn probe(url: &str, setup: &'static str, dialect: &Dialect) -> sqlx::Result<()> {
    let deadline = Instant::now() + PATIENCE;
    let mut connection = AnyConnection::connect(url).await?;
    while let Err(error) = connection.execute(setup).await {
        if !(dialect.is_busy)(&error) || Instant::now() > deadline {
            return Err(error);
        }
        sleep(Duration::from_millis(10)).await;
    }
    connection.close().await
}

fn refuse_newer(location: &Location, found: sqlx::Result<i64>) -> Result<(), StoreError> {
    let found = found.map_err(|error| StoreError::open(location, cause(&error)))?;
    if found > migrations::LATEST {
        let location = location.clone();
        return Err(StoreError::Newer { location, found, known: migrations::LATEST });
    }
    Ok(())
}
