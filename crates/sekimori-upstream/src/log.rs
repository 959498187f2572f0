//! The private log: the one place where an upstream's own text is kept for the operator.

use std::{
    fs::{self, DirBuilder, File, OpenOptions, Permissions},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    path::PathBuf,
    sync::Mutex,
};

use memchr::memmem;
use secrecy::{ExposeSecret, SecretString};

use crate::{Settings, StartError, Transport, lock};

const FILE_BYTES: u64 = 4 << 20;
const ENTRY_BYTES: usize = 8 << 10;
/// Scrubbing a value such as `1` would shred the log and hide nothing.
const SHORTEST_SECRET: usize = 4;

pub(crate) struct PrivateLog {
    path: PathBuf,
    secrets: Vec<SecretString>,
    writing: Mutex<()>,
}

impl PrivateLog {
    pub(crate) fn open(settings: &Settings) -> Result<Self, StartError> {
        let path = settings.log.clone();
        let log = Self { path, secrets: secrets(&settings.transport), writing: Mutex::new(()) };
        match log.create() {
            Ok(()) => Ok(log),
            Err(reason) => Err(StartError::Log { path: log.path, reason }),
        }
    }

    /// Appends one line. A log that cannot be written must not fail a call, so errors are dropped.
    pub(crate) fn note(&self, what: &str, detail: &[u8]) {
        let mut entry = format!("{:.3} {what}: ", jiff::Timestamp::now()).into_bytes();
        self.scrub(detail, &mut entry);
        entry.push(b'\n');
        let _ = self.append(&entry);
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
        for (&byte, hidden) in detail.iter().zip(self.secret_positions(detail)) {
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

    /// For each byte that fits in an entry, whether it is part of a secret.
    fn secret_positions(&self, detail: &[u8]) -> Vec<bool> {
        let mut hidden = vec![false; detail.len().min(ENTRY_BYTES)];
        for secret in self.secrets.iter().map(|secret| secret.expose_secret()) {
            // Looking past the cut catches a secret that straddles it.
            let window = detail.get(..ENTRY_BYTES + secret.len()).unwrap_or(detail);
            for start in memmem::find_iter(window, secret) {
                hidden.iter_mut().skip(start).take(secret.len()).for_each(|byte| *byte = true);
            }
        }
        hidden
    }
}

/// The configured values in the forms in which an upstream may repeat them: line by line, escaped
/// as JSON, and for a header such as `Bearer abc` the credential alone.
fn secrets(transport: &Transport) -> Vec<SecretString> {
    let values: Vec<&str> = match transport {
        Transport::Stdio { env, .. } => env.iter().flat_map(|(_, value)| value.expose_secret().lines()).collect(),
        Transport::Http { url, headers, .. } => headers
            .iter()
            .map(|(_, value)| value.expose_secret())
            .flat_map(|value| [value, value.rsplit(' ').next().unwrap_or(value)])
            .chain(url.query().into_iter().flat_map(query_values))
            .collect(),
    };
    let long_enough = values.into_iter().filter(|value| value.len() >= SHORTEST_SECRET);
    let mut forms: Vec<String> = long_enough.flat_map(|value| [value.to_owned(), json_escaped(value)]).collect();
    forms.dedup();
    forms.into_iter().map(SecretString::from).collect()
}

fn query_values(query: &str) -> impl Iterator<Item = &str> {
    query.split('&').map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value))
}

fn json_escaped(value: &str) -> String {
    let quoted = serde_json::Value::from(value).to_string();
    quoted.get(1..quoted.len() - 1).unwrap_or(value).to_owned()
}
