//! Group commit, sharing a file, and failing.

use std::time::Duration;

use sekimori_store::{Event, Filter, Store, StoreError};

use crate::{Site, event};

const BREAK: &str = "CREATE TRIGGER full BEFORE INSERT ON audit BEGIN SELECT RAISE(FAIL, 'disk is full'); END";

async fn until(condition: impl AsyncFn() -> bool) {
    let poll = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), poll).await.unwrap();
}

#[tokio::test]
async fn a_durable_entry_is_on_disk_with_all_before_it() {
    let site = Site::new();
    let store = site.open().await;
    store.audit().append(event("a", "done")).await.unwrap();
    store.audit().append_durably(event("a", "started")).await.unwrap();
    assert_eq!(site.intact_length().await, 2);
}

#[tokio::test]
async fn a_queued_entry_is_committed_unasked() {
    let site = Site::new();
    let store = site.open().await;
    store.audit().append(event("a", "done")).await.unwrap();
    until(async || site.intact_length().await == 1).await;
}

#[tokio::test]
async fn more_entries_than_the_queue_holds_all_arrive() {
    assert_eq!(Site::with_entries(20_000).await.intact_length().await, 20_000);
}

#[tokio::test]
async fn two_writers_make_one_chain() {
    let site = Site::new();
    let write = async |store: Store, agent| {
        for _ in 0..50 {
            store.audit().append(event(agent, "done")).await.unwrap();
            store.audit().append_durably(event(agent, "started")).await.unwrap();
        }
        store.close().await.unwrap();
    };
    tokio::join!(write(site.open().await, "a"), write(site.open().await, "b"));
    assert_eq!(site.intact_length().await, 200);
    assert_eq!(site.list(Filter { agent: Some("a".into()), ..Filter::default() }).await.len(), 100);
}

#[tokio::test]
async fn a_failing_log_refuses_keeps_its_entries_and_recovers() {
    let site = Site::new();
    let store = site.open().await;
    let audit = store.audit();
    site.sql(BREAK).await;

    let queued = audit.append(event("queued", "done"));
    let (queued, durable) = tokio::join!(biased; queued, audit.append_durably(event("write", "started")));
    queued.unwrap();
    assert!(durable.unwrap_err().to_string().contains("disk is full"));
    assert!(audit.check().is_err());
    assert!(audit.append(event("refused", "done")).await.is_err());
    assert!(audit.append_durably(event("refused", "started")).await.is_err());
    let result = Event { call: Some("c1".into()), ..event("in flight", "done") };
    assert!(audit.append(result).await.is_err());

    site.sql("DROP TRIGGER full").await;
    until(async || audit.check().is_ok()).await;
    audit.append_durably(event("later", "started")).await.unwrap();
    let entries = site.list(Filter::default()).await;
    let seen: Vec<_> = entries.iter().map(|e| (e.agent.as_deref().unwrap(), &*e.outcome)).collect();
    let expected = [("queued", "done"), ("write", "failed"), ("in flight", "done"), ("later", "started")];
    assert_eq!(seen, expected);
    assert_eq!(site.intact_length().await, 4);
}

#[tokio::test]
async fn closing_reports_lost_entries_and_ends_appends() {
    let site = Site::new();
    let store = site.open().await;
    site.sql(BREAK).await;
    store.audit().append(event("a", "done")).await.unwrap();
    assert!(matches!(store.close().await, Err(StoreError::Unwritable(_))));
    assert!(matches!(store.audit().append(event("a", "done")).await, Err(StoreError::Closed)));
}

#[tokio::test]
async fn a_store_that_was_removed_is_not_written_to_unseen() {
    let site = Site::new();
    let store = site.open().await;
    std::fs::remove_file(site.path()).unwrap();
    let error = store.audit().append_durably(event("a", "started")).await.unwrap_err();
    assert!(error.to_string().contains("removed or replaced"), "{error}");
}
