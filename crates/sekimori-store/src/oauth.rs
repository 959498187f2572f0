//! The sealed records of OAuth toward upstreams. The store cannot read them, and only says which process may replace one.

use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, query, query_as};

use crate::dialect::without_nul;
use crate::{Event, Sql, Store, StoreError};

/// Where a record is kept. Each place holds one.
#[derive(Clone, Copy)]
pub struct Shelf<'a> {
    /// The upstream's name.
    pub upstream: &'a str,
    /// What kind of record it is, such as an account.
    pub kind: &'static str,
    /// Whose it is.
    pub owner: &'a str,
}

/// One record.
pub struct SealedRecord {
    /// It stays the same when the record is renewed, and changes when another takes its place.
    pub id: String,
    /// The encrypted content.
    pub sealed: String,
    /// When it was put there, in milliseconds.
    pub created_at: i64,
}

/// The records of all upstreams.
pub struct OAuthRecords(Sql);

impl Store {
    /// The accounts at upstreams, and what goes with them.
    pub fn oauth_records(&self) -> OAuthRecords {
        OAuthRecords(self.sql())
    }
}

impl OAuthRecords {
    /// The record on a shelf.
    pub async fn get(&self, shelf: Shelf<'_>) -> Result<Option<SealedRecord>, StoreError> {
        let sql = "SELECT id, sealed, created_at FROM oauth_records WHERE upstream = $1 AND kind = $2 AND owner = $3";
        let found = query_as(sql).bind(shelf.upstream).bind(shelf.kind).bind(without_nul(shelf.owner));
        Ok(self.0.first(found).await?.map(|(id, sealed, created_at)| SealedRecord { id, sealed, created_at }))
    }

    /// Puts a record in the place of any other, together with its audit entry if it has one.
    pub async fn put(&self, shelf: Shelf<'_>, record: SealedRecord, event: Option<Event>) -> Result<(), StoreError> {
        let sql = "INSERT INTO oauth_records (upstream, kind, owner, id, sealed, created_at, leased_until) \
                   VALUES ($1, $2, $3, $4, $5, $6, 0) ON CONFLICT (upstream, kind, owner) DO UPDATE \
                   SET id = excluded.id, sealed = excluded.sealed, created_at = excluded.created_at, leased_until = 0";
        self.change(shelf.query(sql).bind(record.id).bind(record.sealed).bind(record.created_at), event).await.map(drop)
    }

    /// Removes the record with this id. Returns false if it is not there.
    pub async fn remove(&self, shelf: Shelf<'_>, id: &str, event: Option<Event>) -> Result<bool, StoreError> {
        let sql = "DELETE FROM oauth_records WHERE upstream = $1 AND kind = $2 AND owner = $3 AND id = $4";
        self.change(shelf.query(sql).bind(id), event).await
    }

    /// Takes the right to renew a record, from `now` for `length` milliseconds. Returns false if the record has changed
    /// since it was read, or another process has that right. A lease that ends too far ahead is from a wrong clock.
    pub async fn lease(
        &self,
        shelf: Shelf<'_>,
        record: &SealedRecord,
        now: i64,
        length: i64,
    ) -> Result<bool, StoreError> {
        let sql = "UPDATE oauth_records SET leased_until = $5 + $6 WHERE upstream = $1 AND kind = $2 AND owner = $3 \
                   AND sealed = $4 AND (leased_until <= $5 OR leased_until > $5 + 2 * $6)";
        self.change(shelf.query(sql).bind(&record.sealed).bind(now).bind(length), None).await
    }

    /// Gives the record with this id new content, and ends its lease at the time `until`.
    pub async fn renew(&self, shelf: Shelf<'_>, id: &str, sealed: &str, until: i64) -> Result<bool, StoreError> {
        let sql = "UPDATE oauth_records SET sealed = $5, leased_until = $6 \
                   WHERE upstream = $1 AND kind = $2 AND owner = $3 AND id = $4";
        self.change(shelf.query(sql).bind(id).bind(sealed).bind(until), None).await
    }

    async fn change(&self, statement: Query<'_, Any, AnyArguments>, event: Option<Event>) -> Result<bool, StoreError> {
        match event {
            Some(event) => self.0.change_audited(statement, event).await,
            None => Ok(self.0.change(vec![statement]).await? == 1),
        }
    }
}

impl Shelf<'_> {
    /// A statement whose first three parameters name the shelf.
    fn query(self, sql: &'static str) -> Query<'static, Any, AnyArguments> {
        query(sql).bind(self.upstream).bind(self.kind).bind(without_nul(self.owner))
    }
}
