"""The weighted vote's logistic regression. With centred scores S_k, the logits are

    sum_k a_k S_k + log(class shares) + b,    a >= 0,

fitted by projected Newton steps on the summed log-loss plus 0.02 |a|^2 + 0.1 |a - mean a|^2 + |b|^2.
Above ten classes scores are smaller and need larger weights, so the first term is scaled by 10 / C.
"""

import numpy as np

from ranc.shared.arrays import Floats, Indices

WEIGHT_PENALTY, SPREAD_PENALTY, BIAS_PENALTY = 0.02, 0.1, 1.0
FEW_CLASSES = 10
LEAST_PROBABILITY = 1e-12
NEWTON_STEPS, HALVINGS, LEAST_GAIN = 50, 15, 1e-4
SCALING_STEPS = 30


def normalise(rows: Floats) -> Floats:
    """Each row over its sum."""
    sums: Floats = rows @ np.ones(rows.shape[1])
    return rows / sums[:, None]


def softmax(logits: Floats) -> Floats:
    largest = np.asfortranarray(logits).max(axis=1, keepdims=True)  # Far faster by columns when classes are few.
    return normalise(np.exp(logits - largest))


def log(probabilities: Floats) -> Floats:
    """The logarithm, kept finite."""
    return np.log(np.maximum(probabilities, LEAST_PROBABILITY))


def weigh(weights: Floats, scores: Floats) -> Floats:
    """sum_k a_k S_k."""
    parties, rows, classes = scores.shape
    return (weights @ scores.reshape(parties, rows * classes)).reshape(rows, classes)


def fit(scores: Floats, truth: Indices, shares: Floats, start: Floats | None = None) -> tuple[Floats, Floats]:
    """The weights a and the whole bias, from K x l x C centred scores and l classes. `start` is a guess at a."""
    parties, rows, classes = scores.shape
    scores = np.ascontiguousarray(scores)
    flat, prior, own = scores.reshape(parties, rows * classes), log(shares), (np.arange(rows), truth)
    shrinkage = WEIGHT_PENALTY * min(1, FEW_CLASSES / classes)
    penalty = 2 * np.diag([shrinkage + SPREAD_PENALTY] * parties + [BIAS_PENALTY] * classes)
    penalty[:parties, :parties] -= 2 * SPREAD_PENALTY / max(parties, 1)
    observed = np.concatenate([scores[:, own[0], truth].sum(axis=1), np.bincount(truth, minlength=classes)])

    def evaluate(x: Floats) -> tuple[float, Floats]:
        p = softmax(weigh(x[:parties], scores) + (prior + x[parties:]))
        return float(x @ penalty @ x / 2 - np.log(p[own] + 1e-300).sum()), p

    x = np.concatenate([np.zeros(parties) if start is None else start, np.zeros(classes)])
    loss, p = evaluate(x)
    for _ in range(NEWTON_STEPS):
        weighted = scores * p
        means, totals = weighted @ np.ones(classes), np.ones(rows) @ p
        gradient = np.concatenate([means.sum(axis=1), totals]) - observed + penalty @ x
        hessian = penalty.copy()
        hessian[:parties, :parties] += weighted.reshape(flat.shape) @ flat.T - means @ means.T
        hessian[:parties, parties:] = np.ones(rows) @ weighted - means @ p
        hessian[parties:, :parties] = hessian[:parties, parties:].T
        hessian[parties:, parties:] += np.diag(totals) - p.T @ p
        free = (x > 0) | (gradient < 0) | (np.arange(len(x)) >= parties)
        step = np.zeros_like(x)
        step[free] = np.linalg.solve(hessian[free][:, free], gradient[free])
        if step @ gradient < LEAST_GAIN:
            break
        for halving in range(HALVINGS):
            trial = x - step / 2**halving
            trial[:parties] = np.maximum(trial[:parties], 0)
            lower, p = evaluate(trial)
            if lower < loss:
                x, loss = trial, lower
                break
        else:
            break
    return x[:parties], prior + x[parties:]


def offsets(logits: Floats, shares: Floats, limit: float) -> Floats:
    """Class offsets that move the mean probability toward `shares`.

    They stay within `limit`, since the labelled rows may not be a fair sample of the classes.
    """
    seen = shares > 0
    p, scale = softmax(logits[:, seen]) + LEAST_PROBABILITY, np.ones(seen.sum())
    for _ in range(SCALING_STEPS):
        scale = shares[seen] * len(p) / (1 / (p @ scale) @ p)
    result = np.zeros(len(shares))
    result[seen] = np.clip(np.log(scale) - np.log(scale).mean(), -limit, limit)
    return result
