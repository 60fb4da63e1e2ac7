"""Requesting, signing and renewing certificates, and bringing one's own authority."""

import ipaddress
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa

from ranc.cli import cert
from ranc.shared import identity as identity_module
from ranc.shared.certificates import Authority, make_request, own_key, read_request
from ranc.shared.errors import InputError, PeerError
from ranc.shared.identity import read_certificate, to_pem
from ranc.shared.storage import write_private
from tests.federation import edit, ranc
from tests.privacy.probing import identity, table_of

HOSTS = ["127.0.0.1"]


def test_a_party_makes_its_own_key_and_renews_with_it(single):
    folder, authority = single.root / "a", single.root / "authority"
    tls = folder / "tls"
    shutil.rmtree(tls)
    ranc("cert", "request", folder, "--name", "a", "--host", *HOSTS)
    key = (tls / "key.pem").read_bytes()
    assert b"PRIVATE" not in (tls / "request.pem").read_bytes()
    ranc("cert", "sign", authority, tls / "request.pem", "--name", "a", "--out", tls / "certificate.pem", "--days", 2)
    shutil.copy(authority / "ca.pem", tls)
    single.serve().run()
    single.stop("a")
    old = read_certificate(tls / "certificate.pem")

    cert.request(folder, "a", HOSTS)
    cert.sign(authority, tls / "request.pem", "a", tls / "certificate.pem", 3650)
    renewed = read_certificate(tls / "certificate.pem")
    assert old.not_valid_after_utc < renewed.not_valid_after_utc <= single.authority.certificate.not_valid_after_utc
    assert (tls / "key.pem").read_bytes() == key
    single.serve().run("renewed")


def test_sign_refuses_a_mix_up(single):
    authority, request, out = single.root / "authority", single.root / "a/tls/request.pem", single.root / "out.pem"
    cert.request(single.root / "a", "a", HOSTS)
    with pytest.raises(InputError, match="asks for the name 'a'"):
        cert.sign(authority, request, "coordinator", out)
    with pytest.raises(InputError, match="another participant's"):
        cert.sign(authority, request, "a", single.coordinator / "tls/certificate.pem")
    with pytest.raises(InputError, match="not an authority's folder"):
        cert.sign(single.root / "a/tls", request, "a", out)
    with pytest.raises(InputError, match="not a PEM signing request"):
        cert.sign(authority, authority / "ca.pem", "a", out)
    assert not out.exists()


def test_a_request_gets_no_more_than_its_name_and_hosts(single):
    builder = x509.CertificateSigningRequestBuilder().subject_name(x509.Name.from_rfc4514_string("CN=a"))
    greedy = builder.add_extension(x509.BasicConstraints(True, None), critical=True)
    issued = single.authority.sign(greedy.sign(own_key(single.root / "key.pem"), hashes.SHA256()))
    assert not issued.extensions.get_extension_for_class(x509.BasicConstraints).value.ca
    (single.root / "request.pem").write_text(to_pem(builder.sign(ed25519.Ed25519PrivateKey.generate(), None)))
    with pytest.raises(InputError, match="needs an ECDSA key"):
        read_request(single.root / "request.pem")


@pytest.mark.parametrize("host", ["", "a..b", "example.org:7001", "https://example.org"])
def test_a_host_must_be_a_host(tmp_path, host):
    with pytest.raises(InputError, match="not a host name"):
        make_request(own_key(tmp_path / "key.pem"), "a", [host])


@pytest.mark.parametrize("name", ["a", "coordinator"])
def test_an_expired_certificate_stops_its_holder(single, name):
    single.authority.equip(single.root / name / "tls", name, HOSTS, days=-1)
    with pytest.raises(InputError, match=r"expired on .* `ranc cert request`"):
        single.serve().run()


@pytest.mark.parametrize(
    ("name", "hosts", "days", "reason"),
    [("a", HOSTS, -1, "has expired"), ("b", HOSTS, 1, "certificate of b"), ("a", ["a.invalid"], 1, "not for 127")],
)
def test_the_coordinator_checks_the_partys_certificate(single, monkeypatch, name, hosts, days, reason):
    single.authority.equip(single.root / "a/tls", name, hosts, days)
    with monkeypatch.context() as patch:
        patch.setattr(identity_module, "check_dates", lambda *_: None)  # as if it expired while the party ran
        single.serve()
    with pytest.raises(PeerError, match=reason):
        single.run()


def test_the_coordinator_refuses_a_party_of_another_authority(single):
    Authority.create(single.root / "other").equip(single.root / "a/tls", "a", HOSTS)
    with pytest.raises(PeerError, match="cannot be trusted"):
        single.serve().run()


def test_a_key_must_be_private_and_match(single):
    key = single.root / "a/tls/key.pem"
    key.chmod(0o644)
    with pytest.raises(InputError, match="chmod 600"):
        identity(single.root / "a")
    shutil.copy(single.coordinator / "tls/key.pem", key)
    with pytest.raises(InputError, match="not the certificate of the key"):
        identity(single.root / "a")


def issue(folder, name, issuer=None, ca=False, start=-1):
    """An RSA key and certificate, made as another tool might make them."""
    key, now = rsa.generate_private_key(65537, 2048), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name},O=Hospital")
    signer, signing_key = (issuer.certificate.subject, issuer.key) if issuer else (subject, key)
    dates = now + timedelta(start), now + timedelta(30)
    certificate = (
        x509.CertificateBuilder(signer, subject, key.public_key(), x509.random_serial_number(), *dates)
        .add_extension(x509.BasicConstraints(ca, None), critical=True)
        .add_extension(x509.SubjectKeyIdentifier(name.encode()), critical=False)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOSTS[0]))]), critical=False)
        .sign(signing_key, hashes.SHA256())
    )
    folder.mkdir(exist_ok=True)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    write_private(folder / "key.pem", key.private_bytes(*form))
    (folder / ("ca.pem" if ca else "certificate.pem")).write_text(to_pem(certificate))
    return Authority(certificate, key)


def test_an_organisations_rsa_authority_with_an_intermediate(single):
    root = issue(single.root / "root", "root", ca=True)
    middle = issue(single.root / "middle", "middle", root, ca=True)
    for name in "a", "coordinator":
        tls = single.root / name / "tls"
        (tls / "certificate.pem").write_text(to_pem(issue(tls, name, middle).certificate) + to_pem(middle.certificate))
        edit(single.file("a") if name == "a" else single.job, tls={"ca": "../root/ca.pem"})
    single.serve().run()
    assert table_of(single).width == 2

    cert.request(single.coordinator, "coordinator")
    tls = single.coordinator / "tls"
    cert.sign(single.root / "root", tls / "request.pem", "coordinator", tls / "certificate.pem")
    single.run("signed by ranc")


def test_a_certificate_from_the_future_points_at_the_clock(single):
    issue(single.root / "a/tls", "a", single.authority, start=2)
    with pytest.raises(InputError, match="clock"):
        single.serve()
