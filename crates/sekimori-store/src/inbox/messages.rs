//! Reads messages.

use sqlx::{AssertSqlSafe, query_as};

use super::{InboxStore, Window, placeholders};
use crate::StoreError;
use crate::dialect::{count, without_nul};

const SELECT: &str = "SELECT source, fingerprint, id, item, received_at, dropped_at, body FROM inbox_messages";

#[derive(Clone, Debug)]
pub struct MessageRow {
    pub source: String,
    pub fingerprint: String,
    pub id: String,
    pub item: String,
    pub received_at: i64,
    pub dropped_at: Option<i64>,
    /// `None` once erased.
    pub body: Option<String>,
}

type Columns = (String, String, String, String, i64, Option<i64>, Option<String>);

fn rows(found: Vec<Columns>) -> Vec<MessageRow> {
    let row = |(source, fingerprint, id, item, received_at, dropped_at, body): Columns| MessageRow {
        source,
        fingerprint,
        id,
        item,
        received_at,
        dropped_at,
        body,
    };
    found.into_iter().map(row).collect()
}

impl InboxStore {
    /// Which of these ids a source's messages have. At most a few hundred at a time.
    pub async fn known_ids(&self, source: &str, ids: &[String]) -> Result<Vec<String>, StoreError> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let sql = format!("SELECT id FROM inbox_messages WHERE source = $1 AND id IN ({})", placeholders(2, ids.len()));
        let select =
            ids.iter().fold(query_as(AssertSqlSafe(sql)).bind(source), |select, id| select.bind(without_nul(id)));
        Ok(self.database.fetch(select).await?.into_iter().map(|(id,)| id).collect())
    }

    /// At most a few hundred at a time.
    pub async fn messages(&self, source: &str, fingerprints: &[&str]) -> Result<Vec<MessageRow>, StoreError> {
        if fingerprints.is_empty() {
            return Ok(Vec::new());
        }
        let sql = format!("{SELECT} WHERE source = $1 AND fingerprint IN ({})", placeholders(2, fingerprints.len()));
        let select = query_as(AssertSqlSafe(sql)).bind(without_nul(source));
        let select = fingerprints.iter().fold(select, |select, it| select.bind(without_nul(it)));
        Ok(rows(self.database.fetch(select).await?))
    }

    /// An item's latest messages, the newest first.
    pub async fn messages_of(&self, item: &str, limit: usize) -> Result<Vec<MessageRow>, StoreError> {
        let which = "item = $1 AND body IS NOT NULL AND dropped_at IS NULL ORDER BY received_at DESC LIMIT $2";
        let select = query_as(AssertSqlSafe(format!("{SELECT} WHERE {which}")));
        Ok(rows(self.database.fetch(select.bind(item).bind(count(limit))).await?))
    }

    /// The latest first.
    pub async fn dropped(&self, window: Window) -> Result<Vec<MessageRow>, StoreError> {
        let which = "dropped_at IS NOT NULL ORDER BY dropped_at DESC, fingerprint DESC LIMIT $1 OFFSET $2";
        let select = query_as(AssertSqlSafe(format!("{SELECT} WHERE {which}")));
        Ok(rows(self.database.fetch(select.bind(count(window.limit)).bind(count(window.offset))).await?))
    }
}
