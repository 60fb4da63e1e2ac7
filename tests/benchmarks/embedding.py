"""Accuracy and scale of the local voting embedding: `python -m tests.benchmarks.embedding [--scale RECORDS]`.

Every method gets the same scaled views, neighbour search, proximities, number of coordinates and scoring.
"""

import argparse
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.metrics import normalized_mutual_info_score, pairwise_distances_argmin
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.preprocessing import normalize

from ranc.embedding import LocalVotingEmbedding
from ranc.embedding.eigenmaps import eigenmap, normalised
from ranc.embedding.views import Scaling, check_views
from ranc.embedding.votes import add_up
from tests.benchmarks.reading import peak_megabytes

DATA = Path(__file__).parents[3] / "shared" / "data" / "views"
SETS = ["handwritten", "landuse-21", "3sources", "bbcsport", "news-m5"]
LABELLED_SHARE = 0.2
MSE_EXPONENTS = (2, 5, 10)
VARIANTS = {
    "Local voting, no cross-check": {"cross_check": False},
    "Local voting, threshold": {"scheme": "threshold"},
    "Local voting, learned": {"scheme": "learned"},
}


def load(name, folder=DATA):
    """The views and labels of a set. `digits` is scikit-learn's, with each quarter of the image as a view."""
    if name == "digits":
        digits = load_digits()
        quarters = [part for half in np.split(digits.images, 2, axis=1) for part in np.split(half, 2, axis=2)]
        return [quarter.reshape(-1, 16) for quarter in quarters], digits.target
    files = sorted((folder / name).glob("*.np[yz]"))
    views = [sparse.load_npz(file) if file.suffix == ".npz" else np.load(file) for file in files]
    labels = np.loadtxt(folder / name / "labels.csv", str, delimiter=",", skiprows=1, usecols=1)
    return views, np.unique(labels, return_inverse=True)[1]


def pooled_columns(views, dimensions, seed):
    """Laplacian eigenmaps of the scaled views side by side, each with the same total variance."""
    points = [Scaling.fit(view, "auto").points(view) for view in check_views(views)]
    pooled = sparse.hstack([sparse.csr_array(view.matrix) / np.sqrt(view.spread()) for view in points])
    # Rows of counts are compared by angle, as in each view, so that a row with an empty view is not near to all.
    metric = "cosine" if all(sparse.issparse(view.matrix) for view in points) else "euclidean"
    return LocalVotingEmbedding(dimensions, metric=metric, random_state=seed).fit_transform([pooled])


def multiview_spectral(graphs, dimensions, exponent, rng):
    """Multiview spectral embedding: minimise the sum of alpha_s ** r * trace(U' L_s U) over U and alpha in turn."""
    adjacencies = [normalised(graph) for graph in graphs]
    alpha = np.full(len(graphs), 1 / len(graphs))
    for _ in range(30):
        combined = add_up(adjacencies, alpha**exponent / np.sum(alpha**exponent))
        start = rng.normal(size=combined.shape[0])
        _, vectors = eigsh(combined, dimensions + 1, which="LA", tol=1e-6, ncv=2 * dimensions + 40, v0=start)
        costs = np.array([np.sum(vectors * (vectors - adjacency @ vectors)) for adjacency in adjacencies])
        previous, alpha = alpha, np.maximum(costs, 1e-12) ** (-1 / (exponent - 1))
        alpha /= alpha.sum()
        if np.abs(alpha - previous).max() < 1e-3:
            break
    return vectors[:, -2::-1]


def score(coordinates, labels, splits, seed):
    """Percent accuracy of the nearest labelled row, and NMI of k-means, on the rows whose labels are not given."""
    unit = normalize(coordinates)
    clusters = KMeans(labels.max() + 1, n_init=10, random_state=seed).fit_predict(unit)
    scores = [
        (
            np.mean(labels[given][pairwise_distances_argmin(unit[hidden], unit[given])] == labels[hidden]),
            normalized_mutual_info_score(labels[hidden], clusters[hidden]),
        )
        for given, hidden in splits
    ]
    return 100 * np.mean(scores, axis=0)


