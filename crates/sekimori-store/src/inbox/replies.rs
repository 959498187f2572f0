//! Which approvals are replies to which items, and the switches of automatic replies.

use sqlx::{AssertSqlSafe, query, query_as};

use super::InboxStore;
use crate::dialect::{count, without_nul};
use crate::{Event, StoreError};

const SELECT: &str = "SELECT approval, item, created_at, kind, stage FROM inbox_replies";

#[derive(Clone, Debug)]
pub struct ReplyRow {
    pub approval: String,
    pub item: String,
    pub created_at: i64,
    /// Of an automatic reply.
    pub kind: Option<String>,
    pub stage: String,
}

#[derive(Clone, Debug)]
pub struct SwitchRow {
    pub name: String,
    pub is_on: bool,
    pub by: String,
    pub at: i64,
}

impl InboxStore {
    /// The oldest first.
    pub async fn replies_to(&self, item: &str) -> Result<Vec<ReplyRow>, StoreError> {
        self.replies("item", item, usize::MAX).await
    }

    /// The oldest first.
    pub async fn replies_at(&self, stage: &str, limit: usize) -> Result<Vec<ReplyRow>, StoreError> {
        self.replies("stage", stage, limit).await
    }

    pub async fn reply(&self, approval: &str) -> Result<Option<ReplyRow>, StoreError> {
        Ok(self.replies("approval", approval, 1).await?.pop())
    }

    async fn replies(&self, column: &'static str, value: &str, limit: usize) -> Result<Vec<ReplyRow>, StoreError> {
        let select = query_as(AssertSqlSafe(format!("{SELECT} WHERE {column} = $1 ORDER BY created_at LIMIT $2")));
        let found = self.database.fetch(select.bind(without_nul(value)).bind(count(limit))).await?;
        let row = |(approval, item, created_at, kind, stage)| ReplyRow { approval, item, created_at, kind, stage };
        Ok(found.into_iter().map(row).collect())
    }

    /// Those that were ever set.
    pub async fn switches(&self) -> Result<Vec<SwitchRow>, StoreError> {
        let found = self.database.fetch(query_as("SELECT name, is_on, set_by, set_at FROM inbox_switches")).await?;
        let row = |(name, is_on, by, at): (_, i64, _, _)| SwitchRow { name, is_on: is_on != 0, by, at };
        Ok(found.into_iter().map(row).collect())
    }

    pub async fn set_switch(&self, switch: &SwitchRow, event: Event) -> Result<(), StoreError> {
        let set = query(
            "INSERT INTO inbox_switches (name, is_on, set_by, set_at) VALUES ($1, $2, $3, $4) \
             ON CONFLICT (name) DO UPDATE SET is_on = $2, set_by = $3, set_at = $4 WHERE inbox_switches.is_on <> $2",
        );
        let set = set.bind(&switch.name).bind(i64::from(switch.is_on)).bind(&switch.by).bind(switch.at);
        self.ledger.decide(set, event).await?;
        Ok(())
    }
}
