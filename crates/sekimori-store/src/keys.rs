//! Secrets that every process on a store must share.

use sqlx::{query, query_as};

use crate::{Store, StoreError};

impl Store {
    /// The key for a purpose. The first process to ask decides it, with its `proposal`.
    pub async fn key(&self, purpose: &str, proposal: [u8; 32]) -> Result<[u8; 32], StoreError> {
        let propose = query("INSERT INTO keys (purpose, secret) VALUES ($1, $2) ON CONFLICT (purpose) DO NOTHING");
        self.database.change(vec![propose.bind(purpose).bind(hex::encode(proposal))]).await?;
        let stored: Option<(String,)> =
            self.database.first(query_as("SELECT secret FROM keys WHERE purpose = $1").bind(purpose)).await?;
        let key = stored.and_then(|(secret,)| hex::decode(secret).ok()?.try_into().ok());
        key.ok_or_else(|| sqlx::Error::Protocol("a stored key is malformed".into()).into())
    }
}
