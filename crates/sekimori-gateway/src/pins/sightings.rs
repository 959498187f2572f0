//! Tools that a server has offered only in the middle of a session, as after a call that enables them. `pin` starts a
//! fresh session and would never see them, so a gateway leaves their definitions beside the upstream's private log.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::NamedTempFile;

use super::lock::tool_name;

/// A server that makes names up all the time must not fill the disk.
const MOST: usize = 1000;

/// The file of one upstream.
#[derive(Clone)]
pub struct Sightings(PathBuf);

impl Sightings {
    pub(crate) fn beside(log: &Path) -> Self {
        Self(log.with_extension("tools.json"))
    }

    /// The latest definition of each tool. A file that is missing or damaged has none, as the next sighting mends it.
    pub fn read(&self) -> Vec<Value> {
        fs::read(&self.0).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    pub(crate) fn add(&self, tools: &[Value]) -> io::Result<()> {
        let known = self.read();
        let by_name: BTreeMap<_, _> = known.iter().chain(tools).map(|tool| (tool_name(tool), tool)).collect();
        let mut draft = NamedTempFile::new_in(self.0.with_file_name("."))?;
        draft.write_all(&serde_json::to_vec(&by_name.into_values().take(MOST).collect::<Vec<_>>())?)?;
        draft.persist(&self.0)?;
        Ok(())
    }
}
