//! Versioned changes to the schema. A released migration is never edited: add another.

use sqlx::{Any, AssertSqlSafe, Executor};

use crate::database::Database;

const MIGRATIONS: [&str; 1] = [include_str!("../migrations/0001_audit.sql")];

pub(crate) const LATEST: i64 = MIGRATIONS.len() as i64;

/// Applies the missing migrations and returns the version that the store had.
///
/// The check and the changes are one exclusive transaction. The driver's own migrator takes no
/// lock on SQLite, so two processes starting together would both apply a migration.
pub(crate) async fn run(database: &Database) -> sqlx::Result<i64> {
    let mut transaction = database.begin_write().await?;
    transaction.execute("CREATE TABLE IF NOT EXISTS migrations (version BIGINT NOT NULL)").await?;
    let found = version(&mut *transaction).await?;
    for (number, sql) in (1_i64..).zip(MIGRATIONS).filter(|(number, _)| *number > found) {
        let sql = sql.replace("{integer_key}", database.dialect().integer_key);
        transaction.execute(AssertSqlSafe(sql)).await?;
        let record = sqlx::query("INSERT INTO migrations (version) VALUES ($1)").bind(number);
        record.execute(&mut *transaction).await?;
    }
    transaction.commit().await?;
    Ok(found)
}

pub(crate) async fn version(executor: impl Executor<'_, Database = Any>) -> sqlx::Result<i64> {
    let sql = "SELECT version FROM migrations ORDER BY version DESC LIMIT 1";
    Ok(sqlx::query_scalar(sql).fetch_optional(executor).await?.unwrap_or(0))
}
