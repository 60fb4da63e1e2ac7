"""One job's use of the features: what it adds to the release table, and the party's own model."""

import logging
from collections.abc import Callable
from functools import cached_property

import numpy as np

from ranc.party.columns import View, label_copies
from ranc.party.config import Rules
from ranc.party.disclosure import Disclosure, Lesson, default_budget
from ranc.party.features import FeatureMap
from ranc.party.private.holdings import Holdings
from ranc.party.private.table import NOISE, Recipe, Table
from ranc.party.ridge import Design, Fit, Learner
from ranc.shared.arrays import UNLABELLED, Floats
from ranc.shared.errors import InputError
from ranc.shared.wire.messages import Hello, ProtocolError, Teach

logger = logging.getLogger(__name__)

_GRANT = "its owner can open a new one with `ranc party grant`"


def budget_of(rules: Rules, view: View, table: Table | None = None) -> int:
    """m: as the release fixed it, or else as a first job would."""
    if table and table.budget is not None:
        return table.budget
    if budget := rules.budget or default_budget(view.width, rules.classes):
        return budget
    raise InputError(
        f"{view.origin} has one usable column, so any score would give it away and the default budget is 0. "
        'Add columns, or accept that with `budget = 1` or `release = "all"` (`--release all` in `ranc local`).'
    )


def check_release(rules: Rules, table: Table, terms: Hello) -> None:
    """Refuse a job that the current release cannot serve."""
    if table.task not in (None, (terms.task, terms.classes)):
        raise ProtocolError(f"the party's release was made for another task or list of classes; {_GRANT}")
    if terms.purpose != "score":
        check_budget(rules, table)
    elif rules.budget is not None and rules.budget < table.width:
        raise ProtocolError("this model's release holds more for each record than the party's budget now allows")


def check_columns(view: View, table: Table) -> None:
    """Refuse a release that uses a column which is now excluded or gone. Even its stored numbers then stay here."""
    if table.features:
        try:
            table.features.encoder.transform(view, np.zeros(1, np.intp))
        except InputError as error:
            logger.error("%s", error)
            raise ProtocolError(f"the party's release uses a column that is now withheld; {_GRANT}") from None


def check_budget(rules: Rules, table: Table) -> None:
    """Refuse a release whose budget the owner has since changed."""
    if table.budget is not None and rules.budget not in (None, table.budget):
        raise ProtocolError(f"the party's release began with another budget than its file now gives; {_GRANT}")


def released_rows(table: Table, holdings: Holdings, ids: list[str], width: int) -> Design:
    """The first `width` columns of Z for these records. Numbers that they lack are made and stored first."""
    positions = holdings.rows(ids)
    with table.locked():
        rows, lacking, design = table.rows(ids, width), positions[:0], None
        for lesson, recipe in zip(table.lessons, table.recipes, strict=True):
            if lesson.stop <= width and (new := np.flatnonzero(np.isnan(rows[:, lesson.start]))).size:
                assert table.features
                if design is None or not np.array_equal(new, lacking):
                    lacking, design = new, table.features.design(holdings.view, positions[new])
                table.add_rows(lesson, recipe, [ids[i] for i in new], recipe.fit.predict(design))
    table.attest()
    return Design.of(rows if design is None else table.rows(ids, width))


class Keeper:
    """`table` is None under release = "all". `cohort` is the digest of the ids."""

    def __init__(
        self,
        rules: Rules,
        holdings: Holdings,
        table: Table | None,
        terms: Hello,
        ids: list[str],
        cohort: str,
        first: Teach,
        note: Callable[..., None],
    ) -> None:
        self._rules, self._holdings, self._table, self._terms = rules, holdings, table, terms
        self._ids, self._cohort, self._first, self._note = ids, cohort, first, note
        self._rows = holdings.rows(ids)
        labels = np.where(first.weights[:, 0] == 1, first.targets.argmax(axis=1), UNLABELLED)
        for column in label_copies(holdings.view, self._rows, labels):
            logger.warning("Column %s merely copies the labels. Add it to `exclude` unless that is meant.", column)

    @cached_property
    def features(self) -> FeatureMap:
        """A release keeps the map of its first cohort."""
        if self._table and self._table.features:
            return self._table.features
        return FeatureMap.fit(self._holdings.view, self._rows, self._rules.learner, self._terms.seed)

    @cached_property
    def _design(self) -> Design:
        return self.features.design(self._holdings.view, self._rows)

    @cached_property
    def _learner(self) -> Learner:
        return Learner(self._design, self._first.targets, self._first.weights[:, 0])

    def disclose(self, request: Teach) -> Disclosure:
        """Spend budget on the request if it is new and there is room. What this returns is already on disk."""
        table = self._table
        if table is None:
            return Disclosure(self._design, unlimited=True)
        digest = request.digest(self._cohort)
        with table.locked():
            check_release(self._rules, table, self._terms)
            if not table.lesson_for(digest) and (not table.lessons or table.lessons[-1].more):
                self._release(table, request, digest)
        lesson = table.lesson_for(digest)
        rows = released_rows(table, self._holdings, self._ids, lesson.stop if lesson else table.width)
        return Disclosure(rows, lesson)

    def own_model(self, targets: Floats, gamma: float | None) -> Fit:
        """Ridge on all the features. After the paper's solvers this is Eq. 4, with the gamma of E."""
        if gamma is None and self._terms.solver != "consensus":
            gamma = self._learner.gamma
        return self._learner.fit(targets, np.ones(len(targets)), gamma)

    def _release(self, table: Table, request: Teach, digest: str) -> None:
        """Stage the leading principal directions of the request's scores, as many as the budget allows."""
        budget = budget_of(self._rules, self._holdings.view, table)
        if not table.lessons:
            table.begin(self._terms.task, self._terms.classes, budget, self.features)
        fit, scores = self._learner.teach(request.targets, request.weights[:, 0], request.gamma)
        whole = scores.shape[1] - 1
        start, stop = table.width, min(table.width + whole, budget)
        mean = scores.mean(axis=0)
        centred = scores - mean
        directions = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, : stop - start]
        exact = centred @ directions
        lesson = Lesson(digest, start, stop, mean, directions.T.copy(), more=stop + whole <= budget)
        recipe = Recipe(Fit(fit.coef @ directions, (fit.bias - mean) @ directions), NOISE * exact.std(axis=0))
        table.add_lesson(lesson, recipe)
        table.add_rows(lesson, recipe, self._ids, exact)
        self._note("released", release=table.number, released=stop, budget=budget, records=len(self._ids))
