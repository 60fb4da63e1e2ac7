"""Which message may follow which, and in what shape. One table binds the party, the coordinator and the verifier."""

import re

from ranc.shared.wire.frames import LARGEST_VALUE, Head
from ranc.shared.wire.messages import VERSION, ProtocolError

POINT_BYTES = 33
TAG_BYTES = 16
MOST_RECORDS = 50_000_000
MOST_ID_BYTES = 1024
MOST_CLASSES = 1000
MOST_LESSONS = 1000
JOB_ID = re.compile(r"[0-9a-f]{16}")

TRANSITIONS = {
    # (state, request): (reply, next state). After `hello` the state is its purpose.
    ("new", "hello"): ("welcome", ""),
    ("train", "compare"): ("compared", "compared"),
    ("train", "cohort"): ("acknowledgement", "agreed"),
    ("compared", "match"): ("matched", "matched"),
    ("compared", "cohort"): ("acknowledgement", "agreed"),
    ("matched", "cohort"): ("acknowledgement", "agreed"),
    ("agreed", "teach"): ("held_out_residual", "taught"),
    ("taught", "teach"): ("held_out_residual", "taught"),
    ("taught", "multiply"): ("residual", "taught"),
    ("taught", "update"): ("block_update", "taught"),
    ("taught", "finish"): ("acknowledgement", "finished"),
    ("score", "match"): ("matched", "score"),
    ("score", "score"): ("scores", "score"),
}
"""Besides these, a `receipt` answers a `receipt` at any point after `hello`, and a `refusal` answers anything."""

ROUNDS = ("teach", "multiply", "update")
DISCLOSURES = ("held_out_residual", "residual", "block_update", "scores")


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ProtocolError(fault)


class Conversation:
    """Follows one stream. A method raises `ProtocolError`, and changes nothing, if its message is out of place."""

    def __init__(self) -> None:
        self.state = "new"
        self.job: str | None = None
        self._terms = Head("hello", 0, {}, {})
        self._asked: Head | None = None
        self._records = 0
        self._rounds = 0
        self._lessons = 0

    def request(self, head: Head) -> None:
        """Take the coordinator's next message."""
        _require(self._asked is None, f"{head.kind} came before the last request was answered")
        allowed = self.state not in ("new", "closed") if head.kind == "receipt" else False
        _require(allowed or (self.state, head.kind) in TRANSITIONS, f"{head.kind} is out of order here")
        fields = head.fields
        for name in "gamma", "c":
            _require(fields.get(name) is None or 1e-12 <= fields[name] <= 1e12, f"{name} is not from 1e-12 to 1e12")
        if head.kind == "hello":
            self._check_terms(head)
        elif head.kind in ("cohort", "score"):
            _require(0 < fields["records"] <= MOST_RECORDS, f"{head.kind} must name 1 to {MOST_RECORDS} records")
            _require(head.shapes["ids"][0] <= fields["records"] * MOST_ID_BYTES, "the ids are too long")
        elif head.kind == "compare":
            _require(head.shapes["point"] == [POINT_BYTES], "compare must hold one point")
        elif head.kind == "match":
            count, rest = divmod(head.shapes["points"][0], POINT_BYTES)
            _require(not rest and count <= MOST_RECORDS, f"match must hold up to {MOST_RECORDS} whole points")
        else:
            self._check_matrices(head)
        if head.kind == "teach":
            _require(self._lessons < MOST_LESSONS, f"a job has at most {MOST_LESSONS} teaching rounds")
            _require(self._lessons or fields["release"], "the first teaching request must allow a release")
        elif head.kind == "finish":
            _require(len(fields["mix"]) == self._lessons, "finish needs one coefficient for each teaching round")
            _require(all(abs(c) <= LARGEST_VALUE for c in fields["mix"]), "a coefficient is not finite")
        if head.kind in (*ROUNDS, "score"):
            reply = TRANSITIONS[self.state, head.kind][0]
            _require(reply in self._terms.fields["replies"], f"the job's terms did not ask for {reply}")
        if head.kind in ROUNDS:
            _require(self._rounds < self._terms.fields["max_rounds"], "the job has used all the rounds in its terms")

        self._asked = head
        self._rounds += head.kind in ROUNDS
        self._lessons += head.kind == "teach"
        self._records = fields.get("records", self._records)
        if head.kind == "hello":
            self._terms, self.job = head, fields["job"]

    def reply(self, head: Head) -> None:
        """Take the party's next message."""
        _require(self.state != "closed", f"{head.kind} came after the end")
        asked = self._asked
        if head.kind == "refusal":
            self.state, self._asked = "closed", None
            return
        if asked is None:
            raise ProtocolError(f"{head.kind} answers no request")
        if asked.kind == "receipt":
            expected, state = "receipt", "closed" if asked.fields["last"] else self.state
        else:
            expected, state = TRANSITIONS[self.state, asked.kind]
        _require(head.kind == expected, f"{asked.kind} was answered with {head.kind}, not {expected}")
        if head.kind == "welcome":
            _check_version(head)
            state = asked.fields["purpose"]
        elif head.kind == "compared":
            _require(head.shapes == {"point": [POINT_BYTES], "tag": [TAG_BYTES]}, "compared has the wrong size")
        elif head.kind == "matched":
            count, rest = divmod(head.shapes["tags"][0], TAG_BYTES)
            fits = not rest and count <= (MOST_RECORDS if asked.fields["send_tags"] else 0)
            _require(fits and head.shapes["points"] == asked.shapes["points"], "matched has the wrong size")
        else:
            self._check_matrices(head)
        self.state, self._asked = state, None

    def _check_terms(self, head: Head) -> None:
        _check_version(head)
        fields = head.fields
        _require(JOB_ID.fullmatch(fields["job"]), "a job's id is 16 hexadecimal digits")
        _require(fields["purpose"] in ("train", "score", "check"), "the purpose is train, score or check")
        _require(2 <= len(set(fields["classes"])) == len(fields["classes"]), "a job needs two or more distinct classes")
        _require(len(fields["classes"]) <= MOST_CLASSES, f"a job has at most {MOST_CLASSES} classes")
        _require(set(fields["replies"]) <= set(DISCLOSURES), "the terms ask for an unknown kind of reply")

    def _check_matrices(self, head: Head) -> None:
        for name, shape in head.shapes.items():
            expected = [self._records, 1 if name == "weights" else len(self._terms.fields["classes"])]
            if shape != expected:
                raise ProtocolError(f"{name} of {head.kind} has shape {shape}, not {expected}")


def _check_version(head: Head) -> None:
    version = head.fields["version"]
    _require(version == VERSION, f"protocol version {version} is not version {VERSION}; upgrade the older end")
