"""The coordinator's side of private id matching, which `ranc.shared.blinding` explains."""

from collections.abc import Sequence

import numpy as np

from ranc.coordinator.federation import Exchange, ask
from ranc.shared.arrays import Mask
from ranc.shared.blinding import Blinder, pieces, whole_set
from ranc.shared.progress import Progress
from ranc.shared.wire import messages as m
from ranc.shared.wire.grammar import TAG_BYTES


def tags_in(reply: m.Matched) -> set[bytes]:
    return set(pieces(reply.tags, TAG_BYTES))


def held(blinder: Blinder, reply: m.Matched, tags: set[bytes]) -> Mask:
    """Which of the blinded ids the party holds."""
    return np.array([tag in tags for tag in blinder.unblind(reply.points)], bool)


def match_roster(exchange: Exchange, parties: int, ids: Sequence[str], progress: Progress) -> tuple[Mask, list[int]]:
    """Which party holds which id, and how many ids each holds in all. An identical set costs one comparison."""
    blinder = Blinder()
    whole = m.Compare(blinder.blind([whole_set(ids)]))
    compared = ask(exchange, dict.fromkeys(range(parties), whole), m.Compared)
    others = [k for k, reply in compared.items() if blinder.unblind(reply.point) != [reply.tag]]
    present, sizes = np.ones((parties, len(ids)), bool), [len(ids)] * parties
    if others:
        blinder = Blinder(progress.advance)
        progress.stage("Blinding the roster", len(ids))
        request = m.Match(blinder.blind(ids), send_tags=True)
        progress.stage("Waiting for the parties to blind their ids")
        replies = ask(exchange, dict.fromkeys(others, request), m.Matched)
        progress.stage("Comparing blinded ids", len(ids) * len(others))
        for k, reply in replies.items():
            tags = tags_in(reply)
            present[k], sizes[k] = held(blinder, reply, tags), len(tags)
    return present, sizes
