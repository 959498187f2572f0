//! Notices when the operator's files have changed, for a process that reloads by itself.

use std::fs;
use std::path::{Component, Path};
use std::sync::Arc;
use std::time::Duration;

use sekimori_core::Source;
use tokio::task::block_in_place;
use tokio::time::sleep;

use crate::Gateway;
use crate::config::Config;
use crate::pins::Pins;

/// How often the files are looked at.
pub(crate) const POLL: Duration = Duration::from_secs(1);

/// What the files held at one moment. A part that cannot be read is `None`.
#[derive(Clone, PartialEq)]
struct Files {
    config: Option<String>,
    /// The connectors, the policies and their candidates.
    rules: Option<Vec<String>>,
    /// Secrets and certificates.
    credentials: Vec<Option<Vec<u8>>>,
    lock: Option<Vec<u8>>,
}

/// The config that loaded last, and what its files held before they were loaded.
pub(crate) struct Watched {
    config: Arc<Config>,
    known: Files,
}

impl Files {
    /// Contents are compared, as two edits can leave a file with the same size and time.
    fn read(config: &Config) -> Files {
        let rules = Pins::load(config).and_then(|pins| {
            let candidate = pins.candidate(config)?.map(|it| it.texts()).unwrap_or_default();
            Ok([pins.texts(), candidate].concat())
        });
        let text = fs::read_to_string(&config.path).map(|text| Source::new("", text).text().to_owned());
        // Reading a pipe would take the secret out of it.
        let read = |path: &Path| path.is_file().then(|| fs::read(path).ok())?;
        let credentials = config.credential_files().map(read).collect();
        Files { config: text.ok(), rules: rules.ok(), credentials, lock: fs::read(&config.lock).ok() }
    }
}

impl Watched {
    /// Begins before a gateway starts on `config`, so that an edit made during the start counts as a change.
    pub(crate) fn about_to_load(config: &Arc<Config>) -> Self {
        Self {
            known: Files { config: Some(config.source.text().to_owned()), ..Files::read(config) },
            config: config.clone(),
        }
    }

    /// Whether the files differ from those that were loaded. `gateway` is the one in force, if that came of them.
    pub(crate) fn has_changed(&mut self, gateway: Option<&Gateway>) -> bool {
        let found = Files::read(&self.config);
        if found == self.known {
            return false;
        }
        let is_only_lock = Files { lock: self.known.lock.clone(), ..found.clone() } == self.known;
        self.known = found;
        // The gateway writes the lock itself when it first sees an upstream, and has those pins in force already.
        let Some(gateway) = gateway.filter(|_| is_only_lock) else { return true };
        let on_disk = Pins::load(&self.config).and_then(|pins| pins.preview(pins.read()?));
        !on_disk.is_ok_and(|it| it.version() == gateway.engine.rulebook().version())
    }

    /// Waits until the files have changed, and have then stood still for one look, so that no half-made edit is loaded.
    pub(crate) async fn settled_change(&mut self, gateway: &Gateway) {
        let mut has_changed = false;
        loop {
            sleep(POLL).await;
            match block_in_place(|| self.has_changed(Some(gateway))) {
                true => has_changed = true,
                false if has_changed => return,
                false => {}
            }
        }
    }
}

/// Whether any of the files is one that Kubernetes has mounted. Those lead into a folder whose name starts with `..`,
/// are replaced all at once, and come with no signal.
pub(crate) fn has_mounted_files(config: &Config) -> bool {
    let is_versioned = |part: Component<'_>| part.as_os_str().as_encoded_bytes().starts_with(b"..");
    let files = [&config.path].into_iter().chain(&config.files).chain(&config.secret_files);
    files.filter_map(|path| path.canonicalize().ok()).any(|path| path.components().any(is_versioned))
}
