//! Which certificates an upstream may present, and plain words for a handshake that failed.

use std::{path::Path, sync::Arc};

use rustls::{
    CertificateError, ClientConfig, RootCertStore,
    crypto::ring,
    pki_types::{CertificateDer, pem::PemObject},
};

use crate::StartError;

/// Trusts the system's roots and those in `ca_file`.
pub(crate) fn trusting(ca_file: Option<&Path>) -> Result<ClientConfig, StartError> {
    let mut roots = RootCertStore::empty();
    if let Some(path) = ca_file {
        add_file(&mut roots, path).map_err(|reason| StartError::CaFile { path: path.to_owned(), reason })?;
    }
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if roots.is_empty() {
        return Err(StartError::NoRoots);
    }
    config(roots)
}

/// For a plain connection, which should not pay for loading the roots.
pub(crate) fn unused() -> Result<ClientConfig, StartError> {
    config(RootCertStore::empty())
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds anywhere")]
fn config(roots: RootCertStore) -> Result<ClientConfig, StartError> {
    let builder = ClientConfig::builder_with_provider(Arc::new(ring::default_provider()))
        .with_safe_default_protocol_versions()
        .map_err(StartError::Tls)?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

fn add_file(roots: &mut RootCertStore, path: &Path) -> Result<(), String> {
    let pem = std::fs::read(path).map_err(|error| error.to_string())?;
    for certificate in CertificateDer::pem_slice_iter(&pem) {
        // The parser's own message can quote the file, which might be a key given by mistake.
        let certificate = certificate.map_err(|_| "it is not valid PEM")?;
        roots.add(certificate).map_err(|_| "a certificate in it is not valid")?;
    }
    if roots.is_empty() { Err("it holds no PEM certificate".to_owned()) } else { Ok(()) }
}

/// rustls's messages quote names from the certificate, which are the upstream's text.
pub(crate) fn describe(error: &rustls::Error) -> &'static str {
    use CertificateError::*;
    let rustls::Error::InvalidCertificate(error) = error else { return "the TLS handshake failed" };
    match error {
        UnknownIssuer => "its certificate is from an unknown authority; set `ca_file` to trust it",
        NotValidForName | NotValidForNameContext { .. } => "its certificate is for another host",
        Expired | ExpiredContext { .. } => "its certificate has expired",
        _ => "its certificate is not valid",
    }
}
