//! Walks the chain from its first entry and finds the first place where it does not hold.

use serde::Deserialize;

use super::{Head, History, chain};
use crate::StoreError;

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Intact(Head),
    Broken(Break),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Break {
    #[error("entry {0} is missing")]
    Missing(i64),
    #[error("entry {0} does not match its hash")]
    Altered(i64),
    #[error("entry {0} does not follow from the entry before it")]
    Unlinked(i64),
    #[error("no entry has the expected hash, so the log was cut short or rewritten")]
    AnchorLost,
}

/// The only keys that verifying depends on.
#[derive(Deserialize)]
struct Link<'a> {
    seq: i64,
    prev: &'a str,
}

impl History {
    /// Verifies the whole chain. A chain cannot show that its end was cut off or rewritten, so
    /// `anchor` takes the hash of an earlier head, kept elsewhere, that must still be in it.
    pub async fn verify(&self, mut anchor: Option<&str>) -> Result<Verdict, StoreError> {
        let mut head = Head::origin();
        let mut rows = self.rows_from(i64::MIN);
        loop {
            anchor = anchor.filter(|anchor| !anchor.eq_ignore_ascii_case(&head.hash));
            let Some((seq, body, hash)) = rows.next().await? else { break };
            let next = Head { seq, hash };
            if let Err(found) = follows(&head, &next, &body) {
                return Ok(Verdict::Broken(found));
            }
            head = next;
        }
        Ok(anchor.map_or(Verdict::Intact(head), |_| Verdict::Broken(Break::AnchorLost)))
    }
}

fn follows(head: &Head, next: &Head, body: &str) -> Result<(), Break> {
    let expected = head.seq + 1;
    if next.seq > expected {
        return Err(Break::Missing(expected));
    }
    if chain::hash(body) != next.hash {
        return Err(Break::Altered(next.seq));
    }
    match serde_json::from_str::<Link>(body) {
        Ok(link) if next.seq == expected && link.seq == expected && link.prev == head.hash => Ok(()),
        _ => Err(Break::Unlinked(next.seq)),
    }
}
