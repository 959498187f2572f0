//! Extends the chain. An entry is stored as the very bytes that were hashed, so a later release
//! can add keys without disturbing older entries.

use std::sync::LazyLock;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sqlx::AnyConnection;

use super::Event;

/// The newest entry. Its hash covers the whole log.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Head {
    pub seq: i64,
    pub hash: String,
}

#[derive(Serialize)]
struct Body<'a> {
    seq: i64,
    at: Timestamp,
    #[serde(flatten)]
    event: &'a Event,
    prev: &'a str,
}

impl Head {
    /// The head of an empty log.
    pub(super) fn origin() -> Head {
        Head { seq: 0, hash: "0".repeat(64) }
    }

    /// Moves on to a new entry, and returns its body.
    fn advance(&mut self, at: Timestamp, event: &Event) -> sqlx::Result<String> {
        self.seq = self.seq.saturating_add(1);
        let body = serde_json::to_string(&Body { seq: self.seq, at, event, prev: &self.hash })
            .map_err(|error| sqlx::Error::Encode(error.into()))?;
        self.hash = hash(&body);
        Ok(body)
    }
}

pub(super) fn hash(body: &str) -> String {
    hex::encode(Sha256::digest(body))
}

/// Inserts by number of rows. Many rows a statement spread the driver's cost, and a few fixed
/// sizes keep every statement prepared.
static INSERTS: LazyLock<[(usize, String); 3]> = LazyLock::new(|| [32, 6, 1].map(|rows| (rows, insert_sql(rows))));

fn insert_sql(rows: usize) -> String {
    let row = |index: usize| format!("(${}, ${}, ${})", index * 3 + 1, index * 3 + 2, index * 3 + 3);
    let values: Vec<String> = (0..rows).map(row).collect();
    format!("INSERT INTO audit (seq, body, hash) VALUES {}", values.join(", "))
}

/// Writes the events and returns the new head. The old one is read afresh, as another process may have moved it.
pub(super) async fn extend(transaction: &mut AnyConnection, events: &[(Timestamp, Event)]) -> sqlx::Result<Head> {
    let mut head = read_head(transaction).await?;
    let mut rest = events;
    for (rows, sql) in INSERTS.iter() {
        while let Some((group, later)) = rest.split_at_checked(*rows) {
            let mut insert = sqlx::query(sql.as_str());
            for (at, event) in group {
                let body = head.advance(*at, event)?;
                insert = insert.bind(head.seq).bind(body).bind(head.hash.clone());
            }
            insert.execute(&mut *transaction).await?;
            rest = later;
        }
    }
    Ok(head)
}

pub(super) async fn contains(connection: &mut AnyConnection, head: &Head) -> sqlx::Result<bool> {
    let query = sqlx::query("SELECT seq FROM audit WHERE seq = $1 AND hash = $2").bind(head.seq).bind(&head.hash);
    Ok(query.fetch_optional(connection).await?.is_some())
}

async fn read_head(connection: &mut AnyConnection) -> sqlx::Result<Head> {
    let sql = "SELECT seq, hash FROM audit ORDER BY seq DESC LIMIT 1";
    let newest = sqlx::query_as(sql).fetch_optional(connection).await?;
    Ok(newest.map_or_else(Head::origin, |(seq, hash)| Head { seq, hash }))
}
