//! `tls`: the certificate and key with which the agents' listener speaks HTTPS.

use std::fs;

use sekimori_core::Problem;
use sekimori_doors::{Tls, TlsError};

use super::Config;
use super::file::{Text, TlsFile};
use super::reader::{NamedFile, Reader};
use crate::problems::Result;

pub(super) struct TlsConfig {
    certificate: NamedFile,
    key: NamedFile,
}

impl TlsConfig {
    pub(super) fn read(file: &TlsFile, reader: &mut Reader) -> TlsConfig {
        TlsConfig { certificate: pem_file(&file.certificate, reader), key: pem_file(&file.key, reader) }
    }
}

impl Config {
    /// Reads the certificate and its key.
    pub(crate) fn tls(&self) -> Result<Option<Tls>> {
        let Some(TlsConfig { certificate, key }) = &self.tls else { return Ok(None) };
        let read = |file: &NamedFile| fs::read(&file.path).map_err(|error| unusable(file, &error.to_string()));
        let tls = Tls::from_pem(&read(certificate)?, &read(key)?).map_err(|error| match error {
            TlsError::Certificate(cause) => unusable(certificate, cause),
            TlsError::Key(cause) => unusable(key, cause),
        })?;
        Ok(Some(tls))
    }
}

fn pem_file(path: &Text, reader: &mut Reader) -> NamedFile {
    // Errors name the path, so a key that was pasted in its place must not get that far.
    if path.get_ref().contains("-----") {
        reader.refuse(path, "`tls` takes the paths of PEM files, not their contents");
    }
    reader.file(path)
}

fn unusable(file: &NamedFile, cause: &str) -> Problem {
    file.place.problem(format!("cannot use {} for `tls`: {cause}", file.path.display()))
}
