"""Whether one stream's messages were permitted: their kinds, shapes and order, and their signatures."""

from typing import NamedTuple

from cryptography import x509

from ranc.shared.audit.entries import Entry
from ranc.shared.audit.receipts import receipt_text
from ranc.shared.identity import certified_name, is_signed_by
from ranc.shared.wire.frames import Head
from ranc.shared.wire.grammar import Conversation
from ranc.shared.wire.messages import ProtocolError


class Trace(NamedTuple):
    """What the other end's log must agree with."""

    number: int
    type: str
    digest: str | None
    frames: list[int]


class Promise(NamedTuple):
    """A receipt: its signer's log had so many entries, and the last had this hash."""

    number: int
    entries: int
    head: str


class Transcript:
    """One end's account of one stream. `add` raises `ProtocolError` for a message that is out of place."""

    def __init__(self, opened: Entry) -> None:
        fields = opened["fields"]
        self.role: str = fields["role"]
        self.certificate, self.peer_certificate = (
            x509.load_pem_x509_certificate(fields[key].encode()) for key in ("certificate", "peer_certificate")
        )
        self.name, self.peer = certified_name(self.certificate), certified_name(self.peer_certificate)
        if self.role not in ("party", "coordinator") or opened["link"] != opened["number"]:
            raise ProtocolError("it does not open a stream")
        self.opened, self.last, self.time = opened["number"], opened["number"], opened["time"]
        self.conversation = Conversation()
        self.nonce: str | None = None
        self.sent: list[Trace] = []
        self.received: list[Trace] = []
        self.last_sent: Entry | None = None
        self.receipts: list[Promise] = []
        """The peer's."""
        self.lost = self.faulted = self.refused = False

    def add(self, entry: Entry) -> Promise | None:
        """Take the stream's next entry. Returns this end's own receipt, if it is one."""
        self.last = entry["number"]
        if entry["peer"] != self.peer:
            raise ProtocolError(f"its peer is not {self.peer}, whose certificate opened the stream")
        if entry["direction"] == "local":
            self.lost |= entry["type"] == "lost"
            return None
        kind, fields, sent = entry["type"], entry["fields"], entry["direction"] == "sent"
        (self.sent if sent else self.received).append(Trace(entry["number"], kind, entry["digest"], entry["frames"]))
        if sent:
            self.last_sent = entry
        if kind == "hello" and self.nonce is None:
            self.nonce = str(fields["nonce"])
        self.refused |= kind == "refusal"
        if entry["fault"] is not None:
            if sent:
                raise ProtocolError("a message that was sent cannot have a fault")
            self.faulted = True
            return None
        if self.faulted and kind != "refusal":
            raise ProtocolError(f"{kind} follows a message that was not accepted")
        follow = self.conversation.reply if sent == (self.role == "party") else self.conversation.request
        head = Head(kind, entry["round"], fields, entry["shapes"])
        follow(head)
        if entry["size"] < head.data_bytes:
            raise ProtocolError("it is too small for its shapes")
        if not self.faulted and entry["job"] != self.conversation.job:
            raise ProtocolError("its job is not that of its stream")
        return self._receipt(entry, sent) if kind in ("welcome", "receipt") else None

    def _receipt(self, entry: Entry, sent: bool) -> Promise | None:
        fields = entry["fields"]
        signer, holder = (self.name, self.peer) if sent else (self.peer, self.name)
        text = receipt_text(signer, holder, self.nonce or "", fields["entries"], fields["head"])
        if not is_signed_by(self.certificate if sent else self.peer_certificate, text, fields["signature"]):
            raise ProtocolError(f"the receipt in it was not signed by {signer}")
        promise = Promise(entry["number"], fields["entries"], fields["head"])
        if sent:
            return promise
        self.receipts.append(promise)
        return None
