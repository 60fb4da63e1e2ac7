"""One conversation at the party: each request goes past the policy, to the private or the answering side."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ranc.party.answers import Answerer
from ranc.party.config import Rules
from ranc.party.private.holdings import Holdings
from ranc.party.private.keeper import Keeper, budget_of, check_columns, check_release, released_rows
from ranc.party.private.models import Model, Models
from ranc.party.private.releases import Releases
from ranc.party.private.table import Table
from ranc.shared.wire import messages as m
from ranc.shared.wire.frames import Head, is_sendable
from ranc.shared.wire.messages import ProtocolError

LARGEST_TARGET = 1e6


@dataclass(frozen=True)
class Party:
    """What outlives a job. `releases` is None under release = "all"."""

    rules: Rules
    holdings: Callable[[], Holdings]
    releases: Releases | None
    models: Models


class Session:
    """The order and the shapes of requests have been checked against `grammar.py` before they get here."""

    _terms: m.Hello
    _holdings: Holdings
    _table: Table | None
    _model: Model
    _cohort: m.Cohort
    _ids: list[str]
    _keeper: Keeper
    _answerer: Answerer

    def __init__(self, party: Party, coordinator: str, note: Callable[..., None] = lambda *_, **__: None) -> None:
        self._party, self._coordinator, self._note = party, coordinator, note
        self._taught = False

    def admit(self, head: Head) -> None:
        """Refuse what can be refused before a request's data is read."""
        self._party.rules.policy.admit(self._coordinator, head)
        if head.kind in ("cohort", "score") and head.fields["records"] > len(self._holdings.view.ids):
            raise ProtocolError("the request names more records than this party holds")

    def handle(self, request: m.Message) -> m.Message:
        reply = self._reply(request)
        if not all(is_sendable(value) for value in vars(reply).values() if isinstance(value, np.ndarray)):
            raise ProtocolError("the reply would hold a number that is not finite or is too large to send")
        return reply

    def _reply(self, request: m.Message) -> m.Message:
        match request:
            case m.Multiply():
                return self._answerer.multiply(request)
            case m.Update():
                return self._answerer.update(request)
            case m.Hello():
                return self._greet(request)
            case m.Compare():
                return m.Compared(self._holdings.blinder.evaluate(request.point), self._holdings.set_tag)
            case m.Match():
                tags = self._holdings.tags if request.send_tags else b""
                return m.Matched(self._holdings.blinder.evaluate(request.points), tags)
            case m.Cohort():
                self._party.rules.policy.approve(self._coordinator, self._terms, request)
                self._cohort, self._ids = request, m.named_ids(request)
                self._holdings.rows(self._ids)
                return m.Acknowledgement()
            case m.Teach():
                return self._teach(request)
            case m.Finish():
                return self._finish(request)
            case m.Score():
                return self._score(m.named_ids(request))
            case m.Receipt():
                return m.Receipt(request.last)
        raise ProtocolError("that message is not a request")

    def _greet(self, terms: m.Hello) -> m.Welcome:
        party, rules = self._party, self._party.rules
        if len(terms.classes) > rules.classes:
            raise ProtocolError(
                f"the job has {len(terms.classes)} classes, and `classes` in the party's file allows {rules.classes}"
            )
        self._terms, self._holdings = terms, party.holdings()
        model = party.models.find(terms.job)
        if model and (model.coordinator, model.task) != (self._coordinator, terms.task):
            raise ProtocolError("this job's id belongs to another coordinator or task")
        if terms.purpose == "score":
            if model is None or tuple(model.classes) != terms.classes:
                raise ProtocolError("the party has no model of this job")
            if bool(model.release) != bool(party.releases):
                raise ProtocolError("the party's `release` setting has changed since this job; train again")
            self._model = model
        if party.releases is None:
            self._table = None
            return m.Welcome(release=0, released=0, budget=None)
        self._table = table = party.releases.table(self._model.release if terms.purpose == "score" else None)
        check_release(rules, table, terms)
        check_columns(self._holdings.view, table)
        return m.Welcome(table.number, table.width, budget_of(rules, self._holdings.view, table))

    def _teach(self, request: m.Teach) -> m.HeldOutResidual:
        _check_targets(request)
        if request.weights.min() < 0 or request.weights.max() > 1:
            raise ProtocolError("weights must be from 0 to 1")
        if not self._taught:
            if request.digest(request.salt) != self._cohort.commitment:
                raise ProtocolError("the first teaching request is not the one that the cohort committed to")
            cohort = hashlib.sha256(self._cohort.ids).hexdigest()
            self._keeper = Keeper(
                self._party.rules, self._holdings, self._table, self._terms, self._ids, cohort, request, self._note
            )
        disclosure = self._keeper.disclose(request) if request.release else None
        if not self._taught:
            assert disclosure
            self._answerer, self._taught = Answerer(request, disclosure), True
        return self._answerer.teach(request, disclosure)

    def _finish(self, request: m.Finish) -> m.Acknowledgement:
        _check_targets(request)
        terms = self._terms
        own, joint = self._keeper.own_model(request.targets, request.gamma), self._answerer.joint_model(request.mix)
        release = self._table.number if self._table else 0
        self._party.models.save(
            Model(terms.job, self._coordinator, terms.task, terms.classes, release, self._keeper.features, own, joint)
        )
        return m.Acknowledgement()

    def _score(self, ids: list[str]) -> m.Scores:
        model, holdings = self._model, self._holdings
        if self._table:
            rows = released_rows(self._table, holdings, ids, len(model.joint.coef))
        else:
            rows = model.features.design(holdings.view, holdings.rows(ids))
        return m.Scores(model.joint.predict(rows))


def _check_targets(request: m.Teach | m.Finish) -> None:
    if np.abs(request.targets).max() > LARGEST_TARGET:
        raise ProtocolError(f"targets must be within {LARGEST_TARGET:g} of zero")
