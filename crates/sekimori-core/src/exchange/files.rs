//! The `path` look-up: the questions that the engine answers from this machine's files, and the records
//! that its answers make.

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use unicode_normalization::UnicodeNormalization;

use super::Request;
use crate::connector::RecordType;
use crate::fault::Fault;
use crate::json::Json;
use crate::record::Record;
use crate::response::Answer;
use crate::setup::Limits;

/// Questions about files, which count only inside the folders that the upstream serves.
#[derive(Debug)]
pub struct FileLookup {
    pub(super) roots: Request,
    pub(super) queries: Vec<FileQuery>,
    pub(super) limits: Limits,
}

impl FileLookup {
    /// The call that lists the upstream's folders. Nothing outside them is found.
    pub fn request(&self) -> &Request {
        &self.roots
    }

    /// The folders in the answer to [`Self::request`].
    pub fn roots(&self, answer: Answer<'_>) -> Result<Vec<String>, Fault> {
        if answer.is_error {
            return Err(Fault::Refused);
        }
        Ok(answer.text(self.limits.depth)?.lines().filter(|line| line.starts_with('/')).map(str::to_owned).collect())
    }

    /// The most files that a move may take. [`FileQuery::Below`] stops after one more, which shows that it is cut short.
    pub fn most_below(&self) -> usize {
        self.limits.lookups
    }

    /// The questions.
    pub fn into_queries(self) -> Vec<FileQuery> {
        self.queries
    }
}

/// A question about files. Each variant says which [`FileFacts`] answer it, and in what order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FileQuery {
    /// Where a path leads, whether or not anything is there; then each missing folder above that; then each link
    /// that was followed on the way, where it stands.
    Resolve(String),
    /// A folder's entry where it stands; then, if it is a link, what it leads to.
    Entry(String),
    /// The absolute paths in a text that has one to a line, although a name can hold a line break.
    Lines(String),
    /// A resolved path itself; then, if it is a folder, everything inside at any depth.
    Below(String),
    /// A path as it is spelt, made absolute, as if nothing were there. No link is followed.
    Spelt(String),
    /// A resolved path, with the file's [text](FileState::Text).
    Text(String),
}

/// What is at a path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileFacts {
    /// The absolute path, spelt as on the disk.
    pub path: String,
    /// `None` if nothing is there.
    pub state: Option<FileState>,
}

/// What kind of thing is at a path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FileState {
    /// A folder. Its size and time tell of the files in it, hidden ones too, so they are not recorded.
    Folder,
    /// Anything else.
    File {
        /// Its length in bytes.
        size: u64,
        /// When it was last changed, if the disk says.
        modified: Option<Timestamp>,
    },
    /// A file with this text. Only [`FileQuery::Text`] gives it.
    Text(String),
}

impl FileFacts {
    pub(super) fn as_folder(&self) -> Self {
        Self { path: self.path.clone(), state: Some(FileState::Folder) }
    }
}

/// The record that rules judge for a file.
pub(crate) fn file_record(kind: &RecordType, facts: &FileFacts) -> Record<'static> {
    // Rules see one spelling of a name, whichever Unicode form the disk holds.
    let path: String = facts.path.nfc().collect();
    let name = path.rsplit('/').next();
    let object = match &facts.state {
        None => json!({ "path": path, "name": name }),
        Some(FileState::Text(_)) => json!({ "path": path, "name": name, "type": "file" }),
        Some(FileState::Folder) => json!({ "path": path, "name": name, "type": "directory" }),
        Some(FileState::File { size, modified }) => {
            let modified = modified.map(|time| time.to_string());
            json!({ "path": path, "name": name, "type": "file", "size": size, "modified": modified })
        }
    };
    Record::decode(Json::from(&object), kind, false, &IndexMap::new()).unwrap_or_else(|| Record::unknown(kind))
}
