//! What tasks have handed to each other. Each handoff is a JSON text.

use sqlx::{AssertSqlSafe, query, query_as};

use super::{SELECT, TaskRow, TaskStore, row};
use crate::StoreError;
use crate::dialect::without_nul;

impl TaskStore {
    /// The newest running task of an agent that accepts handoffs from the task `sender`.
    pub async fn accepting(&self, sender: &str, agent: &str, now: i64) -> Result<Option<TaskRow>, StoreError> {
        let sql = format!(
            "{SELECT} WHERE id IN (SELECT task FROM task_senders WHERE sender = $1) AND agent = $2 AND ends_at > $3 \
             AND ended_by IS NULL ORDER BY created_at DESC LIMIT 1"
        );
        Ok(self.database.first(query_as(AssertSqlSafe(sql)).bind(sender).bind(agent).bind(now)).await?.map(row))
    }

    /// Adds it to the receiving task, or replaces the one of that id.
    pub async fn put_handoff(&self, id: &str, task: &str, at: i64, body: &str) -> Result<(), StoreError> {
        let sql = "INSERT INTO handoffs (id, task, created_at, body) SELECT $1, id, $3, $4 FROM tasks \
                   WHERE id = $2 AND has_content = 1 ON CONFLICT (id) DO UPDATE SET body = excluded.body";
        Ok(self.database.change(vec![query(sql).bind(id).bind(task).bind(at).bind(body)]).await.map(drop)?)
    }

    pub async fn handoff(&self, id: &str) -> Result<Option<String>, StoreError> {
        let find = query_as("SELECT body FROM handoffs WHERE id = $1").bind(without_nul(id));
        Ok(self.database.first(find).await?.map(|(body,)| body))
    }

    /// Those that a task has received, oldest first.
    pub async fn handoffs(&self, task: &str) -> Result<Vec<String>, StoreError> {
        let find = query_as("SELECT body FROM handoffs WHERE task = $1 ORDER BY created_at, id").bind(task);
        Ok(self.database.fetch(find).await?.into_iter().map(|(body,)| body).collect())
    }

    pub async fn count_handoffs(&self, task: &str) -> Result<i64, StoreError> {
        let find = query_as("SELECT COUNT(*) FROM handoffs WHERE task = $1").bind(task);
        Ok(self.database.first(find).await?.map_or(0, |(count,)| count))
    }
}
