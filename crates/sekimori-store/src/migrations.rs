//! Versioned changes to the schema. A released migration is never edited: add another.

use sqlx::{AnyConnection, AssertSqlSafe, Executor};

use crate::database::{Database, Lock};
use crate::dialect::Dialect;

const MIGRATIONS: [&str; 11] = [
    include_str!("../migrations/0001_audit.sql"),
    include_str!("../migrations/0002_ledger.sql"),
    include_str!("../migrations/0003_keys.sql"),
    include_str!("../migrations/0004_inbox.sql"),
    include_str!("../migrations/0005_tasks.sql"),
    include_str!("../migrations/0006_handoffs.sql"),
    include_str!("../migrations/0007_groups.sql"),
    include_str!("../migrations/0008_intake.sql"),
    include_str!("../migrations/0009_record_locks.sql"),
    include_str!("../migrations/0010_budget_setbacks.sql"),
    include_str!("../migrations/0011_accounts.sql"),
];
const VERSION: &str = "SELECT COALESCE(MAX(version), 0) FROM migrations";

pub(crate) const LATEST: i64 = MIGRATIONS.len() as i64;

/// Applies the missing migrations and returns the version that the store had.
///
/// The check and the changes are one exclusive transaction. The driver's own migrator takes no
/// lock on SQLite, so two processes starting together would both apply a migration.
pub(crate) async fn run(database: &Database) -> sqlx::Result<i64> {
    let mut transaction = database.begin(Lock::Ledger).await?;
    let found = advance(&mut transaction, database.dialect(), LATEST).await?;
    transaction.commit().await.map(|()| found)
}

/// Applies the missing migrations up to `goal` in the caller's transaction, and returns the version that it found.
pub(crate) async fn advance(transaction: &mut AnyConnection, dialect: &Dialect, goal: i64) -> sqlx::Result<i64> {
    transaction.execute("CREATE TABLE IF NOT EXISTS migrations (version BIGINT NOT NULL)").await?;
    let found = sqlx::query_scalar(VERSION).fetch_one(&mut *transaction).await?;
    for (number, sql) in (1..=goal).zip(MIGRATIONS).filter(|(number, _)| *number > found) {
        let sql = sql.replace("{integer_key}", dialect.integer_key).replace("{padding}", dialect.padding);
        transaction.execute(AssertSqlSafe(sql)).await?;
        let record = sqlx::query("INSERT INTO migrations (version) VALUES ($1)").bind(number);
        record.execute(&mut *transaction).await?;
    }
    Ok(found)
}

/// The store's version, which is 0 if nothing has set it up.
pub(crate) async fn version(database: &Database) -> sqlx::Result<i64> {
    if database.first(sqlx::query_as(database.dialect().find_migrations)).await? == Some((0_i64,)) {
        return Ok(0);
    }
    Ok(database.first(sqlx::query_as(VERSION)).await?.map_or(0, |(version,)| version))
}
