"""Network addresses as configuration files give them."""

import re
from typing import Annotated

from pydantic import AfterValidator

from ranc.shared.errors import InputError

_ADDRESS = re.compile(r"(?:\[([0-9A-Fa-f:.]+)\]|([A-Za-z0-9_][A-Za-z0-9_.-]*)):([0-9]{1,5})")


def split_address(address: str) -> tuple[str, int]:
    """The host and the port of `HOST:PORT` or `[IPv6]:PORT`."""
    found = _ADDRESS.fullmatch(address)
    if not found or int(found[3]) > 65535:
        raise InputError(f"{address!r} is not an address; write HOST:PORT, such as 127.0.0.1:7001")
    return found[1] or found[2], int(found[3])


def _checked(address: str) -> str:
    split_address(address)
    return address


Address = Annotated[str, AfterValidator(_checked)]
