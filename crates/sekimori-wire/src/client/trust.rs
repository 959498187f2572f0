//! Which certificates a server may present, and plain words for a handshake that failed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::{
    CertificateError, ClientConfig, RootCertStore,
    crypto::ring,
    pki_types::{CertificateDer, pem::PemObject},
};

/// Why no TLS client can be set up.
#[derive(Debug, thiserror::Error)]
pub enum TrustError {
    /// The file of further certificates cannot be used.
    #[error("cannot use `ca_file` {}: {reason}", path.display())]
    CaFile {
        /// The file.
        path: PathBuf,
        /// What is wrong, in words that quote nothing of the file.
        reason: String,
    },
    /// There is no certificate to trust at all.
    #[error("this system has no root certificates; install them or set `ca_file`")]
    NoRoots,
    /// The TLS library refused its settings.
    #[error("cannot set up TLS: {0}")]
    Tls(rustls::Error),
}

/// Trusts the system's roots, those in `ca_file`, and those that MCP clients on Node.js are told to add.
pub fn system_and(ca_file: Option<&Path>) -> Result<ClientConfig, TrustError> {
    let mut roots = RootCertStore::empty();
    if let Some(path) = ca_file {
        add_file(&mut roots, path).map_err(|reason| TrustError::CaFile { path: path.to_owned(), reason })?;
    }
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if let Some(path) = std::env::var_os("NODE_EXTRA_CA_CERTS") {
        roots.add_parsable_certificates(rustls_native_certs::load_certs_from_paths(Some(path.as_ref()), None).certs);
    }
    if roots.is_empty() {
        return Err(TrustError::NoRoots);
    }
    config(roots)
}

/// Trusts nothing. It is for a plain connection, which should not pay for loading the roots.
pub fn nothing() -> Result<ClientConfig, TrustError> {
    config(RootCertStore::empty())
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds anywhere")]
fn config(roots: RootCertStore) -> Result<ClientConfig, TrustError> {
    let builder = ClientConfig::builder_with_provider(Arc::new(ring::default_provider()))
        .with_safe_default_protocol_versions()
        .map_err(TrustError::Tls)?;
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

/// Says why a handshake failed. rustls's own messages quote names from the certificate, which the server chose.
pub fn describe_failure(error: &rustls::Error) -> &'static str {
    use CertificateError::*;
    let rustls::Error::InvalidCertificate(error) = error else { return "the TLS handshake failed" };
    match error {
        UnknownIssuer => "its certificate is from an unknown authority; set `ca_file` to trust it",
        NotValidForName | NotValidForNameContext { .. } => "its certificate is for another host",
        Expired | ExpiredContext { .. } => "its certificate has expired",
        _ => "its certificate is not valid",
    }
}
