"""Comparing participants' logs. It raises at the first stream that breaks a rule.

1. Each log passes `verify`.
2. Each receipt that one end holds matches the other's chain.
3. Each message that one end received is in the other's log as sent, in the same place and with the same bytes.
4. Each message that one end sent was received, unless a logged loss, restart or refusal explains why not.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from ranc.shared.audit.conformance import Trace, Transcript
from ranc.shared.audit.verify import Verified, verify
from ranc.shared.errors import AuditError, InputError
from ranc.shared.pages.formats import counted
from ranc.shared.text import one_line


@dataclass
class Reconciled:
    logs: list[Verified]
    streams: int = 0
    messages: int = 0
    receipts: int = 0
    undelivered: int = 0
    absent: set[str] = field(default_factory=set)
    """Peers whose logs were not given."""

    @property
    def summary(self) -> str:
        if not self.streams:
            return "Nothing was compared: no two of these logs share a stream."
        names = ", ".join(sorted({log.name for log in self.logs if log.name}))
        return (
            f"The logs of {names} agree on {counted(self.messages, 'message')} in {counted(self.streams, 'stream')}, "
            f"and match {counted(self.receipts, 'signed receipt')}."
        )

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.undelivered:
            notes.append(
                f"{counted(self.undelivered, 'message')} did not arrive, on streams that were lost or refused."
            )
        if self.absent:
            notes.append(f"Not compared: exchanges with {', '.join(sorted(self.absent))}, whose side was not given.")
        return notes


class _End(NamedTuple):
    found: Verified
    stream: Transcript


def reconcile(folders: Sequence[Path]) -> Reconciled:
    """Takes any subset of the participants. Raises `AuditError` where they disagree."""
    return compare([verify(folder) for folder in folders])


def compare(logs: list[Verified]) -> Reconciled:
    beginnings = [bytes(found.chain[:32]) for found in logs if found.entries]
    if len(set(beginnings)) < len(beginnings):
        raise InputError("Two of the folders hold the same participant's log. Name each participant once.")
    result = Reconciled(logs)
    names = {found.name for found in logs} | {stream.name for found in logs for stream in found.streams.values()}
    every = [_End(found, stream) for found in logs for stream in found.streams.values()]
    index: dict[tuple[str, str, str | None], _End] = {}
    for end in every:
        stream = end.stream
        if stream.peer not in names:
            result.absent.add(stream.peer)
        elif stream.nonce is not None and index.setdefault((stream.name, stream.peer, stream.nonce), end) is not end:
            raise _disagreement(f"entry {stream.opened} of {stream.name} opens a stream that repeats another's nonce")
    if result.absent and (empty := next((found for found in logs if found.name is None), None)):
        raise _disagreement(f"{empty.log.folder} names nobody, and may be the emptied log of {min(result.absent)}")
    pairs = [
        (end, index.get((end.stream.peer, end.stream.name, end.stream.nonce)))
        for end in every
        if end.stream.peer in names
    ]
    for end, other in pairs:
        _check_received(end.stream, other, result)
    for end, other in pairs:
        _check_sent(end, other, result)
        result.streams += other is not None and end.stream.role == "party"
    return result


def _disagreement(cause: str, remedy: str = "Keep both as they are, and ask their owners for backups") -> AuditError:
    return AuditError(f"The logs disagree: {one_line(cause)}. {remedy}.")


def _check_received(stream: Transcript, sender: _End | None, result: Reconciled) -> None:
    name, peer = stream.name, stream.peer
    if sender:
        if stream.peer_certificate != sender.stream.certificate:
            raise _disagreement(f"entry {stream.opened} of {name} holds another certificate than {peer} says it used")
        for promise in stream.receipts:
            if not sender.found.keeps(promise):
                fate = "cut short" if promise.entries > sender.found.entries else "rewritten"
                raise _disagreement(
                    f"the log of {peer} was {fate}. Entry {promise.number} of {name} holds a receipt that {peer} "
                    f"signed for {promise.entries} entries, and its log no longer matches that"
                )
            result.receipts += 1
    for got, sent in zip_longest(stream.received, sender.stream.sent[: len(stream.received)] if sender else []):
        what = f"entry {got.number} of {name} received {got.type} from {peer}"
        if sender is None or sent is None:
            raise _disagreement(f"{what}, whose log lacks it: that log was cut short or rewritten, or is another run's")
        if (got.digest, got.frames) != (sent.digest, sent.frames) and not (
            stream.faulted and _is_part(got, sent, sender)
        ):
            raise _disagreement(f"{what}, whose entry {sent.number} holds other bytes")
        result.messages += 1


def _is_part(got: Trace, sent: Trace, sender: _End) -> bool:
    """Whether a message that was refused at its head, or broke off, is the beginning of the last one sent."""
    count, entry, log = len(got.frames), sender.stream.last_sent, sender.found.log
    if not entry or entry["number"] != sent.number or got.type != sent.type or got.frames != sent.frames[:-1][:count]:
        return False
    return not log.holds(entry) or hashlib.sha256(b"".join(log.frames(entry)[:count])).hexdigest() == got.digest


def _check_sent(sender: _End, receiver: _End | None, result: Reconciled) -> None:
    stream = sender.stream
    missing = stream.sent[len(receiver.stream.received) if receiver else 0 :]
    if not missing:
        return
    if receiver:
        other = receiver.stream
        broken = other.lost or other.refused or receiver.found.started[0] > other.last
    else:
        # Without the hello the receiver has no nonce, so its side of the stream cannot be named.
        broken = sender.found.started[0] > stream.last or any(
            found.started[1] > stream.time
            or any(s.lost and s.nonce is None and s.peer == stream.name for s in found.streams.values())
            for found in result.logs
            if found.name == stream.peer
        )
    if not (stream.lost or stream.refused or broken):
        raise _disagreement(
            f"entry {missing[0].number} of {stream.name} sent {missing[0].type} to {stream.peer}, whose log lacks it "
            "and so may have been cut short: neither end recorded a lost stream or a restart",
            "If a job is under way, or both ends were killed, try again once it has ended or they have restarted",
        )
    result.undelivered += len(missing)
