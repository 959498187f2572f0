//! `tls` and `console_tls`: the certificate and key with which a listener speaks HTTPS.

use std::{fs, path::Path};

use sekimori_core::Problem;
use sekimori_wire::listener::{Tls, TlsError};

use super::file::{Text, TlsFile};
use super::reader::{NamedFile, Reader};
use crate::problems::Result;

/// The PEM files with which a listener speaks HTTPS.
pub struct TlsConfig {
    certificate: NamedFile,
    key: NamedFile,
}

impl TlsConfig {
    pub(super) fn read(file: &TlsFile, reader: &mut Reader) -> TlsConfig {
        let certificate = pem_file(&file.certificate, reader);
        let key = pem_file(&file.key, reader);
        reader.secret_files.push(key.path.clone());
        TlsConfig { certificate, key }
    }

    /// The certificate's file. The key's is among the config's secret files.
    pub(crate) fn certificate_file(&self) -> &Path {
        &self.certificate.path
    }

    /// Reads the certificate and its key.
    pub(crate) fn load(&self) -> Result<Tls> {
        let TlsConfig { certificate, key } = self;
        let read = |file: &NamedFile| fs::read(&file.path).map_err(|error| unusable(file, &error.to_string()));
        Ok(Tls::from_pem(&read(certificate)?, &read(key)?).map_err(|error| match error {
            TlsError::Certificate(cause) => unusable(certificate, cause),
            TlsError::Key(cause) => unusable(key, cause),
        })?)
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
