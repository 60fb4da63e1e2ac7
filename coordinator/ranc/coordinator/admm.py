"""Algorithm 3: ADMM on Eq. 10, where the best bias is the column means,

    minimise over F in D    sum_k tr(F_k' E_k F_k) + lambda |HF|_* - lambda tr(A HF B').

Clipping Eq. 15 does not give the constrained minimiser, so each term has its own copy of F. With rho = mu beta and
scaled duals P and Q:

    G_k = (2 E_k + rho I)^-1 rho (F - P)_k                                        the parties' copy, Eq. 15
    U   = means(F - Q) + shrink(H (F - Q) + lambda A'B / rho, lambda / rho)       the low-rank copy, Eq. 12 and 14
    F   = Proj_D((G + P + U + Q) / 2),    P += G - F,    Q += U - F               the feasible copy

G and U are over-relaxed, which saves rounds and has the same fixed points.
"""

import numpy as np

from ranc.coordinator import apm
from ranc.coordinator.problem import Problem, Truncated
from ranc.shared.arrays import Floats
from ranc.shared.storage import State

RHO = 0.5
RELAXATION = 1.6


def start(f: Floats) -> State:
    return {"f": f, "p": np.zeros_like(f), "q": np.zeros_like(f)}


def step(problem: Problem, state: State, ab: Floats) -> tuple[State, float]:
    f, p, q, tau = state["f"], state["p"], state["q"], problem.lambda_ / RHO
    g = problem.block_update(f - p, RHO / 2)
    centred = apm.centre(f - q)
    u = f - q - centred + apm.shrink(centred + tau * ab, tau)
    residual = max(apm.norm(g - f), apm.norm(u - f)) / problem.scale
    p = p + f + RELAXATION * (g - f)
    q = q + f + RELAXATION * (u - f)
    f = problem.project((p + q) / 2)
    return {"f": f, "p": p - f, "q": q - f}, residual


SOLVER = Truncated(start, step, centred=True)
