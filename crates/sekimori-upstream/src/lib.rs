//! Clients for the services behind the boundary: MCP on stdio and over HTTP, in both protocol eras, and REST.
//! They hold the credentials and no policy, send each write at most once, and say how far a failed call got.
//!
//! [`Upstream::start`] turns [`Settings`] into a supervised upstream, whose calls go through a [`Session`]. Another
//! crate can add a protocol as an [`adapter`].

#![warn(missing_docs)]

pub mod adapter;
mod backend;
mod catalog;
mod failure;
mod file_lock;
mod handshake;
mod incoming;
mod link;
mod local_files;
mod log;
mod oauth;
mod old_sse;
mod outages;
mod outgoing;
mod progress;
mod reach;
mod rest;
mod secrets;
mod sent_files;
mod session;
mod sessions;
mod settings;
mod signals;
mod stdio;
mod streamable;
mod supervised;
mod supervisor;
mod transport;
mod turns;
mod upstream;
mod web;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use adapter::{Adapter, CustomAdapterSettings, RestAdapterSettings};
pub use failure::{Delivery, Failure, FailureKind};
pub use log::PrivateLog;
pub use oauth::{Account, Accounts, Callback, ClientAuth, Grant, KeySource, OAuth, Owner, RefreshToken, Vault};
pub use outages::Outages;
pub use reach::reach;
pub use rest::{RestCall, RestClient, RestResponse};
use sekimori_core::ToolReply;
pub use session::Session;
pub use sessions::{Client, Seat};
pub use settings::{Extras, Settings, Sharing, StartError};
pub use transport::Transport;
pub use turns::{Access, Turn};
pub use upstream::Upstream;

/// No critical section in this crate can leave its data half changed, so poison is ignored.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
