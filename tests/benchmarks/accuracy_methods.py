"""What the accuracy benchmark runs on one split. Each method returns its figures on the test rows."""

import tempfile
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from ranc.coordinator.job.secrecy import randomise
from ranc.coordinator.labels import folds
from ranc.coordinator.method import Method
from ranc.local.inprocess import InProcessJob, party_of
from ranc.local.layout import as_published
from ranc.party.columns import Encoder
from ranc.party.config import Rules
from ranc.party.features import FeatureMap
from ranc.party.ridge import Learner
from ranc.shared.arrays import UNLABELLED

SOLVERS = ("apg", "admm", "rank1")
EPSILONS = (1, 2, 4)
STRENGTHS = (0.01, 0.1, 1, 10, 100, 1000)
BOOSTED_COLUMNS = 500


def alone(task, split, view, features):
    """A party's learner on the labelled rows only: its scores for the test rows."""
    targets, weights = np.eye(task.classes)[task.labels[split.labelled]], np.ones(len(split.labelled))
    fit = Learner(features.design(view, split.labelled), targets, weights).fit(targets, weights)
    return fit.predict(features.design(view, split.test))


def federated(task, split, seed, party=None, job=None, epsilon=None, detail=False):
    """The product, with a new release at each party. `detail` adds the first vote and each party alone."""
    labels = np.full(len(task.labels), UNLABELLED)
    known = task.labels[split.labelled]
    labels[split.labelled] = randomise(known, task.classes, epsilon) if epsilon else known
    rules, method = Rules(classes=task.classes, **party or {}), Method(seed=seed, **job or {})
    roster, test = ([str(row) for row in rows] for rows in (split.roster, split.test))
    everyone = np.ones((len(task.views), len(test)), bool)
    measure = partial(task.measure, rows=split.test)
    with tempfile.TemporaryDirectory() as folder:
        parties = [party_of(view, rules, Path(folder, str(k))) for k, view in enumerate(task.views)]
        run = InProcessJob(parties, roster, labels[split.roster], task.classes, method)
        solution, models = run.solution, list(zip(task.views, run.finish(), strict=True))
        joint = solution.model.probabilities(run.parts(test), everyone)
        figures = {
            "joint": measure(joint),
            "confidence": float(joint.max(axis=1).mean()),
            "converged": float(solution.converged),
            "own": [measure(model.probabilities(view, split.test)) for view, model in models],
        }
        if detail:
            run.finish(replace(solution, mix=solution.first_mix))
            figures["first"] = measure(solution.first_model.probabilities(run.parts(test), everyone))
            figures["alone"] = [measure(alone(task, split, view, model.features)) for view, model in models]
    return figures


def published(solver, task, split, seed):
    return federated(task, split, seed, *as_published({}, {"solver": solver}))


def averaged(task, split, seed):
    """Ridge on each view's columns as they are, with the scores averaged."""
    scores = [alone(task, split, view, FeatureMap.fit(view, split.roster, "linear", seed)) for view in task.views]
    return {"joint": task.measure(sum(scores), split.test), "alone": [task.measure(s, split.test) for s in scores]}


def ceiling(task, split, seed):
    """Each party's learner, given the true label of every roster row."""
    split = replace(split, labelled=split.roster)
    maps = [(view, FeatureMap.fit(view, split.roster, "auto", seed)) for view in task.views]
    return {"own": [task.measure(alone(task, split, *pair), split.test) for pair in maps]}


def pooled(task, split):
    """All columns: dense ones standardised, and each sparse view as tf-idf in unit rows. Both fit the roster."""
    parts = []
    for view in task.views:
        encoded = Encoder.fit(view, split.roster).transform(view, np.arange(len(task.labels)))
        for values, scaler in (encoded.dense, StandardScaler()), (encoded.sparse, TfidfTransformer()):
            if values.shape[1]:
                parts.append(scaler.fit(values[split.roster]).transform(values))
    if any(map(sparse.issparse, parts)):
        columns = sparse.hstack([sparse.csr_array(part) for part in parts], "csr", dtype=float)
    else:
        columns = np.hstack(parts, dtype=float)
    return columns[split.labelled], task.labels[split.labelled], columns[split.test]


def dense(values):
    return values.toarray() if sparse.issparse(values) else values


def logistic(task, split, seed):
    """C scores best in three-fold cross-validation on the labelled rows. The true classes' probability breaks ties."""
    known, truth, test = pooled(task, split)
    if known.shape[1] > len(truth):  # The same model in fewer columns: its weights lie in the labelled rows' span.
        values, vectors = np.linalg.eigh(dense(known @ known.T))
        basis = vectors[:, values > 1e-8] / np.sqrt(values[values > 1e-8])
        known, test = dense(known @ known.T) @ basis, dense(test @ known.T) @ basis
    guesses = np.zeros((len(STRENGTHS), len(truth), task.classes))
    with warnings.catch_warnings(action="ignore"):
        for fold in folds(truth, 3, seed):
            rest, model = np.setdiff1d(np.arange(len(truth)), fold), LogisticRegression(warm_start=True)
            for guess, strength in zip(guesses, STRENGTHS, strict=True):
                model.set_params(C=strength).fit(known[rest], truth[rest])
                guess[np.ix_(fold, model.classes_)] = model.predict_proba(known[fold])
        merits = [(task.measure(guess, split.labelled), guess[np.arange(len(truth)), truth].sum()) for guess in guesses]
        best = STRENGTHS[merits.index(max(merits))]
        model = LogisticRegression(C=best, max_iter=1000).fit(known, truth)
    return {"joint": task.measure(model.predict_proba(test), split.test)}


def boosting(task, split, seed):
    """Untuned, with leaves small enough for a few dozen labels. Wide sets keep their most often non-zero columns."""
    known, truth, test = pooled(task, split)
    kept = np.argsort(-(known != 0).sum(axis=0), kind="stable")[: BOOSTED_COLUMNS if sparse.issparse(known) else None]
    leaf = int(np.clip(len(truth) // 50, 3, 20))
    model = HistGradientBoostingClassifier(min_samples_leaf=leaf, max_bins=32, random_state=seed)
    model.fit(dense(known[:, kept]), truth)
    return {"joint": task.measure(model.predict_proba(dense(test[:, kept])), split.test)}


METHODS = {
    "default": partial(federated, detail=True),
    "averaged": averaged,
    "logistic": logistic,
    **{solver: partial(published, solver) for solver in SOLVERS},
    **{f"epsilon-{epsilon}": partial(federated, epsilon=epsilon) for epsilon in EPSILONS},
    "boosting": boosting,
    "ceiling": ceiling,
}
