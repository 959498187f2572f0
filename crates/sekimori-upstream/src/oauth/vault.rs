//! Encrypts OAuth's records on their way into the store, under a key that is kept outside it. The store and the key
//! are opened when they are first needed, since most upstreams never need them.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305, XNonce};
use secrecy::{ExposeSecret, SecretString};
use sekimori_store::{Location, OAuthRecords, Store, StoreError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use tokio::sync::OnceCell;

use super::http::unusable;
use crate::Failure;

const NONCE_BYTES: usize = 24;

/// Where the key comes from.
#[derive(Clone)]
pub enum KeySource {
    /// The config gives it.
    Given(SecretString),
    /// It is in this file, which is made on first use.
    File(PathBuf),
    /// There is none, for this reason.
    Missing(String),
}

/// The store and the key. Clones share them.
#[derive(Clone)]
pub struct Vault {
    /// The error says why the store's place is not known.
    location: Result<Location, String>,
    store: Arc<OnceCell<Store>>,
    /// Whether the store is another's to close.
    is_lent: bool,
    key: KeySource,
    cipher: Arc<OnceCell<XChaCha20Poly1305>>,
}

impl Default for Vault {
    /// A vault that keeps nothing, for an upstream without accounts.
    fn default() -> Self {
        let reason = "no accounts are kept for this upstream";
        Self::new(Err(reason.to_owned()), KeySource::Missing(reason.to_owned()))
    }
}

impl Vault {
    /// A vault that opens nothing yet.
    pub fn new(location: Result<Location, String>, key: KeySource) -> Self {
        Self { location, store: Arc::default(), is_lent: false, key, cipher: Arc::default() }
    }

    /// The same vault, in a store that is open already.
    pub fn in_store(self, store: Store) -> Self {
        Self { store: Arc::new(OnceCell::new_with(Some(store))), is_lent: true, ..self }
    }

    /// Whether both have the same key.
    pub fn is_same(&self, other: &Self) -> bool {
        match (&self.key, &other.key) {
            (KeySource::Given(own), KeySource::Given(other)) => own.expose_secret() == other.expose_secret(),
            (KeySource::File(own), KeySource::File(other)) => own == other,
            (KeySource::Missing(_), KeySource::Missing(_)) => true,
            _ => false,
        }
    }

    /// Closes the store, if this vault opened it.
    pub(crate) async fn close(&self) {
        if let Some(store) = self.store.get().filter(|_| !self.is_lent) {
            // Its audit entries are committed with their changes, so none can be lost here.
            store.close().await.ok();
        }
    }

    pub(super) async fn records(&self) -> Result<OAuthRecords, Failure> {
        let open = async || Ok::<_, Failure>(Store::open(&self.location.clone().map_err(unusable)?).await?);
        Ok(Box::pin(self.store.get_or_try_init(open)).await?.oauth_records())
    }

    /// `place` is bound to the text, so that a record which is copied to another's place does not open there.
    pub(super) async fn seal(&self, value: &impl Serialize, place: &str) -> Result<String, Failure> {
        let plain = serde_json::to_vec(value).map_err(|_| unusable("a record cannot be written"))?;
        let nonce = random::<NONCE_BYTES>()?;
        let sealed = self.cipher().await?.encrypt(&nonce.into(), Payload { msg: &plain, aad: place.as_bytes() });
        Ok(hex::encode([&nonce[..], &sealed.map_err(|_| unusable("a record cannot be encrypted"))?].concat()))
    }

    /// `None` if it was sealed under another key, or for another place.
    pub(super) async fn open<T: DeserializeOwned>(&self, sealed: &str, place: &str) -> Result<Option<T>, Failure> {
        let cipher = self.cipher().await?;
        let open = || {
            let bytes = hex::decode(sealed).ok()?;
            let (nonce, sealed) = bytes.split_at_checked(NONCE_BYTES)?;
            let plain = cipher.decrypt(&XNonce::try_from(nonce).ok()?, Payload { msg: sealed, aad: place.as_bytes() });
            serde_json::from_slice(&plain.ok()?).ok()
        };
        Ok(open())
    }

    async fn cipher(&self) -> Result<&XChaCha20Poly1305, Failure> {
        let load = async || {
            let key = match &self.key {
                KeySource::Given(key) => key.clone(),
                KeySource::File(path) => read_or_make(path)?,
                KeySource::Missing(why) => return Err(unusable(why.clone())),
            };
            let key: [u8; 32] = Sha256::digest(key.expose_secret()).into();
            Ok(XChaCha20Poly1305::new(&key.into()))
        };
        self.cipher.get_or_try_init(load).await
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        unusable(error.to_string())
    }
}

pub(super) fn random<const BYTES: usize>() -> Result<[u8; BYTES], Failure> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(|_| unusable("the system gives no random numbers"))?;
    Ok(bytes)
}

/// Of several processes that make the key at once, one wins, and all read what that one wrote.
fn read_or_make(path: &Path) -> Result<SecretString, Failure> {
    let fresh = hex::encode(random::<32>()?);
    let read = || {
        if !path.try_exists()? {
            let folder = path.with_file_name(".");
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            let mut draft = NamedTempFile::new_in(&folder)?;
            writeln!(draft, "{fresh}")?;
            draft.as_file().sync_all()?;
            match draft.persist_noclobber(path) {
                Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => return Err(lost.error),
                _ => fs::File::open(folder)?.sync_all()?,
            }
        }
        fs::read_to_string(path)
    };
    match read() {
        Ok(text) if !text.trim().is_empty() => Ok(text.trim().into()),
        Ok(_) => Err(unusable(format!("the key in {} is empty", path.display()))),
        Err(error) => Err(unusable(format!("cannot use the key in {}: {error}", path.display()))),
    }
}
