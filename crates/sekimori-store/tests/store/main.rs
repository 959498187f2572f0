//! The store, on real SQLite files.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::indexing_slicing)]

mod chain;
mod opening;
mod writing;

use sekimori_store::{Entry, Event, Filter, History, Location, Store, Verdict};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, Connection, Executor, SqliteConnection};
use tempfile::TempDir;

struct Site(TempDir);

impl Site {
    fn new() -> Site {
        Site(TempDir::new().unwrap())
    }

    fn path(&self) -> std::path::PathBuf {
        self.0.path().join("state 100%?#/監査.db")
    }

    fn location(&self) -> Location {
        Location::Sqlite(self.path())
    }

    async fn open(&self) -> Store {
        Store::open(&self.location()).await.unwrap()
    }

    async fn with_entries(count: usize) -> Site {
        let site = Site::new();
        let store = site.open().await;
        for index in 1..=count {
            let agent = if index % 2 == 0 { "even" } else { "odd" };
            store.audit().append(event(agent, "done")).await.unwrap();
        }
        store.close().await.unwrap();
        site
    }

    /// Changes the file behind the store's back.
    async fn sql(&self, sql: &str) {
        let options = SqliteConnectOptions::new().filename(self.path());
        let mut connection = SqliteConnection::connect_with(&options).await.unwrap();
        connection.execute(AssertSqlSafe(sql)).await.unwrap();
        connection.close().await.unwrap();
    }

    async fn list(&self, filter: Filter) -> Vec<Entry> {
        let history = History::open(&self.location()).await.unwrap();
        let mut entries = history.list(filter).await.unwrap();
        let mut found = Vec::new();
        while let Some(entry) = entries.next().await.unwrap() {
            found.push(entry);
        }
        found
    }

    async fn verify(&self, anchor: Option<&str>) -> Verdict {
        History::open(&self.location()).await.unwrap().verify(anchor).await.unwrap()
    }

    async fn intact_length(&self) -> i64 {
        match self.verify(None).await {
            Verdict::Intact(head) => head.seq,
            Verdict::Broken(found) => panic!("{found}"),
        }
    }
}

fn event(agent: &str, outcome: &'static str) -> Event {
    Event {
        agent: Some(agent.into()),
        action: "crm.get_customer".into(),
        outcome,
        rules: vec!["read-own-region".into()],
        transformed: vec!["strip Customer.email".into()],
        ..Event::default()
    }
}
