"""The data on which fits are timed. A fifth more rows than are trained on serve to score."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from benchmarks.real_data import REAL_DATA, Problem


@dataclass(frozen=True)
class Workload:
    make: Callable[[float], Problem]  # from the share of the full number of rows
    leaves: int = 31
    is_grid: bool = False

    def parts(self, share: float) -> tuple[bool, Any, Any, Any, Any]:
        """Return whether to classify, then X and y to fit, and X and y to score."""
        problem = self.make(share)
        n = round(len(problem.y) / 1.2)
        return problem.is_classification, problem.X[:n], problem.y[:n], problem.X[n:], problem.y[n:]


def _signal(X: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    """Linear, nonlinear and interaction terms of up to 20 random columns, with noise."""
    x = X[:, np.resize(rng.permutation(X.shape[1]), 20)].astype(np.float64)
    linear = x[:, :10] @ rng.normal(scale=0.4, size=10)
    curved = np.sin(2 * x[:, 10]) + np.abs(x[:, 11]) + 0.4 * x[:, 12] ** 2 + (x[:, 13] > 0.5)
    joint = x[:, 14] * x[:, 15] + x[:, 16] * (x[:, 17] > 0) + np.maximum(x[:, 18], x[:, 19])
    total = linear + curved + joint
    return total - total.mean() + rng.logistic(scale=0.7, size=len(X))


def dense(n_rows: int, n_columns: int, n_classes: int) -> Callable[[float], Problem]:
    def make(share: float) -> Problem:
        rng = np.random.default_rng(0)
        X = rng.standard_normal((int(1.2 * share * n_rows), n_columns), dtype=np.float32)
        if n_classes > 2:
            return Problem(X, np.argmax([_signal(X, rng) for _ in range(n_classes)], axis=0), True)
        y = _signal(X, rng)
        return Problem(X, (y > 0).astype(int), True) if n_classes else Problem(X, y, False)

    return make


def _sparse(share: float) -> Problem:
    rng = np.random.default_rng(0)
    shape = (int(1.2 * share * 200_000), 5_000)
    X = sparse.random_array(shape, density=0.005, format="csr", dtype=np.float32, rng=rng)
    linear, curved, left, right = rng.normal(size=(4, 5_000)) * (rng.random((4, 5_000)) < 0.1)
    total = 3 * (X @ linear) + np.sin(3 * (X @ curved)) + (X @ left) * (X @ right)
    y = total + rng.logistic(scale=0.5, size=shape[0]) > 0
    return Problem(sparse.csr_matrix(X), y.astype(int), True)


def _real(name: str) -> Callable[[float], Problem]:
    def make(share: float) -> Problem:
        whole = REAL_DATA[name]()
        rows = np.random.default_rng(0).permutation(len(whole.y))[: int(share * len(whole.y))]
        return Problem(whole.X.iloc[rows], whole.y[rows], whole.is_classification)

    return make


def ranking_queries(n_queries: int, seed: int) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Return X, relevance from 0 to 4, and each row's query, which has 5 to 99 rows."""
    rng = np.random.default_rng(seed)
    qid = np.repeat(np.arange(n_queries), rng.integers(5, 100, n_queries))
    X = rng.standard_normal((len(qid), 30), dtype=np.float32)
    worth = _signal(X, rng) + rng.normal(size=n_queries)[qid]
    return X, np.digitize(worth, np.quantile(worth, [0.5, 0.8, 0.93, 0.98])), qid


WORKLOADS = {
    "tall": Workload(dense(1_000_000, 28, 2)),
    "deep": Workload(dense(1_000_000, 28, 2), leaves=255),
    "wide": Workload(dense(100_000, 500, 2)),
    "small": Workload(lambda _: dense(5_000, 20, 2)(1)),
    "regression": Workload(dense(1_000_000, 28, 0)),
    "multiclass": Workload(dense(200_000, 50, 7)),
    "sparse": Workload(_sparse),
    "flights": Workload(_real("late flights")),
    "grid": Workload(_real("diamonds"), is_grid=True),
}
# Only timed on request, and no part of the mean.
EXTRA_WORKLOADS = {
    "very-tall": Workload(dense(10_000_000, 28, 2)),
    "tiny": Workload(lambda _: dense(2_000, 12, 2)(1)),
    "forty columns": Workload(dense(200_000, 40, 2)),
}
