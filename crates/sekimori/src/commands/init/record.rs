//! What `init` has done so far, so that a later run can finish it or undo it. It holds the entries that were taken out
//! of clients, and so their secrets.

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use sekimori_core::Problem;
use sekimori_gateway::{Context, Problems, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::clients::{Client, List, write_whole};

pub(super) const FILE: &str = "secrets/init.json";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Record {
    /// The agent that the config started with. The first list gets it.
    pub(super) agent: String,
    pub(super) upstreams: IndexMap<String, Made>,
    pub(super) places: Vec<Place>,
    /// By the client's file.
    pub(super) backups: IndexMap<String, Backup>,
}

/// An upstream that was made of a client's server.
#[derive(Serialize, Deserialize)]
pub(super) struct Made {
    /// Servers with the same digest are the same, whichever client lists them.
    pub(super) digest: String,
    /// The files of secrets that were copied for it.
    pub(super) secrets: Vec<String>,
}

/// One list of one client.
#[derive(Serialize, Deserialize)]
pub(super) struct Place {
    pub(super) client: Client,
    pub(super) file: PathBuf,
    pub(super) keys: Vec<String>,
    pub(super) agent: String,
    /// The agent's token, in the config's folder.
    pub(super) token: String,
    /// What Sekimori is called in this list.
    pub(super) entry: String,
    /// The upstreams that the agent has been given.
    pub(super) upstreams: Vec<String>,
    /// The servers that were taken out of the list, by their name there.
    pub(super) moved: IndexMap<String, Moved>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Moved {
    pub(super) upstream: String,
    pub(super) entry: Value,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Backup {
    /// The copy from before the first change, in the config's folder.
    pub(super) file: String,
    /// The digest of the client's file as `init` left it. `None` once someone else is known to have changed it.
    pub(super) written: Option<String>,
}

impl Record {
    /// `None` if there is no config yet.
    pub(super) fn read(config: &Path) -> Result<Option<Record>> {
        let path = config.with_file_name(FILE);
        match (config.symlink_metadata().is_ok(), path.exists()) {
            (false, _) => Ok(None),
            (true, false) => {
                let problem = Problem::new(format!("{} exists already, so nothing was written", config.display()));
                Err(problem.hint("name a config in a new folder with `-c FILE`").into())
            }
            (true, true) => {
                let text = fs::read_to_string(&path).context(format!("cannot read {}", path.display()))?;
                // The parser's own words could quote a credential.
                serde_json::from_str(&text).map_err(|_| Problems::one(format!("{} is damaged", path.display())))
            }
        }
    }

    pub(super) fn text(&self) -> Result<String> {
        serde_json::to_string_pretty(self).context("cannot note what was done")
    }

    pub(super) fn save(&self, config: &Path) -> Result<()> {
        write_whole(&config.with_file_name(FILE), &self.text()?)
    }

    pub(super) fn place(&mut self, file: &Path, list: &List) -> Option<&mut Place> {
        self.places.iter_mut().find(|place| place.is(file, list))
    }
}

impl Place {
    pub(super) fn is(&self, file: &Path, list: &List) -> bool {
        self.keys == list.keys && real(file) == self.file
    }
}

/// One name for a file, however it was reached.
pub(super) fn real(file: &Path) -> PathBuf {
    file.canonicalize().unwrap_or(file.to_owned())
}
