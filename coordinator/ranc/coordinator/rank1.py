"""Algorithm 4: rank-one alternation on Eq. 17, one class against the rest, with all classes in one message,

    minimise over F in D and T    sum_k tr(F_k' E_k F_k) + lambda |F - T|^2,    T = 1b' + uv' for each class.

Eq. 18 gives T. Clipping Eq. 19 can raise the objective, so the step in F keeps a multiplier P for the constraint:

    G_k = c (E_k + cI)^-1 V_k,    V = (lambda T + rho (X - P)) / c,    c = lambda + rho           Eq. 19
    X   = Proj_D(G + P),    P += G - X

With T held, X tends to the exact minimiser over D. It takes the place of F, and T is renewed, only when that is
certain to lower the objective. The reply shows that EG = c (V - G), and 0 <= E <= I, so the change is at most

    2 <EG, X - F> + |X - G|^2 + lambda (|X - T|^2 - |F - T|^2).
"""

import numpy as np

from ranc.coordinator import apm
from ranc.coordinator.problem import Problem
from ranc.shared.arrays import Floats
from ranc.shared.storage import State

RHO = 0.25


class RankOne:
    def start(self, problem: Problem, f: Floats) -> State:
        return {"f": f, "x": f, "p": np.zeros_like(f), "t": apm.rank_one(f, problem.classes)}

    def step(self, problem: Problem, state: State) -> tuple[State, float]:
        f, x, p, t = state["f"], state["x"], state["p"], state["t"]
        lambda_, c = problem.lambda_, problem.lambda_ + RHO
        v = (lambda_ * t + RHO * (x - p)) / c
        g = problem.block_update(v, c)
        x = problem.project(g + p)
        gap, advance = g - x, x - f
        if np.vdot(2 * c * (v - g) + lambda_ * (x + f - 2 * t), advance) + np.vdot(gap, gap) <= 0:
            f, t = x, apm.rank_one(x, problem.classes)
        return {"f": f, "x": x, "p": p + gap, "t": t}, max(apm.norm(gap), apm.norm(advance)) / problem.scale


SOLVER = RankOne()
