//! Creating, migrating and refusing stores.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use sekimori_store::{History, Store, StoreError};

use crate::Site;

#[tokio::test]
async fn a_new_store_is_private() {
    let site = Site::with_entries(0).await;
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&site.path()), mode(site.path().parent().unwrap())), (0o600, 0o700));
    assert_eq!(site.intact_length().await, 0);
}

#[tokio::test]
async fn reading_creates_nothing() {
    let site = Site::new();
    assert!(matches!(History::open(&site.location()).await, Err(StoreError::Missing(_))));
    assert_eq!(fs::read_dir(site.0.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn a_store_from_a_newer_release_is_refused() {
    let site = Site::with_entries(1).await;
    site.sql("INSERT INTO migrations VALUES (99)").await;
    let location = site.location();
    for error in [Store::open(&location).await.err(), History::open(&location).await.err()] {
        let message = error.unwrap().to_string();
        assert!(message.contains("newer release") && message.contains("99"), "{message}");
    }
}

#[tokio::test]
async fn another_kind_of_file_is_refused_with_the_cause() {
    let site = Site::with_entries(0).await;
    fs::write(site.path(), "plain text ".repeat(100)).unwrap();
    let message = Store::open(&site.location()).await.err().unwrap().to_string();
    assert!(message.contains("not a database"), "{message}");
}

#[tokio::test]
async fn several_may_migrate_at_once() {
    for _ in 0..10 {
        let site = Site::new();
        let stores = tokio::join!(site.open(), site.open(), site.open(), site.open());
        stores.3.audit().append_durably(crate::event("a", "done")).await.unwrap();
        assert_eq!(site.intact_length().await, 1);
    }
}
