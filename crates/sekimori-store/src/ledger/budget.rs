//! Sliding totals. Each spend carries its budget's running total, so a window's sum is the
//! difference of two rows however many spends lie between them.

use std::time::Duration;

use sha2::{Digest, Sha256};
use sqlx::{AnyConnection, query, query_as, query_scalar};

/// One spend, checked against each of its allowances.
#[derive(Clone, Debug)]
pub struct Charge {
    /// Any text. Only its digest is stored.
    pub key: String,
    /// A negative amount is refused.
    pub amount: i64,
    pub limits: Vec<Allowance>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowance {
    pub total: i64,
    /// `None` is for ever.
    pub window: Option<Duration>,
}

impl Allowance {
    fn milliseconds(&self) -> i64 {
        self.window.and_then(|window| window.as_millis().try_into().ok()).unwrap_or(i64::MAX)
    }
}

/// Whether every charge fits. If not, the caller must roll back.
pub(super) async fn spend(connection: &mut AnyConnection, charges: &[Charge], now: i64) -> sqlx::Result<bool> {
    for charge in charges {
        if charge.amount < 0 || !spend_one(connection, charge, now).await? {
            return Ok(false);
        }
    }
    if !charges.is_empty() {
        // A bounded share, so that no call pays for a long quiet spell.
        let sql = "DELETE FROM spends WHERE (budget, spent_at) IN \
                   (SELECT budget, spent_at FROM spends WHERE keep_until <= $1 ORDER BY keep_until LIMIT $2)";
        query(sql).bind(now).bind(super::count(charges.len() + 100)).execute(connection).await?;
    }
    Ok(true)
}

async fn spend_one(connection: &mut AnyConnection, charge: &Charge, now: i64) -> sqlx::Result<bool> {
    let budget = hex::encode(Sha256::digest(&charge.key));
    let (latest, before) = newest(connection, &budget).await?.unwrap_or((now, 0));
    let after = before.saturating_add(charge.amount.into());
    for limit in &charge.limits {
        let start = total_at(connection, &budget, now.saturating_sub(limit.milliseconds())).await?;
        if after.saturating_sub(start.unwrap_or(before)) > limit.total.into() {
            return Ok(false);
        }
    }
    // Spends stay in order even if this clock is behind another process's.
    let at = now.max(latest);
    let keep_until = at.saturating_add(charge.limits.iter().map(Allowance::milliseconds).max().unwrap_or(0));
    let sql = "INSERT INTO spends (budget, spent_at, total_before, total_after, keep_until) VALUES ($1, $2, $3, $4, $5) \
               ON CONFLICT (budget, spent_at) DO UPDATE SET total_after = excluded.total_after, keep_until = \
               CASE WHEN spends.keep_until > $5 THEN spends.keep_until ELSE $5 END";
    let insert = query(sql).bind(budget).bind(at).bind(before.to_string()).bind(after.to_string()).bind(keep_until);
    insert.execute(connection).await.map(|_| true)
}

/// When the budget was last charged, and its running total.
async fn newest(connection: &mut AnyConnection, budget: &str) -> sqlx::Result<Option<(i64, i128)>> {
    let sql = "SELECT spent_at, total_after FROM spends WHERE budget = $1 ORDER BY spent_at DESC LIMIT 1";
    let found: Option<(i64, String)> = query_as(sql).bind(budget).fetch_optional(connection).await?;
    found.map(|(at, total)| Ok((at, parse(total)?))).transpose()
}

/// The running total at a moment, if anything was spent after it.
async fn total_at(connection: &mut AnyConnection, budget: &str, moment: i64) -> sqlx::Result<Option<i128>> {
    let sql = "SELECT total_before FROM spends WHERE budget = $1 AND spent_at > $2 ORDER BY spent_at LIMIT 1";
    query_scalar(sql).bind(budget).bind(moment).fetch_optional(connection).await?.map(parse).transpose()
}

fn parse(total: String) -> sqlx::Result<i128> {
    total.parse().map_err(|_| sqlx::Error::Decode("a budget's total is malformed".into()))
}
