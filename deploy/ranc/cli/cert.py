"""`ranc cert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

app = Typer(help="Request, sign and renew certificates.")


@app.command()
def request(
    folder: Annotated[Path, Argument(metavar="DIR", help="The participant's folder.")],
    name: Annotated[str, Option(help="The participant's name.")],
    host: Annotated[list[str] | None, Option(help="Once for each host at which a party is dialled.")] = None,
) -> None:
    """Write DIR/tls/request.pem for DIR/tls/key.pem, which is made if there is none and never leaves."""
    from ranc.cli.display import say
    from ranc.shared.certificates import make_request, own_key
    from ranc.shared.identity import to_pem
    from ranc.shared.storage import write_private

    tls = folder / "tls"
    write_private(tls / "request.pem", to_pem(make_request(own_key(tls / "key.pem"), name, host or [])).encode())
    say(
        [
            f"Send {tls / 'request.pem'} to the authority. Save its answer as {tls / 'certificate.pem'} and its own "
            f"certificate as {tls / 'ca.pem'}. A party that is serving reads them when it restarts."
        ]
    )


@app.command()
def sign(
    authority: Annotated[Path, Argument(metavar="AUTHORITY_DIR")],
    request: Annotated[Path, Argument(metavar="REQUEST.pem")],
    name: Annotated[str, Option(help="The name that the request must ask for.")],
    out: Annotated[Path, Option(help="Where to write the certificate.")],
    days: Annotated[int, Option(min=1, max=3650)] = 365,
) -> None:
    """Issue or renew a certificate."""
    from ranc.cli.display import say
    from ranc.shared.certificates import Authority, read_request
    from ranc.shared.errors import InputError
    from ranc.shared.identity import certified_hosts, certified_name, read_certificate, to_pem
    from ranc.shared.storage import write_private

    asked = read_request(request)
    if certified_name(asked) != name:
        raise InputError(f"{request} asks for the name {certified_name(asked)!r}, not {name!r}. Nothing was signed.")
    if out.exists() and certified_name(read_certificate(out)) != name:
        raise InputError(f"{out} is another participant's certificate. Name another file.")
    certificate = Authority.load(authority).sign(asked, days)
    write_private(out, to_pem(certificate).encode())
    hosts = ", ".join(certified_hosts(certificate)) or "no host"
    say([f"Certified {name} for {hosts} until {certificate.not_valid_after_utc:%Y-%m-%d}, in {out}."])
