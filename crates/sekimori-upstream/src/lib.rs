//! Clients for the MCP servers behind the boundary, on stdio and Streamable HTTP, in both protocol
//! eras. They hold no policy, send each call at most once, and say how far a failed call got.

mod catalog;
mod failure;
mod handshake;
mod incoming;
mod link;
mod log;
mod outgoing;
mod session;
mod settings;
mod signals;
mod stdio;
mod streamable;
mod supervisor;
mod upstream;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use failure::{Delivery, Failure, FailureKind};
pub use session::{Session, ToolReply};
pub use settings::{Settings, StartError, Transport};
pub use upstream::Upstream;

/// No critical section in this crate can leave its data half changed, so poison is ignored.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
