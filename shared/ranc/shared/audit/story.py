"""A log as a person would tell it: a timeline, the refusals, the grants and the volumes."""

from dataclasses import dataclass, field

from ranc.shared.audit.entries import Entry
from ranc.shared.audit.listing import Totals, moment
from ranc.shared.pages.formats import counted

KINDS = {
    "hello": "Terms of a job",
    "welcome": "Acceptance of the terms",
    "refusal": "Refusal",
    "receipt": "Signed receipt",
    "compare": "Blinded ids",
    "compared": "Blinded ids",
    "match": "Blinded ids",
    "matched": "Blinded ids",
    "cohort": "Ids of the records in a job",
    "acknowledgement": "Acknowledgement",
    "teach": "Labels and targets",
    "multiply": "The solver's current predictions",
    "update": "The solver's current predictions",
    "finish": "Final predictions",
    "score": "Ids of records to score",
    "held_out_residual": "Numbers computed from the party's data",
    "residual": "Numbers computed from the party's data",
    "block_update": "Numbers computed from the party's data",
    "scores": "Numbers computed from the party's data",
}
_PURPOSES = {"train": "Training", "score": "Scoring", "check": "A connection check"}


@dataclass
class Event:
    number: int
    time: str
    job: str | None
    peer: str | None
    text: str
    messages: int = 0
    bytes: int = 0


@dataclass
class Story:
    """Takes the entries of a log that has passed `verify`."""

    timeline: list[Event] = field(default_factory=list)
    refusals: list[Event] = field(default_factory=list)
    grants: list[Event] = field(default_factory=list)
    totals: Totals = field(default_factory=Totals)
    _streams: dict[int | None, Event] = field(default_factory=dict)

    def add(self, entry: Entry) -> None:
        self.totals.add(entry)
        kind, fields = entry["type"], entry["fields"]
        event = Event(entry["number"], moment(entry["time"]), entry["job"], entry["peer"], "")
        if entry["direction"] == "local":
            event.text = _happening(entry)
            if kind == "granted":
                self.grants.append(event)
        elif kind == "hello":
            purpose = _PURPOSES.get(fields["purpose"], "A job")
            event.text = f"{purpose} was asked for: task {fields['task']}, solver {fields['solver']}."
            self._streams[entry["link"]] = event
        elif kind == "refusal":
            event.text = f"{'We' if entry['direction'] == 'sent' else 'They'} refused: {fields['reason'][:1000]}."
            self.refusals.append(event)
        elif entry["fault"] is not None:
            event.text = f"A message was not accepted: {entry['fault']}."
        if event.text:
            self.timeline.append(event)
        if entry["direction"] != "local" and (stream := self._streams.get(entry["link"])):
            stream.messages += 1
            stream.bytes += entry["size"]


def _happening(entry: Entry) -> str:
    match entry["type"], entry["fields"]:
        case "opened", _:
            return ""
        case "started", _:
            return "The program started."
        case "released", {"release": release, "released": released, "budget": budget}:
            return f"Release {release} grew to {released} of its {budget} numbers for each record."
        case "granted", {"release": release, "budget": budget}:
            return f"The owner granted release {release}, of up to {budget} more numbers for each record."
        case "dropped", {"bytes": int(size)}:
            return f"The owner dropped {counted(size, 'byte')} of old payloads."
        case "lost", _:
            return "The connection was lost."
        case "recovered", _:
            return "An interrupted write to the log was found and recorded."
        case "finished", _:
            return "Training finished."
    return f"Event: {entry['type']}."
