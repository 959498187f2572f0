//! Encrypts a position in a listing into a cursor. An upstream's own cursor would show how many rows were passed over.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305, XNonce};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

/// Positions are padded to a multiple of this.
const BLOCK: usize = 128;
/// Room for a position, and for an upstream's cursor that does not grow with the query.
const LEAST_ROOM: usize = 384;
const NONCE: usize = 24;

/// What one call encrypts its cursor with.
#[derive(Clone)]
pub struct SealKey {
    /// The key, which is the same for all calls and replicas.
    pub secret: [u8; 32],
    /// A random value that is new for each call. A cursor that stayed the same would show when hidden rows had not
    /// changed.
    pub nonce: [u8; NONCE],
}

impl SealKey {
    /// The key for one user's cursors. An upstream's cursor can name a result that was made in that user's account.
    pub fn for_user(self, name: &str) -> Self {
        Self { secret: Sha256::new().chain_update(self.secret).chain_update(name).finalize().into(), ..self }
    }
}

impl std::fmt::Debug for SealKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("SealKey")
    }
}

/// Where in the upstream's pages a listing goes on. This is what a sealed cursor holds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PagePosition {
    /// The upstream's cursor for the page. It is null for the first page, and if the upstream has no cursors.
    pub(crate) page: Value,
    /// The upstream's offset of the page, or for numbered pages how many come before it.
    pub(crate) at: usize,
    /// The length asked for, which stays the same, as some cursors are page numbers.
    pub(crate) length: Option<usize>,
    /// The rows of that page that have been dealt with.
    pub(crate) seen: usize,
    /// A digest of the filters that the rules added to the request. Under others, the same position is at another row.
    pub(crate) filters: Option<String>,
}

/// Seals and opens the cursors of one agent's one query.
#[derive(Clone, Debug)]
pub(crate) struct Seal {
    pub(super) key: SealKey,
    /// A digest of the query.
    pub(super) query: String,
    /// The length of the query that the upstream is sent, which its own cursor may embed.
    pub(super) query_length: usize,
}

impl Seal {
    pub(crate) fn close(&self, position: &PagePosition) -> Option<String> {
        let mut plain = serde_json::to_vec(position).ok()?;
        // Whether the position holds an upstream's cursor depends on hidden rows, so there is always room for one.
        let room = LEAST_ROOM.saturating_add(self.query_length.saturating_mul(2));
        plain.resize(plain.len().max(room).next_multiple_of(BLOCK), b' ');
        let nonce = XNonce::from(self.key.nonce);
        let sealed = self.cipher().encrypt(&nonce, Payload { msg: &plain, aad: self.query.as_bytes() }).ok()?;
        Some(URL_SAFE_NO_PAD.encode([&nonce[..], &sealed].concat()))
    }

    pub(super) fn open(&self, cursor: &str) -> Option<PagePosition> {
        let bytes = URL_SAFE_NO_PAD.decode(cursor).ok()?;
        let (nonce, sealed) = bytes.split_at_checked(NONCE)?;
        let payload = Payload { msg: sealed, aad: self.query.as_bytes() };
        serde_json::from_slice(&self.cipher().decrypt(&XNonce::try_from(nonce).ok()?, payload).ok()?).ok()
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(&self.key.secret.into())
    }
}
