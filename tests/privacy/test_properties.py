"""Properties of the grammar and of blinding."""

import copy
import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ranc.coordinator.matching import match_roster
from ranc.shared.blinding import Blinder, pieces, whole_set
from ranc.shared.progress import SILENT
from ranc.shared.wire import frames
from ranc.shared.wire import messages as m
from ranc.shared.wire.grammar import DISCLOSURES, POINT_BYTES, TAG_BYTES, Conversation

BLOCK, POINT = np.zeros((4, 2)), bytes(POINT_BYTES)
MAX_ROUNDS = 4


def hello(purpose, replies=DISCLOSURES):
    return m.Hello("0" * 16, purpose, "task", ("a", "b"), "apg", replies, MAX_ROUNDS), m.Welcome(1, 0, 1)


STEPS = {
    "H": hello("train"),
    "P": hello("score"),
    "K": hello("check"),
    "c": (m.Compare(POINT), m.Compared(POINT, bytes(TAG_BYTES))),
    "m": (m.Match(POINT, False), m.Matched(POINT, b"")),
    "C": (m.Cohort(4, b"[]", ""), m.Acknowledgement()),
    "t": (m.Teach(BLOCK, BLOCK[:, :1]), m.HeldOutResidual(BLOCK, True, True, 1)),
    "e": (m.Multiply(BLOCK), m.Residual(BLOCK)),
    "u": (m.Update(BLOCK, 1.0), m.BlockUpdate(BLOCK)),
    "f": (m.Finish(BLOCK, (1.0,)), m.Acknowledgement()),
    "s": (m.Score(4, b"[]"), m.Scores(BLOCK)),
    "r": (m.Receipt(False), m.Receipt(False)),
    "z": (m.Receipt(True), m.Receipt(True)),
}


def head(message):
    return frames.encode(message)[0]


def is_legal(word):
    """The protocol once more, as a regular language. This `finish` has one coefficient, so it needs one lesson."""
    order = re.fullmatch(r"(K|P[ms]*|H(cm?)?(C(t[teu]*|t[eu]*f)?)?)z?", word.replace("r", ""))
    return bool(order) and not re.search("^r|z.", word) and sum(map(word.count, "teu")) <= MAX_ROUNDS


def follow(conversation, letter):
    request, reply = map(head, STEPS[letter])
    conversation.request(request)
    conversation.reply(reply)


@given(st.data())
def test_the_grammar_accepts_exactly_the_protocol(data):
    conversation, word = Conversation(), ""
    for _ in range(10):
        for letter in STEPS:
            trial = copy.deepcopy(conversation)
            with suppress(m.ProtocolError):
                follow(trial, letter)
                assert is_legal(word + letter)
                continue
            assert not is_legal(word + letter)
            assert vars(trial) == vars(conversation)
        choices = [letter for letter in "HHHPKcmCCttteufsrz" if is_legal(word + letter)]
        if not choices:
            break
        word += data.draw(st.sampled_from(choices))
        follow(conversation, word[-1])


@pytest.mark.parametrize("word", ["H", "Hc", "Hcm", "HC", "HCt", "HCte", "HCtu", "HCtf", "Ps", "Hr"])
def test_a_request_has_one_kind_of_reply(word):
    conversation, (request, expected) = Conversation(), STEPS[word[-1]]
    for letter in word[:-1]:
        follow(conversation, letter)
    conversation.request(head(request))
    for _, reply in STEPS.values():
        if type(reply) is not type(expected):
            with pytest.raises(m.ProtocolError, match="was answered with"):
                conversation.reply(head(reply))
    conversation.reply(head(m.Refusal("no")))
    assert conversation.state == "closed"


def test_a_job_is_held_to_the_replies_in_its_terms():
    conversation = Conversation()
    conversation.request(head(hello("train", ("held_out_residual",))[0]))
    conversation.reply(head(m.Welcome(1, 0, 1)))
    follow(conversation, "C")
    follow(conversation, "t")
    with pytest.raises(m.ProtocolError, match="did not ask for residual"):
        follow(conversation, "e")


@given(st.dictionaries(st.text(), st.sampled_from(["both", "both", "roster", "party"]), max_size=12))
def test_matching_finds_the_intersection_and_equal_sets_need_one_comparison(places):
    roster = [id_ for id_, place in places.items() if place != "party"]
    held = [id_ for id_, place in reversed(places.items()) if place != "roster"]
    party, asked = Blinder(), []

    def exchange(requests):
        asked.append(request := requests[0])
        if isinstance(request, m.Compare):
            return {0: m.Compared(party.evaluate(request.point), party.tag([whole_set(held)]))}
        return {0: m.Matched(party.evaluate(request.points), party.tag(held))}

    present, sizes = match_roster(exchange, 1, roster, SILENT)
    assert (present[0].tolist(), sizes) == ([id_ in held for id_ in roster], [len(held)])
    assert len(asked) == (1 if set(roster) == set(held) else 2)


@given(st.lists(st.text(), min_size=1, max_size=8, unique=True))
def test_points_and_tags_depend_on_the_key_and_not_on_the_files_order(ids):
    one, two = Blinder(), Blinder()
    assert not set(pieces(one.blind(ids), POINT_BYTES)) & set(pieces(two.blind(ids), POINT_BYTES))
    assert not set(pieces(one.tag(ids), TAG_BYTES)) & set(pieces(two.tag(ids), TAG_BYTES))
    assert one.tag(ids) == one.tag(ids[::-1])


@given(st.sampled_from([2, 3]) | st.integers(0, 255), st.binary(min_size=32, max_size=32))
def test_only_points_on_the_curve_are_evaluated(prefix, coordinate):
    prime, x = 2**256 - 2**32 - 977, int.from_bytes(coordinate)
    if prefix in (2, 3) and x < prime and pow(x**3 + 7, prime // 2, prime) == 1:
        assert len(Blinder().evaluate(bytes([prefix]) + coordinate)) == POINT_BYTES
    else:
        with pytest.raises(m.ProtocolError, match="not a point"):
            Blinder().evaluate(bytes([prefix]) + coordinate)


def test_large_rosters_keep_their_order_across_batches():
    ids, done = list(map(str, range(4100))), []
    blinder = Blinder(done.append)
    points = pieces(blinder.blind(ids), POINT_BYTES)
    assert sum(done) == len(ids)
    assert b"".join(points[::500]) == blinder.blind(ids[::500])
