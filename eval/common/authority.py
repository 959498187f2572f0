"""Makes a private certificate authority, and a certificate from it for a test server."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


def issue(folder: Path, name: x509.GeneralName) -> tuple[Path, Path]:
    """Returns the authority's certificate, and the server's key and certificate in one file."""
    authority_key, server_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    now = datetime.now(UTC)

    def certificate(
        subject: str, key: ec.EllipticCurvePrivateKey, extension: x509.ExtensionType
    ) -> bytes:
        return (
            x509.CertificateBuilder()
            .issuer_name(x509.Name.from_rfc4514_string("CN=authority"))
            .subject_name(x509.Name.from_rfc4514_string(f"CN={subject}"))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=1))
            .add_extension(extension, critical=False)
            .sign(authority_key, hashes.SHA256())
            .public_bytes(Encoding.PEM)
        )

    authority, server = folder / "authority.pem", folder / "server.pem"
    authority.write_bytes(certificate("authority", authority_key, x509.BasicConstraints(True, 0)))
    server.write_bytes(
        server_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        + certificate("server", server_key, x509.SubjectAlternativeName([name]))
    )
    return authority, server
