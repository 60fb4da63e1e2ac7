"""The accuracy benchmark's results as Markdown. Every difference is taken over the splits that both sides ran."""

from collections import defaultdict

import numpy as np

from tests.benchmarks.accuracy_methods import EPSILONS, SOLVERS
from tests.benchmarks.accuracy_sets import CASES, NOISY, PAPER, TABLES, VIEWS

RANDOMISED = ("fate_breast", "advertise-983", "bbcsport", "wisconsin-262")


class Results:
    def __init__(self):
        self._runs = defaultdict(dict)

    def add(self, name, method, seed, figures):
        self._runs[name, method][seed] = figures

    def runs(self, name, method):
        return self._runs[name, method]

    def of(self, name, method, figure="joint", view=slice(None)):
        """A figure by seed. One that each party has is their mean, unless a `view` is named."""
        return {seed: np.atleast_1d(run[figure])[view].mean() for seed, run in self.runs(name, method).items()}


def mean(values):
    return np.mean(list(values.values()))


def less(values, others):
    return {seed: values[seed] - others[seed] for seed in values.keys() & others.keys()}


def short(value):
    return f"{value:.3f}".removeprefix("0")


def level(values):
    return short(mean(values)) if values else ""


def points(differences):
    return f"{100 * mean(differences):+.1f}" if differences else ""


def against(values, default):
    """A method's figure, the default's lead over it, and the splits if they are fewer than the default's."""
    if not (lead := less(default, values)):
        return level(values)
    return f"{level(values)} ({points(lead)}{f'; {len(lead)}' if len(lead) < len(default) else ''})"


def table(title, header, rows):
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows]]
    return "\n".join([f"### {title}", "", *lines]) if rows else ""


def joint_table(results):
    rows, compared = [], []
    for name in [*VIEWS, *TABLES]:
        if default := results.of(name, "default"):
            paper = ""
            if name in PAPER:
                compared.append((mean(default), max(PAPER[name][0])))
                paper = short(compared[-1][1])
            others = [results.of(name, "default", "first")]
            others += [results.of(name, method) for method in ("averaged", "logistic", "boosting")]
            spread = f"{level(default)} ± {short(np.std(list(default.values())))}"
            title = name + " (AUC)" * (name in TABLES)
            rows.append([title, len(default), spread, paper, *(against(other, default) for other in others)])
    if compared:
        rows.append([f"Mean of the paper's {len(compared)}", "", *map(short, np.mean(compared, axis=0)), *[""] * 4])
    header = ["Set", "Splits", "Default", "Paper's best", "First vote", "Averaged ridge", "Pooled logistic"]
    return table("The joint model", [*header, "Pooled boosting"], rows)


def own_table(results):
    rows, gains = [], []
    for name in [*VIEWS, *TABLES]:
        alone, own = (results.of(name, "default", figure) for figure in ("alone", "own"))
        if not own:
            continue
        views = range(len(next(iter(results.runs(name, "default").values()))["own"]))
        each = [less(*(results.of(name, "default", figure, k) for figure in ("own", "alone"))) for k in views]
        row = [less(own, alone), less(results.of(name, "ceiling", "own"), alone)]
        row.append(less(own, results.of(name, "averaged", "alone")))
        if name in VIEWS:
            gains.append([mean(gain) if gain else np.nan for gain in row])
        ceiling = f"{points(row[1])} ({len(row[1])})" if row[1] else ""
        title, least = name + " (AUC)" * (name in TABLES), points(min(each, key=mean))
        rows.append([title, level(alone), level(own), points(row[0]), least, ceiling, points(row[2])])
    if gains:
        gain, *others = ("" if np.isnan(value) else f"{100 * value:+.1f}" for value in np.mean(gains, axis=0))
        rows.append([f"Mean of the {len(gains)} without AUC", "", "", gain, "", *others])
    header = ["Set", "Alone", "After the job", "Gain", "Least gain of a party", "Gain from every label (splits)"]
    return table("A party's own model", [*header, "Gain over linear ridge"], rows)


def solver_table(results):
    rows = []
    for name, (joint, *views) in PAPER.items():
        for at, solver in enumerate(SOLVERS):
            if ours := results.of(name, solver):
                own = [f"{level(results.of(name, solver, 'own', k))} / {short(v[at])}" for k, v in enumerate(views)]
                leads = [points(less(ours, results.of(name, other))) for other in ("averaged", "logistic", "default")]
                converged = int(sum(results.of(name, solver, "converged").values()))
                both = f"{level(ours)} / {short(joint[at])}"
                rows.append([name, solver, len(ours), converged, both, *(own or ["", ""]), *leads])
    header = ["Set", "Solver", "Splits", "Converged", "Joint / Table 2", "View 1 / Table 4", "View 2 / Table 4"]
    return table("The paper's solvers", [*header, "Less averaged", "Less logistic", "Less default"], rows)


def case_table(results):
    rows = []
    for name in CASES:
        if joint := results.of(name, "default"):
            cost = points(less(joint, results.of(name.removesuffix("+noise"), "default"))) if name in NOISY else ""
            shown = [level(results.of(name, "default", figure)) for figure in ("confidence", "alone", "own")]
            rows.append([name, len(joint), level(joint), cost, *([""] * 3 if name in NOISY else shown)])
    header = ["Case", "Splits", "Joint", "Change from noise", "Mean confidence", "A party alone", "After the job"]
    return table("Special cases", header, rows)


def epsilon_table(results):
    rows = []
    for name in RANDOMISED:
        default, runs = results.of(name, "default"), [results.of(name, f"epsilon-{e}") for e in EPSILONS]
        if any(runs):
            rows.append([name + " (AUC)" * (name in TABLES), *(against(run, default) for run in runs)])
    return table("Randomised labels", ["Set", *(f"Epsilon {epsilon}" for epsilon in EPSILONS)], rows)


def tables(results):
    parts = (make(results) for make in (joint_table, own_table, solver_table, case_table, epsilon_table))
    return "\n\n".join(filter(None, parts))
