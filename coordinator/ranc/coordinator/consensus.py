"""The default solver. Every view is taught the same targets, which keeps their APM at rank C - 1.

    z = the vote's logits over the parties' latest scores, refitted in every round
    F = Y on labelled rows, and softmax(2z + offsets) on the others

Each party that has more to tell fits F at weight 1 on every row, and answers with leave-one-out scores. The joint
model is the mean of the first and last rounds' logits.
"""

from dataclasses import replace

import numpy as np

from ranc.coordinator import apm, logistic
from ranc.coordinator.labels import Labels, sample
from ranc.coordinator.method import DEFAULTS, Method
from ranc.coordinator.outcome import OnRound, Outcome, singular_values
from ranc.coordinator.views import Views
from ranc.coordinator.vote import JointModel, Scores, fit_vote
from ranc.shared.arrays import Floats

SHARPENING = 2.0
NUDGE = 0.25
"""The most that a class's logit is moved toward matching its share of the labels."""
OFFSET_ROWS = 20_000


def nudged(model: JointModel, scores: Scores, seed: int) -> JointModel:
    """The model with its mean probabilities moved toward the class shares. The plain vote is left as it is."""
    if model.plain:
        return model
    logits = model.logits(scores.at(sample(scores.present.shape[1], OFFSET_ROWS, seed)))
    return replace(model, nudge=logistic.offsets(logits, model.shares, NUDGE))


def solve(
    views: Views, labels: Labels, method: Method, first: Scores, vote: JointModel, more: list[int], on_round: OnRound
) -> Outcome:
    """Go on from the `first` round's scores and their `vote`, with the parties that have `more` to tell."""
    last, last_vote = first, vote
    lessons = np.ones(len(first.centres), dtype=np.intp)
    targets = _targets(vote, first, labels, method.seed)
    history = [_change(labels.over(labels.shares), targets)]
    on_round(1, dict)
    while more and len(history) < method.round_limit and not method.settled(history[-1]):
        answers = views.teach(dict.fromkeys(more, targets), np.ones(len(targets)), method.gamma)
        last = Scores(last.centred.copy(), last.centres.copy(), last.present)
        for k in more:
            last.centres[k] = labels.shares
            last.centred[k] = (answers[k].scores - labels.shares) * last.present[k, :, None]
        lessons[more] += 1
        more = [k for k in more if answers[k].more]
        last_vote = fit_vote(last, labels, method.vote, method.seed)
        taught, targets = targets, _targets(last_vote, last, labels, method.seed)
        history.append(_change(taught, targets))
        on_round(len(history), dict)

    total = vote.weights + last_vote.weights
    late = np.divide(last_vote.weights, total, out=np.full(len(total), 0.5), where=total > 0)
    scores = Scores(
        first.centred + late[:, None, None] * (last.centred - first.centred),
        first.centres + late[:, None] * (last.centres - first.centres),
        first.present,
    )
    mean = None if vote.plain else (total / 2, (vote.bias + last_vote.bias) / 2)
    model = JointModel.of(scores, labels, method.seed, mean)
    targets = _targets(model, scores, labels, method.seed)
    model = nudged(model, scores, method.seed)
    complete = method.tol is None and len(history) >= DEFAULTS["consensus"].max_rounds
    return Outcome(
        probabilities=model.vote(scores),
        rounds=len(history),
        converged=complete or not more or method.settled(history[-1]),
        history=history,
        singular_values=singular_values(last.centred),
        gamma=method.gamma,
        lambda_=None,
        targets=np.broadcast_to(targets, scores.centred.shape),
        mix=[_mix(int(count), float(share)) for count, share in zip(lessons, late, strict=True)],
        model=model,
        weights=model.influence(scores),
    )


def _targets(model: JointModel, scores: Scores, labels: Labels, seed: int) -> Floats:
    logits = SHARPENING * model.logits(scores)
    logits += logistic.offsets(logits[sample(len(logits), OFFSET_ROWS, seed)], labels.shares, SHARPENING * NUDGE)
    return labels.over(logistic.softmax(logits))


def _change(before: Floats, after: Floats) -> float:
    return apm.norm(after - before) / apm.norm(after)


def _mix(lessons: int, late: float) -> list[float]:
    return [1.0] if lessons == 1 else [1 - late, *[0.0] * (lessons - 2), late]
