//! Who is signed in to the console. A session is known by its token's digest, so a copy of the
//! store signs nobody in.

use jiff::Timestamp;
use sqlx::{query, query_as};

use crate::database::Database;
use crate::dialect::without_nul;
use crate::{CLOCK_TOLERANCE, StoreError};

/// The console's sessions.
#[derive(Clone)]
pub struct Sessions {
    database: Database,
}

/// The person whose session it is.
#[derive(Clone, Debug, PartialEq)]
pub struct Holder {
    /// Their name.
    pub name: String,
    /// Their groups at the identity provider, if they signed in there.
    pub groups: Vec<String>,
    /// The name under which agents' tokens know them, if the provider gave one.
    pub user: Option<String>,
}

impl Sessions {
    pub(crate) fn new(database: Database) -> Sessions {
        Sessions { database }
    }

    /// Starts a session, and forgets those that have expired.
    pub async fn open(&self, digest: &str, holder: &Holder, expires_at: i64) -> Result<(), StoreError> {
        let prune = query("DELETE FROM sessions WHERE expires_at <= $1").bind(Timestamp::now().as_millisecond());
        let sql = "INSERT INTO sessions (digest, approver, provider_groups, user_name, expires_at) \
                   VALUES ($1, $2, $3, $4, $5)";
        let groups = serde_json::json!(holder.groups).to_string();
        // No user has an empty name.
        let user = without_nul(holder.user.as_deref().unwrap_or_default());
        let insert = query(sql).bind(without_nul(digest)).bind(&holder.name).bind(groups).bind(user).bind(expires_at);
        self.database.change(vec![prune, insert]).await?;
        Ok(())
    }

    /// Whose session it is, while it lasts. One that has more than `longest` milliseconds left does not count, since a
    /// clock that was ahead has dated it.
    pub async fn find(&self, digest: &str, now: i64, longest: i64) -> Result<Option<Holder>, StoreError> {
        let sql = "SELECT approver, provider_groups, COALESCE(user_name, '') FROM sessions \
                   WHERE digest = $1 AND expires_at > $2 AND expires_at <= $3";
        let horizon = now.saturating_add(longest).saturating_add(CLOCK_TOLERANCE);
        let find = query_as(sql).bind(without_nul(digest)).bind(now).bind(horizon);
        let found: Option<(String, String, String)> = self.database.first(find).await?;
        Ok(found.map(|(name, groups, user)| Holder {
            name,
            groups: serde_json::from_str(&groups).unwrap_or_default(),
            user: Some(user).filter(|user| !user.is_empty()),
        }))
    }

    /// Ends a session.
    pub async fn close(&self, digest: &str) -> Result<(), StoreError> {
        self.database.change(vec![query("DELETE FROM sessions WHERE digest = $1").bind(without_nul(digest))]).await?;
        Ok(())
    }
}