def compare(views, labels, seeds):
    """Each method's mean accuracy and NMI. Each seed shuffles the rows and draws three sets of labelled rows."""
    dimensions = labels.max() + 1
    runs = defaultdict(list)
    for seed in seeds:
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(labels))
        shuffled, y = [view[order] for view in views], labels[order]
        splits = list(StratifiedShuffleSplit(3, train_size=LABELLED_SHARE, random_state=seed).split(y, y))
        model = LocalVotingEmbedding(dimensions, random_state=seed).fit(shuffled)
        graphs = model.graphs_
        embeddings = {
            **{("view", s): eigenmap(graph, dimensions, rng).coordinates for s, graph in enumerate(graphs)},
            **{("mse", r): multiview_spectral(graphs, dimensions, r, rng) for r in MSE_EXPONENTS},
            "Pooled columns": pooled_columns(shuffled, dimensions, seed),
            "Averaged graphs": eigenmap(add_up(graphs), dimensions, rng).coordinates,
            "Local voting, default": model.embedding_,
        }
        for name, options in VARIANTS.items():
            embeddings[name] = LocalVotingEmbedding(dimensions, random_state=seed, **options).fit_transform(shuffled)
        for name, coordinates in embeddings.items():
            runs[name].append(score(coordinates, y, splits, seed))
        for given, hidden in splits:
            partial = np.full(len(y), -1)
            partial[given] = y[given]
            coordinates = model.fit_transform(shuffled, partial)
            runs["Local voting, default, with labels"].append(score(coordinates, y, [(given, hidden)], seed))

    means = {name: np.mean(scores, axis=0) for name, scores in runs.items()}
    # These two baselines choose with hindsight, for each set and each measure.
    best_view = np.max([means.pop(("view", s)) for s in range(len(views))], axis=0)
    best_mse = np.max([means.pop(("mse", r)) for r in MSE_EXPONENTS], axis=0)
    return {"Best single view": best_view, "Multiview spectral embedding": best_mse, **means}


def table(results):
    lines = [f"| Accuracy / NMI, % | {' | '.join(results)} | Mean |", "|---" * (len(results) + 2) + "|"]
    for method in next(iter(results.values())):
        scores = [result[method] for result in results.values()]
        cells = [f"{accuracy:.1f} / {nmi:.1f}" for accuracy, nmi in [*scores, np.mean(scores, axis=0)]]
        lines.append(f"| {method} | {' | '.join(cells)} |")
    return "\n".join(lines)


def _fit_generated(records, clusters):
    rng = np.random.default_rng(0)
    members = rng.integers(clusters, size=records)
    views = [rng.normal(size=(clusters, 50))[members] + rng.normal(size=(records, 50)) for _ in range(3)]
    wall, cpu = time.perf_counter(), time.process_time()
    LocalVotingEmbedding().fit(views)
    peak = peak_megabytes() * 1e6 / 2**20
    return {"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu, "peak_mib": peak}


def measure_scale(records: int = 100_000) -> dict[str, float]:
    """Fit three 50-column views, unstructured and then clustered, each in a fresh process.

    `seconds`, `cpu_seconds` and `peak_mib` are the larger of the two; each case's own have its name as a prefix.
    """
    results = {}
    for case, clusters in {"gaussian": 1, "clustered": 8}.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            for key, value in pool.submit(_fit_generated, records, clusters).result().items():
                results[f"{case}_{key}"] = value
                results[key] = max(value, results.get(key, 0))
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS, help="folders of --data, or digits")
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10))
    parser.add_argument("--scale", type=int, metavar="RECORDS", help="measure time and memory instead")
    options = parser.parse_args()
    if options.scale:
        print("\n".join(f"{key}: {value:.1f}" for key, value in sorted(measure_scale(options.scale).items())))
    else:
        print(table({name: compare(*load(name, options.data), options.seeds) for name in options.sets}))


if __name__ == "__main__":
    main()
