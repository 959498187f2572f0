//! The private log: the one place where an upstream's own text is kept for the operator.

use std::{
    fs::{self, DirBuilder, File, OpenOptions, Permissions},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    path::PathBuf,
    sync::Mutex,
};

use crate::{Settings, StartError, lock, secrets::Secrets};

const FILE_BYTES: u64 = 4 << 20;
const ENTRY_BYTES: usize = 8 << 10;

/// An upstream's private log. It is scrubbed of the configured secrets, and rotated.
pub struct PrivateLog {
    path: PathBuf,
    secrets: Secrets,
    writing: Mutex<()>,
}

impl PrivateLog {
    pub(crate) fn open(settings: &Settings) -> Result<Self, StartError> {
        let path = settings.log.clone();
        let log = Self { path, secrets: Secrets::of(settings), writing: Mutex::new(()) };
        match log.create() {
            Ok(()) => Ok(log),
            Err(reason) => Err(StartError::Log { path: log.path, reason }),
        }
    }

    /// Appends one line. A log that cannot be written must not fail a call, so errors are dropped.
    pub fn note(&self, what: &str, detail: &[u8]) {
        let mut entry = format!("{:.3} {what}: ", jiff::Timestamp::now()).into_bytes();
        self.scrub(detail, &mut entry);
        entry.push(b'\n');
        let _ = self.append(&entry);
    }

    /// An error's words as they may go on to shaping. An upstream can quote the credential that it was sent.
    pub(crate) fn without_secrets(&self, words: &[u8]) -> String {
        let mut kept = Vec::new();
        let mut hiding = false;
        for (&byte, hidden) in words.iter().zip(self.secrets.positions(words, words.len())) {
            match (hidden, hiding) {
                (true, true) => {}
                (true, false) => kept.extend_from_slice(b"[secret]"),
                (false, _) => kept.push(byte),
            }
            hiding = hidden;
        }
        String::from_utf8_lossy(&kept).into_owned()
    }

    /// Keeps a token that was not in the settings out of later entries.
    pub(crate) fn hide(&self, token: &str) {
        self.secrets.learn(token);
    }

    fn create(&self) -> io::Result<()> {
        if let Some(folder) = self.path.parent() {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        }
        self.file()?.set_permissions(Permissions::from_mode(0o600))
    }

    /// Opened for each entry, because several processes may share the log and rotate it.
    fn file(&self) -> io::Result<File> {
        OpenOptions::new().append(true).create(true).mode(0o600).open(&self.path)
    }

    fn append(&self, entry: &[u8]) -> io::Result<()> {
        let _writing = lock(&self.writing);
        let mut file = self.file()?;
        if file.metadata()?.len() + entry.len() as u64 > FILE_BYTES {
            fs::rename(&self.path, self.path.with_added_extension("1"))?;
            file = self.file()?;
        }
        file.write_all(entry)
    }

    /// Copies the start of `detail` without secrets, and with control characters escaped.
    fn scrub(&self, detail: &[u8], entry: &mut Vec<u8>) {
        let mut hiding = false;
        for (&byte, hidden) in detail.iter().zip(self.secrets.positions(detail, ENTRY_BYTES)) {
            match (hidden, hiding) {
                (true, true) => {}
                (true, false) => entry.extend_from_slice(b"[secret]"),
                _ if byte.is_ascii_control() => entry.extend(byte.escape_ascii()),
                _ => entry.push(byte),
            }
            hiding = hidden;
        }
        if detail.len() > ENTRY_BYTES {
            entry.extend_from_slice(b" [cut]");
        }
    }
}
