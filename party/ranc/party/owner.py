"""What an owner does at the party without a coordinator: check, grant, and probe the service."""

from contextlib import closing

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from ranc.party.columns import describe, read_view
from ranc.party.config import PartyConfig
from ranc.party.private.holdings import Holdings
from ranc.party.private.journal import TableError
from ranc.party.private.keeper import budget_of, check_budget, check_columns
from ranc.party.private.releases import Releases
from ranc.shared.addresses import split_address
from ranc.shared.audit.log import AuditLog
from ranc.shared.dialling import open_channel
from ranc.shared.errors import InputError, PeerError
from ranc.shared.identity import Identity, certified_hosts
from ranc.shared.pages.formats import counted
from ranc.shared.text import one_line
from ranc.shared.wire.messages import ProtocolError


def _history(releases: Releases, last: int) -> list[str]:
    lines, total, lost = [], 0, False
    for number in range(1, last + 1):
        try:
            table = releases.table(number)
        except TableError:
            lines.append(f"Release {number}: its table is missing or damaged.")
            lost = True
            continue
        total += table.width
        if table.task:
            spent = f"{table.width} of {table.budget} numbers released for each of {len(table.ids)} records"
            lines.append(f"Release {number}, task {one_line(table.task[0])}: {spent}.")
    return [*lines, f"Running total: {counted(total, 'number')} for each record{', plus what was lost' * lost}."]


def check(config: PartyConfig) -> list[str]:
    """How the file is read, what has been released and what still may be. Changes nothing."""
    view = Holdings(read_view(config.data)).view
    policy = config.policy
    lines = [describe(view), "", f"Coordinators: {one_line(', '.join(policy.coordinators)) or 'none'}."]
    lines.append(f"Replies: {', '.join(policy.replies) or 'none'}.")
    if config.release == "all":
        return [*lines, 'No budget and no noise: under release = "all" a coordinator can rebuild these columns.']
    releases, table = Releases(config.state), None
    if releases.enrolled:
        try:
            table = releases.table()
            check_budget(config, table)
            check_columns(view, table)
        except ProtocolError as error:
            raise InputError(f"Every job is refused, because {error}.") from None
        lines += _history(releases, table.number)
    budget, released = budget_of(config, view, table), table.width if table else 0
    left = budget - released if not table or not table.lessons or table.lessons[-1].more else 0
    return [
        *lines,
        f"Budget: m = {budget} numbers for each record, of {view.width} columns and {config.classes} classes. "
        f"Released: {released}. May still be released: {left}.",
    ]


def grant(config: PartyConfig) -> list[str]:
    """Log and open a new release."""
    if config.release == "all":
        raise InputError('There is nothing to grant under release = "all", which has no budget.')
    budget = budget_of(config, Holdings(read_view(config.data)).view)
    releases = Releases(config.state)
    if not releases.enrolled:
        raise InputError("This party has not served yet. Its first release opens with `ranc party serve`.")
    with closing(AuditLog(config.state / "audit", payloads=config.audit.payloads)) as log:
        log.note("granted", {"release": releases.next_number(), "budget": budget})
    number = releases.grant()
    return [
        *_history(releases, number),
        f"Release {number} is open, for up to {counted(budget, 'more number')} for each record.",
        "The next job fixes its task. Earlier releases still score for their models, but train no more.",
    ]


def probe(config: PartyConfig, seconds: float) -> None:
    """Ask the party's own health service, with its own certificate. Raises `PeerError` unless it is serving."""
    identity = Identity.load(config.tls)
    host, port = split_address(config.listen)
    address = {"0.0.0.0": f"127.0.0.1:{port}", "::": f"[::1]:{port}"}.get(host, config.listen)
    name = next(iter(certified_hosts(identity.certificate)), None)
    with open_channel(identity, address, seconds, name) as channel:
        try:
            status = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=seconds).status
        except grpc.RpcError:
            status = None
    if status != health_pb2.HealthCheckResponse.SERVING:
        raise PeerError(f"No party is serving at {address}. Start it with `ranc party serve`.")
