"""Reaching a party over mutual TLS, and saying exactly why when that fails.

gRPC neither shows a client the server's certificate nor says why a handshake failed. So a plain TLS handshake comes
first. It yields the certificate, and the party's signed `welcome` then ties the gRPC stream to that certificate.
"""

import socket
import ssl
from typing import Any

import grpc
from cryptography import x509

from ranc.shared.addresses import split_address
from ranc.shared.errors import PeerError
from ranc.shared.identity import Identity, certified_hosts, certified_name, read_pem

WINDOW = ("grpc.http2.lookahead_bytes", 4 << 20)
"""A flow-control window that lets an ordinary matrix cross without waiting for a round trip."""
LEAST_PING_MS = 500
_HOST_MISMATCHES = (62, 64)  # OpenSSL's X509_V_ERR_HOSTNAME_MISMATCH and X509_V_ERR_IP_ADDRESS_MISMATCH


def _handshake(identity: Identity, address: str, timeout: float, *, check_host: bool) -> x509.Certificate:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(identity.files.ca)
    context.load_cert_chain(identity.files.certificate, identity.files.key)
    context.set_alpn_protocols(["h2"])
    context.check_hostname = check_host
    host, port = split_address(address)
    with (
        socket.create_connection((host, port), timeout) as plain,
        context.wrap_socket(plain, server_hostname=host) as secure,
    ):
        certificate = x509.load_der_x509_certificate(secure.getpeercert(binary_form=True) or b"")
        # Under TLS 1.3 a client learns only now whether its own certificate was accepted.
        if not secure.recv(1):
            raise ConnectionError("it hung up after the handshake; check that both ends use the same CA")
        return certificate


def certificate_at(identity: Identity, name: str, address: str, timeout: float) -> x509.Certificate:
    """The certificate of party `name`. Raises `OSError` where trying again may help, and `PeerError` where not."""
    who = f"Party {name} at {address}"
    try:
        certificate = _handshake(identity, address, timeout, check_host=True)
    except ssl.SSLCertVerificationError as error:
        if error.verify_code in _HOST_MISMATCHES:
            hosts = ", ".join(certified_hosts(_handshake(identity, address, timeout, check_host=False))) or "no host"
            raise PeerError(
                f"{who} has a certificate for {hosts}, not for {split_address(address)[0]}. "
                "Dial a certified host, or have the party's certificate issued again."
            ) from None
        raise PeerError(
            f"{who} has a certificate that cannot be trusted: {error.verify_message}. "
            f"It needs a current one from the authority in {identity.files.ca}."
        ) from None
    except ssl.SSLError as error:
        if isinstance(error, ssl.SSLEOFError | ssl.SSLZeroReturnError | ssl.SSLSyscallError):
            raise
        raise PeerError(
            f"{who} refused the TLS handshake ({error.reason}). Check the address, and that both ends use the same CA."
        ) from None
    if certified_name(certificate) != name:
        raise PeerError(f"{who} presented the certificate of {certified_name(certificate)}. Check the address.")
    return certificate


def keepalive(seconds: float) -> list[tuple[str, Any]]:
    """Options that find a dead peer in about twice `seconds`, and hold an idle link open."""
    interval = max(int(seconds * 1000), 2 * LEAST_PING_MS)
    timers = ("grpc.keepalive_time_ms", "grpc.keepalive_timeout_ms", "grpc.http2.ping_timeout_ms")
    return [*((timer, interval) for timer in timers), ("grpc.http2.max_pings_without_data", 0)]


def open_channel(identity: Identity, address: str, ping_seconds: float, host: str | None = None) -> grpc.Channel:
    """A channel of its own that uses no proxy. `host` is the certified name to expect, if not the one dialled."""
    files = identity.files
    credentials = grpc.ssl_channel_credentials(read_pem(files.ca), read_pem(files.key), read_pem(files.certificate))
    options = [
        WINDOW,
        *keepalive(ping_seconds),
        # Despite its name this is the time limit on connecting, during which no keepalive runs.
        ("grpc.min_reconnect_backoff_ms", int(2000 * ping_seconds)),
        ("grpc.enable_http_proxy", 0),
        ("grpc.enable_retries", 0),
        ("grpc.use_local_subchannel_pool", 1),
        ("grpc.service_config_disable_resolution", 1),
    ]
    if host:
        options.append(("grpc.ssl_target_name_override", host))
    return grpc.secure_channel(f"dns:///{address}", credentials, options)
