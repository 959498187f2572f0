//! Who is signed in to the console. A session is known by its token's digest, so a copy of the
//! store signs nobody in.

use jiff::Timestamp;
use sqlx::{query, query_as};

use crate::StoreError;
use crate::database::Database;
use crate::dialect::without_nul;

#[derive(Clone)]
pub struct Sessions {
    database: Database,
}

impl Sessions {
    pub(crate) fn new(database: Database) -> Sessions {
        Sessions { database }
    }

    /// Starts a session, and forgets those that have expired.
    pub async fn open(&self, digest: &str, approver: &str, expires_at: i64) -> Result<(), StoreError> {
        let prune = query("DELETE FROM sessions WHERE expires_at <= $1").bind(Timestamp::now().as_millisecond());
        let insert = query("INSERT INTO sessions (digest, approver, expires_at) VALUES ($1, $2, $3)");
        self.database.change(vec![prune, insert.bind(without_nul(digest)).bind(approver).bind(expires_at)]).await?;
        Ok(())
    }

    /// The approver, while the session lasts.
    pub async fn find(&self, digest: &str, now: i64) -> Result<Option<String>, StoreError> {
        let find = query_as("SELECT approver FROM sessions WHERE digest = $1 AND expires_at > $2");
        Ok(self.database.first(find.bind(without_nul(digest)).bind(now)).await?.map(|(approver,)| approver))
    }

    pub async fn close(&self, digest: &str) -> Result<(), StoreError> {
        self.database.change(vec![query("DELETE FROM sessions WHERE digest = $1").bind(without_nul(digest))]).await?;
        Ok(())
    }
}
