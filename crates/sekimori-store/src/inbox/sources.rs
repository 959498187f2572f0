//! Each source's cursor, and the lease under which one process at a time collects from it.

use sqlx::{query, query_as};

use super::InboxStore;
use crate::StoreError;

#[derive(Clone, Debug)]
pub struct SourceRow {
    pub name: String,
    /// Older messages are not collected.
    pub since: i64,
    pub cursor: Option<String>,
    pub lease_until: i64,
    /// When it should run, whatever the schedule says.
    pub wanted_at: Option<i64>,
    /// When its last run ended, and why it fell short.
    pub ran_at: Option<i64>,
    pub problem: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Lease {
    pub source: String,
    pub holder: String,
    pub until: i64,
}

impl InboxStore {
    /// A source that is known keeps its `since`.
    pub async fn add_source(&self, name: &str, since: i64) -> Result<(), StoreError> {
        let add =
            query("INSERT INTO inbox_sources (name, since, lease_until) VALUES ($1, $2, 0) ON CONFLICT DO NOTHING");
        self.database.change(vec![add.bind(name).bind(since)]).await?;
        Ok(())
    }

    pub async fn sources(&self) -> Result<Vec<SourceRow>, StoreError> {
        let all = query_as("SELECT name, since, progress, lease_until, wanted_at, ran_at, problem FROM inbox_sources");
        let row = |(name, since, cursor, lease_until, wanted_at, ran_at, problem)| SourceRow {
            name,
            since,
            cursor,
            lease_until,
            wanted_at,
            ran_at,
            problem,
        };
        Ok(self.database.fetch(all).await?.into_iter().map(row).collect())
    }

    pub async fn want_sources(&self, now: i64) -> Result<(), StoreError> {
        self.database.change(vec![query("UPDATE inbox_sources SET wanted_at = $1").bind(now)]).await?;
        Ok(())
    }

    /// False if another process has taken the source since `seen` was read.
    pub async fn claim_source(&self, lease: &Lease, seen: &SourceRow) -> Result<bool, StoreError> {
        let claim = query(
            "UPDATE inbox_sources SET holder = $1, lease_until = $2, wanted_at = NULL \
             WHERE name = $3 AND lease_until = $4 AND COALESCE(ran_at, 0) = $5",
        );
        let claim = claim.bind(&lease.holder).bind(lease.until).bind(&lease.source);
        Ok(self.database.change(vec![claim.bind(seen.lease_until).bind(seen.ran_at.unwrap_or(0))]).await? == 1)
    }

    /// Ends a run. With `again_at`, the source is wanted then at the latest.
    pub async fn release_source(
        &self,
        lease: &Lease,
        now: i64,
        problem: Option<&str>,
        again_at: Option<i64>,
    ) -> Result<(), StoreError> {
        let release = query(
            "UPDATE inbox_sources SET holder = NULL, lease_until = 0, ran_at = $1, problem = $2, \
             wanted_at = COALESCE(wanted_at, $3) WHERE name = $4 AND holder = $5",
        );
        let release = release.bind(now).bind(problem).bind(again_at).bind(&lease.source).bind(&lease.holder);
        self.database.change(vec![release]).await?;
        Ok(())
    }
}
