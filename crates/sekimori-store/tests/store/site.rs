//! A new, empty place for a store of either kind.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use sekimori_store::{Entry, Filter, History, Location, PostgresUrl, Store, Verdict};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, SqliteConnection};
use tempfile::TempDir;

use crate::event;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Sqlite,
    Postgres,
}

pub(crate) enum Site {
    Sqlite(TempDir),
    /// The URL of a database of its own.
    Postgres(String),
}

pub(crate) fn server() -> String {
    std::env::var("SEKIMORI_TEST_POSTGRES").expect("no PostgreSQL server: run this through scripts/with-postgres")
}

impl Site {
    pub(crate) async fn new(kind: Kind) -> Site {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        if kind == Kind::Sqlite {
            return Site::Sqlite(TempDir::new().unwrap());
        }
        let name = format!("test_{}_{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        Site::Postgres(server()).sql(&format!("CREATE DATABASE {name}")).await;
        Site::Postgres(format!("{}/{name}", server().rsplit_once('/').unwrap().0))
    }

    pub(crate) async fn with_entries(kind: Kind, count: usize) -> Site {
        let site = Site::new(kind).await;
        let store = site.open().await;
        for index in 1..=count {
            let agent = if index % 2 == 0 { "even" } else { "odd" };
            store.audit().append(event(agent, "done")).await.unwrap();
        }
        store.close().await.unwrap();
        site
    }

    pub(crate) fn path(&self) -> PathBuf {
        let Site::Sqlite(folder) = self else { panic!("only SQLite has a file") };
        folder.path().join("state 100%?#/監査.db")
    }

    pub(crate) fn location(&self) -> Location {
        match self {
            Site::Sqlite(_) => Location::Sqlite(self.path()),
            Site::Postgres(url) => Location::Postgres(PostgresUrl::parse(url).unwrap()),
        }
    }

    pub(crate) async fn open(&self) -> Store {
        Store::open(&self.location()).await.unwrap()
    }

    pub(crate) async fn sqlite(&self) -> SqliteConnection {
        SqliteConnection::connect_with(&SqliteConnectOptions::new().filename(self.path())).await.unwrap()
    }

    /// Runs SQL behind the store's back, and returns how many rows it gave.
    pub(crate) async fn sql(&self, sql: &str) -> usize {
        let sql = AssertSqlSafe(sql);
        if let Site::Postgres(url) = self {
            return PgConnection::connect(url).await.unwrap().fetch_all(sql).await.unwrap().len();
        }
        let mut connection = self.sqlite().await;
        let rows = connection.fetch_all(sql).await.unwrap().len();
        connection.close().await.unwrap();
        rows
    }

    pub(crate) async fn list(&self, filter: Filter) -> Vec<Entry> {
        let history = History::open(&self.location()).await.unwrap();
        let mut entries = history.list(filter).await.unwrap();
        let mut found = Vec::new();
        while let Some(entry) = entries.next().await.unwrap() {
            found.push(entry);
        }
        found
    }

    pub(crate) async fn verify(&self, anchor: Option<&str>) -> Verdict {
        History::open(&self.location())
            .await
            .unwrap()
            .verify(&mut sekimori_store::Verifier::new(anchor, false))
            .await
            .unwrap()
    }

    pub(crate) async fn intact_length(&self) -> i64 {
        match self.verify(None).await {
            Verdict::Intact(head) => head.seq,
            Verdict::Broken(found) => panic!("{found}"),
        }
    }
}
