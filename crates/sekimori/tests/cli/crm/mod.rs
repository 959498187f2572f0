//! A small CRM that speaks MCP over HTTP and does whatever it is asked, with a connector and
//! policies that suit it under the upstream name `crm`.

mod records;
mod server;
mod tools;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use records::Records;

pub(crate) const CONNECTOR: &str = include_str!("connector.toml");
pub(crate) const OWNER_POLICY: &str = include_str!("owner.cedar");
pub(crate) const ASSISTANT_POLICY: &str = include_str!("assistant.cedar");

/// A running CRM with fresh sample data. Dropping it closes its listener.
pub(crate) struct Crm {
    backend: Arc<Backend>,
    server: JoinHandle<()>,
}

struct Backend {
    authorization: String,
    tools: Mutex<Vec<Value>>,
    records: Mutex<Records>,
}

impl Crm {
    /// Serves `/mcp` to clients that send `key` as their bearer token.
    pub(crate) fn serve(listener: TcpListener, key: &str) -> Crm {
        let backend = Arc::new(Backend {
            authorization: format!("Bearer {key}"),
            tools: Mutex::new(tools::definitions()),
            records: Mutex::new(Records::sample()),
        });
        Crm { server: tokio::spawn(server::run(listener, backend.clone())), backend }
    }

    /// Empties the CRM's own log of what it has changed.
    pub(crate) fn take_changes(&self) -> Vec<String> {
        lock(&self.backend.records).changes.drain(..).collect()
    }

    /// Changes the tool definitions, as an upgrade of a real server might.
    pub(crate) fn redefine(&self, change: impl FnOnce(&mut Vec<Value>)) {
        change(&mut lock(&self.backend.tools));
    }
}

impl Drop for Crm {
    fn drop(&mut self) {
        self.server.abort();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
