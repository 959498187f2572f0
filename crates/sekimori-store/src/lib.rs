//! What the boundary keeps, in a database that several processes may share: the audit log, the ledger of approvals and
//! budgets, locks on records, tasks and approvers' sessions. Other crates keep their own tables here through [`Sql`].

#![warn(missing_docs)]

mod audit;
mod clock;
mod connection;
mod copy;
mod database;
mod dialect;
mod error;
mod keys;
mod ledger;
mod location;
mod locks;
mod migrations;
mod oauth;
mod sessions;
mod sql;
pub mod tasks;

use std::path::Path;

pub use audit::{Audit, Break, Entries, Entry, Event, Export, Filter, Found, Head, History, Search, Verdict, Verifier};
pub use clock::{CLOCK_TOLERANCE, settled_time};
use database::Database;
pub use dialect::{count, without_nul};
pub use error::StoreError;
pub use ledger::{Allowance, Batch, Charge, Committed, Ledger, Listing, NewApproval, Row, Stored, Switch};
pub use location::{Location, PostgresUrl};
pub use locks::{Checkpoint, Claim, Locked, Locks};
pub use oauth::{OAuthRecords, SealedRecord, Shelf};
pub use sessions::{Holder, Sessions};
pub use sql::Sql;

/// An open store. Clones share one connection pool and one audit writer.
#[derive(Clone)]
pub struct Store {
    database: Database,
    audit: Audit,
    ledger: Ledger,
    locks: Locks,
}

impl Store {
    /// Opens the store, creating it for its owner alone if it is missing, and migrates it.
    pub async fn open(location: &Location) -> Result<Store, StoreError> {
        let database = Database::open(location).await?;
        // Later leaps of the clock are measured from this first reading.
        settled_time();
        let audit = Audit::start(database.clone())?;
        let locks = Locks::start(database.clone())?;
        Ok(Store { ledger: Ledger::new(database.clone(), audit.clone()), audit, locks, database })
    }

    /// The writing side of the audit log.
    pub fn audit(&self) -> &Audit {
        &self.audit
    }

    /// The reading side of the audit log. It sees committed entries only.
    pub fn history(&self) -> History {
        History::new(self.database.clone())
    }

    /// Approvals, budgets and the stop switch.
    pub fn ledger(&self) -> Ledger {
        self.ledger.clone()
    }

    /// Locks on records, by which writes take turns.
    pub fn locks(&self) -> &Locks {
        &self.locks
    }

    /// The way for another crate to reach its own tables.
    pub fn sql(&self) -> Sql {
        Sql::new(self.database.clone(), self.ledger())
    }

    /// Tasks, their timelines, and the labels of tasks and agents.
    pub fn tasks(&self) -> tasks::TaskStore {
        tasks::TaskStore::new(self.database.clone(), self.ledger())
    }

    /// Who is signed in to the console.
    pub fn sessions(&self) -> Sessions {
        Sessions::new(self.database.clone())
    }

    /// Commits what is queued and closes the store. An error means that entries were lost.
    pub async fn close(&self) -> Result<(), StoreError> {
        self.close_saving(None).await
    }

    /// Closes the store as [`Store::close`] does, but entries that cannot be committed are saved in `folder`, for
    /// [`Store::add_saved_entries`].
    pub async fn close_saving(&self, folder: Option<&Path>) -> Result<(), StoreError> {
        let (flushed, ()) = tokio::join!(self.audit.close(folder), self.locks.close());
        self.database.close().await;
        flushed
    }
}
