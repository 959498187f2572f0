//! Signed checkpoints of the audit log's head. Whoever can write to the store cannot make one, so one that is kept
//! elsewhere exposes a log that was rewritten or shortened.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{PrivatePkcs8KeyDer, SubjectPublicKeyInfoDer};
use sekimori_core::Problem;
use sekimori_store::Entry;
use serde::{Deserialize, Serialize};

use crate::problems::{Context, Problems, Result};

/// What comes before the 32 bytes of an Ed25519 public key in DER.
const PUBLIC_KEY_HEADER: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";

#[derive(Deserialize, Serialize)]
pub(crate) struct Checkpoint {
    pub(crate) seq: i64,
    pub(crate) hash: String,
    /// The entry's own time, which tells whether retention may have removed it.
    pub(crate) at: Timestamp,
    signature: String,
}

pub(crate) struct Signer(Ed25519KeyPair);

pub(crate) struct PublicKey(Vec<u8>);

impl Checkpoint {
    fn message(&self) -> String {
        format!("sekimori-checkpoint-1 {} {} {}", self.seq, self.hash, self.at)
    }

    /// One write, so that processes can share the file.
    pub(crate) fn append_to(&self, path: &Path) -> Result<()> {
        let append = || {
            let mut file = OpenOptions::new().create(true).append(true).open(path)?;
            let (length, line) = (file.metadata()?.len(), serde_json::to_string(self)? + "\n");
            // Half a line, as a full disk leaves, would spoil the file.
            file.write_all(line.as_bytes()).inspect_err(|_| drop(file.set_len(length)))?;
            file.sync_data()
        };
        append().context(format!("cannot write {}", path.display()))
    }

    /// Fails unless there is one, and each is signed by one of the keys.
    pub(crate) fn read_all(path: &Path, keys: &[PublicKey]) -> Result<Vec<Checkpoint>> {
        let name = path.display();
        let text = fs::read_to_string(path).context(format!("cannot read {name}"))?;
        let read = |(line, number): (&str, usize)| {
            let found: Checkpoint = serde_json::from_str(line)
                .map_err(|_| Problems::one(format!("{name}:{number}: this is not a checkpoint")))?;
            let forged = Problem::new(format!("{name}:{number}: this checkpoint's signature is not valid"));
            let is_signed = keys.iter().any(|key| key.signed(&found));
            is_signed
                .then_some(found)
                .ok_or(forged.hint("if the key was changed, give each with `--public-key`").into())
        };
        let all: Vec<_> =
            text.lines().zip(1..).filter(|(line, _)| !line.is_empty()).map(read).collect::<Result<_>>()?;
        if all.is_empty() { Err(Problems::one(format!("{name} holds no checkpoint"))) } else { Ok(all) }
    }
}

impl Signer {
    pub(crate) fn from_pem(pem: &str) -> Option<Signer> {
        let der = PrivatePkcs8KeyDer::from_pem_slice(pem.as_bytes()).ok()?;
        Ed25519KeyPair::from_pkcs8_maybe_unchecked(der.secret_pkcs8_der()).ok().map(Signer)
    }

    pub(crate) fn sign(&self, Entry { seq, hash, at, .. }: Entry) -> Checkpoint {
        let unsigned = Checkpoint { seq, hash, at, signature: String::new() };
        Checkpoint { signature: BASE64_STANDARD.encode(self.0.sign(unsigned.message().as_bytes())), ..unsigned }
    }

    pub(crate) fn public_key(&self) -> PublicKey {
        PublicKey(self.0.public_key().as_ref().to_vec())
    }
}

impl PublicKey {
    pub(crate) fn read(path: &Path) -> Result<PublicKey> {
        let pem = fs::read(path).context(format!("cannot read {}", path.display()))?;
        let der = SubjectPublicKeyInfoDer::from_pem_slice(&pem).ok();
        let key = der.and_then(|der| Some(PublicKey(der.strip_prefix(PUBLIC_KEY_HEADER)?.to_vec())));
        let problem = Problem::new(format!("{} is not an Ed25519 public key in PEM", path.display()));
        key.ok_or(problem.hint("`openssl pkey -pubout -in KEY` makes one from the signing key").into())
    }

    fn signed(&self, checkpoint: &Checkpoint) -> bool {
        let (key, message) = (UnparsedPublicKey::new(&ED25519, &self.0), checkpoint.message());
        BASE64_STANDARD
            .decode(&checkpoint.signature)
            .is_ok_and(|signature| key.verify(message.as_bytes(), &signature).is_ok())
    }
}
