"""Who a participant is: the common name in its certificate, and the key that signs for it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeAlias

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

from ranc.shared.errors import InputError
from ranc.shared.settings import Location, Settings

Key: TypeAlias = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey


class Tls(Settings):
    """The `[tls]` table."""

    ca: Location = Path("tls/ca.pem")
    certificate: Location = Path("tls/certificate.pem")
    key: Location = Path("tls/key.pem")


def certified_name(certificate: x509.Certificate | x509.CertificateSigningRequest) -> str:
    """The certificate's one common name, or an empty string."""
    names = certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
    return str(names[0].value) if len(names) == 1 else ""


def certified_hosts(certificate: x509.Certificate | x509.CertificateSigningRequest) -> list[str]:
    """The host names and addresses that the certificate is good for."""
    return [
        str(name.value)
        for extension in certificate.extensions
        if isinstance(extension.value, x509.SubjectAlternativeName)
        for name in extension.value
        if isinstance(name, x509.DNSName | x509.IPAddress)
    ]


def to_pem(certificate: x509.Certificate | x509.CertificateSigningRequest) -> str:
    return certificate.public_bytes(serialization.Encoding.PEM).decode()


def _scheme(key: object) -> tuple[Any, ...]:
    if isinstance(key, rsa.RSAPrivateKey | rsa.RSAPublicKey):
        return padding.PKCS1v15(), hashes.SHA256()
    return (ec.ECDSA(hashes.SHA256()),)


def is_signed_by(certificate: x509.Certificate, text: bytes, signature: str) -> bool:
    """Whether the hexadecimal signature on `text` was made with the certificate's key."""
    key = certificate.public_key()
    if not isinstance(key, ec.EllipticCurvePublicKey | rsa.RSAPublicKey):
        return False
    try:
        key.verify(bytes.fromhex(signature), text, *_scheme(key))
    except (InvalidSignature, ValueError):
        return False
    return True


def read_pem(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. `ranc init` and `ranc cert` make it.") from None


def read_certificate(path: Path) -> x509.Certificate:
    """The first certificate in a PEM file."""
    content = read_pem(path)
    try:
        return x509.load_pem_x509_certificate(content)
    except ValueError:
        raise InputError(f"{path} is not a PEM certificate.") from None


def check_dates(certificate: x509.Certificate, path: Path, remedy: str) -> None:
    """Refuse a certificate that is not valid now. `remedy` is for one that has expired."""
    now = datetime.now(UTC)
    if (expiry := certificate.not_valid_after_utc) < now:
        raise InputError(f"{path} expired on {expiry:%Y-%m-%d}. {remedy}")
    if (start := certificate.not_valid_before_utc) > now:
        raise InputError(f"{path} is not valid until {start:%Y-%m-%d %H:%M} UTC. Check this machine's clock.")


def read_key(path: Path) -> Key:
    content = read_pem(path)
    try:
        key = serialization.load_pem_private_key(content, None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey):
        raise InputError(f"{path} is not an ECDSA or RSA key in PEM without a passphrase.")
    return key


@dataclass(frozen=True)
class Identity:
    """A participant's own certificate and key."""

    name: str
    certificate: x509.Certificate
    key: Key
    files: Tls

    @classmethod
    def load(cls, files: Tls) -> "Identity":
        certificate, key = read_certificate(files.certificate), read_key(files.key)
        read_certificate(files.ca)
        if files.key.stat().st_mode & 0o007:
            raise InputError(f"Other users can read {files.key}. Run `chmod 600` on it.")
        if certificate.public_key() != key.public_key():
            raise InputError(f"{files.certificate} is not the certificate of the key in {files.key}.")
        if not certified_name(certificate):
            raise InputError(f"{files.certificate} needs exactly one common name, which names this participant.")
        check_dates(certificate, files.certificate, "Renew it with `ranc cert request`.")
        return cls(certified_name(certificate), certificate, key, files)

    def sign(self, text: bytes) -> str:
        return self.key.sign(text, *_scheme(self.key)).hex()
