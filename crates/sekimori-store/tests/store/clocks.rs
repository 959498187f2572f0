//! What a clock that was ahead has left in the store holds nothing up once it is corrected. Budgets have their own tests.

use jiff::{SignedDuration, Timestamp};
use sekimori_store::{Filter, Holder, NewApproval, Row};

use crate::{Kind, Site, accept, approval, insert, row};

const DAY: i64 = 24 * 60 * 60 * 1000;

async fn a_notice_that_is_dated_ahead_is_given(kind: Kind) {
    let site = Site::new(kind).await;
    let ledger = site.open().await.ledger();
    accept(&ledger, insert(NewApproval { announce: true, ..approval(Row { created_at: DAY, ..row("a") }) })).await;
    assert_eq!(ledger.claim_unannounced(0, 8000, 5).await.unwrap(), ["a"]);
    assert!(ledger.claim_unannounced(1, 8001, 5).await.unwrap().is_empty());
}

async fn a_session_that_would_last_too_long_is_not_found(kind: Kind) {
    let site = Site::new(kind).await;
    let (sessions, now) = (site.open().await.sessions(), Timestamp::now().as_millisecond());
    let holder = Holder { name: "oncall".into(), groups: Vec::new(), user: None };
    sessions.open("right", &holder, now + DAY + 2000).await.unwrap();
    sessions.open("ahead", &holder, now + 2 * DAY).await.unwrap();
    assert_eq!(sessions.find("right", now, DAY).await.unwrap(), Some(holder));
    assert_eq!(sessions.find("ahead", now, DAY).await.unwrap(), None);
}

async fn an_entry_that_is_dated_ahead_does_not_stop_retention(kind: Kind) {
    let site = Site::with_entries(kind, 3).await;
    let year = Timestamp::now().strftime("%Y");
    site.sql(&format!(r#"UPDATE audit SET body = REPLACE(body, '"at":"{year}', '"at":"2999') WHERE seq = 2"#)).await;
    site.open().await.prune_audit(Timestamp::now() + SignedDuration::from_secs(1)).await.unwrap();
    let actions: Vec<_> = site.list(Filter::default()).await.into_iter().map(|entry| entry.action).collect();
    assert_eq!(actions, ["sekimori.audit.prune"]);
}

on_both!(
    a_notice_that_is_dated_ahead_is_given,
    a_session_that_would_last_too_long_is_not_found,
    an_entry_that_is_dated_ahead_does_not_stop_retention,
);
