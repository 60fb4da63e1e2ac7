"""Parties as explicit n x n matrices, and small problems for them."""

import numpy as np

from ranc.coordinator.views import Taught


class ExplicitViews:
    """Rows after the first `present.shape[1]` of each view are new records."""

    def __init__(self, features, present=None, lessons=None):
        self.features = features
        self.present = np.ones((len(features), len(features[0])), bool) if present is None else present
        self.lessons = lessons or [np.inf] * len(features)
        self.fits = [[] for _ in features]
        self.calls = []
        self._operators = {}

    def hat(self, k, weights, gamma):
        """The matrix that takes targets to the ridge scores of every record, old and new."""
        x = np.column_stack([self.features[k], np.ones(len(self.features[k]))])
        old, weights = x[: len(weights)], weights * self.present[k]
        penalty = np.diag([gamma or 1.0] * (x.shape[1] - 1) + [0 if weights.any() else 1])
        return x @ np.linalg.solve(old.T * weights @ old + penalty, old.T * weights)

    def operator(self, k, gamma=None):
        if (k, gamma) not in self._operators:
            held = self.present[k].astype(float)
            self._operators[k, gamma] = np.diag(held) - held[:, None] * self.hat(k, held, gamma)[: len(held)]
        return self._operators[k, gamma]

    def teach(self, targets, weights, gamma, *, release=True):
        self.calls.append("held_out_residual")
        answers = {}
        for k, f in targets.items():
            hat = self.hat(k, weights, gamma)
            self.fits[k].append(hat @ f)
            scores = f - (f - self.fits[k][-1][: len(f)]) / np.maximum(1 - hat.diagonal(), 1e-9)[:, None]
            answers[k] = Taught(scores * self.present[k, :, None], len(self.fits[k]) < self.lessons[k])
        return answers

    def residual(self, blocks, gamma):
        self.calls.append("residual")
        return np.stack([self.operator(k, gamma) @ block for k, block in enumerate(blocks)])

    def block_update(self, blocks, c, gamma):
        self.calls.append("block_update")
        shift = c * np.eye(blocks.shape[1])
        return np.stack([c * np.linalg.solve(self.operator(k, gamma) + shift, v) for k, v in enumerate(blocks)])

    def parts(self, mix):
        """Each party's part for every record, from plain scores."""
        return np.stack([np.tensordot(shares, fits, 1) for shares, fits in zip(mix, self.fits, strict=True)])


def blobs(seed=0, records=90, classes=3, signals=(1.0, 1.0), labelled=30, width=6):
    """Views of Gaussian classes, the true classes, and the labels."""
    rng = np.random.default_rng(seed)
    truth = np.arange(records) % classes
    features = [s * rng.normal(size=(classes, width))[truth] + rng.normal(size=(records, width)) for s in signals]
    return features, truth, np.where(np.arange(records) < labelled, truth, -1)
