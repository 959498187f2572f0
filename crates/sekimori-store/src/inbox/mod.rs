//! What the inbox keeps. It stores what it is given. Times are Unix milliseconds, from the caller.

mod batch;
mod items;
mod messages;
mod replies;
mod sources;

pub use self::batch::Batch;
pub use self::items::{Counts, ItemRow};
pub use self::messages::MessageRow;
pub use self::replies::{ReplyRow, SwitchRow};
pub use self::sources::{Lease, SourceRow};
use crate::Ledger;
use crate::database::Database;

#[derive(Clone)]
pub struct InboxStore {
    database: Database,
    ledger: Ledger,
}

/// Which part of a list to read.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub offset: usize,
    pub limit: usize,
}

impl InboxStore {
    pub(crate) fn new(database: Database, ledger: Ledger) -> Self {
        Self { database, ledger }
    }
}

/// `$first, …`, for a list of this length.
fn placeholders(first: usize, length: usize) -> String {
    (first..first + length).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ")
}
