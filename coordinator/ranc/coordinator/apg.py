"""Algorithm 2: accelerated proximal gradient on Eq. 7,

    minimise over F in D    sum_k tr(F_k' E_k F_k) + lambda |F|_* - lambda tr(A F B').

E's eigenvalues lie in [0, 1], so L = 2 needs no line search. Shrinking (Eq. 9) and then clipping is not the proximal
step of the nuclear norm on D. That step is found here from its dual W, which costs no messages:

    F = Proj_D(V - W),    W <- (W + F) - shrink(W + F, lambda / L),    where V = Z - gradient / L.

Momentum restarts whenever it points uphill.
"""

from math import sqrt

import numpy as np

from ranc.coordinator import apm
from ranc.coordinator.problem import Problem, Truncated
from ranc.shared.arrays import Floats
from ranc.shared.storage import State

DUAL_STEPS = 10


def start(f: Floats) -> State:
    return {"f": f, "z": f, "dual": np.zeros_like(f), "alpha": 1.0}


def step(problem: Problem, state: State, ab: Floats) -> tuple[State, float]:
    z, dual, tau = state["z"], state["dual"], problem.lambda_ / 2
    v = z - problem.residual(z) + tau * ab
    f = problem.project(v - dual)
    for _ in range(DUAL_STEPS):
        gap = f - apm.shrink(dual + f, tau)
        dual = dual + gap
        f = problem.project(v - dual)
        error, moved = apm.norm(gap), apm.norm(f - z)
        if error <= moved / 4:
            break
    advance = f - state["f"]
    alpha = 1.0 if np.vdot(z - f, advance) > 0 else state["alpha"]
    following = (1 + sqrt(1 + 4 * alpha**2)) / 2
    z = f + (alpha - 1) / following * advance
    return {"f": f, "z": z, "dual": dual, "alpha": following}, max(moved, error) / problem.scale


SOLVER = Truncated(start, step, centred=False)
