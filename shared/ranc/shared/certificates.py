"""Making keys, signing requests and certificates."""

import ipaddress
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID

from ranc.shared.errors import InputError
from ranc.shared.identity import (
    Key,
    certified_hosts,
    certified_name,
    check_dates,
    read_certificate,
    read_key,
    read_pem,
    to_pem,
)
from ranc.shared.storage import private_folder, write_private

DAYS = 365
_AUTHORITY_DAYS = 3650
_LEAST_RSA_BITS = 2048


def _subject(name: str) -> x509.Name:
    if not 0 < len(name.encode()) <= 64:
        raise InputError(f"The name {name!r} does not fit in a certificate. Use 1 to 64 bytes.")
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        with suppress(UnicodeError):
            if re.fullmatch(r"(\*\.)?[\w.-]+", name := host.encode("idna").decode()):
                return x509.DNSName(name)
    raise InputError(f"{host!r} is not a host name or an IP address. Give it without a scheme or a port.")


def own_key(path: Path) -> Key:
    """The key at `path`, made first if there is none."""
    if path.exists():
        return read_key(path)
    key = ec.generate_private_key(ec.SECP256R1())
    private_folder(path.parent)
    plain = serialization.NoEncryption()
    write_private(path, key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, plain))
    return key


def make_request(key: Key, name: str, hosts: Sequence[str]) -> x509.CertificateSigningRequest:
    """Ask for a certificate. A party gives the hosts at which it is dialled, and a coordinator none."""
    builder = x509.CertificateSigningRequestBuilder().subject_name(_subject(name))
    if hosts:
        builder = builder.add_extension(x509.SubjectAlternativeName(map(_host, hosts)), critical=False)
    return builder.sign(key, hashes.SHA256())


def read_request(path: Path) -> x509.CertificateSigningRequest:
    content = read_pem(path)
    try:
        request = x509.load_pem_x509_csr(content)
    except ValueError:
        raise InputError(f"{path} is not a PEM signing request. `ranc cert request` makes one.") from None
    if not request.is_signature_valid:
        raise InputError(f"{path} is not signed by the key that it names. Ask for a new request.")
    key = request.public_key()
    strong_rsa = isinstance(key, rsa.RSAPublicKey) and key.key_size >= _LEAST_RSA_BITS
    if not strong_rsa and not isinstance(key, ec.EllipticCurvePublicKey):
        raise InputError(f"{path} needs an ECDSA key, or an RSA key of {_LEAST_RSA_BITS} bits or more.")
    return request


def _issuer_key(issuer: x509.Certificate | None, key: Key) -> x509.AuthorityKeyIdentifier:
    """An authority made elsewhere may name its key in its own way, and a chain is built by that name."""
    for extension in issuer.extensions if issuer else ():
        if isinstance(extension.value, x509.SubjectKeyIdentifier):
            return x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(extension.value)
    return x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key())


def _issue(
    request: x509.CertificateSigningRequest, key: Key, issuer: x509.Certificate | None, days: int
) -> x509.Certificate:
    """Certify the request's name, hosts and key, and nothing else that it asks for. No issuer makes an authority."""
    subject, public, root = _subject(certified_name(request)), request.public_key(), issuer is None
    expiry = datetime.now(UTC) + timedelta(days=days)
    signer, expiry = (issuer.subject, min(expiry, issuer.not_valid_after_utc)) if issuer else (subject, expiry)
    start = min(expiry, datetime.now(UTC)) - timedelta(days=1)
    builder = (
        x509.CertificateBuilder(signer, subject, public, x509.random_serial_number(), start, expiry)
        .add_extension(x509.BasicConstraints(ca=root, path_length=0 if root else None), critical=True)
        .add_extension(x509.KeyUsage(True, False, False, False, False, root, root, False, False), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
        .add_extension(_issuer_key(issuer, key), critical=False)
    )
    if hosts := certified_hosts(request):
        builder = builder.add_extension(x509.SubjectAlternativeName(map(_host, hosts)), critical=False)
    if not root:
        uses = [ExtendedKeyUsageOID.CLIENT_AUTH, *[ExtendedKeyUsageOID.SERVER_AUTH] * bool(hosts)]
        builder = builder.add_extension(x509.ExtendedKeyUsage(uses), critical=False)
    return builder.sign(key, hashes.SHA256())


@dataclass(frozen=True)
class Authority:
    """A federation's certificate authority, kept as `ca.pem` and `key.pem` in one folder."""

    certificate: x509.Certificate
    key: Key

    @classmethod
    def create(cls, folder: Path) -> "Authority":
        key = own_key(folder / "key.pem")
        name = f"ranc authority {x509.SubjectKeyIdentifier.from_public_key(key.public_key()).digest[:4].hex()}"
        certificate = _issue(make_request(key, name, []), key, None, _AUTHORITY_DAYS)
        write_private(folder / "ca.pem", to_pem(certificate).encode())
        return cls(certificate, key)

    @classmethod
    def load(cls, folder: Path) -> "Authority":
        certificate, key = read_certificate(folder / "ca.pem"), read_key(folder / "key.pem")
        if certificate.public_key() != key.public_key():
            raise InputError(f"{folder} is not an authority's folder: its key.pem is not the key of its ca.pem.")
        check_dates(certificate, folder / "ca.pem", "Make a new authority, and give everyone its ca.pem.")
        return cls(certificate, key)

    def sign(self, request: x509.CertificateSigningRequest, days: int = DAYS) -> x509.Certificate:
        return _issue(request, self.key, self.certificate, days)

    def equip(self, folder: Path, name: str, hosts: Sequence[str], days: int = DAYS) -> None:
        """Write a participant's `tls` folder."""
        certificate = self.sign(make_request(own_key(folder / "key.pem"), name, hosts), days)
        write_private(folder / "certificate.pem", to_pem(certificate).encode())
        write_private(folder / "ca.pem", to_pem(self.certificate).encode())
