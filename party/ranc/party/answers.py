"""The answering side. Every matrix that a party sends is computed here, from a `Disclosure` and the requests alone."""

import numpy as np

from ranc.party.disclosure import Disclosure
from ranc.party.ridge import Fit, Learner
from ranc.shared.wire.messages import BlockUpdate, HeldOutResidual, Multiply, Residual, Teach, Update


class Answerer:
    """One job's answers. E is built on the columns of Z that its first teaching request saw."""

    def __init__(self, first: Teach, disclosure: Disclosure) -> None:
        self._first = first
        self._basis = disclosure
        self._learners: dict[int, Learner] = {}
        self._operator = self._learner(disclosure)
        self._fits: list[Fit] = []

    def teach(self, request: Teach, disclosure: Disclosure | None) -> HeldOutResidual:
        """F minus the scores: the request's own columns of Z if it has any, and otherwise weighted ridge on Z."""
        gamma = request.gamma
        if disclosure is None:
            disclosure, lesson, gamma = self._basis, None, gamma or self._operator.gamma
        else:
            lesson = disclosure.lesson
        if lesson:
            fit = Fit(np.vstack([np.zeros((lesson.start, len(lesson.mean))), lesson.loadings]), lesson.mean)
            scores = fit.predict(disclosure.rows)
        else:
            fit, scores = self._learner(disclosure).teach(request.targets, request.weights[:, 0], gamma)
        self._fits.append(fit)
        return HeldOutResidual(
            request.targets - scores,
            own_columns=lesson is not None,
            more=lesson.more if lesson else disclosure.unlimited,
            released=0 if disclosure.unlimited else disclosure.rows.shape[1],
        )

    def multiply(self, request: Multiply) -> Residual:
        return Residual(self._operator.residual(request.values, request.gamma))

    def update(self, request: Update) -> BlockUpdate:
        return BlockUpdate(self._operator.block_update(request.values, request.c, request.gamma))

    def joint_model(self, mix: tuple[float, ...]) -> Fit:
        """This party's part of the joint model: a mix of its teaching fits, as one affine map on Z."""
        coef = np.zeros(max(fit.coef.shape for fit in self._fits))
        for share, fit in zip(mix, self._fits, strict=True):
            coef[: len(fit.coef)] += share * fit.coef
        return Fit(coef, np.array(mix) @ np.array([fit.bias for fit in self._fits]))

    def _learner(self, disclosure: Disclosure) -> Learner:
        width = disclosure.rows.shape[1]
        if width not in self._learners:
            self._learners[width] = Learner(disclosure.rows, self._first.targets, self._first.weights[:, 0])
        return self._learners[width]
