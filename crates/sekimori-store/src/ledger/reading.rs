//! Reads approvals. Nothing here takes a lock.

use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, FromRow, Row as _, query_as};

use super::{Ledger, Row, Stored, count};
use crate::StoreError;
use crate::dialect::without_nul;

const COLUMNS: &str = "id, version, agent, state, created_at, due_at, ended_at, joinable, status, asked_key";
const CONTENT: &str = ", (SELECT body FROM contents WHERE contents.id = page.id) AS content";

/// Which approvals to list.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// Only those in these states. Empty means all.
    pub states: Vec<String>,
    /// Only those of this agent.
    pub agent: Option<String>,
    /// Only those older than the approval with this id.
    pub before: Option<String>,
    /// Only those created at this time or later.
    pub since: Option<i64>,
    /// The most that are listed.
    pub limit: usize,
}

impl Ledger {
    /// The approval with this id.
    pub async fn get(&self, id: &str) -> Result<Option<Stored>, StoreError> {
        let sql = format!("SELECT {COLUMNS}{CONTENT} FROM approvals AS page WHERE id = $1");
        Ok(self.database.first(query_as(AssertSqlSafe(sql)).bind(without_nul(id))).await?)
    }

    /// The status of the approval with this id, without its content.
    pub async fn status(&self, id: &str) -> Result<Option<String>, StoreError> {
        self.text("SELECT status FROM approvals WHERE id = $1", id).await
    }

    /// The result of an approved call, or `None` if there is none yet or it was erased.
    pub async fn result(&self, id: &str) -> Result<Option<String>, StoreError> {
        self.text("SELECT body FROM results WHERE id = $1", id).await
    }

    /// The id of the approval that a call with this key joins.
    pub async fn joinable(&self, asked_key: &str) -> Result<Option<String>, StoreError> {
        self.text("SELECT id FROM approvals WHERE joinable = 1 AND asked_key = $1", asked_key).await
    }

    /// The id of an approval that the same call has opened since this one.
    pub async fn repeat_of(&self, id: &str) -> Result<Option<String>, StoreError> {
        let sql = "SELECT later.id FROM approvals AS first JOIN approvals AS later ON later.seq > first.seq \
                   AND (later.asked_key = first.asked_key OR later.shaped_key = first.shaped_key) WHERE first.id = $1 LIMIT 1";
        self.text(sql, id).await
    }

    /// The approvals that match, newest first.
    pub async fn list(&self, listing: &Listing) -> Result<Vec<Stored>, StoreError> {
        self.page(listing, CONTENT).await
    }

    /// As `list`, without reading any content.
    pub async fn rows(&self, listing: &Listing) -> Result<Vec<Row>, StoreError> {
        self.page(listing, "").await
    }

    /// The ids of the approvals that a worker must look at, the longest overdue first.
    pub async fn due(&self, now: i64, agent: Option<&str>, limit: usize) -> Result<Vec<String>, StoreError> {
        let only = if agent.is_some() { "AND agent = $3" } else { "" };
        let sql = format!("SELECT id FROM approvals WHERE due_at <= $1 {only} ORDER BY due_at, seq LIMIT $2");
        let query = query_as(AssertSqlSafe(sql)).bind(now).bind(count(limit));
        let query = agent.into_iter().fold(query, |query, agent| query.bind(without_nul(agent)));
        Ok(self.database.fetch(query).await?.into_iter().map(|(id,)| id).collect())
    }

    async fn text(&self, sql: &'static str, key: &str) -> Result<Option<String>, StoreError> {
        Ok(self.database.first(query_as(sql).bind(without_nul(key))).await?.map(|(text,)| text))
    }

    async fn page<T>(&self, listing: &Listing, extra: &str) -> Result<Vec<T>, StoreError>
    where
        T: for<'r> FromRow<'r, AnyRow> + Send + Unpin,
    {
        let (conditions, texts) = listing.conditions();
        let order = "ORDER BY created_at DESC, seq DESC";
        // The page is chosen first, so that no other row's content is read.
        let page = format!("SELECT seq, {COLUMNS} FROM approvals WHERE created_at >= $1{conditions} {order} LIMIT $2");
        let sql = format!("SELECT {COLUMNS}{extra} FROM ({page}) AS page {order}");
        let query = query_as(AssertSqlSafe(sql)).bind(listing.since.unwrap_or(i64::MIN)).bind(count(listing.limit));
        Ok(self.database.fetch(texts.into_iter().fold(query, |query, text| query.bind(text))).await?)
    }
}

impl Listing {
    /// SQL, and the values of its parameters from `$3` on.
    fn conditions(&self) -> (String, Vec<String>) {
        let mut sql = String::new();
        let mut texts = Vec::new();
        let mut place = |text: &String| {
            texts.push(without_nul(text));
            format!("${}", texts.len() + 2)
        };
        if !self.states.is_empty() {
            sql += &format!(" AND state IN ({})", self.states.iter().map(&mut place).collect::<Vec<_>>().join(", "));
        }
        if let Some(agent) = &self.agent {
            sql += &format!(" AND agent = {}", place(agent));
        }
        if let Some(id) = &self.before {
            sql +=
                &format!(" AND (created_at, seq) < (SELECT created_at, seq FROM approvals WHERE id = {})", place(id));
        }
        (sql, texts)
    }
}

impl FromRow<'_, AnyRow> for Row {
    fn from_row(row: &AnyRow) -> sqlx::Result<Row> {
        Ok(Row {
            id: row.try_get("id")?,
            version: row.try_get("version")?,
            agent: row.try_get("agent")?,
            state: row.try_get("state")?,
            created_at: row.try_get("created_at")?,
            due_at: row.try_get("due_at")?,
            ended_at: row.try_get("ended_at")?,
            joinable: row.try_get::<i64, _>("joinable")? != 0,
            status: row.try_get("status")?,
        })
    }
}

impl FromRow<'_, AnyRow> for Stored {
    fn from_row(row: &AnyRow) -> sqlx::Result<Stored> {
        Ok(Stored { row: Row::from_row(row)?, asked_key: row.try_get("asked_key")?, content: row.try_get("content")? })
    }
}
