"""Computing each of a party's replies again, from the logged requests and the release table. Nothing is written."""

import hashlib
from collections.abc import Callable
from functools import cached_property

import numpy as np

from ranc.party.answers import Answerer
from ranc.party.columns import read_view
from ranc.party.config import PartyConfig
from ranc.party.disclosure import Disclosure
from ranc.party.features import FeatureMap
from ranc.party.private.holdings import Holdings
from ranc.party.private.journal import TableError
from ranc.party.private.models import Models
from ranc.party.private.releases import Releases
from ranc.party.private.table import Table
from ranc.party.ridge import Design, Fit
from ranc.shared.audit.entries import Entry
from ranc.shared.audit.reader import Log
from ranc.shared.audit.replayed import NO_PAYLOAD, Replayed, deviation
from ranc.shared.errors import AuditError, InputError
from ranc.shared.wire import messages as m
from ranc.shared.wire.grammar import DISCLOSURES

TOLERANCE = 1e-8
FEATURE_TOLERANCE = 1e-4
"""Under release = "all", where features may be in single precision and solved iteratively."""


class _Unchecked(Exception):
    """Something that the replay needs is not here. The text says what."""


class _Sources:
    """What replies are computed from. The features are read only for jobs under release = "all"."""

    def __init__(self, log: Log, config: Callable[[], PartyConfig]) -> None:
        self._state, self._config = log.state, config
        self._releases, self._models = Releases(log.state), Models(log.state)
        self.joint: dict[str, Fit] = {}
        """Each job's model, as its replayed training gave it."""

    def table(self, release: int) -> Table:
        try:
            return self._releases.table(release)
        except TableError:
            raise AuditError(
                f"The table of release {release} in {self._state} is missing or damaged, so the replies cannot be "
                "checked against it. Replay needs the party's whole folder; restore it from a backup."
            ) from None

    def features(self, job: str, seed: int, ids: list[str]) -> Design:
        if isinstance(self._owned, str):
            raise _Unchecked(self._owned)
        config, holdings = self._owned
        try:
            rows, model = holdings.rows(ids), self._models.find(job)
            features = model.features if model else FeatureMap.fit(holdings.view, rows, config.learner, seed)
            return features.design(holdings.view, rows)
        except (InputError, m.ProtocolError):
            raise _Unchecked("the data file no longer holds the job's records and columns") from None

    def model(self, job: str) -> Fit:
        if job in self.joint:
            return self.joint[job]
        if model := self._models.find(job):
            return model.joint
        raise _Unchecked("neither the job's training payloads nor its model are here")

    @cached_property
    def _owned(self) -> tuple[PartyConfig, Holdings] | str:
        try:
            config = self._config()
            return config, Holdings(read_view(config.data))
        except InputError as error:
            return f'release = "all" needs the features, which cannot be read ({error})'


class _Stream:
    """One stream, as `Session` answered it."""

    _ids: list[str]
    _cohort: str

    def __init__(self, sources: _Sources, hello: Entry, welcome: Entry) -> None:
        self._sources, self._job, self._seed = sources, hello["fields"]["job"], hello["fields"]["seed"]
        self.release: int = welcome["fields"]["release"]
        self.unchecked: str | None = None
        self._answerer: Answerer | None = None

    def answer(self, request: m.Message) -> m.Message | None:
        match request:
            case m.Cohort():
                self._ids, self._cohort = m.named_ids(request), hashlib.sha256(request.ids).hexdigest()
            case m.Teach():
                disclosure = self._disclosure(request) if request.release else None
                if self._answerer is None and disclosure:
                    self._answerer = Answerer(request, disclosure)
                return self._taught.teach(request, disclosure)
            case m.Multiply():
                return self._taught.multiply(request)
            case m.Update():
                return self._taught.update(request)
            case m.Finish():
                self._sources.joint[self._job] = self._taught.joint_model(request.mix)
            case m.Score():
                ids, model = m.named_ids(request), self._sources.model(self._job)
                if self.release:
                    return m.Scores(model.predict(self._rows(ids, len(model.coef))))
                return m.Scores(model.predict(self._sources.features(self._job, self._seed, ids)))
        return None

    @property
    def _taught(self) -> Answerer:
        assert self._answerer, "the grammar puts a teaching request that may release first"
        return self._answerer

    @cached_property
    def _table(self) -> Table:
        return self._sources.table(self.release)

    @cached_property
    def _features(self) -> Design:
        return self._sources.features(self._job, self._seed, self._ids)

    def _disclosure(self, request: m.Teach) -> Disclosure:
        if not self.release:
            return Disclosure(self._features, unlimited=True)
        table = self._table
        lesson = table.lesson_for(request.digest(self._cohort))
        if not lesson and (not table.lessons or table.lessons[-1].more):
            raise m.ProtocolError("the table has no record of this teaching request")
        return Disclosure(self._rows(self._ids, lesson.stop if lesson else table.width), lesson)

    def _rows(self, ids: list[str], width: int) -> Design:
        table = self._table
        if width > table.width or np.isnan(rows := table.rows(ids, width)).any():
            raise m.ProtocolError("the table has no numbers for some of the records")
        return Design.of(rows)


def replay_party(log: Log, config: Callable[[], PartyConfig]) -> Replayed:
    """`log` has passed `verify`. Raises `AuditError` at the first reply that does not follow."""
    result = Replayed(("reply", "replies"), "the release table")
    sources = _Sources(log, config)
    streams: dict[int | None, _Stream] = {}
    for request, reply in log.exchanges():
        if reply["direction"] != "sent":
            continue
        if request["type"] == "hello":
            streams[reply["link"]] = _Stream(sources, request, reply)
        elif request["type"] == "receipt":
            if request["fields"]["last"]:
                del streams[reply["link"]]
        elif request["type"] not in ("compare", "match"):
            _replay(log, streams[reply["link"]], request, reply, result)
    return result


def _replay(log: Log, stream: _Stream, request: Entry, reply: Entry, result: Replayed) -> None:
    discloses = reply["type"] in DISCLOSURES
    try:
        if stream.unchecked or not log.holds(request) or (discloses and not log.holds(reply)):
            raise _Unchecked(stream.unchecked or NO_PAYLOAD)
        expected = stream.answer(log.message(request))
    except _Unchecked as reason:
        if request["type"] in ("cohort", "teach"):
            stream.unchecked = str(reason)
        if discloses:
            result.unchecked[str(reason)] += 1
        return
    except m.ProtocolError as error:
        raise _fault(log, stream, reply, str(error)) from None
    if expected is None:
        return
    logged, computed = dict(vars(log.message(reply))), dict(vars(expected))
    gap = deviation(logged.pop("values"), computed.pop("values"))
    if gap > (TOLERANCE if stream.release else FEATURE_TOLERANCE):
        raise _fault(log, stream, reply, f"a number differs by {gap:.2g}")
    if logged != computed:
        raise _fault(log, stream, reply, f"it says {logged}, where {computed} is due")
    result.checked += 1
    if not stream.release:
        result.source = 'the features (release = "all") or the release table'


def _fault(log: Log, stream: _Stream, reply: Entry, cause: str) -> AuditError:
    source = f"the table of release {stream.release}" if stream.release else "the data file as it is now"
    return AuditError(
        f"The {reply['type']} in entry {reply['number']} of {log.folder} does not follow from {source}: {cause}. "
        "Stop the party, and check that its software and its files are the ones that answered."
    )
