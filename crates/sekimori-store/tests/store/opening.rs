//! Creating, migrating and refusing stores.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use sekimori_store::{History, Location, PostgresUrl, Store, StoreError};

use crate::{Kind, Site};

#[tokio::test]
async fn a_new_store_is_private() {
    let site = Site::with_entries(Kind::Sqlite, 0).await;
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&site.path()), mode(site.path().parent().unwrap())), (0o600, 0o700));
    assert_eq!(site.intact_length().await, 0);
}

async fn reading_creates_nothing(kind: Kind) {
    let site = Site::new(kind).await;
    assert!(matches!(History::open(&site.location()).await, Err(StoreError::Missing(_))));
    match &site {
        Site::Sqlite(folder) => assert_eq!(fs::read_dir(folder).unwrap().count(), 0),
        Site::Postgres(_) => assert_eq!(site.sql("SELECT 1 FROM pg_tables WHERE schemaname = 'public'").await, 0),
    }
}

async fn a_store_from_a_newer_release_is_refused(kind: Kind) {
    let site = Site::with_entries(kind, 1).await;
    site.sql("INSERT INTO migrations VALUES (99)").await;
    let location = site.location();
    for error in [Store::open(&location).await.err(), History::open(&location).await.err()] {
        let message = error.unwrap().to_string();
        assert!(message.contains("newer release") && message.contains("99"), "{message}");
    }
}

#[tokio::test]
async fn another_kind_of_file_is_refused_with_the_cause() {
    let site = Site::with_entries(Kind::Sqlite, 0).await;
    fs::write(site.path(), "plain text ".repeat(100)).unwrap();
    let message = Store::open(&site.location()).await.err().unwrap().to_string();
    assert!(message.contains("not a database"), "{message}");
}

async fn several_may_migrate_at_once(kind: Kind) {
    for _ in 0..10 {
        let site = Site::new(kind).await;
        let stores = tokio::join!(site.open(), site.open(), site.open(), site.open());
        stores.3.audit().append_durably(crate::event("a", "done")).await.unwrap();
        assert_eq!(site.intact_length().await, 1);
    }
}

/// The tables that the migrations after the first create, newest first, as their references require.
fn later_tables() -> Vec<String> {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/migrations")).unwrap();
    let files: BTreeSet<_> = folder.map(|entry| entry.unwrap().path()).collect();
    let sql: String = files.iter().skip(1).map(|path| fs::read_to_string(path).unwrap()).collect();
    let created = sql.lines().rev().filter_map(|line| line.strip_prefix("CREATE TABLE "));
    created.map(|rest| rest.split(' ').next().unwrap().to_owned()).collect()
}

async fn a_store_with_only_an_audit_log_gains_the_ledger(kind: Kind) {
    let site = Site::with_entries(kind, 3).await;
    for table in later_tables() {
        site.sql(&format!("DROP TABLE {table}")).await;
    }
    site.sql("DELETE FROM migrations WHERE version > 1").await;
    assert!(!site.open().await.ledger().switch().await.unwrap().stopped);
    assert_eq!(site.intact_length().await, 3);
}

#[tokio::test]
async fn a_password_is_never_shown() {
    let url = crate::site::server().replacen('@', ":SECRET@", 1) + "?dbname=absent&password=SECRET";
    let error = Store::open(&Location::Postgres(PostgresUrl::parse(&url).unwrap())).await.err().unwrap();
    let shown = format!("{error} {error:?}");
    assert!(shown.contains(r#""absent" does not exist"#) && !shown.contains("SECRET"), "{shown}");
    for rest in ["u:1/SECRET@db/x", "u:1?SECRET@db/x", "u:1#SECRET@db/x", "u:SECRET/x", "db/x?sslpassword=SECRET"] {
        assert!(PostgresUrl::parse(&format!("postgres://{rest}")).is_err(), "{rest}");
    }
    assert!(PostgresUrl::parse("postgres:u:SECRET").is_err() && PostgresUrl::parse("mysql://db/x").is_err());
}

on_both!(
    a_store_with_only_an_audit_log_gains_the_ledger,
    reading_creates_nothing,
    a_store_from_a_newer_release_is_refused,
    several_may_migrate_at_once,
);
