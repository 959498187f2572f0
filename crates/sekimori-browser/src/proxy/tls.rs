//! The certificate that the proxy shows for every host. Its key is never stored, and one browser alone trusts it.

use std::io;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::PublicKeyData;
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use sha2::{Digest, Sha256};
use tokio_rustls::TlsAcceptor;

use super::OWN_HOST;

/// With the digest of its public key.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds anywhere")]
pub(super) fn acceptor() -> io::Result<(TlsAcceptor, String)> {
    let made = rcgen::generate_simple_self_signed([OWN_HOST.to_owned()]).map_err(io::Error::other)?;
    let digest = BASE64_STANDARD.encode(Sha256::digest(made.signing_key.subject_public_key_info()));
    let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
    let config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(vec![made.cert.into()], key.into()))
        .map_err(io::Error::other)?;
    Ok((Arc::new(config).into(), digest))
}
